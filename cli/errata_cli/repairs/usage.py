"""How repairs are used: their hits, their near matches, and flagged questions that have no repair.

All of it is in a gateway's history, and none in the cluster's resources.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from errata.repair.edits import Refusal
from errata.repair.overview import RepairRow
from errata.resources import Model
from errata_cli.connect.gateway import Gateway
from errata_cli.connect.target import Edit, Target
from errata_cli.errors import CommandError
from errata_cli.output.layout import age, brief, field, say, table
from errata_cli.output.terminal import counted, tell
from errata_cli.repairs import views

_MOST_NAMES = 25
_DESCRIBED_MATCHES = 5


class _Use(Model):
    name: str
    hits: int
    last_hit: datetime | None


class _RepairUse(_Use):
    near_matches: list[views.Match]
    rewordings: list[views.Match]


class Matches(views.Report):
    matches: list[views.Match]


class FlaggedQuestion(Model):
    model: str
    question: str
    count: int
    last_flagged: datetime
    reply: str
    notes: list[str]
    answers: list[str]
    applications: list[str]
    waiting: list[str]


class Flagged(views.Report):
    questions: list[FlaggedQuestion]


def add_hits(gateway: Gateway | None, rows: Sequence[RepairRow], model: str | None) -> None:
    """Fills in the rows' hits, or leaves the rows as they are if the history cannot be read."""
    if gateway is None or not rows:
        return
    names = ",".join(row.name for row in rows) if len(rows) <= _MOST_NAMES else None
    with suppress(CommandError):
        uses = {use.name: use for use in gateway.listed(_Use, "/usage", model=model, names=names)}
        for row in rows:
            if use := uses.get(row.name):
                row.hits, row.last_hit = use.hits, use.last_hit


def add_use(gateway: Gateway | None, report: views.RepairReport) -> None:
    """Fills in one repair's hits and near matches, if the history can be read."""
    if gateway:
        with suppress(CommandError):
            path = f"/repairs/{report.name}/usage"
            use = gateway.read(_RepairUse, path, limit=_DESCRIBED_MATCHES)
            report.hits, report.last_hit = use.hits, use.last_hit
            report.near_matches = use.near_matches


def matches(
    gateway: Gateway, repair: str | None, model: str | None, limit: int, *, routed: bool
) -> list[views.Match]:
    if repair is None:
        return gateway.listed(views.Match, "/near-matches", model=model, limit=limit, routed=routed)
    use = gateway.read(_RepairUse, f"/repairs/{repair}/usage", limit=limit)
    return use.rewordings if routed else use.near_matches


def matches_page(found: Sequence[views.Match], *, routed: bool) -> Iterator[str]:
    if not found:
        yield "No rewordings have reached a repair." if routed else "No near matches."
        return
    rows = [(match.repair, match.count, age(match.last_asked), match.question) for match in found]
    yield from table("REPAIR ASKED LAST QUESTION", rows)


def review(target: Target, found: Sequence[views.Match], ask: Callable[[], str]) -> None:
    """Shows each match whole beside its repair, and acts on the letter that `ask` returns."""
    for match in found:
        if (repair := target.repair(match.repair)) is None:
            continue
        lines = [
            *field("Repair", repair.name),
            *field("Question", repair.spec.question),
            *field("Answer", repair.answer),
            *field("Asked", match.question),
            *field("How often", counted(match.count, "time")),
        ]
        say(["", *lines], aside=True)
        if (choice := ask()) == "q":
            return
        try:
            if choice == "a":
                target.edit(repair, Edit(wordings=[match.question]))
                tell("Accepted. It gets this answer once the repair has been trained again.")
            elif choice == "b":
                target.edit(repair, Edit(barred=[match.question]))
                tell("Barred.")
        except (CommandError, Refusal) as error:
            tell(f"Not changed. {error}")


def flagged_page(report: Flagged) -> Iterator[str]:
    if not report.questions:
        yield "No flagged question lacks a repair."
    for number, flagged in enumerate(report.questions):
        if number:
            yield ""
        yield from field("Question", flagged.question)
        last = f"last {age(flagged.last_flagged)} ago"
        yield from field("Flagged", f"{counted(flagged.count, 'time')}, {last}")
        yield from field("Model", flagged.model)
        yield from field("Applications", ", ".join(flagged.applications))
        yield from field("Reply", brief(flagged.reply, 200))
        for label, texts in (("Note", flagged.notes), ("Proposed", flagged.answers)):
            for text in texts:
                yield from field(label, brief(text, 200))
        yield from field("Waiting", ", ".join(flagged.waiting))
