"""Turns one file's records into drafts of repairs, which are yet to be validated."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from errata.repair.columns import of_users
from errata.resources import LEANS_ANNOTATION, RepairPhase
from errata.resources.common import NAME_PATTERN
from errata.text import quote
from errata_cli.rows import fields, headings
from errata_cli.rows.fields import BadRow, Values
from errata_cli.rows.formats import tables
from errata_cli.rows.records import Parsed, Record, UnclearColumns, column

_PHASES = {phase.value: phase for phase in RepairPhase}


@dataclass
class Draft:
    """One row's values before validation, and where the row stands in its file."""

    where: str
    values: Values
    more: dict[str, Any] = field(default_factory=dict)
    """The other columns that the reader was asked for, as lists."""


@dataclass
class Drafts:
    good: list[Draft] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def _is_row(record: Record) -> bool:
    """Returns whether a record is a plain row, and not a manifest or something unparsable."""
    return isinstance(record.fields, dict) and "spec" not in record.fields


def of_file(label: str, parsed: Parsed, chosen: Mapping[str, str], more: Sequence[str]) -> Drafts:
    """Turns a file's records into drafts. Raises UnclearColumns."""
    drafts, table = Drafts(notices=list(parsed.notices)), parsed.headings is not None
    records = [record for record in parsed.records if table or _is_row(record)]
    rows = [_by_text(record.fields) for record in records if record.fields]
    names = parsed.headings or list(dict.fromkeys(heading for row in rows for heading in row))
    roles = _roles(names, rows, chosen, more, table) if names else {}
    extra = [name for name, role in roles.items() if role == headings.ANNOTATION]
    if extra and not tables.is_export(names):
        listed = ", ".join(name[:40] for name in extra[:20])
        drafts.notices.append(f"keeping as annotations: {listed}")
    tick = _tick_column(rows, roles) if not tables.is_export(names) else None
    shared = len({record.number for record in parsed.records}) < len(parsed.records)
    passed_over, too_long = 0, Counter[str]()
    for item, record in enumerate(parsed.records, 1):
        where = f"{label}, {parsed.unit} {record.number}" + (f", item {item}" if shared else "")
        try:
            if record.problem or not isinstance(record.fields, dict):
                raise BadRow(
                    record.problem or "a row must hold fields, such as question and answer"
                )
            cells = _by_text(record.fields)
            values = (
                _row(cells, roles, table, tick) if table or _is_row(record) else _manifest(cells)
            )
            asked_for = {
                column(name): fields.as_list(name, value)
                for name, value in cells.items()
                if more and column(name) in more
            }
        except BadRow as error:
            drafts.problems.append(f"{where}: {error}")
            continue
        if values is None:
            passed_over += 1
        else:
            drafts.good.append(Draft(where, values, asked_for))
            too_long.update(values.too_long)
    drafts.notices += [
        f"not keeping {quote(name, 40)} in {count:,} of the rows, where it has over "
        f"{fields.MOST_ANNOTATION_CHARACTERS:,} characters"
        for name, count in too_long.items()
    ]
    if passed_over:
        what = "ModelSources, Superseded, RolledBack or Expired"
        drafts.notices.append(f"passing over {passed_over:,} that are {what}")
    if not parsed.records:
        drafts.notices.append("it has no rows")
    return drafts


def _by_text(cells: dict[Any, Any]) -> dict[str, Any]:
    return {str(name): value for name, value in cells.items()}


def _roles(
    names: list[str],
    rows: list[dict[str, Any]],
    chosen: Mapping[str, str],
    more: Sequence[str],
    table: bool,
) -> dict[str, str]:
    """Decides what each column is, by its heading and, where that can mislead, by its cells."""
    roles = headings.resolve(names, chosen)
    single = (headings.ANNOTATION, headings.IGNORE, *headings.LISTS)
    for role, count in Counter(roles.values()).items():
        if table and count > 1 and role not in single:
            listed = ", ".join(quote(name, 40) for name in roles if roles[name] == role)
            raise UnclearColumns(
                f"the header has {count} columns named {role}: {listed}. Keep one, or choose it "
                f"with --column '{role}=HEADING'"
            )
    for heading, role in roles.items():
        if column(heading) in more:
            roles[heading] = headings.IGNORE
        elif role in ("name", headings.PHASE) and role not in chosen.values():
            cells = [str(row[heading])[:300] for row in rows if isinstance(row.get(heading), str)]
            if _unfitting(role, cells) > len(rows) / 2:
                roles[heading] = headings.ANNOTATION
    return roles


