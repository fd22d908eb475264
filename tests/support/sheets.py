"""Reading a file as `errata import` does."""

import pytest

from errata_cli.rows import headings, reading
from errata_cli.rows.records import Options


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Messages call the file `f`."""
    directory = tmp_path_factory.mktemp("rows")

    def read(content, suffix="", model="chat", columns=(), applications=(), **options):
        path = directory / f"f{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        options = Options(columns=headings.chosen_columns(columns), **options)
        sheet = reading.read([path], model, lambda: "only", options, applications=applications)
        for lines in (sheet.problems, sheet.notices):
            lines[:] = [line.replace(str(path), "f") for line in lines]
        return sheet

    return read


def specs(sheet):
    return [entry.row.spec for entry in sheet.entries]


def pairs(sheet):
    return [(spec.question, spec.answer) for spec in specs(sheet)]
