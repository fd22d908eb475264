"""From files to checked rows, and the reason for each that cannot be used."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import ValidationError

from errata.inputs import manifests
from errata.repair.rows import Row
from errata.resources import RepairRequestSpec
from errata_cli.rows import conflicts, drafts, files
from errata_cli.rows.drafts import Draft
from errata_cli.rows.formats import other_tools
from errata_cli.rows.records import (
    MOST_ROWS,
    TOO_MANY,
    CheckedRow,
    Options,
    Sheet,
    UnclearColumns,
    Unreadable,
)


def read(
    paths: Sequence[Path],
    model: str | None,
    default_model: Callable[[], str],
    options: Options | None = None,
    *,
    applications: Sequence[str] = (),
    more: Sequence[str] = (),
) -> Sheet:
    """Reads the files of one import.

    `model` and `applications` are for rows that name none. `default_model` is asked only if a row
    still needs one. `more` names columns that the caller wants as they are.
    """
    sheet = Sheet()
    found = _drafts(paths, options or Options(), more, sheet)
    _move_to(model, found, sheet)
    for draft in found:
        fields = draft.values.fields
        if "model" not in fields:
            fields["model"] = model = model or default_model()
        if applications and not fields.get("applications"):
            fields["applications"] = list(applications)
        try:
            name = fields.pop("name", None)
            spec = RepairRequestSpec.model_validate(fields, extra="forbid")
            row = Row(name=name, spec=spec, annotations=draft.values.annotations)
            sheet.entries.append(CheckedRow(draft.where, row, draft.more))
        except ValidationError as error:
            sheet.problems.append(f"{draft.where}: {manifests.explain(error)}")
    conflicts.settle(sheet)
    return sheet


def _drafts(
    paths: Sequence[Path], options: Options, more: Sequence[str], sheet: Sheet
) -> list[Draft]:
    found: list[Draft] = []
    for path in dict.fromkeys(paths):
        label = "stdin" if path == files.STDIN else str(path)
        try:
            parsed = other_tools.translate(files.parse(path, options))
            if len(found) + len(parsed.records) > MOST_ROWS:
                raise Unreadable(TOO_MANY)
            of_file = drafts.of_file(label, parsed, options.columns, more)
        except Unreadable as error:
            sheet.problems.append(f"{label}: {error}")
            sheet.stopped |= isinstance(error, UnclearColumns)
            continue
        found += of_file.good
        sheet.problems += of_file.problems
        sheet.notices += [f"{label}: {notice}" for notice in of_file.notices]
    return [] if sheet.stopped else found


def _move_to(model: str | None, found: list[Draft], sheet: Sheet) -> None:
    """Gives the rows to `model`, if all that name a model name the same other one."""
    given = (draft.values.fields.get("model") for draft in found)
    named = {name for name in given if isinstance(name, str)}
    if model and len(named) == 1 and named != {model}:
        sheet.notices.append(f"the rows for {min(named)} go to {model}, under new names")
        for draft in found:
            draft.values.fields.pop("name", None)
            draft.values.fields.pop("model", None)
