"""What the plots and tables show. The database counts, and `estimates` does the rest."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import sqlalchemy as sa
from pydantic import BaseModel, Field

from errata_gateway.history.database import Database, Select
from errata_gateway.history.tables import decisions, items, tasks, traffic
from errata_gateway.review import estimates
from errata_gateway.review.estimates import Bin, Cell, Estimate, Staffing, Threshold
from errata_gateway.review.queue import open_to
from errata_gateway.web.keys import Caller, Role

_AGES = (0, 60, 300, 900, 3600, 4 * 3600, 86_400, 7 * 86_400)
_SHARES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_REVIEW_SECONDS = 60
_PEAK_SHARE = 0.1
_LEAST_TIMED = 30
"""The fewest decisions whose times say enough about how reviews vary."""


@dataclass(frozen=True)
class Age:
    """How many tasks have waited for a time within one band."""

    start: float
    end: float | None
    """`start` and `end` are ages in seconds."""
    tasks: int


@dataclass(frozen=True)
class Backlog:
    """The size and age of the review queue."""

    waiting: int
    held: int
    """How many of the tasks a client waits for."""
    leased: int
    oldest_seconds: float | None
    ages: list[Age]


@dataclass(frozen=True)
class Traffic:
    """How many answers were given in a period, and how many of them went to review."""

    answers: int
    held: int
    sampled_from: int
    """The answers that only an audit could choose."""
    review_share: float | None
    answers_a_day: float
    peak_share: float | None
    """The busiest hour against an average day. None before a day has passed."""


@dataclass(frozen=True)
class Quality:
    """How often answers were wrong in a period, and how well risk predicted that."""

    traffic: Traffic
    released_error: Estimate
    """The error among the answers that clients got. An approved or edited hold counts as right."""
    drafts_reviewed: int
    drafts_wrong: int
    """The drafts that were edited or rejected, whether or not their clients had got them."""
    audits_needed: int
    """How many more answers that were released at random must be reviewed, for their error to be
    known within five points."""
    calibrated: bool
    """Whether the bins and thresholds are of calibrated risks. If any are, no others are used."""
    bins: list[Bin]
    thresholds: list[Threshold]


@dataclass
class Reviewer:
    """One reviewer's figures. `caught` counts the seeded tasks that they did not approve."""

    name: str
    decisions: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    mean_seconds: float = 0.0
    seeded: int = 0
    caught: int = 0
    catch_rate: float | None = None


@dataclass(frozen=True)
class Team:
    """The reviewers' figures, and how well the reviewers agree."""

    reviewers: list[Reviewer]
    mean_seconds: float | None
    reasons: dict[str, int]
    pairs: int
    """Items that two reviewers have decided."""
    agreement: float | None
    kappa: float | None
    """Cohen's kappa over the three verdicts."""
    disputed: int

    def seen_by(self, caller: Caller) -> Self:
        """Returns the team as this caller may see it. Only an admin sees other reviewers' rows."""
        own = [reviewer for reviewer in self.reviewers if reviewer.name == caller.name]
        return self if caller.role >= Role.ADMIN else replace(self, reviewers=own)


class Plan(BaseModel):
    """What the capacity table assumes. What is left out is measured."""

    answers_a_day: float | None = Field(default=None, ge=0, le=1e9)
    peak_share: float | None = Field(default=None, gt=0, le=1)
    review_seconds: float | None = Field(default=None, gt=0, le=86_400)
    limit_seconds: float = Field(default=900, gt=0, le=1e8)
    target: float = Field(default=0.95, gt=0, lt=1)


@dataclass(frozen=True)
class Capacity:
    """How many reviewers it takes to review various shares of the answers."""

    plan: Plan
    """The plan that was used, with every value filled in."""
    review_share: float | None
    """The measured share of answers that are reviewed. It has a row of its own."""
    overlong: float
    """The share of reviews that take longer than the time limit, however soon they start."""
    rows: list[Staffing]


def backlog(database: Database, model: str | None, reviewer: str | None, now: float) -> Backlog:
    task, count = tasks.c, sa.func.count()
    query = sa.select(
        count,
        count.filter(task.deadline > now),
        count.filter(task.expires > now),
        sa.func.min(task.created),
        *(count.filter(task.created <= now - age) for age in _AGES[1:]),
    )
    ((waiting, held, leased, oldest, *older),) = database.read(
        query.where(open_to(reviewer, model, now))
    )
    spans = zip(_AGES, (*_AGES[1:], None), pairwise([waiting, *older, 0]), strict=True)
    ages = [Age(start, end, more - fewer) for start, end, (more, fewer) in spans]
    return Backlog(waiting, held, leased, None if oldest is None else max(0, now - oldest), ages)


def _of(query: Select, table: sa.Table, model: str | None, since: float) -> Select:
    # With the time in an expression, SQLite reads the index that has the rows in their groups.
    query = query.where(table.c.created + 0 >= since)
    return query if model is None else query.where(table.c.model == model)


