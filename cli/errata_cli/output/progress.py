"""How far a long task has come: a bar on a terminal, and otherwise a line now and then."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars

from errata_cli.output.terminal import plain_console, tell

_LINE_SECONDS = 5


@contextmanager
def showing(title: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Shows a task's progress. Call the result with the number done and a note on the rest."""
    console = plain_console(stderr=True)
    if console.is_terminal:
        columns = bars.TextColumn(title), bars.BarColumn(), bars.MofNCompleteColumn()
        more = bars.TimeElapsedColumn(), bars.TextColumn("{task.description}", markup=False)
        with bars.Progress(*columns, *more, console=console) as bar:
            task = bar.add_task("", total=total)
            yield lambda done, detail: bar.update(task, completed=done, description=detail)
        return

    last, due = "", 0.0

    def show(done: int, detail: str) -> None:
        nonlocal last, due
        line = f"{title} {done:,}/{total:,}{f'; {detail}' if detail else ''}"
        if total and line != last and (done == total or time.monotonic() >= due):
            last, due = line, time.monotonic() + _LINE_SECONDS
            tell(line)

    yield show
