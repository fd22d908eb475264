"""The exam that decides whether a model may judge, and puts its verdicts on a common scale."""

from collections.abc import Sequence
from functools import cache
from statistics import fmean, pvariance

from errata import data
from errata.judging import prompt
from errata.judging.verdict import Ask, log_odds
from errata.resources import ExamResult, digest_of

Answer = tuple[bool, float | None]
"""Whether an item's two questions ask the same, and the log-odds that the model gave."""

# To pass, a model must rank a rewording above a near miss this often, and put this share of the
# rewordings above the threshold.
_LEAST_RANKING, _LEAST_REACH = 0.8, 0.4
_MOST_MISSING_VERDICTS = 2
# The share of the near misses that may lie above the threshold.
_FALSE_SHARE = 0.06
# So few items cannot show that a judge is surer than this: on the common scale, it is the widest
# gap between the average rewording and the average near miss.
_WIDEST_GAP = 8.0


@cache
def edition() -> str:
    """Identifies the prompt and the items. A result holds for one edition only."""
    return digest_of(prompt.prefix(), data.load("exam"))


async def take(ask: Ask) -> ExamResult:
    """Puts the items to a model, one at a time. Whatever `ask` raises is left to the caller."""
    answers: list[Answer] = []
    for part in ("screening", "items"):
        for case in prompt.cases(data.load("exam")[part]):
            answers.append((case.same, await log_odds(ask, case.stored, case.asked, case.earlier)))
            if sum(odds is None for _, odds in answers) > _MOST_MISSING_VERDICTS:
                message = "Failed: the replies gave no probabilities for Yes and No."
                return ExamResult(passed=False, total=len(answers), message=message)
        if not (result := grade(answers)).passed:
            break
    return result


def grade(answers: Sequence[Answer]) -> ExamResult:
    """Works out the threshold and the spread, and whether the model may judge."""
    same, different = (
        [odds for label, odds in answers if label is wanted and odds is not None]
        for wanted in (True, False)
    )
    gap = fmean(same) - fmean(different)
    # The midpoint matters for a judge that makes no mistake: its near misses all lie far below.
    tolerated = int(_FALSE_SHARE * len(different))
    threshold = max(sorted(different, reverse=True)[tolerated], fmean(different) + gap / 2)
    reached, false = (sum(odds > threshold for odds in group) for group in (same, different))
    ranking = fmean(high > low for high in same for low in different)
    passed = gap > 0 and ranking >= _LEAST_RANKING and reached >= _LEAST_REACH * len(same)
    right = reached + len(different) - false
    return ExamResult(
        passed=passed,
        threshold=threshold,
        spread=_spread(same, different, gap) if passed else 1.0,
        right=right,
        total=len(answers),
        message=f"{'Passed' if passed else 'Failed'} with {right} of {len(answers)} right: it "
        f"accepted {reached} of {len(same)} rewordings "
        f"and {false} of {len(different)} near misses.",
    )


def _spread(same: list[float], different: list[float], gap: float) -> float:
    """The change in a verdict that multiplies the real odds by e.

    This is linear discriminant analysis: it takes both groups as normal, with one variance.
    """
    variance = (pvariance(same) + pvariance(different)) / 2
    return max(variance / gap, gap / _WIDEST_GAP)