def _traffic(database: Database, model: str | None, since: float, now: float) -> Traffic:
    sums = (sa.func.sum(traffic.c[name]) for name in ("answers", "certain", "held", "reviews"))
    query = sa.select(traffic.c.hour, *sums).where(traffic.c.hour >= int(since // 3600))
    if model is not None:
        query = query.where(traffic.c.model == model)
    if not (hours := database.read(query.group_by(traffic.c.hour))):
        return Traffic(0, 0, 0, None, 0, None)
    answers, certain, held, reviews = (sum(row[index] for row in hours) for index in range(1, 5))
    days = max(1.0, (now / 3600 - min(row.hour for row in hours)) / 24)
    peak = min(1.0, max(row[1] for row in hours) * days / answers) if days > 1 else None
    counts = int(answers), int(held), int(answers - certain)
    return Traffic(*counts, reviews / answers, answers / days, peak)


def quality(database: Database, model: str | None, since: float, now: float) -> Quality:
    # Traffic is counted by the hour.
    since -= since % 3600
    item = items.c
    keys = item.model, item.cause, item.probability, item.calibrated, item.percent, item.given
    query = sa.select(*keys, item.wrong, sa.func.count().label("n"), sa.func.avg(item.risk))
    rows = database.read(_of(query, items, model, since).group_by(*keys, item.wrong))
    seen = _traffic(database, model, since, now)
    calibrated = any(row.calibrated for row in rows)
    drafts, released, scored, audits = [], [], [], 0.0
    for row in rows:
        reviewed, wrong = row.n * (row.wrong is not None), row.n * bool(row.wrong)
        cell = Cell(row.probability, row.n, reviewed, wrong, row.cause, row[-1])
        drafts.append(cell)
        if row.given == "released":
            released.append(cell)
        elif row.given in ("approved", "edited"):
            released.append(replace(cell, wrong=0, cause="reviewed"))
        if row.calibrated == calibrated:
            scored.append(cell)
        elif row.probability < 1:
            audits += row.n / row.probability
    return Quality(
        traffic=seen,
        released_error=estimates.error_rate(released, seen.sampled_from or None),
        drafts_reviewed=sum(cell.reviewed for cell in drafts),
        drafts_wrong=sum(cell.wrong for cell in drafts),
        audits_needed=estimates.audits_needed(
            cell for cell in released if cell.cause in ("audit", "pilot")
        ),
        calibrated=calibrated,
        bins=estimates.calibration_bins(scored),
        # The count of traffic does not say how much of it had a calibrated risk.
        thresholds=estimates.thresholds(scored, None if audits else seen.sampled_from or None),
    )


def team(database: Database, model: str | None, since: float) -> Team:
    made, count = decisions.c, sa.func.count
    keys = made.model, made.reviewer, made.verdict, made.first_verdict, made.reasons
    sums = count().label("n"), count(made.seed).label("seeded"), sa.func.sum(made.seconds)
    rows = database.read(_of(sa.select(*keys, *sums), decisions, model, since).group_by(*keys))
    people = {name: Reviewer(name) for name in sorted({row.reviewer for row in rows})}
    spent: dict[str, float] = defaultdict(float)
    reasons: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for row in rows:
        person = people[row.reviewer]
        person.decisions += row.n
        person.verdicts[row.verdict] += row.n
        person.seeded += row.seeded
        person.caught += row.seeded * (row.verdict != "approve")
        spent[row.reviewer] += row[-1]
        if row.first_verdict:
            pairs[row.first_verdict, row.verdict] += row.n
        elif row.reasons:
            reasons += Counter(dict.fromkeys(row.reasons.split(","), row.n - row.seeded))
    for person in people.values():
        person.mean_seconds = spent[person.name] / person.decisions
        person.catch_rate = person.caught / person.seeded if person.seeded else None
    agreed = sum(n for (first, second), n in pairs.items() if first == second)
    return Team(
        reviewers=list(people.values()),
        mean_seconds=sum(spent.values()) / sum(row.n for row in rows) if rows else None,
        reasons=dict(reasons.most_common()),
        pairs=pairs.total(),
        agreement=agreed / pairs.total() if pairs else None,
        kappa=estimates.kappa(pairs),
        disputed=sum(n for pair, n in pairs.items() if pair.count("approve") == 1),
    )


def capacity(
    database: Database, model: str | None, plan: Plan, since: float, now: float
) -> Capacity:
    seen = _traffic(database, model, since, now)
    taken, count = decisions.c.seconds, sa.func.count()
    ((timed, mean),) = database.read(
        _of(sa.select(count, sa.func.avg(taken)), decisions, model, since)
    )
    answers = seen.answers_a_day if plan.answers_a_day is None else plan.answers_a_day
    peak = plan.peak_share or seen.peak_share or _PEAK_SHARE
    seconds, limit = plan.review_seconds or mean or _REVIEW_SECONDS, plan.limit_seconds
    overlong = float(seconds > limit)
    if mean and timed >= _LEAST_TIMED:
        # Reviews are taken to vary as the measured ones did, around the planned mean.
        longer = sa.select(count).where(taken > limit * mean / seconds)
        overlong = min(1.0, database.read(_of(longer, decisions, model, since))[0][0] / timed)
    shares = sorted({*_SHARES, seen.review_share or 1.0})
    rows = estimates.staffing(answers, peak, seconds, limit, shares, plan.target, overlong)
    filled = {"answers_a_day": answers, "peak_share": peak, "review_seconds": seconds}
    return Capacity(plan.model_copy(update=filled), seen.review_share, overlong, rows)
