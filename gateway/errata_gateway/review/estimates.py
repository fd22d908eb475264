"""The estimators, as pure functions of counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

_Z = 1.959964
MARGIN = 0.05
"""How closely audits should give the share of wrong answers, either way."""


@dataclass(frozen=True)
class Cell:
    """A group of answers that were chosen for review in the same way. It may be a single answer."""

    probability: float
    items: int
    reviewed: int
    wrong: int
    cause: str = ""
    risk: float | None = None
    """The answers' mean risk. All their risks lie within one percent."""


@dataclass(frozen=True)
class Estimate:
    """An estimate of the share of wrong answers."""

    rate: float | None
    """The estimated share. It is None while most of the answers lie in strata with no review."""
    low: float
    high: float
    """`low` and `high` are the ends of a 95% interval."""
    answers: float
    """How many answers it speaks of."""
    reviewed: int
    unreviewed: int
    """How many were chosen for review, but still wait or were dropped."""
    wrong: int


def _interval(rate: float, size: float) -> tuple[float, float]:
    """Returns Wilson's interval, with the continuity correction.

    It has width even at a rate of 0.
    """

    def end(share: float, side: int) -> float:
        spread = _Z * math.sqrt(size * share * (1 - share) + _Z**2 / 4)
        return (size * share + _Z**2 / 2 + side * spread) / (size + _Z**2)

    return end(max(0.0, rate - 0.5 / size), -1), end(min(1.0, rate + 0.5 / size), 1)


def _weighted(cells: Sequence[Cell]) -> tuple[float, float] | None:
    """The share of wrong answers, and how many reviews of equal weight it is worth (Kish).

    A review stands for the unreviewed items of its own probability too: the audit rate is raised
    just when the queue falls behind.
    """
    classes: dict[float, list[int]] = defaultdict(lambda: [0, 0, 0])
    for cell in cells:
        counts = classes[cell.probability]
        counts[:] = counts[0] + cell.items, counts[1] + cell.reviewed, counts[2] + cell.wrong
    total = errors = squares = 0.0
    for probability, (items, reviewed, wrong) in classes.items():
        weight = items / reviewed / probability if reviewed else 0.0
        total += weight * reviewed
        errors += weight * wrong
        squares += weight**2 * reviewed
    return (errors / total, total**2 / squares) if total else None


def _size(cells: Iterable[Cell]) -> float:
    return sum(cell.items / cell.probability for cell in cells)


def error_rate(cells: Iterable[Cell], sampled_from: float | None = None) -> Estimate:
    """The share of wrong answers, with each review weighted by the inverse of its probability.

    The audits are one stratum, of `sampled_from` answers if that is known, and each other cause
    is one. Within a stratum, the reviewed stand for those that still wait. A stratum with no
    review could hold anything, and widens the interval by its whole share. The others' intervals
    are combined by recovering their variances (Zou and Donner, 2008).
    """
    cells = list(cells)
    strata: dict[str | None, list[Cell]] = defaultdict(list, {None: []})
    for cell in cells:
        strata[cell.cause if cell.probability >= 1 else None].append(cell)
    known = unknown = errors = below = above = 0.0
    for cause, members in strata.items():
        size = _size(members)
        if cause is None and sampled_from is not None:
            size = max(sampled_from, sum(cell.items for cell in members))
        if not (weighted := _weighted(members)):
            unknown += size
            continue
        rate, (low, high) = weighted[0], _interval(*weighted)
        unseen = max(0.0, 1 - sum(cell.reviewed for cell in members) / size)
        known, errors = known + size, errors + size * rate
        below += unseen * (size * (rate - low)) ** 2
        above += unseen * (size * (high - rate)) ** 2
    total, reviewed = known + unknown, sum(cell.reviewed for cell in cells)
    return Estimate(
        rate=errors / known if known > unknown else None,
        low=max(0.0, errors - math.sqrt(below)) / total if total else 0.0,
        high=min(1.0, (errors + math.sqrt(above) + unknown) / total) if total else 1.0,
        answers=total,
        reviewed=reviewed,
        unreviewed=sum(cell.items for cell in cells) - reviewed,
        wrong=sum(cell.wrong for cell in cells),
    )


def audits_needed(cells: Iterable[Cell]) -> int:
    """How many more of these must be reviewed for their error to be known within `MARGIN`.

    It assumes the rate of Agresti and Coull, which is a half before any review.
    """
    rate, size = _weighted(list(cells)) or (0.0, 0.0)
    likely = (rate * size + _Z**2 / 2) / (size + _Z**2)
    return max(0, math.ceil(likely * (1 - likely) * (_Z / MARGIN) ** 2 - size))


def percent(risk: float) -> int:
    # 0.29 * 100 is just under 29.
    return min(99, math.floor(risk * 100 + 1e-9))


def _percent(cell: Cell) -> int:
    return -1 if cell.risk is None else percent(cell.risk)


