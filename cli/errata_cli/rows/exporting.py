"""`errata export`: the repairs that are wanted now, as rows that `errata import` takes."""

import codecs
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from errata.repair import identity
from errata.repair.columns import of_users
from errata.repair.rows import Row
from errata.resources import (
    LEANS_ANNOTATION,
    Metadata,
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
    apart_from,
)
from errata.store.directory import set_mode
from errata_cli.connect.gateway import Gateway
from errata_cli.output.files import atomic_output
from errata_cli.output.terminal import counted, tell
from errata_cli.rows import annotations, fields, files
from errata_cli.rows.formats import tables, trees

_COLUMNS = (
    *("name", "model", "question", "answer", "approved", "paraphrases", "context", "thinking"),
    *("note", "documents", "lookup", "exclusions", "phase"),
    *("applications", "expires", "withdrawn", "wrongAnswer"),
)


def run(gateway: Gateway, output: Path | None, form: str | None, model: str | None) -> None:
    output = None if output == files.STDIN else output
    form = form or (files.SUFFIXES.get(output.suffix.lower()) if output else "jsonl")
    if form is None:
        raise ValueError(
            f"{output}: name it .xlsx, .csv, .tsv, .jsonl, .json or .yaml, or give --format"
        )
    if form == "xlsx" and output is None and sys.stdout.isatty():
        raise ValueError("name the workbook to write, as in `errata export repairs.xlsx`")
    requests = gateway.all_repairs(model)
    if model and not requests:
        gateway.require_model(model)  # A slip in its name must not pass for an empty backup.
    wanted = current(requests)
    content = workbook(wanted) if form == "xlsx" else render(wanted, form).encode()
    if output is None:
        sys.stdout.buffer.write(content)
    else:
        # Without a byte order mark, Excel takes UTF-8 for its own code page.
        marked = form in ("csv", "tsv") and not content.isascii()
        _replace(output, codecs.BOM_UTF8 + content if marked else content)
    left = len(requests) - len(wanted)
    rest = f", and left out {left:,} that were rolled back or gave way to another" if left else ""
    tell(f"Exported {counted(len(wanted), 'repair')}{rest}.")


def current(requests: list[RepairRequest]) -> list[RepairRequest]:
    """Chooses the requests to export.

    They are every proposal, those that are withdrawn or expired, and one other request for each
    question. An import of the rest would revive what was undone, or contradict itself.
    """
    undone = {
        (identity.question_key(request.spec), request.answer)
        for request in requests
        if request.phase is RepairPhase.ROLLED_BACK or identity.switched_off(request)
    }
    chosen, answers = [], _Answers()
    for request in sorted(requests, key=identity.standing, reverse=True):
        spec, phase = _row(request).spec, request.phase
        said = identity.question_key(spec), spec.answer
        if identity.switched_off(request):
            wanted = phase is not RepairPhase.SUPERSEDED
        elif phase and (phase.retired or (phase.unsuccessful and said in undone)):
            wanted = False
        else:
            wanted = not spec.approved or answers.admit(spec, phase is RepairPhase.ACCEPTED)
        if wanted:
            chosen.append(request)
    return sorted(chosen, key=lambda request: (request.spec.model, _made(request), request.name))


class _Answers:
    """What the rows that are chosen so far say, so that a lesser one does not contradict them."""

    def __init__(self) -> None:
        self._questions: set[identity.QuestionKey] = set()
        self._claims: dict[identity.QuestionKey, identity.Claim] = {}
        self._served_modes: dict[identity.QuestionKey, bool | None] = {}

    def admit(self, spec: RepairRequestSpec, served: bool) -> bool:
        """Records a row and returns True, unless it repeats or contradicts a chosen one."""
        question, claim = identity.question_key(spec), identity.claim(spec)
        # Where the model thinks by default, an unset mode and `false` are both served.
        if served and self._served_modes.get(question, spec.thinking) != spec.thinking:
            return True
        keys = [question, *(identity.question_key(spec, wording=w) for w in spec.paraphrases)]
        disputed = any(self._claims.get(key, claim) != claim for key in keys)
        if question in self._questions or (disputed and not served):
            return False
        self._questions.add(question)
        self._claims.update(dict.fromkeys(keys, claim))
        if served:
            self._served_modes[question] = spec.thinking
        return True


def _made(request: RepairRequest) -> float:
    made = request.metadata.creation_timestamp
    return made.timestamp() if made else 0


def _row(request: RepairRequest) -> Row:
    """Turns a request into a row. A found answer is included, as a new search might differ."""
    spec, status, notes = request.spec, request.status, request.metadata.annotations or {}
    own = [spec.question, *spec.paraphrases, *spec.exclusions]
    exclusions = [*spec.exclusions, *apart_from(status.inherited_exclusions or [], own)]
    known = {
        "answer": request.answer,
        "paraphrases": [
            *spec.paraphrases,
            *apart_from(status.inherited or [], [*own, *exclusions]),
        ],
        "exclusions": exclusions,
        # No row carries the mark that holds such a flag back, so it must wait in another way.
        "approved": spec.approved and LEANS_ANNOTATION not in notes,
    }
    spec = spec.model_copy(update=known)
    return Row.model_construct(name=request.name, spec=spec, annotations=of_users(notes))


def _flat(request: RepairRequest) -> dict[str, Any]:
    row = _row(request)
    given = row.spec.model_dump(mode="json", exclude_defaults=True)
    given |= {"name": request.name, "approved": row.spec.approved}
    given |= {"phase": (request.phase or RepairPhase.PENDING).value}
    if row.spec.answer is None:
        given.setdefault("lookup", fields.LOOKUP_UNSET)
    ordered = {name: given[name] for name in _COLUMNS if name in given}
    return ordered | annotations.as_cells(row.annotations)


def _columns(rows: list[dict[str, Any]]) -> list[str]:
    return [*_COLUMNS, *sorted({heading for row in rows for heading in row} - set(_COLUMNS))]


def workbook(requests: list[RepairRequest]) -> bytes:
    from errata_cli.rows.formats import workbooks  # openpyxl is slow to import.

    rows = list(map(_flat, requests))
    return workbooks.write(rows, _columns(rows))


def render(requests: list[RepairRequest], form: str) -> str:
    if form == "manifests":
        return manifests(map(_row, requests))
    rows = list(map(_flat, requests))
    if form in ("csv", "tsv"):
        return tables.write(rows, _columns(rows), "," if form == "csv" else "\t")
    if form == "yaml":
        return trees.write_yaml([rows])
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    if form == "json":
        return "[\n" + ",\n".join(lines) + "\n]\n"
    return "".join(f"{line}\n" for line in lines)


def manifests(wanted: Iterable[Row]) -> str:
    documents = []
    for row in wanted:
        metadata = Metadata(name=row.stable_name, annotations=row.annotations or None)
        request = RepairRequest(metadata=metadata, spec=row.spec)
        head = {"apiVersion": request.api_version, "kind": request.kind}
        documents.append(head | request.model_dump(mode="json", exclude_defaults=True))
    return trees.write_yaml(documents)


def _replace(path: Path, content: bytes) -> None:
    """Writes a file whole or not at all, or writes straight to a pipe or a device."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    with atomic_output(path.resolve()) as staged:
        staged.write_bytes(content)
        if path.exists():
            set_mode(staged, path.stat().st_mode)
