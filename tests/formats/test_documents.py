"""Every JSON format opens whole, and none gains a field or a version without a frozen file."""

import json
import re
from pathlib import Path

import pytest

from errata.resources import KINDS
from errata.resources.record import Owner, Record
from errata.steps import Result, Step
from errata.store import LAYOUT
from errata.store.manifest import Manifest
from errata_cli.bench import result as bench
from errata_cli.rows import annotations, exporting, reading
from errata_cli.rows.files import SUFFIXES
from errata_cli.tuning import dataset_files
from errata_cli.weights.origin import Origin
from errata_trainer.asking.baseline import BaseResult
from errata_trainer.fitting import resume
from tests.formats.snapshots import SNAPSHOTS, as_migrated, leaves

FORMATS = {
    **{f"resources/{kind.__name__}.json": kind for kind in KINDS},
    "store/**/record.json": Record,
    "store/**/owner.json": Owner,
    "store/**/input.json": Step,
    "store/**/result.json": Result,
    "store/**/manifest.json": Manifest,
    "store/**/resume.json": resume._Manifest,
    "store/**/known.json": BaseResult,
    "origin.json": Origin,
    "dataset.json": dataset_files.Description,
    "errata-bench.json": bench.Result,
}
WITH_TESTS_OF_THEIR_OWN = {"errata_cli.backup.archive"}
each_format = pytest.mark.parametrize(("pattern", "kind"), FORMATS.items(), ids=FORMATS)


def frozen(pattern):
    return [path.read_bytes() for snapshot in SNAPSHOTS for path in snapshot.glob(pattern)]


@each_format
def test_no_value_is_lost_or_changed(pattern, kind):
    assert frozen(pattern)
    for content in frozen(pattern):
        written = json.loads(content)
        written.pop("notice", None)  # Worked out anew.
        assert as_migrated(leaves(written)) <= leaves(kind.model_validate_json(content).document())


@each_format
def test_every_field_is_frozen(pattern, kind):
    schema = kind.model_json_schema()
    parts = (schema, *schema.get("$defs", {}).values())
    fields = {name for part in parts for name in part.get("properties", ())}
    written = set(re.findall(r'"(\w+)":', b"".join(frozen(pattern)).decode()))
    assert fields <= written, "freeze a file that has the new field"


@each_format
def test_every_version_is_frozen(pattern, kind):
    fields = kind.model_json_schema()["properties"]
    for name in fields.keys() & {"version", "apiVersion"}:
        known = fields[name].get("enum") or [fields[name]["const"]]
        assert set(known) == {json.loads(content)[name] for content in frozen(pattern)}


def test_every_format_with_a_version_is_listed():
    sources = (path for package in Path().glob("*/errata*") for path in package.rglob("*.py"))
    versioned = {
        ".".join(path.with_suffix("").parts[1:])
        for path in sources
        if re.search(r"^    version: Literal\[", path.read_text(encoding="utf-8"), re.MULTILINE)
    }
    listed = {kind.__module__ for kind in FORMATS.values()}
    assert "errata.resources.record" in versioned
    assert versioned <= listed | WITH_TESTS_OF_THEIR_OWN
    assert any((snapshot / "store" / LAYOUT).is_dir() for snapshot in SNAPSHOTS)


EXPORTS = [snapshot / "rows" for snapshot in SNAPSHOTS if (snapshot / "rows").is_dir()]


def exported_rows(export):
    return [json.loads(line) for line in (export / "rows.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("export", EXPORTS, ids=lambda export: export.parent.name)
def test_exported_rows_are_imported_the_same_from_every_form(export):
    files = sorted(export.iterdir())
    assert len(files) >= 6
    for path in files:
        sheet = reading.read([path], None, lambda: "other")
        assert sheet.problems == sheet.notices == []
        for entry, row in zip(sheet.entries, exported_rows(export), strict=True):
            read = entry.row.spec.document() | {"name": entry.row.name, "phase": row["phase"]}
            read |= annotations.as_cells(entry.row.annotations)
            assert leaves(row) <= leaves(read), path.name


def test_every_exported_column_and_form_is_frozen():
    columns = exporting.render([], "csv").strip().split(",")
    written = {column for export in EXPORTS for row in exported_rows(export) for column in row}
    assert set(columns) < written, "freeze an export with the new column, and with annotations"
    assert {path.suffix for export in EXPORTS for path in export.iterdir()} >= {
        f".{form}" for form in SUFFIXES.values()
    }
