"""Steps that start at once: `python -m errata_trainer.forks DESCRIPTOR` imports them, then forks.

Local mode sends one JSON datagram on that socket for each order. `{"base": DIRECTORY}` loads a
checkpoint's tokenizer and modules ahead of its steps. `{"arguments": [...]}` runs a step, and comes
with two descriptors: its log, and a line. The step's exit code is written to the line, and the step
is killed when the line's other end closes.

This process must never run an operation of torch: a fork inherits neither threads nor a GPU.
"""

import gc
import importlib
import json
import os
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from errata.steps import StepError
from errata_trainer.__main__ import leave, main
from errata_trainer.tokens import chat

_STEPS = [
    f"steps.{name}" for name in ("ground", "validate", "train", "prepare", "evidence", "exam")
]
_READERS = ("reading.prose", "reading.notes.weighing")


def serve(orders: socket.socket) -> NoReturn:
    for name in (*_STEPS, *_READERS):
        with suppress(ImportError):  # The step that needs it says so.
            importlib.import_module(f"errata_trainer.{name}")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _, _ = socket.recv_fds(orders, 2**16, 2)
        order = json.loads(message)
        if "base" in order:
            with suppress(StepError, OSError):
                load_ahead(Path(order["base"]))
            continue
        gc.freeze()  # Or each step's first collection would copy every page.
        if os.fork() == 0:
            try:
                orders.close()
                _watch(order["arguments"], *descriptors)
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def load_ahead(checkpoint: Path) -> None:
    """Its tokenizer, and its family's modules."""
    from transformers.conversion_mapping import get_checkpoint_conversion_mapping

    from errata_trainer.formats.architecture import Architecture

    chat.keep(checkpoint)
    architecture = Architecture(checkpoint)
    _ = architecture.model_class
    # Its first call builds a large table.
    get_checkpoint_conversion_mapping(architecture.config.model_type)  # type: ignore[no-untyped-call]


def _watch(arguments: list[str], log: int, line: int) -> None:
    """Stay beside the step, which may be killed outright, or be too busy to hear of its end."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if (step := os.fork()) == 0:
        os.close(line)
        _run(arguments, log)
    with suppress(OSError):
        os.setpgid(step, step)  # Here too, because either may come first.

    def end() -> None:
        with suppress(OSError):
            os.killpg(step, signal.SIGKILL)

    def end_with_the_line() -> None:
        with suppress(OSError):
            os.read(line, 1)
        end()

    threading.Thread(target=end_with_the_line, daemon=True).start()
    code = os.waitstatus_to_exitcode(os.waitpid(step, 0)[1])
    end()  # Whatever it started.
    os.write(line, b"%d" % code)


def _run(arguments: list[str], log: int) -> NoReturn:
    code = 1
    try:
        os.setpgid(0, 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        code = main(arguments)
    except Exception:
        traceback.print_exc()
    finally:
        leave(code)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
