"""Messages and prompts for a terminal, made safe for text that other people wrote."""

import re
import sys
from typing import Literal

import typer
from rich.console import Console

Form = Literal["text", "json", "yaml"]
"""The values of `--output`."""

# These could move the cursor, retitle the window or show letters in another order.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def printable(text: str) -> str:
    """Removes the characters with which a text could take control of a terminal."""
    return _CONTROLS.sub("", text)


def plain_console(*, stderr: bool = False) -> Console:
    """Makes a Rich console that prints text as it is, without reading markup in it."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def tell(text: str) -> None:
    """Prints a message on standard error, which leaves standard output to the result."""
    plain_console(stderr=True).print(printable(text))


def attended() -> bool:
    """Returns whether a person is at the terminal to answer a prompt."""
    return sys.stdin.isatty()


def confirm(question: str, *, yes: bool) -> None:
    """Asks a yes-or-no question, and ends the command on a no. A script is not asked."""
    if not yes and attended():
        typer.confirm(question, abort=True, err=True)


def counted(count: int, noun: str) -> str:
    """Writes a count with its noun, as in "1 repair" or "2,000 repairs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
