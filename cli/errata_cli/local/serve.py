"""`errata serve`: the lifecycle, an engine and the gateway in one process tree."""

import asyncio
import logging
import os
import secrets
import shutil
import socket
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, closing, suppress
from pathlib import Path

import uvloop
from filelock import FileLock, Timeout
from prometheus_client import Gauge

from errata import logs, manifest
from errata.reconciler import Reconciler
from errata.resources import RETRY_ANNOTATION, EngineName, ModelSource, RepairPhase, RepairRequest
from errata.steps import StepError
from errata.store import URL_VARIABLE, Store
from errata_cli import programs
from errata_cli.local import tuning
from errata_cli.local.database import UNREADABLE, Database
from errata_cli.local.engine import Host
from errata_cli.local.keys import KEYS
from errata_cli.local.machine import Machine
from errata_gateway import services
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.routing import Checker, fetch
from errata_gateway.server import Server
from errata_gateway.settings import BadSetting, Settings

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 5


class CannotServe(Exception):
    pass


class _Stopped(Exception):
    """Raised to end a task group's other tasks."""


def serve(files: Sequence[Path], state: Path, port: int) -> None:
    os.environ.setdefault(logs.FORMAT_VARIABLE, "text")  # For the steps too.
    logs.configure()
    os.environ.pop(URL_VARIABLE, None)  # The store is in the state directory.
    wanted = _read(files)
    cache, state = ResourceCache(), state.absolute()
    with ExitStack() as stack:
        try:
            state.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(state / "lock", blocking=False))
            database = stack.enter_context(closing(Database(state / "resources.db", cache)))
        except Timeout as error:
            raise CannotServe(f"Another `errata serve` is using {state}.") from error
        except (OSError, *UNREADABLE) as error:
            raise CannotServe(f"Cannot use {state}: {error}") from error
        listener = stack.enter_context(_listen(port))
        tuning.admit_steps(listener.getsockname()[1])
        settings = _settings(state)
        _apply(wanted, database, cache)
        commands = _commands(cache, state / "store")
        checker = stack.enter_context(closing(_checker()))
        gateway = services.start(settings, cache, database, checker, secrets.token_urlsafe(24))
        uvloop.run(_run(state, commands, listener, database, gateway))


def _read(files: Sequence[Path]) -> list[ModelSource | RepairRequest]:
    found: dict[tuple[str, str], ModelSource | RepairRequest] = {}
    for path in files:
        try:
            resources = manifest.read(path)
        except manifest.ManifestError as error:
            raise CannotServe(str(error)) from error
        for resource in resources:
            if found.setdefault((resource.kind, resource.name), resource) != resource:
                raise CannotServe(f"{path}: there are two {resource.kind}s named {resource.name}.")
    return list(found.values())


def _apply(
    wanted: list[ModelSource | RepairRequest], database: Database, cache: ResourceCache
) -> None:
    for resource in wanted:
        if isinstance(resource, ModelSource) and resource.spec.evidence.library.config_maps:
            raise CannotServe(
                f"ModelSource {resource.name}: local mode has no ConfigMaps. "
                "Use spec.evidence.library.folders."
            )
        held = cache.find(resource)
        if isinstance(resource, ModelSource) and isinstance(held, ModelSource):
            tuning.keep(resource, held)
        if held and held.model_name != resource.model_name:
            message = f"RepairRequest {resource.name}: spec.model cannot be changed. Rename it."
            raise CannotServe(message)
    if not cache.models and not any(isinstance(each, ModelSource) for each in wanted):
        raise CannotServe("There is no model to serve. Pass a file with a ModelSource to -f.")
    for resource in wanted:
        database.apply(resource)
    # Starting again is how someone at a terminal says "try again".
    failed = {r.model_name for r in cache.requests.values() if r.phase is RepairPhase.FAILED}
    for model in list(cache.models.values()):
        if model.status.failed_attempt or model.name in failed:
            retried = model.model_copy(deep=True)
            annotations = retried.metadata.annotations or {}
            retried.metadata.annotations = annotations | {RETRY_ANNOTATION: secrets.token_hex(4)}
            database.apply(retried)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        raise CannotServe(f"Cannot listen on port {port}: {error.strerror}") from error


def _commands(cache: ResourceCache, store: Path) -> dict[EngineName, list[str]]:
    engines = {model.spec.runtime.engine for model in cache.models.values()}
    # A base that is on its way out keeps its engine.
    for name in (name for name, model in cache.models.items() if not model.prepared):
        with suppress(StepError):  # The model's status will say that its record is damaged.
            if runtime := Store(store, name).read_record().runtime:
                engines.add(runtime.engine)
    try:
        return {engine: programs.command(engine) for engine in engines}
    except FileNotFoundError as error:
        raise CannotServe(str(error)) from error


def _checker() -> Checker:
    try:
        return Checker.load(fetch.ensure())
    except fetch.CannotFetch as error:
        log.warning("Only exact matches are routed until the next start: %s", error)
        return Checker(None)


def _settings(state: Path) -> Settings:
    made = secrets.token_urlsafe(24)
    try:
        settings = Settings.read(
            ERRATA_API_KEY=made,
            ERRATA_KEYS=str(state / KEYS),
            ERRATA_HISTORY=f"sqlite:///{state / 'history.db'}",
        )
    except BadSetting as error:
        raise CannotServe(str(error)) from error
    if settings.api_key == made:
        print(f"Admin key: {made}", flush=True)
        log.info("That key lasts until the server stops. `errata key admin` makes one that stays.")
    return settings


async def _run(
    state: Path,
    commands: dict[EngineName, list[str]],
    listener: socket.socket,
    database: Database,
    starting: AbstractAsyncContextManager[services.Services],
) -> None:
    store, outputs, workspaces = state / "store", state / "logs", state / "engines"
    for directory in (outputs, workspaces):
        shutil.rmtree(directory, ignore_errors=True)
    for directory in (store, outputs, workspaces):
        directory.mkdir(exist_ok=True)
    try:
        async with starting as gateway, asyncio.TaskGroup() as tasks:
            cache, engines = gateway.cache, gateway.engines
            host = Host(store, outputs, workspaces, commands, engines.key, engines.session, tasks)
            machine = Machine(host, database, cache)
            reconciler = Reconciler(machine, store)
            database.on_change = reconciler.notice
            for model in {*cache.models, *(r.model_name for r in cache.requests.values())}:
                reconciler.notice(model)
            working = tasks.create_task(reconciler.run())
            # The lock on the state directory is local mode's Lease.
            meaning, registry = "Whether this process reconciles.", gateway.metrics.registry
            Gauge("errata_operator_leader", meaning, registry=registry).set(1)

            cache.ready = True
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            log.info("Serving on %s/v1", address)
            if gateway.history:
                log.info("The console is at %s/console", address)
            await Server(gateway, timeout_graceful_shutdown=_SHUTDOWN_SECONDS).serve([listener])
            working.cancel()
            await machine.close()
            raise _Stopped
    except* _Stopped:
        log.info("Stopped")
