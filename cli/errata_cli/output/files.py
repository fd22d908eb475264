"""Writing a file or a directory so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from errata.store.directory import flush
from errata_cli.errors import CommandError


@contextmanager
def atomic_output(target: Path, *, if_exists: str | None = None) -> Iterator[Path]:
    """Yields a path to write to, and moves what is written there to `target` if all goes well.

    The path is in a private directory beside the target. The caller may keep scratch files in
    that directory, which is removed at the end. An existing target is replaced, unless
    `if_exists` gives the message with which to refuse.
    """
    if if_exists and os.path.lexists(target):
        raise CommandError(if_exists)
    if not target.parent.is_dir():
        raise CommandError(f"There is no directory {target.parent}.")
    with tempfile.TemporaryDirectory(prefix=".errata-", dir=target.parent) as work:
        yield (staged := Path(work, "output").absolute())
        for path in (*staged.rglob("*"), staged):
            flush(path)
        with ExitStack() as undo:
            if if_exists:
                # The name is claimed first, because a rename would replace what has appeared since.
                try:
                    target.mkdir() if staged.is_dir() else target.touch(0o600, exist_ok=False)
                except FileExistsError:
                    raise CommandError(if_exists) from None
                undo.callback(shutil.rmtree if staged.is_dir() else os.unlink, target)
            staged.replace(target)
            undo.pop_all()
    with suppress(PermissionError):  # A directory can be writable without being readable.
        flush(target.parent)
