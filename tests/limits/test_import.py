"""The limits of docs/bulk.md, through `errata import --dry-run`."""

import sys

import pytest

from errata_cli.rows.files import MOST_BYTES
from errata_cli.rows.records import MOST_ROWS
from tests.limits import capped

HEAD = "question,answer\n"
ROW = '{"question": "Q?", "answer": "A", "more": [%s]}'
LAUGHS = "- question: Q?\n  a0: &a0 [x, x]\n" + "".join(
    f"  a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)
)
MARKS = "at most 5,000,000"
PAST = {
    "bytes.csv": (lambda: HEAD.ljust(MOST_BYTES + 1), "at most 64 MiB"),
    "rows.csv": (lambda: HEAD + "Q?,A\n" * (MOST_ROWS + 1), "at most 100,000 rows"),
    "lines.csv": (lambda: HEAD.ljust(MOST_BYTES, "\n"), MARKS),
    "values.json": (lambda: ROW % ("[]," * (MOST_BYTES // 3 - 20) + "[]"), MARKS),
    "values.yaml": (lambda: ROW % ("a," * (MOST_BYTES // 2 - 30)), MARKS),
    "aliases.yaml": (lambda: LAUGHS, "at most 10,000 values"),
    "nesting.json": (lambda: ROW % ("[" * 1_000_000), "nested too deeply"),
    "nesting.yaml": (lambda: "- " * 1_000_000 + "a", "nest"),
}


def imported(path, mebibytes):
    command = [sys.executable, "-m", "errata_cli", "import", "--dry-run", "--model", "chat", path]
    ended = capped.run(command, mebibytes * capped.MIB, timeout=600)
    print(f"peak: {ended.peak // capped.MIB} MiB")
    return ended


def test_the_most_rows_in_the_most_bytes_are_read(tmp_path):
    """One emoji makes Python hold every character of the text in four bytes."""
    width = MOST_BYTES // MOST_ROWS - 20
    rows = (f"Q{number}?,\U0001f600{'a' * width}\n" for number in range(MOST_ROWS))
    (path := tmp_path / "rows.csv").write_text(HEAD + "".join(rows), encoding="utf-8")
    ended = imported(path, 2048)
    assert (ended.code, ended.output.splitlines()[0]) == (0, "100,000 good rows, 0 bad.")


def test_the_most_values_are_read(tmp_path):
    (path := tmp_path / "values.json").write_text(ROW % ",".join(["{}"] * 2_499_000))
    assert "1 good row, 0 bad." in imported(path, 1024).output


@pytest.mark.parametrize("name", PAST)
def test_a_file_past_a_limit_is_refused(tmp_path, name):
    text, cause = PAST[name]
    (path := tmp_path / name).write_text(text())
    ended = imported(path, 512)
    assert ended.code == 1
    assert cause in ended.output
