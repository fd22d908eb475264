"""How a command ends when it cannot go on."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def explained(*kinds: type[Exception]) -> Iterator[None]:
    """End with the cause alone, on a gateway's refusal or one of these errors."""
    from errata_cli.terminal import tell

    try:
        yield
    except kinds as error:
        tell(f"errata: {error}")
        raise typer.Exit(1) from error
    except Exception as error:
        # The library is slow to import, and a command that never did cannot have its errors.
        if "openai" not in sys.modules or not isinstance(error, sys.modules["openai"].APIError):
            raise
        from errata_cli.client import explain

        tell(f"errata: {explain(error)}")
        raise typer.Exit(1) from error


@contextmanager
def interrupted_by_signals() -> Iterator[None]:
    """So that these too remove what has been written."""
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
