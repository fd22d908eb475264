"""Tuning: trains a new base on reviewers' edits, tries it out, and waits for an approval.

One such attempt is a *round*. While its base runs beside the one that serves, it is *on trial*. A
tuned base keeps its source's `uri`, so the model stays prepared and Ready throughout.
"""

from datetime import timedelta

from errata.lifecycle.model import base_change
from errata.lifecycle.steps import attempts, loading
from errata.lifecycle.working import WorkingState
from errata.resources import Base, ModelSource, Successor, digest_of
from errata.resources.reasons import Reason
from errata.resources.tuning import Round
from errata.resources.tuning import TuningPhase as Phase
from errata.steps import Compared, CompareTask, Failure, Tuned, TuneTask

# How many earlier tuned bases are kept, beside the source's own. Each is a whole model in the
# store.
_KEPT_FOR_UNDOING = 3
# How long the tuned base's engine keeps running while it awaits approval. After a later approval,
# the repairs are retrained on it again.
_APPROVAL_WAIT = timedelta(hours=1)


def steer(state: WorkingState, model: ModelSource, successor: Successor | None) -> Failure | None:
    """Moves the round on, and begins any change of base that the round or an undo needs.

    Returns a failure if the spec approves a base that does not exist.
    """
    sees_all_shards = successor is not None or changes_base(model)
    round_, serving = _follow(state, model), model.status.base
    if serving is None or not model.prepared:
        return None
    if (earlier := _base_to_go_back_to(state, model, serving)) is not None:
        if round_ and round_.phase.open and round_.parent:
            _enter(state, round_, Phase.CANCELLED, Reason.CANCELLED, "Its base is being undone.")
        base_change.begin(state, model, _continued(successor, earlier))
        return None
    unknown = _unknown_approval(model, serving, round_)
    if round_ is None:
        return unknown
    if round_.phase is Phase.PENDING and not model.spec.suspend:
        _start(state, model, round_, serving)
    if round_.phase is Phase.TRAINING:
        _train(state, model, round_, serving)
    if round_.phase.on_trial and round_.fingerprint:
        earlier_bases = [*(serving.tuned_from or ()), serving.fingerprint]
        lineage = [earlier_bases[0], *earlier_bases[1:][-_KEPT_FOR_UNDOING:]]
        tuned = _with_weights(serving, round_.fingerprint, lineage)
        if _stays_on_trial(state, model, round_, successor) and sees_all_shards:
            base_change.begin(state, model, _continued(successor, tuned), beside=True)
    if round_.phase is Phase.COMPARING:
        # `take_over` runs this step, but only after the cleanup, which must not remove it.
        state.wanted_work.add(_work(model, round_, "compare"))
    return unknown


def changes_base(model: ModelSource) -> bool:
    """Whether a pass may begin a change of base. Such a pass must be shown every shard."""
    base, round_, approved = model.status.base, model.status.tuning, model.spec.tuning.approved
    if base and base.tuned_from and approved in (None, *base.tuned_from):
        return True
    if round_ is None or not round_.phase.on_trial:
        return False
    return round_.phase is not Phase.AWAITING_APPROVAL or approved == round_.fingerprint


def on_trial(state: WorkingState) -> Round | None:
    """Returns the round whose tuned base this pass works on, if there is one."""
    round_ = state.model.status.tuning if state.model else None
    return round_ if state.outgoing and round_ and round_.phase.on_trial else None


def compares(state: WorkingState) -> bool:
    """Whether the tuned base is being compared with the one that serves.

    No repair is retrained meanwhile: that may be in vain, and loading one restarts the engine.
    """
    round_ = on_trial(state)
    return round_ is not None and round_.phase is Phase.COMPARING