def _unfitting(role: str, cells: list[str]) -> int:
    """Counts the cells that cannot be a repair's name or phase.

    Many sheets have a `name` or `phase` column of their own, such as a category's name.
    """
    if role == headings.PHASE:
        return sum(cell not in _PHASES for cell in cells)
    uses = Counter(cells)
    return sum(n for name, n in uses.items() if n > 1 or not re.match(NAME_PATTERN, name.strip()))


def _tick_column(rows: list[dict[str, Any]], roles: Mapping[str, str]) -> str | None:
    """Finds an `approved` column that only ever says yes, where a blank may mean "not yet"."""
    for heading, role in roles.items():
        if role == "approved":
            said = {fields.yes_or_no(row[heading]) for row in rows if heading in row}
            return heading if True in said and False not in said else None
    return None


def _row(
    cells: dict[str, Any], roles: Mapping[str, str], table: bool, tick: str | None
) -> Values | None:
    values = fields.read(cells, roles, table=table)
    given = values.fields
    if _has_ended(given.pop(headings.PHASE, None), given):
        return None
    # A table has a cell in every row, while JSON and YAML may leave the key out.
    if tick and (table or tick in cells) and fields.is_blank(cells.get(tick)):
        raise BadRow("approved is blank, where other rows say yes; write yes or no")
    # A cell that was left blank must not send a question to web search.
    waits = fields.yes_or_no(given.get("approved")) is False
    if not (waits or "lookup" in given or any(map(given.get, ("answer", "note", "documents")))):
        raise BadRow(
            "it has no answer. Give one, or a note or documents that hold it, "
            "or set lookup to true to have it searched for"
        )
    if given.get("lookup") == fields.LOOKUP_UNSET:
        del given["lookup"]
    return values


def _manifest(document: dict[str, Any]) -> Values | None:
    kind, metadata, status = (document.get(name) or {} for name in ("kind", "metadata", "status"))
    if kind == "ModelSource":
        return None
    if kind != "RepairRequest":
        raise BadRow("kind must be RepairRequest")
    if not (isinstance(document["spec"], dict) and isinstance(metadata, dict)):
        raise BadRow("metadata and spec must hold fields, each on an indented line")
    # A field that lost its indentation, such as `approved: false`, must not go unnoticed.
    if stray := set(document) - {"apiVersion", "kind", "metadata", "spec", "status"}:
        raise BadRow(f"{min(stray)}: there is no such field beside spec")
    cells = {"name": metadata.get("name"), **_by_text(document["spec"])}
    roles = {name: headings.field_named(name) or "" for name in cells}
    if unknown := [name for name, role in roles.items() if not role]:
        raise BadRow(f"spec.{min(unknown)}: there is no such field")
    values = fields.read(cells, roles, table=False)
    if isinstance(given := metadata.get("annotations"), dict):
        values.annotations = of_users(_by_text(given))
        if LEANS_ANNOTATION in given:  # It waits for a person, whatever its spec says.
            values.fields["approved"] = False
    phase = status.get("phase") if isinstance(status, dict) else None
    return None if _has_ended(phase, values.fields) else values


def _has_ended(phase_name: object, given: Mapping[str, Any]) -> bool:
    """Returns whether the repair has ended, and importing its row would revive it.

    A row whose `withdrawn` or `expires` keeps it switched off can be imported.
    """
    phase = _PHASES.get(phase_name) if isinstance(phase_name, str) else None
    if phase is RepairPhase.ROLLED_BACK:
        return not fields.yes_or_no(given.get("withdrawn"))
    if phase is RepairPhase.EXPIRED:
        return "expires" not in given
    return phase is RepairPhase.SUPERSEDED
