"""An export's files, which appear whole or not at all, and never in place of others."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from errata.gguf.fuse import fuse, fused_size
from errata.store import BASE_GGUF
from errata.store.directory import flush
from errata.store.manifest import Entry, Manifest
from errata_cli.export.origin import Origin
from errata_cli.export.source import CannotExport, require_space

log = logging.getLogger(__name__)


class Output:
    def __init__(self, target: Path, work: Path) -> None:
        self._target = target
        self.work = work
        """Beside the target, and removed at the end."""
        self.staged = work / "output"

    def fuse(self, base: Path, adapter: Path, origin: Origin) -> None:
        """From a base's directory and an adapter's file."""
        log.info("Fusing")
        try:
            require_space(self.work, fused_size(base / BASE_GGUF, adapter))
            fuse(base / BASE_GGUF, adapter, self.staged, origin.notes())
        except ValueError as error:
            raise CannotExport(f"The adapter cannot be fused into the base. {error}") from error

    def files(self) -> dict[str, Entry]:
        if self.staged.is_dir():
            return Manifest.of(self.staged).files
        return {self._target.name: Entry.of(self.staged)}

    def publish(self, origin: Origin) -> str:
        """Returns what to tell the user."""
        record = self.work / "record"
        record.touch(0o600)
        record.write_text(origin.model_dump_json(indent=2, exclude_none=True) + "\n", "utf-8")
        for path in (record, self.staged, *self.staged.glob("*")):
            flush(path)
        with ExitStack() as undo:
            for staged, target in ((record, _record(self._target)), (self.staged, self._target)):
                # The name is claimed first, because a rename would replace what has appeared since.
                try:
                    target.mkdir() if staged.is_dir() else target.touch(exist_ok=False)
                except FileExistsError:
                    raise _exists(target) from None
                undo.callback(shutil.rmtree if staged.is_dir() else os.unlink, target)
                staged.replace(target)
            undo.pop_all()
        count = len(origin.repairs)
        return (
            f"Wrote {self._target}, with {count} repair{'s' * (count != 1)}.\n{origin.notice}\n"
            f"{_record(self._target)} records its origin. It holds the repairs' questions, answers "
            "and earlier messages, and the weights can repeat the answers: share both with care."
        )


@contextmanager
def writing(target: Path) -> Iterator[Output]:
    if os.path.lexists(target):
        raise _exists(target)
    if os.path.lexists(_record(target)):
        raise _exists(_record(target))
    if not target.parent.is_dir():
        raise CannotExport(f"There is no directory {target.parent}.")
    with tempfile.TemporaryDirectory(prefix=".errata-export-", dir=target.parent) as work:
        yield Output(target, Path(work).absolute())


def _record(target: Path) -> Path:
    return target.with_name(f"{target.name}.origin.json")


def _exists(path: Path) -> CannotExport:
    return CannotExport(f"{path} exists, and an export overwrites nothing.")