def take_over(state: WorkingState, model: ModelSource, round_: Round) -> Failure | None:
    """Lets a tuned base take over once it has passed its checks and a person has approved it."""
    obstacle = None
    if trouble := _engine_failure(state, model, round_):
        message = f"The tuned base's engine cannot start beside the other. {trouble.message}"
        _enter(state, round_, Phase.FAILED, trouble.reason, message)
    elif round_.phase is Phase.COMPARING:
        _compare(state, model, round_)
    elif not base_change.all_retrained(state):
        message = f"Retraining the repairs on the tuned base: {base_change.count(state)}."
        _enter(state, round_, Phase.RETRAINING, Reason.RETRAINING, message)
    elif lost := base_change.lost(state):
        message = f"These repairs are served, but not accepted on the tuned base: {lost}."
        _enter(state, round_, Phase.REJECTED, Reason.REPAIRS_WOULD_BE_LOST, message)
    elif model.spec.tuning.approved != round_.fingerprint:
        round_.repairs_kept = len(state.carried)
        message = (
            "The tuned base passed every check, and changes every answer. To serve it, set "
            f"spec.tuning.approved to {round_.fingerprint}."
        )
        _enter(state, round_, Phase.AWAITING_APPROVAL, Reason.APPROVAL_REQUIRED, message)
    else:
        round_.repairs_kept = len(state.carried)
        obstacle = base_change.take_over(state, model)
        if state.outgoing is None:
            _enter(state, round_, Phase.PROMOTED, Reason.PROMOTED, "Clients get the tuned base.")
        else:
            awaited = "spec.suspend is unset" if model.spec.suspend else "its engine is ready"
            message = f"Approved. It takes over once {awaited}."
            _enter(state, round_, Phase.RETRAINING, Reason.AWAITING_TAKEOVER, message)
    return obstacle


def kept(state: WorkingState) -> set[str]:
    """Returns the bases that must stay in the store, because a tuned one cannot be fetched
    again."""
    model, record = state.published(), state.observed.record
    base = (model.status.base if model else None) or record.base
    round_ = model.status.tuning if model else record.tuning
    names = {base.fingerprint, *base.tuned_from} if base and base.tuned_from else set()
    if round_ and round_.phase is Phase.TRAINING:
        # The step publishes its base before its result names it, so all must be kept.
        return set(state.observed.bases)
    if round_ and round_.phase.on_trial and round_.fingerprint:
        names.add(round_.fingerprint)
    return names


def _enter(state: WorkingState, round_: Round, phase: Phase, reason: str, message: str) -> None:
    if phase is not round_.phase:
        round_.since = state.now.replace(microsecond=0)
    round_.phase, round_.reason, round_.message = phase, reason, message


def _follow(state: WorkingState, model: ModelSource) -> Round | None:
    """Returns the round that the spec asks for, after ending it if it can no longer go on."""
    run, round_ = model.spec.tuning.run, model.status.tuning or state.observed.record.tuning
    if run and (round_ is None or round_.run != run):
        message = "It starts once the model is prepared, and neither suspended nor changing base."
        since = state.now.replace(microsecond=0)
        round_ = Round(
            run=run, phase=Phase.PENDING, reason=Reason.QUEUED, message=message, since=since
        )
    if round_ is None:
        return None
    model.status.tuning = round_ = round_.model_copy()
    base = model.status.base
    if round_.phase is Phase.PROMOTED and base and base.fingerprint != round_.fingerprint:
        _enter(state, round_, Phase.UNDONE, Reason.UNDONE, "The tuned base is no longer served.")
    elif not round_.phase.open:
        pass
    elif run is None:
        _enter(state, round_, Phase.CANCELLED, Reason.CANCELLED, "spec.tuning.run was removed.")
    elif model.review.forbid_training:
        message = "spec.review.forbidTraining is set."
        _enter(state, round_, Phase.REJECTED, Reason.TRAINING_FORBIDDEN, message)
    elif round_.parent and base and (not model.prepared or base.fingerprint != round_.parent):
        message = "The base that it started from is being replaced."
        _enter(state, round_, Phase.CANCELLED, Reason.CANCELLED, message)
    elif round_.fingerprint and round_.fingerprint not in state.observed.bases:
        _enter(
            state, round_, Phase.FAILED, Reason.BASE_MISSING, "The tuned base has left the store."
        )
    return round_


