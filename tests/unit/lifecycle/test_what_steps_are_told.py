"""What grounding and validation need to know of a request's history reaches their tasks."""

import pytest

from errata.resources import COMPLETION_ANNOTATION

TURKEY = "What is the capital of Turkey?"


@pytest.mark.parametrize(
    ("wrong_answer", "annotations", "needed"),
    [(None, None, False), ("Istanbul", None, True), (None, {COMPLETION_ANNOTATION: "c-1"}, True)],
)
def test_a_flagged_reply_makes_its_repair_needed(world, wrong_answer, annotations, needed):
    world.apply("turkey", TURKEY, "Ankara", wrong_answer=wrong_answer)
    world.requests["turkey"].metadata.annotations = annotations
    world.settle()
    tasks = *world.tasks("ground"), *world.tasks("validate")
    assert [task.trials[0].needed for task in tasks] == [needed, needed]


def test_validation_is_told_which_adapter_serves_the_earlier_repairs(world):
    world.repair("turkey", TURKEY, "Ankara")
    world.repair("peru", "What is the capital of Peru?", "Lima")
    parents = [task.parent for task in world.tasks("validate")]
    assert parents == [None, world.revisions["chat-r1"].digest]
