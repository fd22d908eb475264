"""Preparing the checkpoint, and saying whether the model is ready."""

from errata.lifecycle import attempts, succession, tuning
from errata.lifecycle.draft import Draft
from errata.release import RELEASE
from errata.resources import RETRY_ANNOTATION, Base, ModelSource, Successor
from errata.steps import Failure, Prepared, PrepareTask


def prepare(draft: Draft, model: ModelSource) -> None:
    status, stored = model.status, draft.observed.bases
    known = (status.base, status.successor and status.successor.base, draft.observed.record.base)
    draft.base_lost = _can_be_fetched_again(model) and model.fingerprint not in stored
    if model.fingerprint not in stored and not draft.base_lost:
        recorded = draft.observed.record.base
        status.base = recorded if recorded and recorded.fingerprint in stored else None
    uri, successor, status.successor = model.spec.source.uri, status.successor, None
    if not draft.base_lost:
        tuning.steer(draft, model, successor)
    # A tuned base takes over through its own gate alone.
    wanted = successor and model.asks_for(successor.base) and not successor.base.tuned_from
    if successor and wanted and not model.prepared and successor.base.fingerprint in stored:
        succession.begin(draft, model, successor)
    if model.prepared and not draft.base_lost:
        status.failed_attempt = None
        return
    if status.failed_attempt == draft.retry_basis:
        draft.stalled = Failure(reason=status.reason or "Failed", message=status.message or "")
        return

    # A base whose files were lost is fetched at the same commit, so that its adapters still fit.
    commit = next((each.commit for each in known if each and each.uri == uri), None)
    task = PrepareTask(uri=uri, engine=model.spec.runtime.engine, commit=commit)
    work = f"{model.name}-prepare-{draft.retry_basis}"
    status.failed_attempt = None
    match attempts.run(draft, model, work, lambda: task, Prepared):
        case attempts.Waiting() as waiting:
            status.reason, status.message = waiting.report(*_preparing(draft, model))
        case Prepared(base=Base() as base) if base.fingerprint in stored:
            if draft.base_lost:
                status.base, draft.base_lost = None, False  # The source has changed meanwhile.
            if status.base and base.fingerprint in (status.base.tuned_from or ()):
                base = status.base  # The source has only moved, so its tuning stays.
            base = base.model_copy(update={"uri": uri}, deep=True)
            if base.unrepairable:
                base.unrepairable.release, base.unrepairable.retry = RELEASE, model.retry
            succession.begin(draft, model, Successor(base=base))
        case Prepared():
            # Its files have gone since. Dropping the step makes the next pass prepare again.
            draft.works.remove(work)
        case Failure() as failure:
            status.failed_attempt = draft.retry_basis
            status.reason = failure.reason
            status.message = (
                f"{failure.message} To try again, edit spec.source, spec.training or spec.steps, "
                f"or change the annotation {RETRY_ANNOTATION}."
            )
            draft.stalled = Failure(reason=status.reason, message=status.message)


def _can_be_fetched_again(model: ModelSource) -> bool:
    """Then it stays in the status while that is done, and engines that have it go on serving."""
    base, round_ = model.status.base, model.status.tuning
    changing = model.status.successor or (round_ and round_.phase.open)
    return bool(base and base.uri == model.spec.source.uri and not base.tuned_from and not changing)


def _preparing(draft: Draft, model: ModelSource) -> tuple[str, str]:
    doing = f"Preparing {model.spec.source.uri}"
    if not draft.base_lost:
        return "Preparing", doing
    finding = draft.observed.damaged.get(("bases", model.fingerprint or ""))
    if finding or model.status.reason == "BaseCorrupt":
        return "BaseCorrupt", f"{finding or 'The base was corrupt.'} {doing} again"
    return "BaseMissing", f"The base is not in the store. {doing} again"


def report(draft: Draft, model: ModelSource) -> None:
    status, engine, serving = model.status, draft.engine, draft.outgoing or model
    base, public = serving.status.base, draft.observed.engines[draft.place(serving)]
    status.last_revision = draft.last_revision
    status.repairs = len(draft.served()) + draft.observed.asleep.repairs
    status.replicas = sum(not replica.leaving for replica in public.replicas)
    status.selector = public.selector
    status.ready_replicas = sum(
        bool(replica.url and base and replica.files.fingerprint == base.fingerprint)
        for replica in public.replicas
    )
    if store := draft.store_trouble:
        serves = "Serving. " if status.ready_replicas else ""
        # A prepare step's own failure is kept in these fields.
        if not status.failed_attempt:
            status.reason, status.message = store.reason, serves + store.message
        draft.stalled = store
    if status.base is None or not model.prepared or draft.base_lost or store:
        return
    if not status.base.loads_on(wanted := model.spec.runtime.engine):
        able = " or ".join(status.base.engines or ())
        message = f"{wanted} cannot load {status.base.uri}. Set spec.runtime.engine to {able}."
        draft.stalled = Failure(reason="EngineCannotLoad", message=message)
    trouble, round_ = engine.first_trouble, status.tuning
    if draft.outgoing and not status.ready_replicas and (down := public.first_trouble):
        status.reason, status.message = down.reason, f"The old base is down. {down.message}"
    elif draft.stalled:
        status.reason, status.message = draft.stalled.reason, draft.stalled.message
    elif damaged := draft.damaged():
        first, more = damaged[0], len(damaged) - 1
        others = f" So are {more} more shards." if more else ""
        status.reason = first.status.reason
        status.message = (
            f"Shard {first.spec.shard} is being rebuilt, because {first.name} is damaged.{others}"
        )
    elif draft.yielded:
        status.reason, status.message = "Yielded", "An engine has lent its GPU to a step."
    elif trouble:
        status.reason, status.message = trouble.reason, f"An engine cannot start. {trouble.message}"
    elif not status.ready_replicas and not model.spec.runtime.replicas:
        status.reason, status.message = "ScaledToZero", "spec.runtime.replicas is 0."
    elif draft.outgoing and not (round_ and round_.fingerprint == draft.fingerprint):
        status.reason, status.message = "ChangingBase", succession.progress(draft, model)
    elif not status.ready_replicas:
        status.reason, status.message = "EngineStarting", "Waiting for the engine to start."
    elif round_ and round_.phase.under_way:
        status.reason = "ApprovalRequired" if round_.reason == "ApprovalRequired" else "Tuning"
        status.message = f"Serving. {round_.message}"
    elif model.spec.suspend:
        status.reason, status.message = "Suspended", "Serving. spec.suspend holds new repairs back."
    else:
        status.reason, status.message = "Serving", "The engine takes requests."
