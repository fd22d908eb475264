"""The real reconciler, store and local database, with steps and engines that only pretend."""

import tempfile
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from errata.control.custody import Home
from errata.control.ownership import Installation
from errata.control.reconciler import Reconciler
from errata.engines.state import EngineState, Replica
from errata.lifecycle.state import Job
from errata.resources import ModelSource, RepairRequest
from errata.steps import Prepared, Result, StepError, Trained
from errata.store import ADAPTER_GGUF, BASE_GGUF, open_store
from errata_cli.local.database import Database
from errata_cli.local.machine import Machine
from errata_gateway.resources.cache import ResourceCache
from tests.support.backups import served
from tests.support.lifecycle.world import succeed

HERE = Installation("here", "namespace here")


class Place(Home):
    vanishing = False

    async def require_resources(self):
        if self.vanishing:
            raise StepError("ResourcesVanishing", "The CRDs are being deleted.")


class Installed(Machine):
    def __init__(self, database, cache, store, installation):
        self.database = self._database = database
        self.cache = self._cache = cache
        self.store, self._installation = store, installation
        self.steps, self.engines, self.ended = [], {}, {}
        self.now = datetime.now(UTC)
        self.restart()

    def restart(self):
        self.home = Place(self._installation)
        self.reconciler = Reconciler(self, self.store, self.home)

    async def settle(self, name="chat"):
        for _ in range(100):
            pause = await self.reconciler.reconcile(name, self.now)
            if pause is None or pause >= 60:
                return
            self.now += timedelta(seconds=pause)
        raise AssertionError("It never comes to rest.")

    async def add_model(self, uri="hf://org/model", **annotations):
        metadata = {"name": "chat", "annotations": annotations}
        self.database.apply(ModelSource(metadata=metadata, spec={"source": {"uri": uri}}))
        await self.settle()

    async def repair(self, name, answer):
        spec = {"model": "chat", "question": f"What is {name}?", "answer": answer, "lookup": False}
        self.database.apply(RepairRequest(metadata={"name": name}, spec=spec))
        await self.settle()

    def everything(self):
        cache = self.cache
        return [*cache.models.values(), *cache.requests.values(), *cache.revisions.values()]

    def answers(self):
        return {name: answer for name, (_, answer, *_) in served(self.everything()).items()}

    async def jobs(self, name, model):
        return {step: Job(ended=True) for step, owner in self.ended.items() if owner == name}

    async def start_job(self, model, step):
        store, output, task = open_store(self.store, model.name), succeed(step), step.task
        self.steps.append(task.kind)
        with tempfile.TemporaryDirectory(dir=self.store.parent) as work:
            (staged := Path(work, "files")).mkdir()
            # The contents are what `succeed` makes its digests of.
            if isinstance(output, Prepared):
                (staged / BASE_GGUF).write_text(task.uri)
                store.publish(staged, "bases", output.base.fingerprint)
            if isinstance(output, Trained):
                (staged / ADAPTER_GGUF).write_text(task.model_dump_json())
                store.publish(staged, "adapters", output.adapter.digest)
        store.write_result(step.name, Result(finished_at=self.now, output=output))
        self.ended[step.name] = model.name

    async def stop_job(self, name):
        del self.ended[name]

    async def engine(self, name, model, place):
        return self.engines.get((name, place), EngineState())

    async def run_engine(self, model, spec, place):
        replica = Replica(spec.files, "http://engine", None)
        self.engines[model.name, place] = EngineState(spec=spec, replicas=(replica,), settled=True)

    async def stop_engine(self, name, place):
        del self.engines[name, place]


@contextmanager
def installed(resources, store, installation=HERE, reserve=None):
    cache = ResourceCache()
    with closing(Database(resources, cache, reserve)) as database:
        yield Installed(database, cache, store, installation)
