"""`errata serve`: the lifecycle, an engine and the gateway in one process tree."""

import asyncio
import logging
import os
import secrets
import socket
import sqlite3
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, closing, suppress
from pathlib import Path

import uvloop
from fastapi import FastAPI
from prometheus_client import Gauge

from errata import logs
from errata.control.custody import Home
from errata.control.ownership import Installation
from errata.control.reconciler import Reconciler
from errata.errors import ErrataError
from errata.resources import RETRY_ANNOTATION, EngineName, ModelSource, RepairPhase
from errata.resources.reasons import Reason
from errata.steps import GATEWAY_VARIABLE, TUNING_KEY_VARIABLE, StepError
from errata.store import URL_VARIABLE, Store
from errata_cli import programs
from errata_cli.errors import CommandError
from errata_cli.local import about, applying, compiling
from errata_cli.local.database import (
    DELETED_MODEL,
    INSTALLATION,
    UNREADABLE,
    Database,
    StateUnwritable,
)
from errata_cli.local.directory import PLACE, InUse, StateDirectory, Unusable
from errata_cli.local.engines.supervisor import Host
from errata_cli.local.machine import Machine
from errata_gateway import services
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.routing import Checker, fetch
from errata_gateway.server import Server
from errata_gateway.settings import BadSetting, Settings

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 5
_REFILL_SECONDS = 10
_LOCK_SECONDS = 0.5


class _Stopped(ErrataError):
    """Raised to end a task group's other tasks."""


class _LocalHome(Home):
    """The installation in a state directory. It deletes nothing once it has lost the lock."""

    def __init__(self, state: StateDirectory, database: Database) -> None:
        super().__init__(Installation(database.fact(INSTALLATION) or "", PLACE))
        self._state = state

    async def require_resources(self) -> None:
        if not self._state.is_claimed():
            raise StepError(Reason.STATE_UNWRITABLE, _lost(self._state))


def _lost(state: StateDirectory) -> str:
    return f"{state.path} or its file `lock` was deleted or moved while the server ran."


def serve(files: Sequence[Path], path: Path, port: int) -> None:
    """Applies the files, and serves until the process is told to stop."""
    os.environ.setdefault(logs.FORMAT_VARIABLE, "text")  # For the steps too.
    logs.configure()
    os.environ.pop(URL_VARIABLE, None)  # The store is in the state directory.
    cache, state = ResourceCache(), StateDirectory(path)
    with ExitStack() as stack:
        try:
            wanted = applying.read(files)
            database = _open(state, cache, stack)
            listener = stack.enter_context(_listen(port))
            _admit_tuning_steps(listener.getsockname()[1])
            settings = _settings(state)
            applying.apply(wanted, database, cache)
        except InUse as error:
            raise CommandError(f"Another `errata serve` is using {state.path}.") from error
        except sqlite3.Error as error:
            raise CommandError(f"Cannot use {state.resources}: {error}") from error
        except (OSError, Unusable, StateUnwritable, *UNREADABLE) as error:
            raise CommandError(f"Cannot use {state.path}: {error}") from error
        _name_leftover_models(wanted, cache)
        with suppress(StateUnwritable):
            _retry_failures(database, cache)
        commands = _commands(cache, state.store)
        checker = stack.enter_context(closing(_checker()))
        gateway = services.start(settings, cache, database, checker, secrets.token_urlsafe(24))
        uvloop.run(_run(state, commands, listener, database, gateway))
        if not state.is_claimed():
            raise CommandError(f"{_lost(state)} It has stopped, since another may use that path.")


def _open(state: StateDirectory, cache: ResourceCache, stack: ExitStack) -> Database:
    """Locks the state directory and opens its database, unless that seems to have been lost."""
    locked = state.old_start()
    stack.enter_context(state.claimed())
    database = None
    if state.resources.exists() and state.resources.stat().st_size:
        database = stack.enter_context(closing(Database(state.resources, cache, state.reserve)))
    empty = not (cache.models or cache.requests or cache.revisions)
    if empty and not (database and database.fact(DELETED_MODEL)) and state.served_models():
        raise Unusable(
            f"its store holds files of {', '.join(state.served_models())}, but resources.db is "
            "missing or empty. Nothing was deleted. Put that file back, or run `errata restore` "
            "with this --state. To start afresh, give --state another directory."
        )
    if database is None:
        database = stack.enter_context(closing(Database(state.resources, cache, state.reserve)))
    if database.upgraded:
        applying.record_old_start(database, cache, locked)
    state.clear_leftovers([*cache.models], upgraded=database.upgraded and locked is not None)
    state.reserve.fill()
    return database


