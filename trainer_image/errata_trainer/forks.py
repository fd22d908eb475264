"""A fork server for local mode, so that a step starts without waiting for its imports.

`python -m errata_trainer.forks DESCRIPTOR` imports the steps, and then reads orders from that
socket, one JSON datagram each. The client is `errata_cli.local.forks`. There are two orders:

- `{"base": DIRECTORY}` loads a checkpoint's tokenizer and modules, which later steps inherit.
- `{"arguments": [...]}` runs a step. It comes with two descriptors: the step's log, and a socket
  called the line. The step's exit code is written to the line. When the line's other end closes,
  as it does if local mode dies, the step is killed with everything that it started.

The forkserver of `multiprocessing` cannot do this job. It imports a fixed list of modules when it
starts, and runs no code of ours after that, so it could not load the tokenizer of a base that is
prepared later. Nor does it kill its children when their parent is killed, or the processes that
they started.

This process must never run an operation of torch, because a fork inherits neither threads nor a
GPU.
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
from errata_trainer.__main__ import exit_now, main
from errata_trainer.ahead import load_base

_STEPS = [
    f"steps.{name}" for name in ("ground", "validate", "train", "prepare", "evidence", "exam")
]
_READERS = ("reading.prose", "reading.notes.weighing")


def serve(orders: socket.socket) -> NoReturn:
    """Imports the steps, and then carries out orders until the process is killed."""
    for name in (*_STEPS, *_READERS):
        # The step that needs the module reports the error.
        with suppress(ImportError):
            importlib.import_module(f"errata_trainer.{name}")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _, _ = socket.recv_fds(orders, 2**16, 2)
        order = json.loads(message)
        if "base" in order:
            with suppress(StepError, OSError):
                load_base(Path(order["base"]))
            continue
        # Without this, each step's first garbage collection would copy every page of memory.
        gc.freeze()
        if os.fork() == 0:
            try:
                orders.close()
                _supervise(order["arguments"], *descriptors)
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _supervise(arguments: list[str], log: int, line: int) -> None:
    """Forks the step, reports its exit code on the line, and kills it if the line closes.

    The step cannot do that itself, because it may be killed outright, or be too busy to notice.
    """
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if (step := os.fork()) == 0:
        os.close(line)
        _run(arguments, log)
    with suppress(OSError):
        # The step sets its process group too, because either process may run first.
        os.setpgid(step, step)

    def end() -> None:
        with suppress(OSError):
            os.killpg(step, signal.SIGKILL)

    def end_with_the_line() -> None:
        with suppress(OSError):
            os.read(line, 1)
        end()

    threading.Thread(target=end_with_the_line, daemon=True).start()
    code = os.waitstatus_to_exitcode(os.waitpid(step, 0)[1])
    # This kills any process that the step left behind.
    end()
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
        exit_now(code)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
