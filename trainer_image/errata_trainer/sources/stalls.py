"""Ending a download that has stalled or only trickles.

The clients' own timeouts start again with each byte, and the hub's xet client can hang for good.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from errata.resources.reasons import Reason
from errata.steps import StepError

SECONDS = 60.0
LEAST_BYTES = 4 << 20

_T = TypeVar("_T")


def watched(what: str, download: Callable[[], _T], received: Callable[[], int] = lambda: 0) -> _T:
    """Runs a download and returns its result.

    Raises StepError if a period passes in which it neither ends nor receives enough.
    """
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(download())
        except BaseException as error:
            outcome.set_exception(error)

    before = received()
    # A thread that hangs cannot be stopped. It ends with the step's process.
    threading.Thread(target=run, daemon=True).start()
    while not wait([outcome], SECONDS).done:
        now = received()
        # A client that starts a file again counts from 0.
        if (now - before if now >= before else now) < LEAST_BYTES:
            raise StepError(
                Reason.DOWNLOAD_STALLED,
                f"The download of {what} stalled: "
                f"less than {LEAST_BYTES / 2**20:g} MiB came in {SECONDS:g} s.",
            )
        before = now
    return outcome.result()
