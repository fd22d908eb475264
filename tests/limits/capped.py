"""A command under a memory cap, without root or cgroups.

As in a container, what counts is the resident memory of the command and its descendants, and all
are killed once it passes the cap. RLIMIT_DATA would count what ONNX Runtime and each thread reserve
and never touch, and would give the command a MemoryError to catch, which no pod gets.
"""

import subprocess
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MIB = 2**20


class Capped:
    """A running command. Leaving the `with` block ends it, and fails if it passed the cap."""

    def __init__(self, command, cap, **popen):
        self.cap, self.peak = cap, 0
        self.process = subprocess.Popen(list(map(str, command)), **popen)
        self._root = psutil.Process(self.process.pid)
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._done.set()
        self._watcher.join()
        self._measure(self._family())
        self._kill()
        self.process.wait()
        assert self.peak <= self.cap, f"it took {self.peak // MIB} MiB of {self.cap // MIB}"

    def _family(self):
        with suppress(psutil.Error):
            return [self._root, *self._root.children(recursive=True)]
        return []

    def _watch(self):
        family, looks = [], 0
        while not self._done.wait(0.02):
            # Finding descendants reads all of /proc.
            family = family if looks % 10 else self._family()
            looks += 1
            self._measure(family)
            if self.peak > self.cap:
                self._kill()

    def _measure(self, family):
        sizes = list(map(_sizes, family))
        # The kernel's high-water marks catch a spike between two looks.
        self.peak = max(self.peak, sum(now for now, _ in sizes), *(most for _, most in sizes))

    def _kill(self):
        for process in self._family():
            with suppress(psutil.Error):
                process.kill()


def _sizes(process):
    """Bytes now, less the mapped files that the kernel could drop; and the most so far."""
    with suppress(OSError, KeyError):
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        status = {name: value for name, _, value in (line.partition(":") for line in lines)}
        resident, most, files = (
            int(status[name].split()[0]) * 1024 for name in ("VmRSS", "VmHWM", "RssFile")
        )
        return resident - files, most - files
    return 0, 0


@dataclass(frozen=True)
class Ended:
    code: int
    output: str
    """Both streams."""
    peak: int


def run(command, cap, timeout=300, **popen):
    """Run a command to its end. It fails if the command passes the cap, in bytes."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        with Capped(command, cap, stdout=output, stderr=output, **popen) as capped:
            code = capped.process.wait(timeout)
        output.seek(0)
        return Ended(code, output.read(), capped.peak)
