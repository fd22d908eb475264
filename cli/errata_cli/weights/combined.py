"""Exporting every shard's repairs as one fused model, which is trained and validated here."""

import asyncio
import logging
import os
import secrets
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

from errata.engines.state import KEY_VARIABLE, EngineFiles, EngineSpec
from errata.repair import wordings
from errata.resources import ModelSource, Runtime, Verdict
from errata.steps import Step, StepError, Task, Trained, TrainTask, Validated, ValidateTask
from errata.store import ADAPTER_GGUF, BASE_GGUF, CHECKPOINT, URL_VARIABLE, Store
from errata_cli import programs
from errata_cli.connect.storage import Storage, damaged, require_space
from errata_cli.errors import CommandError
from errata_cli.local.children import Child
from errata_cli.local.engines.standalone import running
from errata_cli.weights.origin import Origin, Revision, Validation
from errata_cli.weights.output import writing
from errata_cli.weights.snapshot import ModelSnapshot
from errata_trainer import checkpoint

log = logging.getLogger(__name__)

_O = TypeVar("_O", Trained, Validated)
_BASE_FILES = (BASE_GGUF, f"{CHECKPOINT}/*", "protected.safetensors")


def all_repairs(storage: Storage, model: str, target: Path) -> str:
    """Trains, fuses and validates one model with every repair. Returns what to tell the user."""
    # The steps' store holds links, which the output's file system may not allow.
    with writing(target) as output, tempfile.TemporaryDirectory() as directory:
        snapshot = ModelSnapshot(storage, model)
        serving, fingerprint = snapshot.serving(), snapshot.base.fingerprint
        repairs = [repair for revision in serving for repair in snapshot.ledgers.live(revision)]
        programs.llama_server()  # Fail before training if there is none.
        log.info("Fetching the base")
        base = storage.fetch(model, "bases", fingerprint, _BASE_FILES, output.work)
        # The fingerprint is that of the checkpoint or of the GGUF file, whichever the source had.
        if all(checkpoint.fingerprint(base / n) != fingerprint for n in (CHECKPOINT, BASE_GGUF)):
            raise damaged("The checkpoint")
        require_space(output.work, (base / BASE_GGUF).stat().st_size)

        workspace = _Workspace(Path(directory), snapshot.model, len(serving))
        workspace.link(fingerprint, base)
        log.info("Training one adapter on every repair (%d)", len(repairs))
        task = TrainTask(fingerprint=fingerprint, lessons=list(map(wordings.lesson, repairs)))
        adapter = asyncio.run(workspace.run(task, Trained)).adapter
        origin = Origin(
            created_at=datetime.now(UTC),
            model=model,
            format="fused",
            base=snapshot.base,
            revisions=[
                Revision(name=revision.name, digest=revision.digest) for revision in serving
            ],
            adapter=adapter,
            repairs=repairs,
        )
        output.fuse(base, workspace.store.path("adapters", adapter.digest) / ADAPTER_GGUF, origin)
        origin.files = output.files()

        log.info("Validating the fused file on llama-server")
        verdict = asyncio.run(workspace.validate(origin, output.staged))
        if not verdict.accepted:
            findings = "".join(
                f"\n  {finding.reason}: {finding.message}" for finding in verdict.findings
            )
            raise CommandError(f"The fused model failed, so nothing was written.{findings}")
        origin.validation = Validation(of="file", engine="llama.cpp", verdict=verdict)
        ModelSnapshot(storage, model).require_live("By now the new model", repairs)
        return output.finish(origin)


class _Workspace:
    """A temporary store, and the steps and engines that the export runs on it."""

    def __init__(self, root: Path, model: ModelSource, shards: int) -> None:
        self._root, self._model = root, model
        self._seconds = model.spec.training.deadline_seconds * shards
        self._key = secrets.token_urlsafe(24)
        self.store = Store(root, model.name)

    def link(self, fingerprint: str, base: Path) -> None:
        path = self.store.path("bases", fingerprint)
        path.parent.mkdir(parents=True)
        path.symlink_to(base)

    async def validate(self, origin: Origin, file: Path) -> Verdict:
        # To its engine, the fused file is one more base.
        (entry,) = origin.files.values()
        digest, fingerprint = entry.sha256, origin.base.fingerprint
        self.store.path("bases", digest).mkdir()
        (self.store.path("bases", digest) / BASE_GGUF).symlink_to(file)
        runtime = Runtime(context_size=self._model.spec.runtime.context_size, slots=1)
        plain, fused = (
            EngineSpec(
                files=EngineFiles.of(origin.base).model_copy(update={"fingerprint": name}),
                runtime=runtime,
            )
            for name in (fingerprint, digest)
        )
        try:
            async with (
                running(self._root, origin.model, plain, self._key) as plain_url,
                running(self._root, origin.model, fused, self._key) as fused_url,
            ):
                task = ValidateTask(
                    engines=[plain_url],
                    fused=fused_url,
                    fingerprint=fingerprint,
                    adapter=origin.adapter,
                    trials=[],
                    earlier=origin.repairs,
                    controls=self._model.spec.validation.controls,
                    context_size=runtime.context_size,
                    max_tokens=self._model.spec.runtime.max_tokens,
                )
                return (await self.run(task, Validated)).verdict
        except StepError as error:
            raise CommandError(f"llama-server did not start. {error}") from error

    async def run(self, task: Task, expected: type[_O]) -> _O:
        name, now = task.kind, datetime.now(UTC)
        deadline = now + timedelta(seconds=self._seconds)
        self.store.write_step(Step(name=name, started_at=now, deadline=deadline, task=task))
        env = {key: value for key, value in os.environ.items() if key != URL_VARIABLE}
        if self._model.spec.training.device == "cpu":
            env["CUDA_VISIBLE_DEVICES"] = ""
        child = Child(
            [sys.executable, "-m", "errata_trainer", str(self._root), self._model.name, name],
            env | {KEY_VARIABLE: self._key},
            self._root,
            self._root / f"{name}.log",
        )
        try:
            await asyncio.wait_for(child.wait(), self._seconds)
            result = self.store.read_result(name)
            failure = result.failure if result else child.failure()
        except TimeoutError:
            raise CommandError(f"The {name} step did not finish in {self._seconds} s.") from None
        finally:
            await child.stop()
        if result and isinstance(result.output, expected):
            return result.output
        raise CommandError(f"The {name} step failed. {failure.message if failure else ''}".strip())
