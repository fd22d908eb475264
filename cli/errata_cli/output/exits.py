"""How a command ends when it cannot go on."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from errata_cli.errors import CommandError
from errata_cli.output.terminal import tell


@contextmanager
def explained(*kinds: type[Exception]) -> Iterator[None]:
    """Ends the command with status 1 and no traceback on a CommandError or one of `kinds`."""
    expected: tuple[type[Exception], ...] = (CommandError, *kinds)
    try:
        yield
    except expected as error:
        tell(f"errata: {error}")
        raise typer.Exit(1) from error


@contextmanager
def interrupted_by_signals() -> Iterator[None]:
    """Treats SIGTERM and SIGHUP like Ctrl-C, so that they too remove half-written files."""
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
