"""From files to checked rows, and the reason for each that cannot be used."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from errata import manifest, scopes
from errata.claims import Row, claim
from errata.lifecycle.entries import distinct
from errata.resources import RepairPhase, RepairRequestSpec
from errata.text import quote
from errata_cli.bulk import files
from errata_cli.bulk.records import MOST_ROWS, TOO_MANY, Record, Unreadable, column
from errata_cli.terminal import counted

_FIELDS = {"name", *RepairRequestSpec.model_fields}
_TEXTS = ("name", "model", "question", "answer", "note")
_UNDONE = [phase.value for phase in RepairPhase if phase.retired]


class _BadRow(Exception):
    pass


@dataclass
class Entry:
    where: str
    row: Row
    more: dict[str, Any]
    """The other columns that the reader was asked for."""


@dataclass
class Sheet:
    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


@dataclass
class _Draft:
    where: str
    fields: dict[str, Any]
    more: dict[str, Any]


def read(
    paths: Sequence[Path],
    model: str | None,
    default_model: Callable[[], str],
    *,
    form: str | None = None,
    encoding: str | None = None,
    more: Sequence[str] = (),
) -> Sheet:
    """`default_model` is asked only if a row needs it."""
    sheet, drafts = Sheet(), list[_Draft]()
    for path in dict.fromkeys(paths):
        label = "stdin" if path == files.STDIN else str(path)
        try:
            parsed = files.parse(path, form, encoding)
            if len(drafts) + len(parsed.records) > MOST_ROWS:
                raise Unreadable(TOO_MANY)
        except Unreadable as error:
            sheet.problems.append(f"{label}: {error}")
            continue
        sheet.notices += [f"{label}: {notice}" for notice in parsed.notices]
        drafts += _drafts(label, parsed.records, more, sheet)

    named = {each.fields["model"] for each in drafts if isinstance(each.fields.get("model"), str)}
    if model and len(named) == 1 and named != {model}:
        sheet.notices.append(f"the rows for {min(named)} go to {model}, under new names")
        for draft in drafts:
            draft.fields = {k: v for k, v in draft.fields.items() if k not in ("name", "model")}
    for draft in drafts:
        if "model" not in draft.fields:
            draft.fields["model"] = model = model or default_model()
        try:
            name = draft.fields.pop("name", None)
            spec = RepairRequestSpec.model_validate(draft.fields, extra="forbid")
            sheet.entries.append(Entry(draft.where, Row(name=name, spec=spec), draft.more))
        except ValidationError as error:
            sheet.problems.append(f"{draft.where}: {manifest.explain(error)}")
    _drop_contradictions(sheet)
    _drop_disputed_paraphrases(sheet)
    _merge_repeats(sheet)
    return sheet


def _drafts(
    label: str, records: list[Record], more: Sequence[str], sheet: Sheet
) -> Iterator[_Draft]:
    unknown: dict[str, None] = {}
    passed_over = 0
    shared = len({record.line for record in records}) < len(records)
    for number, record in enumerate(records, 1):
        where = f"{label}, line {record.line}{f', item {number}' * shared}"
        try:
            given, whole = _given(record)
            if given is None:
                passed_over += 1
                continue
            fields, others = _fields(given)
            if whole and others:
                raise _BadRow(f"spec.{min(others)}: there is no such field")
            if not whole and not _answerable(fields):
                raise _BadRow(
                    "it has no answer. Give one, or a note or documents that hold it, "
                    "or set lookup to true to have it searched for"
                )
            kept = {
                name: _as_list(name, value)
                for name, value in others.items()
                if column(name) in more
            }
        except _BadRow as error:
            sheet.problems.append(f"{where}: {error}")
            continue
        unknown |= dict.fromkeys(name for name in others if column(name) not in ("phase", *more))
        yield _Draft(where, fields, {column(name): value for name, value in kept.items()})
    if unknown:
        names = ", ".join(name[:40] for name in list(unknown)[:20])
        sheet.notices.append(
            f"{label}: ignoring {counted(len(unknown), 'unknown column')}: {names}"
        )
    if passed_over:
        what = "ModelSources, Superseded or RolledBack"
        sheet.notices.append(f"{label}: passing over {passed_over:,} that are {what}")
    if not records:
        sheet.notices.append(f"{label}: it has no rows")


def _given(record: Record) -> tuple[dict[Any, Any] | None, bool]:
    """Its fields, unless it asks for no repair; and whether it is a manifest."""
    fields = record.fields
    if record.problem:
        raise _BadRow(record.problem)
    if not isinstance(fields, dict):
        raise _BadRow("a row must hold fields, such as question and answer")
    if "spec" not in fields:
        undone = any(column(name) == "phase" and value in _UNDONE for name, value in fields.items())
        return None if undone else fields, False
    kind, metadata, status = (fields.get(name) or {} for name in ("kind", "metadata", "status"))
    if kind == "ModelSource" or (isinstance(status, dict) and status.get("phase") in _UNDONE):
        return None, True
    if kind != "RepairRequest":
        raise _BadRow("kind must be RepairRequest")
    if not (isinstance(fields["spec"], dict) and isinstance(metadata, dict)):
        raise _BadRow("metadata and spec must hold fields, each on an indented line")
    # A field that lost its indentation, such as `approved: false`, must not go unnoticed.
    if stray := set(fields) - {"apiVersion", "kind", "metadata", "spec", "status"}:
        raise _BadRow(f"{min(map(str, stray))}: there is no such field beside spec")
    return {"name": metadata.get("name"), **fields["spec"]}, True


def _fields(given: dict[Any, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of a repair, and the others. A blank one counts as not given."""
    fields: dict[str, Any] = {}
    others = {}
    for heading, value in given.items():
        name = column(heading)
        blank = value is None or (isinstance(value, str) and not value.strip())
        if listed := re.fullmatch(r"(paraphrase|exclusion)s?\d*", name):
            wordings = [] if blank else _as_list(heading, value)
            plural = f"{listed[1]}s"
            fields[plural] = [*fields.get(plural, ()), *map(_tidy, wordings)]
        elif name not in _FIELDS:
            others[str(heading)] = None if blank else value
        elif blank:
            continue
        elif name in fields:
            raise _BadRow(f"{name} is given twice")
        elif name in ("context", "documents"):
            fields[name] = _json_list(name, value) if isinstance(value, str) else value
        elif name in _TEXTS and isinstance(value, bool):
            fields[name] = json.dumps(value)
        else:
            fields[name] = _tidy(value)
    if "question" not in fields:
        raise _BadRow("it has no question")
    return fields, others


