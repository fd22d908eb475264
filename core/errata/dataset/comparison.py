"""Whether a tuned base is better than the current one, from what both said."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from statistics import fmean

from errata.dataset import Example
from errata.dataset.messages import said
from errata.repair.acceptance import ControlCheck
from errata.resources.reasons import Reason
from errata.resources.tuning import Comparison, Tally
from errata.steps import Failure

KINDS = ("edit", "approve", "reject")
_SIGNIFICANT = 0.05
# Reviewers may make codes up, and the comparison must fit in a status.
_MOST_CODES = 100
# The current base wrote what was approved, so any other wording of it scores lower. Only a reply
# that has become another one altogether counts.
_APPROVED_MARGIN = 0.5
# Words and marks. Chinese and Japanese put no spaces between words, so each character is one.
_TOKEN = re.compile(r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\S")


def closeness(reply: str, reviewed: str) -> float:
    """From 0 to 1: the share of their words and marks that two texts have in the same order."""
    tokens = _TOKEN.findall(reply), _TOKEN.findall(reviewed)
    return SequenceMatcher(None, *tokens, autojunk=False).ratio()


@dataclass(frozen=True)
class Replay:
    """A held-out prompt, with the current base's reply (`before`) and the tuned one's (`after`)."""

    example: Example
    before: str
    after: str

    @cached_property
    def scores(self) -> tuple[float, float]:
        good, bad = self.example.good, self.example.bad
        if good:
            return closeness(self.before, said(good)), closeness(self.after, said(good))
        rejected = said(bad or {})
        return float(self.before != rejected), float(self.after != rejected)

    @property
    def change(self) -> int:
        """Is 1 if the tuned base did better, -1 if it did worse, and otherwise 0."""
        gain, decision = self.scores[1] - self.scores[0], self.example.decision
        margin = _APPROVED_MARGIN if decision == "approve" else 0
        # Nonsense also differs from a rejected draft, so that alone is no gain.
        return (gain > margin and decision != "reject") - (gain < -margin)


def chance(wins: int, losses: int) -> float:
    """Returns the probability of at least that many wins from tosses of a fair coin."""
    tosses = wins + losses
    return float(sum(math.comb(tosses, count) for count in range(wins, tosses + 1)) / 2**tosses)


def _tally(name: str, replays: Sequence[Replay]) -> Tally:
    return Tally(
        name=name,
        prompts=len(replays),
        better=sum(replay.change > 0 for replay in replays),
        worse=sum(replay.change < 0 for replay in replays),
        before=round(fmean(replay.scores[0] for replay in replays), 4),
        after=round(fmean(replay.scores[1] for replay in replays), 4),
    )


def tally(
    replays: Sequence[Replay], checks: Sequence[ControlCheck], refused: int = 0
) -> Comparison:
    """Sums up the comparison of two bases.

    `checks` has the tuned base's replies to the controls that the current one passes.
    """
    kinds = {kind: [r for r in replays if r.example.decision == kind] for kind in KINDS}
    counts = Counter(code for replay in replays for code in replay.example.reasons)
    codes = sorted(code for code, _ in counts.most_common(_MOST_CODES))
    changes = [replay.change for replay in replays]
    return Comparison(
        decisions=[_tally(kind, alike) for kind, alike in kinds.items() if alike],
        reasons=[_tally(c, [r for r in replays if c in r.example.reasons]) for c in codes],
        chance=chance(changes.count(1), changes.count(-1)),
        refused=refused,
        controls=len(checks),
        controls_kept=sum(check.passed for check in checks),
    )


def _findings(result: Comparison, checks: Sequence[ControlCheck]) -> Iterator[tuple[str, str]]:
    edits = next(group for group in result.decisions if group.name == "edit")
    if result.chance > _SIGNIFICANT or edits.after <= edits.before:
        better = sum(group.better for group in result.decisions)
        worse = sum(group.worse for group in result.decisions)
        message = (
            f"The tuned base did better on {better} held-out prompts and worse on {worse}, and its "
            f"closeness to the edits went from {edits.before:.2f} to {edits.after:.2f}. That does "
            "not show a gain. Review more answers, or change spec.tuning.settings."
        )
        yield Reason.NOT_BETTER, message
    for group in (*result.reasons, *result.decisions):
        if chance(group.worse, group.better) <= _SIGNIFICANT:
            message = (
                f"Of the held-out prompts marked {group.name}, the tuned base did worse on "
                f"{group.worse} and better on {group.better}."
            )
            yield Reason.PARTLY_WORSE, message
    if not checks:
        message = (
            "The current base answers no control rightly, so nothing shows that the tuned one does "
            "no harm. Add one that it knows to spec.validation.controls."
        )
        yield Reason.NO_CONTROL_APPLIES, message
    for check in checks:
        if not check.passed:
            yield Reason.CONTROL_BROKEN, f"The tuned base breaks a control: {check.account}"


def objection_to(result: Comparison, checks: Sequence[ControlCheck]) -> Failure | None:
    """Returns the first reason not to promote the tuned base, if there is any."""
    found = (Failure(reason=reason, message=text) for reason, text in _findings(result, checks))
    return next(found, None)