@dataclass(frozen=True)
class Bin:
    """The answers within one band of stated risk."""

    start: float
    end: float
    risk: float
    """The mean risk that was stated, against the `error` that was found."""
    error: Estimate


def calibration_bins(cells: Iterable[Cell], count: int = 10) -> list[Bin]:
    """Groups the cells by stated risk, and returns the bins that have an estimate."""
    groups = defaultdict(list)
    for cell in cells:
        if cell.risk is not None:
            groups[_percent(cell) * count // 100].append(cell)
    return [
        Bin(
            start=index / count,
            end=(index + 1) / count,
            risk=sum((cell.risk or 0) * _size([cell]) for cell in group) / _size(group),
            error=error,
        )
        for index, group in sorted(groups.items())
        if (error := error_rate(group)).rate is not None
    ]


@dataclass(frozen=True)
class Threshold:
    """What one value of `holdThreshold` would have done."""

    threshold: float
    hold_rate: float
    error: Estimate
    """The error among the answers that this threshold would release unreviewed."""


def thresholds(cells: Iterable[Cell], sampled_from: float | None = None) -> list[Threshold]:
    """What each `holdThreshold` from 0 to 1 would have done. A rule's hit is held at any."""
    merged = _merged(cells)
    audits = _size(cell for cell in merged if cell.probability < 1)
    scale = sampled_from / audits if sampled_from and audits else 1.0
    # Answers of which no audit was drawn have no known risk, and count as released.
    blind = 0.0 if audits else sampled_from or 0.0
    total = _size(merged) + audits * (scale - 1) + blind
    points = []
    for least in range(101) if any(cell.risk is not None for cell in merged) else ():
        released = [cell for cell in merged if cell.cause != "rule" and _percent(cell) < least]
        sampled = scale * _size(cell for cell in released if cell.probability < 1) + blind
        error = error_rate(released, sampled)
        points.append(Threshold(least / 100, max(0.0, 1 - error.answers / total), error))
    return points


def _merged(cells: Iterable[Cell]) -> list[Cell]:
    merged: dict[tuple[float, str, int], Cell] = {}
    for cell in cells:
        if held := merged.get(key := (cell.probability, cell.cause, _percent(cell))):
            sums = held.items + cell.items, held.reviewed + cell.reviewed, held.wrong + cell.wrong
            cell = replace(held, items=sums[0], reviewed=sums[1], wrong=sums[2])
        merged[key] = cell
    return list(merged.values())


def kappa(pairs: Mapping[tuple[str, str], int]) -> float | None:
    """Returns Cohen's kappa from the count of each pair of verdicts, or None if it is undefined."""
    total = sum(pairs.values())
    firsts: Counter[str] = Counter()
    seconds: Counter[str] = Counter()
    for (first, second), count in pairs.items():
        firsts[first] += count
        seconds[second] += count
    agreed = total * sum(count for (first, second), count in pairs.items() if first == second)
    by_chance = sum(firsts[verdict] * seconds[verdict] for verdict in firsts)
    return (agreed - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None


@dataclass(frozen=True)
class Staffing:
    """The reviewers that the peak hour needs, at one share of answers reviewed."""

    review_share: float
    per_hour: float
    reviewers: int
    """The fewest that finish the target share of reviews within the time limit. If reviews are
    too long for that, the fewest that keep the target share from being delayed past it."""
    in_time: float
    occupancy: float
    hours_a_day: float
    """The hours of review over the whole day."""


MOST_REVIEWERS = 100_000


def staffing(
    answers_a_day: float,
    peak_share: float,
    review_seconds: float,
    limit_seconds: float,
    shares: Sequence[float],
    target: float = 0.95,
    overlong: float | None = None,
) -> list[Staffing]:
    """Works out the reviewers needed at each share, by the Erlang C queueing formula.

    `peak_share` is the part of a day's answers that come in its busiest hour.

    A review is in time if it starts `review_seconds` before the limit, and is not among the
    `overlong` share that take longer than the whole limit. Unless that share is given, every review
    takes the same time.
    """
    rows, patience = [], max(0.0, limit_seconds / review_seconds - 1)
    possible = float(review_seconds <= limit_seconds) if overlong is None else 1 - overlong
    wanted = target / possible if possible > target else target
    for share in shares:
        per_hour = answers_a_day * peak_share * share
        load = per_hour * review_seconds / 3600
        reviewers, blocked, prompt = 0, 1.0, 0.0 if load else 1.0
        while prompt < wanted and reviewers < MOST_REVIEWERS:
            reviewers += 1
            # Erlang B, by its recurrence, which cannot overflow.
            blocked = load * blocked / (reviewers + load * blocked)
            if reviewers > load:
                waits = reviewers * blocked / (reviewers - load * (1 - blocked))
                prompt = 1 - waits * math.exp(-(reviewers - load) * patience)
        hours, busy = answers_a_day * share * review_seconds / 3600, load / (reviewers or 1)
        rows.append(Staffing(share, per_hour, reviewers, prompt * possible, busy, hours))
    return rows
