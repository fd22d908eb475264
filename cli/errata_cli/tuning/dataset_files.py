"""`errata dataset`: writes reviewers' decisions as a directory of rows for TRL."""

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
    """The content of `dataset.json`, which says how the dataset was made."""

    version: Literal[1] = 1
    model: str
    created_at: datetime
    held_out_percent: int
    held_out_from: datetime | None
    max_approved: int | None
    answers: int
    """How many answers had a decision. Each is counted in `used` or `left_out`."""
    used: dict[str, int]
    left_out: dict[str, int]
    changed: dict[str, int]
    files: dict[str, File]


def require_free(target: Path) -> None:
    """Raises unless `target` is new or an empty directory, before any time is spent on it."""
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
    """Writes the dataset, whole or not at all, and returns what to tell the user."""
    data = dataset.build(decisions, held_out_percent, max_approved=max_approved)
    slices = {"train": data.train, "test": data.held_out}
    if not any(slices.values()):
        causes = f" Left out: {_listed(+data.summary.left_out)}." if decisions else ""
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
            answers=len({decision.id for decision in decisions}),
            used={name: len(examples) for name, examples in slices.items()},
            left_out=+data.summary.left_out,
            changed=+data.summary.changed,
            files=_write_rows(staged, slices),
        )
        (staged / DESCRIPTION).write_text(description.model_dump_json(indent=2) + "\n")
    return _summary(target, description)


def _write_rows(directory: Path, slices: dict[str, list[dataset.Example]]) -> dict[str, File]:
    files, tools = {}, any(example.tools for examples in slices.values() for example in examples)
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
    """Makes a dataset card that states the columns' types.

    Without it `load_dataset` guesses the types from one slice, and the other slice may not fit.
    """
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
            f"Used differently from the reviewer's decision: {_listed(description.changed)}.",
            "It holds users' text, which later erasure does not reach: share it with care.",
        ]
    )
