"""What anyone who may create a request can put where an import reads it."""

import pytest

from errata.repair.identity import TURN, turn_of


@pytest.mark.parametrize(
    ("text", "turn"), [("12", 12), ("-1", 0), ("9" * 5000, 0)], ids=["ours", "negative", "huge"]
)
def test_a_turn_that_no_import_wrote_counts_as_none(world, text, turn):
    world.apply("moon", "Who?", "Aldrin")
    (request := world.requests["moon"]).metadata.annotations = {TURN: text}
    assert turn_of(request) == turn
