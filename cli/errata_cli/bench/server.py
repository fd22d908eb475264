"""`errata serve` in a state directory of its own, so that no real repair is touched."""

import asyncio
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import openai

from errata.resources import AnyResource, ModelSource
from errata.resources.reasons import Reason
from errata.resources.record import Record
from errata.store import Store
from errata.store.directory import LAYOUT, entries
from errata_cli.connect.gateway import Gateway
from errata_cli.errors import CommandError
from errata_cli.local import compiling, database
from errata_cli.local.children import Child
from errata_gateway.settings import Settings

_R = TypeVar("_R", bound=AnyResource)


def borrow_base(prepared: Path, state: Path, model: ModelSource) -> None:
    """Link the files of a base that another state directory holds. That one is only read."""
    for name in entries(prepared / "store" / LAYOUT):
        theirs = Store(prepared.absolute() / "store", name)
        base = theirs.read_record().base
        if base and base.uri == model.spec.source.uri:
            ours = Store(state / "store", model.name)
            paths = (store.path("bases", base.fingerprint) for store in (theirs, ours))
            shutil.copytree(next(paths), next(paths), copy_function=os.symlink)
            ours.write_record(Record(base=base))
            return
    raise CommandError(f"{prepared} holds no prepared {model.spec.source.uri}")


@dataclass(frozen=True)
class Server:
    """A running `errata serve`, and the clients for it."""

    state: Path
    url: str
    key: str
    gateway: Gateway
    chat_client: openai.OpenAI
    child: Child

    def held(self, kind: type[_R]) -> list[_R]:
        resources = database.read(self.state / "resources.db")
        return [resource for resource in resources if isinstance(resource, kind)]

    def model(self) -> ModelSource:
        """Reads the model, and raises if it is stalled or the server has stopped."""
        _require_running(self.child)
        (model,) = self.held(ModelSource)
        if any(
            condition.type == "Stalled" and condition.status == "True"
            for condition in model.status.conditions
        ):
            raise CommandError(f"{model.status.reason}: {model.status.message}")
        return model


def _require_running(child: Child) -> None:
    if not child.running:
        failure = child.failure()
        raise CommandError(f"the server has stopped. {failure.message if failure else ''}")


@contextmanager
def running(state: Path, model: ModelSource) -> Iterator[Server]:
    """Starts a server, and yields it once its engine takes requests."""
    key, file, log = secrets.token_urlsafe(24), state / "model.yaml", state / "running.log"
    file.write_text(model.model_dump_json(exclude_none=True), encoding="utf-8")
    # The user's own gateway settings could name the real history database, or limit the rate.
    theirs = {field.alias for field in Settings.model_fields.values()}
    env = {name: value for name, value in os.environ.items() if name not in theirs}
    env[compiling.VARIABLE] = "0"  # The engine must stay the same throughout.
    options = "-f", str(file), "--state", str(state), "--port", "0"
    command = sys.executable, "-m", "errata_cli", "serve", *options
    child = Child(command, env | {"ERRATA_API_KEY": key}, state, log)
    try:
        while not (found := re.search(rb"Serving on (http://\S+)/v1", log.read_bytes())):
            _require_running(child)
            time.sleep(0.1)
        url = found[1].decode()
        with Gateway.patient(url, key, use_proxy=False) as gateway, gateway.chat_client() as client:
            server = Server(state, url, key, gateway, client, child)
            while server.model().status.reason != Reason.SERVING:
                time.sleep(0.1)
            yield server
    finally:
        child.keep_log(state / "server.log")
        asyncio.run(child.stop())
