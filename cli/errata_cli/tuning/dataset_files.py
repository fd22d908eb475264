"""An exported dataset: a directory that appears whole or not at all."""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import yaml

from errata import dataset
from errata.engines.endpoint import Json
from errata.resources import Model
from errata.store import sha256
from errata_cli.errors import CommandError
from errata_cli.output.files import atomic_output

DESCRIPTION = "dataset.json"


class File(Model):
    rows: int
    sha256: str


class Description(Model):
    version: Literal[1] = 1
    model: str
    created_at: datetime
    held_out_percent: int
    held_out_from: datetime | None
    max_approved: int | None
    answers: int
    """How many had a decision. Each is in `used` or `left_out`."""
    used: dict[str, int]
    left_out: dict[str, int]
    changed: dict[str, int]
    files: dict[str, File]


def require_free(target: Path) -> None:
    if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
        raise CommandError(f"{target} exists, and an export overwrites nothing.")
    if not target.absolute().parent.is_dir():
        raise CommandError(f"There is no directory {target.parent}.")


def write(
    target: Path,
    model: str,
    decisions: Sequence[dataset.Decision],
    held_out_percent: int,
    max_approved: int | None,
) -> str:
    """Returns what to tell the user."""
    data = dataset.build(decisions, held_out_percent, max_approved=max_approved)
    slices = {"train": data.train, "test": data.held_out}
    if not any(slices.values()):
        causes = f" Left out: {_listed(+data.summary.left_out)}." * bool(decisions)
        raise CommandError(f"{model} has no decision that can be trained on.{causes}")
    # An empty directory is replaced. The move fails if something has been put there since.
    with atomic_output(target.resolve()) as staged:
        staged.mkdir(0o700)
        description = Description(
            model=model,
            created_at=datetime.now(UTC),
            held_out_percent=held_out_percent,
            held_out_from=data.held_out_from,
            max_approved=max_approved,
            answers=len({each.id for each in decisions}),
            used={name: len(examples) for name, examples in slices.items()},
            left_out=+data.summary.left_out,
            changed=+data.summary.changed,
            files=_write_rows(staged, slices),
        )
        (staged / DESCRIPTION).write_text(description.model_dump_json(indent=2) + "\n")
    return _summary(target, description)


def _write_rows(directory: Path, slices: dict[str, list[dataset.Example]]) -> dict[str, File]:
    files, tools = {}, any(each.tools for examples in slices.values() for each in examples)
    for form in dataset.FORMATS:
        for name, examples in slices.items():
            # `datasets` fails on an empty file.
            if rows := dataset.rows(examples, form, tools=tools):
                (directory / form).mkdir(exist_ok=True)
                (directory / form / "README.md").write_text(_card(rows[0]))
                path = directory / form / f"{name}.jsonl"
                with path.open("w", encoding="utf-8") as file:
                    # Escaped, since some readers also end a line at U+2028.
                    file.writelines(json.dumps(row) + "\n" for row in rows)
                files[f"{form}/{path.name}"] = File(rows=len(rows), sha256=sha256(path))
    return files


def _card(row: Json) -> str:
    """Without it `load_dataset` guesses the types from one slice, and the other may not fit."""
    kinds = {list: {"list": "json"}, bool: {"dtype": "bool"}, str: {"dtype": "string"}}
    features = [{"name": name, **kinds[type(value)]} for name, value in row.items()]
    return f"---\n{yaml.safe_dump({'dataset_info': {'features': features}})}---\n"


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items()) or "none"


def _summary(target: Path, description: Description) -> str:
    return "\n".join(
        [
            f"Wrote {target}, from {description.answers} reviewed answers of {description.model}.",
            *(f"  {name}: {file.rows} rows" for name, file in description.files.items()),
            f"Left out: {_listed(description.left_out)}.",
            f"Used otherwise than as decided: {_listed(description.changed)}.",
            "It holds users' text, which later erasure does not reach: share it with care.",
        ]
    )