def _tidy(value: object) -> object:
    """macOS stores accents apart, and a model would be taught to spell them so."""
    if not isinstance(value, str):
        return value
    return unicodedata.normalize("NFC", value.rstrip("\0").strip())


def _as_list(name: str, value: object) -> list[Any]:
    """Questions in one cell: a JSON list, one a line, or with | or ; after each question mark."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [] if value is None else [value]
    if value.strip().startswith("[") and value.strip().endswith("]"):
        return _json_list(name, value)
    return [each.strip() for each in re.split(r"\n|(?<=\?) *[|;]", value) if each.strip()]


def _json_list(name: str, text: str) -> list[Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, list):
        example = {
            "context": '[{"role": "system", "content": "..."}]',
            "documents": '[{"name": "...", "text": "..."}]',
        }.get(name, '["...", "..."]')
        raise _BadRow(f"{name}: must be a JSON list, as in {example}")
    return found


def _answerable(fields: dict[str, Any]) -> bool:
    """A cell that was left blank must not send a question to web search."""
    waits = str(fields.get("approved")).lower() in ("false", "no", "0")
    return waits or "lookup" in fields or any(map(fields.get, ("answer", "note", "documents")))


def asked(spec: RepairRequestSpec, wording: str) -> tuple[str, scopes.Key]:
    return spec.model, scopes.key(wording, scopes.turns(spec.context), bool(spec.thinking))


def _drop_contradictions(sheet: Sheet) -> None:
    """All of them, since nothing says which one is right. Proposals may differ."""
    sayings: dict[object, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in sheet.entries:
        spec, said = entry.row.spec, json.dumps(claim(entry.row.spec))
        if spec.approved:
            sayings[asked(spec, spec.question)][said].append(entry)
        if entry.row.name:
            sayings[entry.row.name][f"{asked(spec, spec.question)}{said}"].append(entry)
    problems: dict[int, str] = {}
    for subject, groups in sayings.items():
        first, *others = groups.values()
        for group in groups.values() if others else ():
            other = (others[0] if group is first else first)[0]
            answer = other.row.spec.answer
            what = f"the same question {f'the answer {quote(answer)}' if answer else 'a source'}"
            what = f"the name {subject} to another repair" if isinstance(subject, str) else what
            for entry in group:
                problem = f"{entry.where}: it contradicts {other.where}, which gives {what}"
                problems.setdefault(id(entry), problem)
    sheet.problems += problems.values()
    sheet.entries = [entry for entry in sheet.entries if id(entry) not in problems]


def _drop_disputed_paraphrases(sheet: Sheet) -> None:
    """The row's own question is not in doubt, so it stays."""
    approved = [entry for entry in sheet.entries if entry.row.spec.approved]
    sayings: dict[object, dict[str, Entry]] = defaultdict(dict)
    for entry in approved:
        spec = entry.row.spec
        for wording in (spec.question, *spec.paraphrases):
            sayings[asked(spec, wording)].setdefault(json.dumps(claim(spec)), entry)
    for entry in approved:
        spec, said = entry.row.spec, json.dumps(claim(entry.row.spec))
        for wording in list(spec.paraphrases):
            others = (each for key, each in sayings[asked(spec, wording)].items() if key != said)
            if other := next(others, None):
                spec.paraphrases.remove(wording)
                sheet.notices.append(
                    f"{entry.where}: leaving out the paraphrase {quote(wording)}, "
                    f"which {other.where} gives another answer"
                )


def _merge_repeats(sheet: Sheet) -> None:
    kept: dict[object, Entry] = {}
    for entry in sheet.entries:
        spec = entry.row.spec
        # A blank mode is the model's own, which may be either.
        identity = asked(spec, spec.question), json.dumps(claim(spec)), spec.approved, spec.thinking
        if (first := kept.setdefault(identity, entry)) is entry:
            continue
        held = first.row.spec
        merged = {
            "paraphrases": distinct(held.question, [*held.paraphrases, *spec.paraphrases]),
            "exclusions": distinct(held.question, [*held.exclusions, *spec.exclusions]),
        }
        try:
            first.row.spec = RepairRequestSpec.model_validate(held.document() | merged)
        except ValidationError as error:
            sheet.problems.append(f"{entry.where}: with {first.where}, {manifest.explain(error)}")
    if repeats := len(sheet.entries) - len(kept):
        sheet.notices.append(f"merged {counted(repeats, 'repeated row')}")
    sheet.entries = list(kept.values())
