"""The in-memory platform, with a scheduler and some GPUs. The engine has one replica."""

from dataclasses import dataclass

from errata.engines.state import EngineFiles, EngineState, Replica
from errata.lifecycle import state
from errata.lifecycle.state import Job, StepFiles
from errata.steps import Failure
from tests.support.lifecycle.world import World

NO_GPU = Failure(reason="Unschedulable", message="Insufficient nvidia.com/gpu.")


@dataclass
class EnginePod:
    files: EngineFiles
    placed: bool = False
    ready: bool = False


class GpuWorld(World):
    def __init__(self, gpus):
        super().__init__()
        self.gpus, self.pods, self.holders = gpus, [], set()
        self.engine_wins = 0
        """How many more times the engine's pod is scheduled before a step's that also waits."""
        self.starts = 0
        self.ran = []
        """For each train step that got to run: whether on a GPU, and whether an engine served."""

    def _apply(self, action):
        super()._apply(action)
        match action:
            case state.StartStep(_, step):
                self.jobs[step.name] = Job(gpu=step.gpu and step.task.kind == "train")
            case state.StopJob(name):
                self.holders.discard(name)
            case state.YieldGpu(step):
                self.steps[step.name] = StepFiles(step)
                self.pods = [EnginePod(self.engine.spec.files)]
                self._report()
            case state.RunEngine():
                self._report()

    def _free(self):
        self.holders = {name for name in self.holders if not self.jobs.get(name, Job(True)).ended}
        return self.gpus - len(self.holders) - sum(pod.placed for pod in self.pods)

    def run_jobs(self):
        waiting = {}
        for name, job in self.jobs.items():
            if job.gpu and not job.ended and name not in self.holders:
                if self._free() and self.engine_wins and not all(p.placed for p in self.pods):
                    self.engine_wins -= 1
                    self.roll_engine()
                if self._free():
                    self.holders.add(name)
                    waiting[name] = Job(gpu=True)
                else:
                    waiting[name] = Job(trouble=NO_GPU, gpu=True, needs_gpu=True)
            elif "train" in name and not job.ended:
                self.ran.append((job.gpu, bool(self.engine.urls)))
        self.jobs = {name: job for name, job in self.jobs.items() if name not in waiting}
        super().run_jobs()
        self.jobs |= waiting

    def roll_engine(self):
        """As a Deployment with a surge of one does, a step at a time."""
        if (spec := self.engine.spec) is None:
            self.pods = []
            return self._report()
        self.pods = [pod for pod in self.pods if pod.placed or pod.files == spec.files]
        new = next((pod for pod in self.pods if pod.files == spec.files), None)
        if new is None:
            self.pods.append(new := EnginePod(spec.files))
        if new.ready or spec.unavailable:
            self.pods = [new]
        if not new.placed and self._free():
            new.placed, self.starts = True, self.starts + 1
        elif new.placed and not self.engine_trouble(spec):
            new.ready = True
        return self._report()

    def _report(self):
        spec = self.engine.spec

        def replica(pod):
            trouble = self.engine_trouble(pod) if pod.placed else NO_GPU
            url = "http://engine" if pod.ready else None
            return Replica(pod.files, url, trouble, pod.placed, needs_gpu=not pod.placed)

        self.engine = EngineState(
            spec,
            tuple(map(replica, self.pods)),
            settled=len(self.pods) == 1 and self.pods[0].ready and self.pods[0].files == spec.files,
            gpu=True,
            crowded={pod.placed for pod in self.pods} == {True, False},
        )

    def settle(self, until=lambda: False):
        # A pod that has just been placed looks the same until it is ready.
        for _ in range(2):
            super().settle(until)