def _name_leftover_models(wanted: Sequence[applying.FileResource], cache: ResourceCache) -> None:
    named = {given.resource.name for given in wanted if isinstance(given.resource, ModelSource)}
    for name in sorted(cache.models.keys() - named):
        log.log(
            logging.WARNING if named else logging.INFO,
            "ModelSource %s is in none of the given files, and is served as it was remembered. "
            "`errata delete model/%s` removes it, with its engine, repairs and files",
            *(name, name),
        )


def _retry_failures(database: Database, cache: ResourceCache) -> None:
    """Marks failed work to be tried again, which is what someone means by restarting the server."""
    failed = {r.model_name for r in cache.requests.values() if r.phase is RepairPhase.FAILED}
    refused = {
        r.model_name for r in cache.requests.values() if r.status.reason == Reason.NOT_REPAIRABLE
    }
    for model in list(cache.models.values()):
        base = model.status.base
        worth_preparing = base and base.outdated_finding and model.name in refused
        if model.status.failed_attempt or model.name in failed or worth_preparing:
            retried = model.model_copy(deep=True)
            annotations = retried.metadata.annotations or {}
            retried.metadata.annotations = annotations | {RETRY_ANNOTATION: secrets.token_hex(4)}
            database.apply(retried)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        raise CommandError(f"Cannot listen on port {port}: {error.strerror}") from error


def _admit_tuning_steps(port: int) -> None:
    """Sets the address and key with which tuning steps fetch decisions from the gateway.

    The gateway's settings and the steps both read these variables.
    """
    os.environ[GATEWAY_VARIABLE] = f"http://127.0.0.1:{port}"
    os.environ[TUNING_KEY_VARIABLE] = secrets.token_urlsafe(24)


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
        raise CommandError(str(error)) from error


def _checker() -> Checker:
    try:
        return Checker.load(fetch.ensure())
    except fetch.CannotFetch as error:
        log.warning("Only exact matches are routed until the next start: %s", error)
        return Checker(None)


def _settings(state: StateDirectory) -> Settings:
    made = secrets.token_urlsafe(24)
    try:
        settings = Settings.read(
            ERRATA_API_KEY=made,
            ERRATA_KEYS=str(state.keys),
            ERRATA_HISTORY=f"sqlite:///{state.history}",
        )
    except BadSetting as error:
        raise CommandError(str(error)) from error
    if settings.history.startswith("sqlite:///"):
        with suppress(OSError):  # If it cannot be made, the gateway says why.
            Path(settings.history.removeprefix("sqlite:///")).touch(0o600, exist_ok=False)
    if settings.api_key == made:
        print(f"Admin key: {made}", flush=True)
        log.info("That key lasts until the server stops. `errata key admin` makes one that stays.")
    return settings


async def _keep_reserve(state: StateDirectory) -> None:
    while True:
        await asyncio.sleep(_REFILL_SECONDS)
        state.reserve.fill()


async def _stop_when_unclaimed(
    state: StateDirectory, working: asyncio.Task[None], server: Server
) -> None:
    while state.is_claimed():  # noqa: ASYNC110 - no event says that a file was deleted
        await asyncio.sleep(_LOCK_SECONDS)
    working.cancel()
    server.should_exit = True


async def _run(
    state: StateDirectory,
    commands: dict[EngineName, list[str]],
    listener: socket.socket,
    database: Database,
    starting: AbstractAsyncContextManager[services.Services],
) -> None:
    store = state.store
    home = _LocalHome(state, database)
    try:
        async with starting as gateway, asyncio.TaskGroup() as tasks:
            cache, engines = gateway.cache, gateway.engines
            host = Host(
                store, state.logs, state.workspaces, commands, engines.key, engines.session, tasks
            )
            machine = Machine(host, database, cache)
            reconciler = Reconciler(machine, store, home)
            database.on_change = reconciler.notice
            for model in {*cache.models, *(r.model_name for r in cache.requests.values())}:
                reconciler.notice(model)
            working = tasks.create_task(reconciler.run())
            tasks.create_task(_keep_reserve(state))
            tasks.create_task(compiling.compile_in_background(commands, state.logs))
            # The lock on the state directory is local mode's Lease.
            meaning, registry = "Whether this process reconciles.", gateway.metrics.registry
            Gauge("errata_operator_leader", meaning, registry=registry).set(1)

            cache.ready = True
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            log.info("Serving on %s/v1", address)
            if gateway.history:
                log.info("The console is at %s/console", address)
            server = Server(gateway, timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
            app = server.config.app
            assert isinstance(app, FastAPI)
            about.add_route(app, state.path, store, home)
            tasks.create_task(_stop_when_unclaimed(state, working, server))
            await server.serve([listener])
            working.cancel()
            await machine.close()
            raise _Stopped
    except* _Stopped:
        log.info("Stopped")
