"""What counts as a better base."""

import pytest

from errata.dataset import build
from errata.dataset.comparison import Replay, objection_to, tally
from errata.repair.acceptance import ControlCheck, Reply
from errata.resources import Control
from tests.support.decisions import decide

DRAFT, FINAL = "The capital is Sydney.", "The capital is Canberra."


def replays(count, after, final=FINAL, before=DRAFT, reason="wrong-fact"):
    decision = decide("Q?", DRAFT, final, reasons=[reason])
    return [Replay(build([decision], 0, max_approved=1).train[0], before, after)] * count


def control(said):
    return [ControlCheck(Control(question="France?", answer="Paris"), Reply(said, True), True)]


@pytest.mark.parametrize(
    ("replayed", "reason"),
    [
        (replays(5, FINAL), None),
        (replays(4, FINAL) + replays(20, DRAFT), "NotBetter"),
        (replays(20, "The capital is Perth."), "NotBetter"),
        (replays(20, ""), "NotBetter"),
        (replays(5, DRAFT) + replays(20, "zzz", final=False), "NotBetter"),
        (replays(12, FINAL) + replays(3, "zzz"), "NotBetter"),
        (replays(9, FINAL) + replays(9, "Its capital is Sydney.", final=True), None),
        (replays(9, FINAL) + replays(9, "zzz", final=True), "NotBetter"),
        (replays(40, FINAL) + replays(5, "zzz", reason="unsafe"), "PartlyWorse"),
        (replays(40, FINAL) + replays(5, DRAFT, final=False, before="No."), "PartlyWorse"),
    ],
)
def test_only_a_clear_gain_that_costs_no_group_passes(replayed, reason):
    objection = objection_to(tally(replayed, control("Paris")), control("Paris"))
    assert (objection and objection.reason) == reason


@pytest.mark.parametrize(
    ("checks", "reason"), [(control("Lyon"), "ControlBroken"), ([], "NoControlApplies")]
)
def test_a_gain_does_not_excuse_the_controls(checks, reason):
    assert objection_to(tally(replays(9, FINAL), checks), checks).reason == reason


def test_the_comparison_is_by_reason_code():
    result = tally(replays(3, FINAL) + replays(2, "", reason="style"), [])
    tallies = [(each.name, each.better, each.worse, each.after) for each in result.reasons]
    assert (tallies, result.chance) == ([("style", 0, 2, 0), ("wrong-fact", 3, 0, 1)], 0.5)
