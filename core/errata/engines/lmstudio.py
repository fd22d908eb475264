"""The driver for LM Studio, in local mode. It is the user's own program, and takes no adapters.

Each run of this engine has a random name, which all its imports and instances carry, and holds a
lock of that name beside the imports. A lock that nobody holds marks what a killed run left.
"""

import fcntl
import logging
import os
import re
import secrets
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TextIO

import aiohttp

from errata.engines.endpoint import FAULTS, Endpoint, Json
from errata.engines.fusing import fused, require_space
from errata.engines.interface import BASE, Engine, as_text, refusal, unique_id
from errata.engines.lms import Lms, failed
from errata.steps import StepError
from errata.store import BASE_GGUF

log = logging.getLogger(__name__)

_PUBLISHER = "errata-serve"
_TOKEN_VARIABLE = "LM_API_TOKEN"
# The request fields that LM Studio documents, except any that load or unload models or bring in the
# user's presets.
_FIELDS = (
    *("stream", "stream_options", "max_tokens", "stop", "seed", "temperature", "top_p", "top_k"),
    *("frequency_penalty", "presence_penalty", "repeat_penalty", "logit_bias"),
    *("response_format", "tools", "tool_choice"),
)
_ID = re.compile(rb'"id":\s*"chatcmpl-[^"]*"')
_MODEL = re.compile(rb'"model":\s*"[^"]*"')
_NOT_FOUND = re.compile(rb'"code":\s*"model_not_found"')
_BARE_ERROR = re.compile(rb'^(data: )?\{\s*"error":\s*("(?:[^"\\]|\\.)*")', re.MULTILINE)


def _identifier(run: str, weights: str = "") -> str:
    # This differs from the import's name. Asked for that name, LM Studio would load a model on
    # demand and evict another.
    return f"errata-{run}-{weights}"


class LmStudio(Engine):
    program = "lms"
    base_files = (BASE_GGUF,)
    _lms: Lms
    _folder: Path
    _run: str

    def arguments(self) -> list[str]:
        """Returns the arguments for `lms load`."""
        serving = self.serving
        parallel = ("--parallel", str(serving.slots)) if serving.slots else ()
        return [*serving.args, "--context-length", str(serving.context_size), *parallel]

    @asynccontextmanager
    async def joined(
        self, command: list[str], session: aiohttp.ClientSession
    ) -> AsyncIterator[Endpoint]:
        """Connects to the user's server, where other engines would start a process.

        On exit the server is left running, and this run's models are removed from it.
        """
        self._lms, self._run = Lms(command), secrets.token_hex(6)
        url = f"http://127.0.0.1:{await self._lms.port()}"
        api = Endpoint(session, url, os.environ.get(_TOKEN_VARIABLE) or "none")
        try:
            await self.held(api)
        except FAULTS as error:
            raise failed(
                f"LM Studio at {url} does not list its models: {error} It must be 0.4 or newer. "
                f"If it asks for a token, set {_TOKEN_VARIABLE}."
            ) from error
        self._folder = await self._lms.folder(_PUBLISHER, self.base / BASE_GGUF)
        try:
            lock = self._lock()
        except OSError as error:
            raise failed(f"Cannot write to LM Studio's models folder: {error}") from error
        with lock:
            try:
                await self._sweep()
                yield api
            finally:
                await self._clear(self._run)

    def _lock(self) -> TextIO:
        # The file gets its final name only once it is locked, so that another run's sweep never
        # finds it free.
        self._folder.mkdir(parents=True, exist_ok=True)
        unnamed = self._folder / f".{self._run}"
        lock = unnamed.open("x")
        fcntl.flock(lock, fcntl.LOCK_EX)
        unnamed.rename(self._folder / f".{self._run}.lock")
        return lock

    async def _sweep(self) -> None:
        """Removes the models that killed runs have left."""
        for path in self._folder.glob(".????????????.lock"):
            with suppress(BlockingIOError, FileNotFoundError, PermissionError), path.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                await self._clear(path.stem[1:])

    async def _clear(self, run: str) -> None:
        try:
            await self._remove(run)
        except StepError as error:
            log.warning("Models may stay loaded in LM Studio until the next start: %s", error)
        else:
            (self._folder / f".{run}.lock").unlink(missing_ok=True)

    async def _remove(self, run: str, weights: str = "") -> None:
        """Unloads and deletes one of a run's models or, without `weights`, all of them."""
        try:
            await self._lms.unload(_identifier(run, weights))
        finally:
            # `lms` has no command for this.
            for imported in self._folder.glob(f"{run}-{weights}*"):
                shutil.rmtree(imported, ignore_errors=True)

    async def held(self, api: Endpoint) -> set[str]:
        listing, own = await api.call("GET", "/api/v1/models"), _identifier(self._run)
        if not isinstance(listing, dict) or "models" not in listing:
            raise refusal("It has no /api/v1/models.")
        loaded = (
            instance["id"] for model in listing["models"] for instance in model["loaded_instances"]
        )
        return {name.removeprefix(own) for name in loaded if name.startswith(own)}

    async def load(self, api: Endpoint, weights: str) -> None:
        name = f"{self._run}-{weights}"
        try:
            # It is there already if the user has only ejected it.
            if not (self._folder / name).exists():
                await self._import(weights, f"{_PUBLISHER}/{name}")
            path = f"{_PUBLISHER}/{name}/{BASE_GGUF}"
            await self._lms.load(path, _identifier(self._run, weights), *self.arguments())
        except StepError:
            # Only a model that has loaded is removed later, so this import must go now.
            shutil.rmtree(self._folder / name, ignore_errors=True)
            raise

    async def _import(self, weights: str, repository: str) -> None:
        require_space(self._folder, (self.base / BASE_GGUF).stat().st_size)
        if weights == BASE:
            await self._lms.copy_in(self.base / BASE_GGUF, repository)
            return
        async with fused(self.base, self.store.path("adapters", weights), self.workspace) as file:
            await self._lms.copy_in(file, repository)

    async def unload(self, api: Endpoint, weights: str) -> None:
        await self._remove(self._run, weights)

    async def request(self, api: Endpoint, body: Json, weights: str) -> Json:
        if body.get("n") not in (None, 1):
            raise refusal("`n` must be 1 on LM Studio.")
        # Its default penalty would make greedy replies differ from those that were trained.
        sent: Json = {"repeat_penalty": 1}
        sent |= {name: body[name] for name in _FIELDS if name in body}
        sent |= self.effort(body)
        messages = [as_text(message) for message in body["messages"]]
        return sent | {"model": _identifier(self._run, weights), "messages": messages}

    def rewriter(self, weights: str) -> Callable[[bytes], bytes]:
        unique = unique_id()
        own, public = f"{self._run}-{weights}".encode(), self.model.encode()
        private = re.compile(rf"(errata-|{_PUBLISHER}/)?{self._run}-\w+(/{BASE_GGUF})?".encode())

        def rewrite(reply: bytes) -> bytes:
            # For an instance that was just ejected, it may answer with another model, or list all
            # of the user's. The sidecar reports this error as an interrupted reply.
            other_model = any(own not in named for named in _MODEL.findall(reply))
            if other_model or _NOT_FOUND.search(reply):
                raise aiohttp.ClientPayloadError("The instance is no longer loaded.")
            reply = _BARE_ERROR.sub(rb'\1{"error":{"type":"engine_error","message":\2}', reply)
            return private.sub(public, _ID.sub(unique, reply))

        return rewrite

    async def render(self, api: Endpoint, body: Json) -> None:
        return None
