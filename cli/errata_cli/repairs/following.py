"""Following a repair to its outcome, and the exit code that says which."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich import progress

from errata.resources import RepairPhase, RepairRequest
from errata.resources.reasons import Reason
from errata_cli.connect.target import USER_ERRORS, Target
from errata_cli.errors import CommandError
from errata_cli.output.layout import brief, emit
from errata_cli.output.terminal import Form, plain_console, tell
from errata_cli.repairs import pages, views

TIMED_OUT, INTERRUPTED = 124, 130
_CODES = {
    RepairPhase.ACCEPTED: 0,
    RepairPhase.REJECTED: 3,
    RepairPhase.SKIPPED: 4,
    RepairPhase.FAILED: 5,
    RepairPhase.AWAITING_APPROVAL: 6,
    RepairPhase.SUPERSEDED: 7,
    RepairPhase.ROLLED_BACK: 7,
    RepairPhase.EXPIRED: 7,
}
_PAUSE = {"gateway": 0.25, "cluster": 1.0}
# Another replica of the gateway may not have seen a new request yet.
_MISSING_SECONDS = 10
_UNSEEN_SECONDS = 20
# This is longer than a gateway's rollout or an API server's restart.
_OUTAGE_SECONDS = 300


def exit_code(repair: RepairRequest) -> int | None:
    """Returns the exit status for the repair's outcome, or None while it is under way."""
    if repair.phase is None:
        return None
    return 0 if repair.status.reason == Reason.ALREADY_CORRECT else _CODES.get(repair.phase)


def finish(
    target: Target, repair: RepairRequest, form: Form, *, wait: bool, timeout: float | None
) -> int:
    """Follows the repair if asked to, prints it as it last stood, and returns the exit status."""
    code = 0
    if wait:
        start = time.monotonic()
        try:
            with _showing(start) as show:
                for latest in watch(target, repair, timeout, on_outage=show):
                    repair = latest
                    if exit_code(repair) is None:
                        show(_progress(repair, time.monotonic() - start))
            code = TIMED_OUT if (ended := exit_code(repair)) is None else ended
        except KeyboardInterrupt:
            code = INTERRUPTED
    tried = None
    if code in (TIMED_OUT, INTERRUPTED):
        why = "Timed out" if code == TIMED_OUT else "Interrupted"
        tell(f"{why}. The repair {repair.name} goes on, and `errata describe` shows it.")
    elif repair.phase and repair.status.revision:
        with suppress(*USER_ERRORS):  # Whoever may only make requests still gets their outcome.
            tried = target.revision(repair.status.revision)
    report = views.of_repair(target.place, repair, tried)
    emit(form, report, pages.outcome(report))
    if repair.phase is RepairPhase.AWAITING_APPROVAL:
        tell(f"It waits for `errata approve {repair.name}`.")
    return code


def watch(
    target: Target,
    repair: RepairRequest,
    timeout: float | None = None,
    on_outage: Callable[[str], None] = lambda message: None,
) -> Iterator[RepairRequest]:
    """Yields the repair, and then each later reading, until it ends or waits for a person.

    While the target cannot be read, `on_outage` gets the cause and the polling goes on.
    """
    start = last_read = time.monotonic()
    yield repair
    while exit_code(repair) is None and not (timeout and time.monotonic() - start >= timeout):
        time.sleep(_PAUSE[target.place.kind])
        try:
            latest = target.repair(repair.name)
        except USER_ERRORS as error:
            if time.monotonic() - last_read > _OUTAGE_SECONDS:
                raise CommandError(f"{error} The repair {repair.name} is not lost.") from error
            on_outage(f"{error} Still trying.")
            continue
        if latest is None:
            if time.monotonic() - last_read > _MISSING_SECONDS:
                raise CommandError(f"The repair {repair.name} has been deleted.")
        elif latest.metadata.generation >= repair.metadata.generation:
            repair, last_read = latest, time.monotonic()
            yield repair


def _progress(repair: RepairRequest, seconds: float) -> str:
    if repair.phase:
        return f"{pages.state(repair.phase, repair.status.reason)}: {repair.status.message or ''}"
    late = seconds > _UNSEEN_SECONDS
    return "Pending: no operator has taken it up. `errata doctor` says why." if late else "Pending"


@contextmanager
def _showing(start: float) -> Iterator[Callable[[str], None]]:
    """Prints a line for each change and, on a terminal, a running clock below the lines."""
    console, last = plain_console(stderr=True), ""
    columns = progress.SpinnerColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as clock:
        clock.add_task("", total=None)

        def show(text: str) -> None:
            nonlocal last
            if text != last:
                last = text
                console.print(f"{time.monotonic() - start:5.0f}s  {brief(text, 500)}")

        yield show
