"""Reaching a cluster through kubectl, so with the user's own rights and sign-in plugins."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from errata.errors import ErrataError
from errata.text import last_lines

CHART = "app.kubernetes.io/name=errata"
OPERATOR = f"{CHART},app.kubernetes.io/component=operator"
GATEWAY = f"{CHART},app.kubernetes.io/component=gateway"


class KubectlError(ErrataError):
    """kubectl has failed, or has printed something that cannot be used."""

    def has_reason(self, reason: str) -> bool:
        """Returns whether the API server gave this reason, such as Forbidden."""
        return f"from server ({reason})" in str(self)


class StreamTruncated(ErrataError):
    """A program's output ended early.

    Raise it inside `running`, which reports the program's own error instead, as that is the cause.
    """


@dataclass(frozen=True)
class Pipes:
    stdin: IO[bytes]
    stdout: IO[bytes]


@dataclass(frozen=True)
class Kubectl:
    """Runs kubectl with one namespace, context and kubeconfig. None leaves kubectl's default."""

    namespace: str | None = None
    context: str | None = None
    kubeconfig: Path | None = None
    seconds: int = 60
    """How long a call waits for the API server, unless it says otherwise."""

    def get(self, *what: str) -> list[Any]:
        """Returns the items of a list, as in `get("pods", "--selector", ...)`."""
        return list(self.json("get", *what)["items"])

    def json(self, *arguments: str, send: Any = None) -> Any:
        """Returns what a command prints with `--output json`, or None if it prints nothing.

        `send` goes to its standard input as JSON, for `--filename -`.
        """
        data = b"" if send is None else json.dumps(send).encode()
        printed = self.run(*arguments, "--output", "json", send=data)
        if not printed.strip():
            return None
        try:
            return json.loads(printed)
        except ValueError:
            raise _failed(arguments, b"") from None

    def run(self, *arguments: str, send: bytes = b"", seconds: int | None = None) -> bytes:
        command, seconds = self._command(arguments), seconds or self.seconds
        try:
            # --request-timeout is not used: it makes kubectl in a pod ignore the pod's account.
            done = subprocess.run(command, input=send, capture_output=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise _failed(arguments, f"There was no answer in {seconds} s.".encode()) from None
        if done.returncode:
            raise _failed(arguments, done.stderr)
        return done.stdout

    @contextmanager
    def running(self, *arguments: str) -> Iterator[Pipes]:
        """Starts kubectl and yields its pipes, for streams too large to hold in memory.

        Close `stdin` before reading a reply to what was sent.
        """
        pipe = subprocess.PIPE
        with (
            tempfile.TemporaryFile() as log,
            subprocess.Popen(
                self._command(arguments), stdin=pipe, stdout=pipe, stderr=log
            ) as child,
        ):
            assert child.stdin is not None
            assert child.stdout is not None
            whole = False
            try:
                yield Pipes(child.stdin, child.stdout)
                child.stdin.close()
                whole = True
            except (StreamTruncated, BrokenPipeError):
                pass
            except BaseException:
                child.kill()
                raise
            finally:
                with suppress(BrokenPipeError):
                    child.stdin.close()
            child.stdout.close()
            if child.wait() or not whole:
                log.seek(0)
                raise _failed(arguments, log.read())

    def inside(
        self, pod: str, container: str, *command: str, stdin: bool = False
    ) -> AbstractContextManager[Pipes]:
        """Runs a command in a pod's container."""
        where = (pod, "--container", container, *(["--stdin"] if stdin else []))
        return self.running("exec", *where, "--", *command)

    def in_operator(self, *command: str, stdin: bool = False) -> AbstractContextManager[Pipes]:
        """Runs a command in the operator's container, where the store is mounted."""
        if (pod := self.running_pod(OPERATOR)) is None:
            raise KubectlError("No operator pod is running, and the store is reached through it.")
        return self.inside(pod, "operator", *command, stdin=stdin)

    def running_pod(self, selector: str) -> str | None:
        """Returns the name of a matching pod that runs and is not being deleted, if any."""
        for pod in self.get("pods", "--selector", selector):
            if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]:
                return str(pod["metadata"]["name"])
        return None

    def _command(self, arguments: tuple[str, ...]) -> list[str]:
        if not shutil.which("kubectl"):
            raise KubectlError("kubectl is not on PATH.")
        where = {
            "namespace": self.namespace,
            "context": self.context,
            "kubeconfig": self.kubeconfig,
        }
        return ["kubectl", *(f"--{k}={v}" for k, v in where.items() if v), *arguments]


def _failed(arguments: tuple[str, ...], log: bytes) -> KubectlError:
    # kubectl logs each of its attempts, and then says the same in a sentence.
    said = re.sub(r"(?m)^[EIW]\d{4} .*\n", "", log.decode(errors="replace"))
    cause = last_lines(said) or "Its output ended early or cannot be read. Run the command again."
    return KubectlError(f"`kubectl {arguments[0]}` failed. {cause}")
