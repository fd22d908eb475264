"""Checks of a gateway and its key and, for `errata serve`, of the machine that it runs on."""

import shutil
import subprocess
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from errata.engines import lms
from errata.engines.drivers import ENGINES
from errata.engines.traits import DEFAULT_ENGINE, TRAITS
from errata.resources import EngineName, ModelSource
from errata.text import last_lines
from errata_cli import native
from errata_cli.connect.gateway import Gateway
from errata_cli.connect.http import GatewayError
from errata_cli.doctor import resources
from errata_cli.doctor.findings import (
    Finding,
    fault,
    history,
    ok,
    same_release,
    skipped,
    unexplained,
    warning,
)
from errata_cli.errors import CommandError
from errata_cli.repairs.views import has_condition

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_LOCAL_PACKAGES = ("torch", "fastapi", "onnxruntime", "rattler")
_FULL, _TIGHT = 2**28, 2**32


def check(gateway: Gateway, state: Path) -> Iterator[Finding]:
    url, models = gateway.place.url or "", list[ModelSource]()
    local = urlsplit(url).hostname in _LOOPBACK
    try:
        release, snapshot = gateway.release(), gateway.snapshot()
    except CommandError as error:
        yield _refusal(error, local=local)
        answers = False
        here = local and isinstance(error, GatewayError) and error.status is None
    else:
        answers = True
        yield ok("server", f"{url} answers.")
        yield ok("key", "It is a reviewer's or an admin's.")
        yield same_release("The gateway", release)
        yield _history(gateway)
        yield from resources.check(snapshot)
        models = list(snapshot.models.values())
        # A forwarded port is on loopback too, but its models have a namespace.
        here = local and not any(model.metadata.namespace for model in models)
    if here:
        yield from _machine(models)
        yield from (
            _state(gateway) if answers else [_disk(state.absolute(), _free(state.absolute()))]
        )


def _history(gateway: Gateway) -> Finding:
    try:
        return history(gateway.history_state())
    except CommandError:  # An ingress may pass on nothing but /v1.
        return skipped("history", f"{gateway.place.url}/readyz does not say.")


def _refusal(error: CommandError, *, local: bool) -> Finding:
    status = error.status if isinstance(error, GatewayError) else 0
    if status in (401, 403):
        fix = "Set ERRATA_API_KEY to a reviewer's or admin's key."
        return fault("key", str(error), f"{fix} `errata key admin` makes one." if local else fix)
    if status is None and local:
        fix = "Start `errata serve -f FILE`, or give --url. For a cluster, use `kubectl errata`."
        return fault("server", str(error), fix)
    return fault("server", str(error), "Check --url or ERRATA_URL, and the gateway's log.")


def _machine(models: list[ModelSource]) -> Iterator[Finding]:
    ready = {model.spec.runtime.engine for model in models if has_condition(model, "Ready")}
    if not models and not all(map(find_spec, _LOCAL_PACKAGES)):
        message = "This install lacks packages that `errata serve` needs."
        yield warning("packages", message, "Install Errata again as errata-operator[local].")
    default: set[EngineName] = {DEFAULT_ENGINE}
    for engine in sorted({model.spec.runtime.engine for model in models} or default):
        # The server's PATH need not be this one.
        yield ok("engine", f"{engine} is running.") if engine in ready else _engine(engine)


def _state(gateway: Gateway) -> Iterator[Finding]:
    """Checks the disks and the store by asking the server, which alone knows its directory."""
    try:
        about = gateway.local_state()
    except CommandError:
        yield skipped("disk", "The server does not say where its state directory is.")
        return
    yield from (_disk(Path(path), free) for path, free in about["free_bytes"].items())
    yield from unexplained(about["unexplained"], about["store"])


def _engine(engine: EngineName) -> Finding:
    name = ENGINES[engine].program.split()[0]
    if not (path := shutil.which(name) or (name == "lms" and shutil.which(lms.usual_place()))):
        if engine == "llama.cpp" and (compiled := native.built()):
            return ok("engine", f"{compiled} was compiled for this processor, and is used.")
        if TRAITS[engine].conda_package:
            return ok("engine", f"{name} is not on PATH, so conda-forge's build is used.")
        return fault("engine", f"{name} is not on PATH.", f"Install {engine}; see docs/engines.md.")
    if engine != "llama.cpp":  # The others are slow to start, or start a daemon.
        return ok("engine", f"{path} is there.")
    try:
        subprocess.run([path, "--version"], capture_output=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError) as error:
        said = last_lines((getattr(error, "stderr", None) or b"").decode(errors="replace"))
        fix = "Repair it, or take it off PATH so that conda-forge's build is used."
        return fault("engine", f"{path} does not run. {said or error}", fix)
    return ok("engine", f"{path} runs.")


def _free(path: Path) -> int:
    return shutil.disk_usage(next(found for found in (path, *path.parents) if found.exists())).free


def _disk(state: Path, free: int) -> Finding:
    message = f"{free / 2**30:,.1f} GiB are free for {state}."
    if free >= _TIGHT:
        return ok("disk", message)
    fix = "Free some space, or move the directory and give --state."
    return (fault if free < _FULL else warning)("disk", message, fix)
