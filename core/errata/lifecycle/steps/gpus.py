"""Sharing GPUs between the steps and the engine, so that one is enough."""

from errata.engines.state import EngineState
from errata.lifecycle.state import Job, StartStep, StopJob, YieldGpu
from errata.lifecycle.working import WorkingState
from errata.resources import ModelSource
from errata.resources.reasons import Reason
from errata.steps import Failure, Step

# The engine's replacement can win the race for the GPU that was freed, but seldom twice.
_MOST_YIELDS = 3
_NOT_ADMITTED = (Reason.UNSCHEDULABLE, Reason.FAILED_CREATE)


def allowed(model: ModelSource, kind: str, attempt: int) -> bool:
    """Whether this attempt at a kind of step may use a GPU.

    By default only a first attempt does, because the GPU may be what made it fail.
    """
    device = model.spec.training.device
    heavy = kind in ("prepare", "train", "tune")
    return heavy and device != "cpu" and (device != "auto" or attempt == 1)


def share(state: WorkingState, model: ModelSource, step: Step, job: Job | None) -> bool:
    """Settles whether a running step or the engine gets a scarce GPU, by `spec.training.device`.

    Returns whether the step is held back, or restarted on the CPU.
    """
    device, engine = model.spec.training.device, state.engine
    if device == "yield":
        if job and job.needs_gpu and _can_yield(engine) and step.yields < _MOST_YIELDS:
            counted = step.model_copy(update={"yields": step.yields + 1})
            state.actions.append(YieldGpu(counted, state.engine_index(model)))
        return False
    if device == "gpu":
        if job and _lacks_gpu(engine):
            state.actions.append(StopJob(step.name))
        return _lacks_gpu(engine)
    others = (other for name, other in state.observed.jobs.items() if name != step.name)
    refused = job and job.trouble and job.trouble.reason in _NOT_ADMITTED
    # Waiting for another step to finish with the GPU is quicker than running on the CPU.
    in_turn = any(other.gpu and not (other.ended or other.trouble) for other in others)
    if job and job.gpu and (device == "cpu" or (refused and not in_turn) or _lacks_gpu(engine)):
        on_cpu = step.model_copy(update={"gpu": False})
        state.actions += [StopJob(step.name), StartStep(model, on_cpu)]
        return True
    return False


def lent(state: WorkingState, model: ModelSource) -> bool:
    """Whether an engine has given its GPU to a step that is still running."""
    running = (files.step for files in state.wanted_steps() if files.step and not files.result)
    return model.spec.training.device == "yield" and any(step.yields for step in running)


def yielded_in_vain(engine: EngineState, step: Step, job: Job | None) -> Failure | None:
    """Returns a failure if the engine keeps giving up its GPU and the step never gets it."""
    if not (job and job.needs_gpu and step.yields >= _MOST_YIELDS and _can_yield(engine)):
        return None
    return Failure(
        reason=Reason.YIELD_FAILED,
        message=f"An engine gave up its GPU {step.yields} times, and the step did not get it. "
        "Check that the step may run on the engine's node, and asks for no more GPUs.",
        permanent=True,
    )


def _can_yield(engine: EngineState) -> bool:
    """Whether the engine has a GPU to give up, and no earlier yield is still under way."""
    at_rest = all(replica.placed and not replica.leaving for replica in engine.replicas)
    return engine.gpu and bool(engine.replicas) and at_rest


def _lacks_gpu(engine: EngineState) -> bool:
    """Whether the engine has no GPU at all, and waits for one."""
    waiting = any(replica.needs_gpu for replica in engine.replicas)
    return waiting and not any(replica.placed for replica in engine.replicas)
