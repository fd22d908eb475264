"""From a file, as someone saved it, to its records."""

import re
import sys
from contextlib import nullcontext
from pathlib import Path

from errata.decoding import DecodingError, decode
from errata_cli.bulk import tables, trees
from errata_cli.bulk.records import Parsed, Unreadable

MOST_BYTES = 64 * 2**20
# Every value needs one, and costs far more memory than its text.
MOST_MARKS = 5_000_000
_MARKS = (*"\n\r\t,;|:[{", "- ", "? ")
STDIN = Path("-")
SUFFIXES = {
    **{".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".yaml": "yaml", ".yml": "yaml"},
    **{".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json"},
}
_PARSERS = {
    **{"csv": tables.parse, "tsv": tables.parse, "yaml": trees.parse_yaml},
    **{"jsonl": trees.parse_json, "json": trees.parse_json},
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def parse(path: Path, form: str | None = None, encoding: str | None = None) -> Parsed:
    content = _content(path)
    if content.startswith(_WORKBOOKS):
        raise Unreadable("it is a workbook or an archive; save the sheet as CSV UTF-8")
    if sum(content.count(mark.encode()) for mark in _MARKS) > MOST_MARKS:
        raise Unreadable(
            f"a file can have at most {MOST_MARKS:,} line ends, delimiters and brackets; split it"
        )
    try:
        decoded = decode(content, encoding)
    except DecodingError as error:
        raise Unreadable(f"{error}, or name its encoding with --encoding") from error
    text, notices = decoded.text, [decoded.notice] if decoded.notice else []
    # Copied from a chat or a README. The lines keep their numbers.
    if fenced := re.match(r"```\w*(\n.*\n)```\s*\Z", text, re.DOTALL):
        text = fenced[1]
    if not text.strip():
        raise Unreadable("it is empty")
    parsed = _PARSERS[form or SUFFIXES.get(path.suffix.lower()) or _guess(text)](text)
    parsed.notices += notices
    return parsed


def prose(path: Path) -> str:
    """A text file's content."""
    content = _content(path)
    if content.startswith((*_WORKBOOKS, b"%PDF")):
        raise Unreadable("it is not text; save it as text, Markdown or HTML")
    try:
        text = decode(content, mend=True).text
    except DecodingError as error:
        raise Unreadable(str(error)) from error
    if not text.strip():
        raise Unreadable("it is empty")
    return text


def _content(path: Path) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Unreadable(error.strerror) from error
    if len(content) > MOST_BYTES:
        raise Unreadable(f"a file can have at most {MOST_BYTES >> 20} MiB; split it")
    return content


def _guess(text: str) -> str:
    if text.lstrip().startswith(("{", "[")):
        return "json"
    if tables.has_header(text) and not re.search(r"^[- ]*\w+:\s", text[:1000], re.MULTILINE):
        return "csv"
    first = next((line for line in text[:10_000].split("\n") if line.strip()[:1] not in "#"), "")
    return "yaml" if re.match(r"\s*(?:---|-(?!\S)|%YAML|\w+:(?!\S))", first) else "csv"