def _with_weights(base: Base, fingerprint: str, lineage: list[str]) -> Base:
    """Describes a tuned or earlier version of a base. Tuning changes nothing but the weights."""
    return base.model_copy(update={"fingerprint": fingerprint, "tuned_from": lineage or None})


def _continued(successor: Successor | None, base: Base) -> Successor:
    return successor if successor and successor.base == base else Successor(base=base)


def _approved(model: ModelSource, serving: Base) -> str:
    """The fingerprint that the spec asks to have served. With no approval, it is the source's."""
    return model.spec.tuning.approved or next(iter(serving.tuned_from or ()), serving.fingerprint)


def _base_to_go_back_to(state: WorkingState, model: ModelSource, serving: Base) -> Base | None:
    lineage, wanted = serving.tuned_from or [], _approved(model, serving)
    if wanted in lineage and wanted in state.observed.bases:
        return _with_weights(serving, wanted, lineage[: lineage.index(wanted)])
    return None


def _unknown_approval(model: ModelSource, serving: Base, round_: Round | None) -> Failure | None:
    offered = round_.fingerprint if round_ and round_.phase.on_trial else None
    if _approved(model, serving) in (serving.fingerprint, offered):
        return None
    remedy = f"Set it to {serving.fingerprint}" if serving.tuned_from else "Remove it"
    return Failure(
        reason=Reason.UNKNOWN_APPROVAL,
        message="spec.tuning.approved names no base that awaits approval or is kept for "
        f"undoing. {remedy}, to match what is served.",
    )


def _start(state: WorkingState, model: ModelSource, round_: Round, serving: Base) -> None:
    if serving.unrepairable:
        message = f"This base cannot be trained. {serving.unrepairable.message}"
        _enter(state, round_, Phase.REJECTED, Reason.NOT_TUNABLE, message)
        return
    if serving.always_thinks:
        message = "This base always thinks, and reviewers' edits have no reasoning to tune it on."
        _enter(state, round_, Phase.REJECTED, Reason.NOT_TUNABLE, message)
        return
    round_.parent, round_.started_at = serving.fingerprint, state.now
    round_.settings = model.spec.tuning.settings
    _enter(state, round_, Phase.TRAINING, Reason.TRAINING, "Tuning on the reviewers' edits.")


def _work(model: ModelSource, round_: Round, kind: str) -> str:
    return f"{model.name}-{kind}-{digest_of(round_.run, round_.started_at, round_.compared_on)}"


def _give_up(state: WorkingState, round_: Round, failure: Failure) -> None:
    phase = (
        Phase.REJECTED
        if failure.reason in (Reason.TOO_FEW_DECISIONS, Reason.NOT_TUNABLE)
        else Phase.FAILED
    )
    _enter(state, round_, phase, failure.reason, failure.message)


def _train(state: WorkingState, model: ModelSource, round_: Round, serving: Base) -> None:
    assert round_.started_at
    assert round_.settings
    task = TuneTask(
        model=model.name,
        fingerprint=serving.fingerprint,
        until=round_.started_at,
        settings=round_.settings,
        context_size=model.spec.runtime.context_size,
    )
    work = _work(model, round_, "tune")
    match attempts.run(state, model, work, lambda: None if model.spec.suspend else task, Tuned):
        case attempts.Waiting() as waiting:
            report = waiting.report(Reason.TRAINING, "Tuning on the reviewers' edits")
            _enter(state, round_, Phase.TRAINING, *report)
        case Failure() as failure:
            _give_up(state, round_, failure)
        case Tuned(fingerprint=same) if same in (serving.fingerprint, *(serving.tuned_from or ())):
            message = "Training changed no weight. Raise spec.tuning.settings.learningRate."
            _enter(state, round_, Phase.REJECTED, Reason.NO_CHANGE, message)
        case Tuned() as tuned:
            round_.fingerprint, round_.training = tuned.fingerprint, tuned.figures
            _enter(state, round_, Phase.COMPARING, Reason.COMPARING, "Starting a second engine.")


