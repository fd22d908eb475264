"""`errata export`: the repairs that are wanted now, as rows that `errata import` takes."""

import json
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import openai

from errata.claims import Row, claim, turn_of
from errata.resources import Metadata, RepairPhase, RepairRequest, apart_from
from errata.store.directory import flush
from errata_cli.bulk import files, rows, tables, trees
from errata_cli.client import repairs
from errata_cli.terminal import counted, tell

_MOST_PARAPHRASES = _MOST_EXCLUSIONS = 16
_COLUMNS = (
    *("name", "model", "question", "answer", "approved", "paraphrases", "context", "thinking"),
    *("note", "documents", "lookup", "exclusions", "phase"),
)


def run(client: openai.OpenAI, output: Path | None, form: str | None, model: str | None) -> None:
    output = None if output == files.STDIN else output
    form = form or (files.SUFFIXES.get(output.suffix.lower()) if output else "jsonl")
    if form is None:
        raise ValueError(f"{output}: name it .csv, .tsv, .jsonl, .json or .yaml, or give --format")
    requests = list(repairs(client, model))
    if model and not requests:
        client.models.retrieve(model)  # A slip in its name must not pass for an empty backup.
    wanted = current(requests)
    text = render(wanted, form)
    if output is None:
        sys.stdout.buffer.write(text.encode())
    else:
        # Without a byte order mark, Excel takes UTF-8 for its own code page.
        marked = form in ("csv", "tsv") and not text.isascii()
        _replace(output, text.encode("utf-8-sig" if marked else "utf-8"))
    left = len(requests) - len(wanted)
    rest = f", and left out {left:,} that were rolled back or gave way to another" * bool(left)
    tell(f"Exported {counted(len(wanted), 'repair')}{rest}.")


def current(requests: list[RepairRequest]) -> list[RepairRequest]:
    """Every proposal, and one approved request for each question. An import of the others would
    revive what was undone, or contradict itself."""
    undone = {
        (rows.asked(each.spec, each.spec.question), each.answer)
        for each in requests
        if each.phase is RepairPhase.ROLLED_BACK
    }
    chosen, questions, claims = [], set(), dict[object, object]()
    served: dict[object, bool | None] = {}
    for request in sorted(requests, key=_precedence, reverse=True):
        spec, phase = _row(request).spec, request.phase
        question, *others = (rows.asked(spec, each) for each in (spec.question, *spec.paraphrases))
        if phase and (phase.retired or (phase.unsuccessful and (question, spec.answer) in undone)):
            continue
        accepted = phase is RepairPhase.ACCEPTED
        # Both are served where the model thinks by default, so that no mode is not `false`.
        other_mode = accepted and served.get(question, spec.thinking) != spec.thinking
        if spec.approved and not other_mode:
            said = dict.fromkeys((question, *others), claim(spec))
            if question in questions or any(claims.get(k, v) != v for k, v in said.items()):
                continue
            questions.add(question)
            claims.update(said.items())
            if accepted:
                served[question] = spec.thinking
        chosen.append(request)
    return sorted(chosen, key=lambda each: (each.spec.model, _made(each), each.name))


def _made(request: RepairRequest) -> float:
    made = request.metadata.creation_timestamp
    return made.timestamp() if made else 0


def _precedence(request: RepairRequest) -> tuple[float, ...]:
    """An answer that is served or on its way, before one that failed; then the newest."""
    phase, started = request.phase, request.status.started_at if request.phase else None
    right = request.status.reason == "AlreadyCorrect" and phase is RepairPhase.SKIPPED
    standing = request.answer is not None and not (phase and phase.unsuccessful)
    age = started.timestamp() if started else float("inf"), _made(request), turn_of(request)
    return standing, standing or right, *age


def _row(request: RepairRequest) -> Row:
    """A found answer is written down: looking again might find another."""
    spec, status = request.spec, request.status
    inherited = apart_from(status.inherited_exclusions or [], [*spec.paraphrases, *spec.exclusions])
    exclusions = [*spec.exclusions, *inherited]
    wordings = apart_from([*spec.paraphrases, *(status.inherited or ())], exclusions)
    known = {
        "answer": request.answer,
        "paraphrases": wordings[:_MOST_PARAPHRASES],
        "exclusions": exclusions[:_MOST_EXCLUSIONS],
    }
    return Row(name=request.name, spec=spec.model_copy(update=known))


def _flat(request: RepairRequest) -> dict[str, Any]:
    spec = _row(request).spec
    fields = spec.model_dump(mode="json", exclude_defaults=True)
    fields |= {"name": request.name, "approved": spec.approved}
    fields |= {"phase": (request.phase or RepairPhase.PENDING).value}
    return {name: fields[name] for name in _COLUMNS if name in fields}


def render(requests: list[RepairRequest], form: str) -> str:
    if form == "manifests":
        return manifests(map(_row, requests))
    flat = list(map(_flat, requests))
    if form in ("csv", "tsv"):
        return tables.write(flat, _COLUMNS, "," if form == "csv" else "\t")
    if form == "yaml":
        return trees.write_yaml([flat])
    lines = [json.dumps(row, ensure_ascii=False) for row in flat]
    if form == "json":
        return "[\n" + ",\n".join(lines) + "\n]\n"
    return "".join(f"{line}\n" for line in lines)


def manifests(wanted: Iterable[Row]) -> str:
    documents = []
    for row in wanted:
        request = RepairRequest(metadata=Metadata(name=row.stable_name), spec=row.spec)
        head = {"apiVersion": request.api_version, "kind": request.kind}
        documents.append(head | request.model_dump(mode="json", exclude_defaults=True))
    return trees.write_yaml(documents)


def _replace(path: Path, content: bytes) -> None:
    """Whole or not at all. A pipe or a device can only be written to."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise ValueError(f"there is no directory {path.parent}")
    with tempfile.TemporaryDirectory(prefix=".errata-export-", dir=path.parent) as directory:
        staged = Path(directory, path.name)
        staged.write_bytes(content)
        if path.exists():
            staged.chmod(path.stat().st_mode)
        flush(staged)
        staged.replace(path)
