"""Preparing the checkpoint that a ModelSource names, so that an engine can serve it."""

from errata.lifecycle.model import base_change, tuning
from errata.lifecycle.steps import attempts
from errata.lifecycle.working import WorkingState
from errata.release import RELEASE
from errata.resources import RETRY_ANNOTATION, Base, ModelSource, Successor
from errata.resources.reasons import Reason
from errata.steps import Failure, Prepared, PrepareTask


def prepare(state: WorkingState, model: ModelSource) -> Failure | None:
    """Moves the model towards the base that its spec asks for.

    Returns what stops that, if only a person can remove it.
    """
    status, stored = model.status, state.observed.bases
    known = (status.base, status.successor and status.successor.base, state.observed.record.base)
    if model.fingerprint not in stored and not state.base_lost:
        recorded = state.observed.record.base
        status.base = recorded if recorded and recorded.fingerprint in stored else None
    uri, successor, status.successor = model.spec.source.uri, status.successor, None
    stall = None if state.base_lost else tuning.steer(state, model, successor)
    # A tuned successor is left to `tuning.py`, so that it cannot take over without its comparison
    # and approval.
    wanted = successor and model.asks_for(successor.base) and not successor.base.tuned_from
    if successor and wanted and not model.prepared and successor.base.fingerprint in stored:
        base_change.begin(state, model, successor)
    if model.prepared and not state.base_lost:
        status.failed_attempt = None
        return stall
    if status.failed_attempt != state.retry_basis:
        # A base whose files were lost is fetched at the same commit, so its adapters still fit.
        commit = next((base.commit for base in known if base and base.uri == uri), None)
        _run_step(
            state, model, PrepareTask(uri=uri, engine=model.spec.runtime.engine, commit=commit)
        )
    if status.failed_attempt:
        return Failure(reason=status.reason or "Failed", message=status.message or "")
    return None


def _run_step(state: WorkingState, model: ModelSource, task: PrepareTask) -> None:
    status, stored = model.status, state.observed.bases
    work = f"{model.name}-prepare-{state.retry_basis}"
    status.failed_attempt = None
    match attempts.run(state, model, work, lambda: task, Prepared):
        case attempts.Waiting() as waiting:
            status.reason, status.message = waiting.report(*_preparing(state, model))
        case Prepared(base=Base() as base) if base.fingerprint in stored:
            if state.base_lost:
                # The lost base is still not in the store, so its source must have changed
                # meanwhile.
                status.base = None
            if status.base and base.fingerprint in (status.base.tuned_from or ()):
                base = status.base  # The source has only moved, so its tuning stays.
            base = base.model_copy(update={"uri": task.uri}, deep=True)
            if base.unrepairable:
                base.unrepairable.release, base.unrepairable.retry = RELEASE, model.retry
            base_change.begin(state, model, Successor(base=base))
        case Prepared():
            # Its files have gone since. Dropping the step makes the next pass prepare again.
            state.wanted_work.remove(work)
        case Failure() as failure:
            status.failed_attempt = state.retry_basis
            status.reason = failure.reason
            status.message = (
                f"{failure.message} To try again, edit spec.source, spec.training or spec.steps, "
                f"or change the annotation {RETRY_ANNOTATION}."
            )


def _preparing(state: WorkingState, model: ModelSource) -> tuple[str, str]:
    doing = f"Preparing {model.spec.source.uri}"
    if not state.base_lost:
        return Reason.PREPARING, doing
    finding = state.observed.damaged.get(("bases", model.fingerprint or ""))
    if finding or model.status.reason == Reason.BASE_CORRUPT:
        return Reason.BASE_CORRUPT, f"{finding or 'The base was corrupt.'} {doing} again"
    return Reason.BASE_MISSING, f"The base is not in the store. {doing} again"
