"""Printing a report as JSON, YAML or text, with tables and labelled lines like kubectl's."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import yaml
from rich.cells import cell_len, set_cell_size

from errata.resources import Model
from errata_cli.output.terminal import Form, printable

_LABEL = 14
_UNITS = (("d", 86400), ("h", 3600), ("m", 60))


def emit(form: Form, report: Model, lines: Iterable[str]) -> None:
    """Prints the report as JSON or YAML, or else prints `lines`, its text form."""
    # JSON and YAML escape all but ASCII, so that they too are safe in a terminal.
    if form == "json":
        print(json.dumps(_document(report), indent=2))
    elif form == "yaml":
        print(yaml.safe_dump(_document(report), sort_keys=False), end="")
    else:
        say(lines)


def _document(report: Model) -> dict[str, Any]:
    """Turns a report into JSON values. A resource in it has no nulls, as in Kubernetes."""
    resource = getattr(report, "resource", None)
    return report.model_dump(mode="json") | ({"resource": resource.document()} if resource else {})


def say(lines: Iterable[str], *, aside: bool = False) -> None:
    """Prints lines safely on standard output or, with `aside`, on standard error."""
    stream = sys.stderr if aside else sys.stdout
    text = printable("".join(f"{line}\n" for line in lines))
    print(
        text.encode(stream.encoding, "replace").decode(stream.encoding),
        end="",
        file=stream,
        flush=True,
    )


def field(label: str, value: object, depth: int = 0) -> Iterator[str]:
    """Yields a labelled line, or nothing if there is no value.

    A value's further lines start with a bar, so that none of them passes for another field.
    """
    if value is None or value == "":
        return
    first, *rest = printable(str(value)).splitlines() or [""]
    yield f"{'  ' * depth}{label}:".ljust(_LABEL - 1) + f" {first}"
    yield from (f"{'|'.rjust(_LABEL - 1)} {line}" for line in rest)


def brief(text: str | None, width: int = 60) -> str:
    """Puts a text on one line, and cuts it to `width` columns."""
    line = " ".join(printable(text or "").split())
    return line if cell_len(line) <= width else f"{set_cell_size(line, width - 3).rstrip()}..."


def table(header: str, rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [
        header.split(),
        *([brief("" if c is None else str(c), 253) or "-" for c in row] for row in rows),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "   ".join(map(set_cell_size, row, widths)).rstrip()


def age(since: datetime | None) -> str:
    """Says how long ago something was, as in "5m"."""
    return "" if since is None else _span((datetime.now(UTC) - since).total_seconds())


def until(time: datetime) -> str:
    """Says how far off a time is, as in "in 3d" or "2h ago"."""
    ahead = (time - datetime.now(UTC)).total_seconds()
    return f"in {_span(ahead, round)}" if ahead > 0 else f"{_span(-ahead)} ago"


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC ({until(time)})"


def _span(seconds: float, whole: Callable[[float], int] = int) -> str:
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= 2 * size), ("s", 1))
    return f"{whole(max(0, seconds) / size)}{unit}"
