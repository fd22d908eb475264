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
            band.risk,
            band.error.rate,
            (percent(band.risk), *_in_words(band.error)),
            (band.error.low, band.error.high),
        )
        for band in quality.bins
        if band.error.rate is not None
    ]
    calibrated = "On the dashed line, risk means what it says."
    raw = "Too few answers are reviewed to turn scores into probabilities, so these are raw."
    stated = "Stated risk" if quality.calibrated else "Raw score"
    return Plot(
        title="Does risk predict a wrong answer?",
        caption=f"{calibrated if quality.calibrated else raw} Whiskers are 95% intervals; a dot "
        "without them was reviewed in full.",
        empty="No scored answer has been reviewed yet. Pilot mode gathers the first reviews.",
        x=plots.shares(stated, 1),
        y=plots.shares("Found wrong by reviewers", 1),
        columns=(stated, "Found wrong", *_ESTIMATE),
        points=points,
        diagonal=True,
    )


def thresholds(quality: Quality, present: float) -> Plot:
    points: list[Point] = []
    shown = [
        option
        for option in quality.thresholds
        if option.error.rate is not None
        and (round(option.threshold * 100) % 5 == 0 or option.threshold == round(present, 2))
    ]
    widest = max((option.hold_rate for option in shown), default=0)
    labelled = [option.hold_rate for option in shown if option.threshold == round(present, 2)]
    for option in shown:
        error, chosen = option.error, option.threshold == round(present, 2)
        row = f"{option.threshold:g}", percent(option.hold_rate), *_in_words(error)
        room = all(abs(option.hold_rate - other) > widest / 8 for other in labelled)
        if room:
            labelled.append(option.hold_rate)
        interval = (error.low, error.high) if chosen else None
        label = row[0] if room or chosen else ""
        points.append(Point(option.hold_rate, error.rate or 0, row, interval, label, chosen))
    return Plot(
        title="What holding more or fewer answers would do",
        caption="Each dot is a risk from which answers could be held. The large dot is the present "
        "one, with its 95% interval.",
        empty="This needs reviewed answers that have a risk.",
        x=plots.shares("Answers held", widest),
        y=plots.shares("Wrong among the rest", _highest(points)),
        columns=("Threshold", "Held", "Wrong among the rest", *_ESTIMATE),
        points=points,
    )


def released_error(periods: Mapping[str, Estimate]) -> Plot:
    points = [
        Point(n, error.rate, (name, *_in_words(error)), (error.low, error.high))
        for n, (name, error) in enumerate(periods.items())
        if error.rate is not None
    ]
    return Plot(
        title="Wrong answers that reached clients",
        caption="Estimated from reviews and audits, with a 95% interval. A held answer that "
        "was corrected before its client got it counts as right.",
        empty="Too few of the answers that clients got have been audited yet.",
        x=plots.categories("Period", list(periods)),
        y=plots.shares("Wrong answers", _highest(points)),
        columns=("Period", "Wrong answers", *_ESTIMATE),
        points=points,
        shape="dots",
    )


def _highest(points: Sequence[Point]) -> float:
    return max((point.interval[1] if point.interval else point.y for point in points), default=0)