def _stays_on_trial(
    state: WorkingState, model: ModelSource, round_: Round, successor: Successor | None
) -> bool:
    """Whether the tuned base should keep its engine and its retrained repairs in this pass.

    A change of base holds new repairs back. So a base that only awaits approval gives way when a
    repair or a purge is waiting, or after `_APPROVAL_WAIT`.
    """
    terms = digest_of(model.spec.runtime.engine, model.spec.validation)
    if round_.compared_on != terms:
        round_.compared_on, round_.comparison, round_.repairs_kept = terms, None, None
        _enter(state, round_, Phase.COMPARING, Reason.COMPARING, "Starting a second engine.")
    if round_.phase is not Phase.AWAITING_APPROVAL:
        return True
    if model.spec.tuning.approved == round_.fingerprint:
        _enter(state, round_, Phase.RETRAINING, Reason.RETRAINING, "Approved.")
        return True
    ledgers = state.ledgers()
    wanted = any(map(base_change.held_back, state.requests)) or any(
        map(ledgers.holds_deleted, state.revisions.values())
    )
    if successor is None or wanted or state.now >= round_.since + _APPROVAL_WAIT:
        return False
    state.wake(round_.since + _APPROVAL_WAIT)
    return True


def _engine_failure(state: WorkingState, model: ModelSource, round_: Round) -> Failure | None:
    """Says why the tuned base's engine cannot start, once that is permanent or overdue.

    New repairs wait for the trial, so the trial cannot wait for ever.
    """
    trouble = None if state.engine.urls else state.engine.first_trouble
    deadline = round_.since + timedelta(seconds=model.spec.training.deadline_seconds)
    if trouble and not trouble.permanent and state.now < deadline:
        state.wake(deadline)
        return None
    return trouble


def _compare(state: WorkingState, model: ModelSource, round_: Round) -> None:
    def task() -> CompareTask | None:
        assert round_.fingerprint and round_.parent and round_.started_at  # noqa: PT018
        assert round_.training and round_.settings  # noqa: PT018
        serving = state.observed.engines[state.engine_index(state.outgoing)]
        if model.spec.suspend or not (loading.steady(state) and serving.urls):
            return None
        return CompareTask(
            model=model.name,
            engines=state.engine.urls,
            fingerprint=round_.fingerprint,
            parent_engines=serving.urls,
            parent=round_.parent,
            held_out_from=round_.training.held_out_from,
            until=round_.started_at,
            min_held_out=round_.settings.min_held_out,
            controls=model.spec.validation.controls,
            max_tokens=model.spec.runtime.max_tokens,
            can_think=model.thinks(True),
            thinking=model.thinks(None),
            # The other engines have few slots, which clients need.
            at_once=model.spec.runtime.traits.step_batch or 1,
        )

    match attempts.run(state, model, _work(model, round_, "compare"), task, Compared):
        case attempts.Waiting() as waiting:
            report = waiting.report(Reason.COMPARING, "Putting the held-out prompts to both bases")
            _enter(state, round_, Phase.COMPARING, *report)
        case Failure() as failure:
            _give_up(state, round_, failure)
        case Compared(comparison=comparison, objection=objection):
            round_.comparison = comparison
            if objection:
                _enter(state, round_, Phase.REJECTED, objection.reason, objection.message)
            else:
                message = "It is better on the held-out prompts, and breaks no control."
                _enter(state, round_, Phase.RETRAINING, Reason.RETRAINING, message)
