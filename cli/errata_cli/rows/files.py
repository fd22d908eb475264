"""Reading a file of rows, in whichever format and encoding someone saved it."""

import re
import sys
from contextlib import nullcontext
from pathlib import Path

from errata.inputs.decoding import DecodingError, GarbledTextError, UnknownEncodingError, decode
from errata_cli.output.terminal import tell
from errata_cli.rows.formats import tables, trees
from errata_cli.rows.records import Options, Parsed, Unreadable

MOST_BYTES = 64 * 2**20
# Every value needs a line end, delimiter or bracket, and costs far more memory than its text.
MOST_MARKS = 5_000_000
_MARKS = (*"\n\r\t,;|:[{", "- ", "? ")
STDIN = Path("-")
SUFFIXES = {
    **{".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".xlsx": "xlsx"},
    **{".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".yaml": "yaml", ".yml": "yaml"},
}
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def parse(path: Path, options: Options) -> Parsed:
    """Reads a file's records. Raises Unreadable."""
    content = _content(path)
    if content.startswith(_OLD_OFFICE):
        raise Unreadable("it is an .xls workbook, or has a password; save it as .xlsx without one")
    if content.startswith(_ZIP):
        from errata_cli.rows.formats import workbooks  # openpyxl is slow to import.

        return workbooks.parse(content, options)
    if sum(content.count(mark.encode()) for mark in _MARKS) > MOST_MARKS:
        raise Unreadable(
            f"a file can have at most {MOST_MARKS:,} line ends, delimiters and brackets; split it"
        )
    try:
        decoded = decode(content, options.encoding)
    except UnknownEncodingError as error:
        raise Unreadable(f"{error}, or name its encoding with --encoding") from error
    except GarbledTextError as error:
        raise Unreadable(f"{error}, or give --encoding utf-8 if it is meant so") from error
    except DecodingError as error:
        raise Unreadable(str(error)) from error
    parsed = _parse_text(decoded.text, options.form or SUFFIXES.get(path.suffix.lower()), options)
    if decoded.notice:
        parsed.notices.append(f"{decoded.notice}; --encoding names another")
    return parsed


def _parse_text(text: str, form: str | None, options: Options) -> Parsed:
    # Text copied from a chat or a README may be in a code fence. Its lines keep their numbers.
    if fenced := re.match(r"```\w*(\n.*\n)```\s*\Z", text, re.DOTALL):
        text = fenced[1]
    if not text.strip():
        raise Unreadable("it is empty")
    form = _guess(text, options) if form in (None, "xlsx") else form
    if form == "yaml":
        return trees.parse_yaml(text, options)
    return trees.parse_json(text) if form in ("json", "jsonl") else tables.parse(text, options)


def prose(path: Path) -> str:
    """Reads a document's text. Raises Unreadable."""
    content = _content(path)
    if content.startswith((_ZIP, _OLD_OFFICE, b"%PDF")):
        raise Unreadable("it is not text; save it as text, Markdown or HTML")
    try:
        decoded = decode(content, mend=True)
    except DecodingError as error:
        raise Unreadable(str(error)) from error
    if not decoded.text.strip():
        raise Unreadable("it is empty")
    if decoded.notice:
        tell(f"{path}: {decoded.notice}")
    return decoded.text


def _content(path: Path) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Unreadable(error.strerror) from error
    if len(content) > MOST_BYTES:
        raise Unreadable(f"a file can have at most {MOST_BYTES >> 20} MiB; split it")
    return content


def _guess(text: str, options: Options) -> str:
    if text.lstrip().startswith(("{", "[")):
        return "json"
    if tables.has_header(text, options) and not re.search(
        r"^[- ]*\w+:\s", text[:1000], re.MULTILINE
    ):
        return "csv"
    first = next((line for line in text[:10_000].split("\n") if line.strip()[:1] not in "#"), "")
    return "yaml" if re.match(r"\s*(?:---|-(?!\S)|%YAML|\w+:(?!\S))", first) else "csv"
