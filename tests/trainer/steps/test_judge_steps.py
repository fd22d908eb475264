"""The exam step, and widening in the ground step."""

import socket

import pytest

from errata.resources import ExamResult, RequestVersion
from errata.steps import ExamTask, Judge, StepError
from errata_trainer.steps.exam import examine
from tests.trainer.bench import repair
from tests.trainer.scripted import FINGERPRINT, OTHER, QUESTION, said
from tests.trainer.steps.test_asking_steps import checkpoint, sidecar  # noqa: F401 - fixtures

YES = {
    "logprobs": {
        "content": [
            {"top_logprobs": [{"token": "Yes", "logprob": 0}, {"token": "No", "logprob": -9}]}
        ]
    }
}
WRONG = said("Nobody", None)


@pytest.fixture
def gone():
    """The address of a replica that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


def judge(*urls):
    return Judge(engines=urls, fingerprint=FINGERPRINT, exam=ExamResult(passed=True), seconds=30)


def judging(call):
    return YES if call["max_tokens"] == 1 else said(f"Same: {OTHER}", None)


async def test_the_exam_goes_to_a_replica_that_answers(sidecar, gone):  # noqa: F811
    sidecar.script = judging
    result = (await examine(ExamTask(engines=[gone, sidecar.url], fingerprint=FINGERPRINT))).result
    assert (result.passed, result.total) == (False, len(sidecar.calls))
    with pytest.raises(StepError, match="did not answer"):
        await examine(ExamTask(engines=[gone], fingerprint=FINGERPRINT))


async def test_the_base_widens_a_scope_without_seeing_the_answer(sidecar):  # noqa: F811
    entry = repair(QUESTION, "Ida Holm")
    grounding = await sidecar.ground(entry, judging, WRONG, judge=judge(sidecar.url))
    assert grounding.rewordings == [OTHER]
    assert not any(call["adapter"] or "Ida Holm" in str(call) for call in sidecar.calls)


async def test_a_judge_that_is_down_leaves_the_scope_as_it_is(sidecar, gone):  # noqa: F811
    grounding = await sidecar.ground(repair(QUESTION, "Ida Holm"), None, WRONG, judge=judge(gone))
    assert (grounding.skip, grounding.before, grounding.rewordings) == (None, "Nobody", [])


@pytest.mark.parametrize(("exclusions", "skipped"), [([], True), (["Who built it?"], False)])
async def test_a_newer_request_with_exclusions_is_not_already_correct(sidecar, exclusions, skipped):  # noqa: F811
    older = RequestVersion(uid="older", generation=1)
    entry = repair(QUESTION, "Ida Holm", replaces=older, exclusions=exclusions)
    grounding = await sidecar.ground(entry, None, said("Ida Holm", None), served_by="a" * 64)
    assert bool(grounding.skip) == skipped
