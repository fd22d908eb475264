"""An export's files, which appear whole or not at all, and never in place of others."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from errata.gguf.fuse import fuse, fused_size
from errata.store import BASE_GGUF
from errata.store.directory import flush
from errata.store.manifest import Entry, Manifest
from errata_cli.connect.storage import require_space
from errata_cli.errors import CommandError
from errata_cli.output.files import atomic_output
from errata_cli.output.terminal import counted
from errata_cli.weights.origin import Origin

log = logging.getLogger(__name__)


class Output:
    """The weights of an export while they are being made, and the record of their origin."""

    def __init__(self, target: Path, staged: Path, undo: ExitStack) -> None:
        self._target, self._undo = target, undo
        self.staged = staged
        """Where the weights are written. They become the target when `writing` ends."""
        self.work = staged.parent
        """A scratch directory beside the target, which is removed at the end."""

    def fuse(self, base: Path, adapter: Path, origin: Origin) -> None:
        """Fuses an adapter's file into the base that is in the directory `base`."""
        log.info("Fusing")
        try:
            require_space(self.work, fused_size(base / BASE_GGUF, adapter))
            fuse(base / BASE_GGUF, adapter, self.staged, origin.notes())
        except ValueError as error:
            raise CommandError(f"The adapter cannot be fused into the base. {error}") from error

    def files(self) -> dict[str, Entry]:
        if self.staged.is_dir():
            return Manifest.of(self.staged).files
        return {self._target.name: Entry.of(self.staged)}

    def finish(self, origin: Origin) -> str:
        """Writes the record of origin, and returns what to tell the user."""
        flush(self.staged)  # This is slow, and the record should not stand alone meanwhile.
        record = _record(self._target)
        with atomic_output(record, if_exists=_exists(record)) as staged:
            staged.touch(0o600)
            staged.write_text(origin.model_dump_json(indent=2, exclude_none=True) + "\n", "utf-8")
        self._undo.callback(record.unlink)
        repairs = counted(len(origin.repairs), "repair")
        return (
            f"Wrote {self._target}, with {repairs}.\n{origin.notice}\n"
            f"{_record(self._target)} records its origin. It holds the repairs' questions, answers "
            "and earlier messages, and the weights can repeat the answers: share both with care."
        )


@contextmanager
def writing(target: Path) -> Iterator[Output]:
    """Yields an Output whose weights and record both appear at the end, or else neither does."""
    with ExitStack() as undo:
        with atomic_output(target, if_exists=_exists(target)) as staged:
            if os.path.lexists(record := _record(target)):
                raise CommandError(_exists(record))
            yield Output(target, staged, undo)
        undo.pop_all()


def _record(target: Path) -> Path:
    return target.with_name(f"{target.name}.origin.json")


def _exists(path: Path) -> str:
    return f"{path} exists, and an export overwrites nothing."
