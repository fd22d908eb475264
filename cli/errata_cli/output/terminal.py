"""Showing other people's text in a terminal."""

import re
import sys
from typing import Literal

import typer
from rich.console import Console

Form = Literal["text", "json", "yaml"]
"""The values of `--output`."""

# It must not move the cursor, retitle the window or show its letters in another order.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROLS.sub("", text)


def plain_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def tell(text: str) -> None:
    """On standard error, which leaves standard output to the result."""
    plain_console(stderr=True).print(printable(text))


def attended() -> bool:
    """Whether a person is there to answer."""
    return sys.stdin.isatty()


def confirm(question: str, *, yes: bool) -> None:
    """Ends the command on a no. A script is not asked."""
    if not yes and attended():
        typer.confirm(question, abort=True, err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
