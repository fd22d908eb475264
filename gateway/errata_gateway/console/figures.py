"""Review's statistics as plots."""

from collections.abc import Mapping, Sequence

from errata_gateway.console import plots
from errata_gateway.console.formats import count, duration, percent
from errata_gateway.console.plots import Plot, Point
from errata_gateway.review.estimates import Estimate
from errata_gateway.review.statistics import Backlog, Quality

_ESTIMATE = "95% interval", "Reviewed", "Wrong"


def _in_words(error: Estimate) -> tuple[str, ...]:
    interval = f"{percent(error.low)} to {percent(error.high)}"
    return percent(error.rate), interval, count(error.reviewed), count(error.wrong)


def queue_age(backlog: Backlog) -> Plot:
    # Empty bands of great age would only squeeze the others.
    last = max((n for n, age in enumerate(backlog.ages) if age.tasks), default=0)
    ages = backlog.ages[: max(last + 1, 5)]
    names = [duration(age.end) if age.end else "more" for age in ages]
    spans = [
        f"{duration(age.start)} {f'to {duration(age.end)}' if age.end else 'or more'}"
        for age in ages
    ]
    points = [Point(n, age.tasks, (spans[n], count(age.tasks))) for n, age in enumerate(ages)]
    return Plot(
        title="Queue age",
        caption="How long the items in the queue have waited.",
        empty="Nothing is waiting.",
        x=plots.categories("Time in the queue, up to", names),
        y=plots.from_zero("Items", max((age.tasks for age in ages), default=0), count, 1),
        columns=("Waited", "Items"),
        points=points if backlog.waiting else (),
        shape="bars",
    )


def calibration(quality: Quality) -> Plot:
    points = [
        Point(
            each.risk,
            each.error.rate,
            (percent(each.risk), *_in_words(each.error)),
            (each.error.low, each.error.high),
        )
        for each in quality.bins
        if each.error.rate is not None
    ]
    calibrated = "On the dashed line, risk means what it says."
    raw = "Risk is uncalibrated: these are raw scores, not probabilities."
    stated = "Stated risk" if quality.calibrated else "Raw score"
    return Plot(
        title="Calibration",
        caption=f"{calibrated if quality.calibrated else raw} Whiskers are 95% intervals.",
        empty="No scored answer has been reviewed yet. Pilot mode gathers the first labels.",
        x=plots.shares(stated, 1),
        y=plots.shares("Found wrong by reviewers", 1),
        columns=(stated, "Found wrong", *_ESTIMATE),
        points=points,
        diagonal=True,
    )


def thresholds(quality: Quality, present: float) -> Plot:
    points: list[Point] = []
    shown = [
        each
        for each in quality.thresholds
        if each.error.rate is not None
        and (round(each.threshold * 100) % 5 == 0 or each.threshold == round(present, 2))
    ]
    widest = max((each.hold_rate for each in shown), default=0)
    labelled = [each.hold_rate for each in shown if each.threshold == round(present, 2)]
    for each in shown:
        error, chosen = each.error, each.threshold == round(present, 2)
        row = f"{each.threshold:g}", percent(each.hold_rate), *_in_words(error)
        room = all(abs(each.hold_rate - other) > widest / 8 for other in labelled)
        labelled += [each.hold_rate] * room
        interval, label = (error.low, error.high) if chosen else None, row[0] * (room or chosen)
        points.append(Point(each.hold_rate, error.rate or 0, row, interval, label, chosen))
    return Plot(
        title="Hold rate against released error",
        caption="What each holdThreshold would have done. The large dot is the present one, with "
        "its 95% interval.",
        empty="This needs reviewed answers that have a risk.",
        x=plots.shares("Answers held", widest),
        y=plots.shares("Wrong among the rest", _highest(points)),
        columns=("Threshold", "Held", "Released error", *_ESTIMATE),
        points=points,
    )


def released_error(periods: Mapping[str, Estimate]) -> Plot:
    points = [
        Point(n, error.rate, (name, *_in_words(error)), (error.low, error.high))
        for n, (name, error) in enumerate(periods.items())
        if error.rate is not None
    ]
    return Plot(
        title="Released error",
        caption="The share of wrong answers among those that clients got, with its 95% interval. "
        "Each review counts for the answers that it was sampled from.",
        empty="Too few released answers have been reviewed yet. Audits supply them.",
        x=plots.categories("Period", list(periods)),
        y=plots.shares("Wrong answers", _highest(points)),
        columns=("Period", "Released error", *_ESTIMATE),
        points=points,
        shape="dots",
    )


def _highest(points: Sequence[Point]) -> float:
    return max((point.interval[1] if point.interval else point.y for point in points), default=0)
