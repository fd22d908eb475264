"""The slow loop: tune a new base, try it beside the one that serves, and wait for a person.

A tuned base keeps its source's `uri`, so the model stays prepared and Ready throughout.
"""

from datetime import timedelta

from errata.lifecycle import attempts, loading, succession
from errata.lifecycle.draft import Draft
from errata.resources import Base, ModelSource, Successor, digest_of
from errata.resources.tuning import Round
from errata.resources.tuning import TuningPhase as Phase
from errata.steps import Compared, CompareTask, Failure, Tuned, TuneTask

# Beside the source's own. Each is a whole model in the store.
_KEPT_FOR_UNDOING = 3
# How long the second engine waits for an approval. A later one retrains the repairs again.
_HOLD = timedelta(hours=1)


def steer(draft: Draft, model: ModelSource, successor: Successor | None) -> None:
    """Move the round on, and begin the change of base that it or an undo needs."""
    sees_all = successor is not None or changes_base(model)
    round_, serving = _follow(draft, model), model.status.base
    if serving is None or not model.prepared:
        return
    if (earlier := _undoing(draft, model, serving, round_)) is not None:
        if round_ and round_.phase.open and round_.parent:
            _enter(draft, round_, Phase.CANCELLED, "Cancelled", "Its base is being undone.")
        succession.begin(draft, model, _continued(successor, earlier))
        return
    if round_ is None:
        return
    if round_.phase is Phase.PENDING and not model.spec.suspend:
        _start(draft, model, round_, serving)
    if round_.phase is Phase.TRAINING:
        _train(draft, model, round_, serving)
    if round_.phase.on_trial and round_.fingerprint:
        earlier_bases = [*(serving.tuned_from or ()), serving.fingerprint]
        lineage = [earlier_bases[0], *earlier_bases[1:][-_KEPT_FOR_UNDOING:]]
        tuned = _relative(serving, round_.fingerprint, lineage)
        if _is_tried(draft, model, round_, successor) and sees_all:
            succession.begin(draft, model, _continued(successor, tuned), beside=True)
    if round_.phase is Phase.COMPARING:
        draft.works.add(_work(model, round_, "compare"))  # It is looked after past the cleanup.


def changes_base(model: ModelSource) -> bool:
    """Whether a pass may begin a change of base, for which no shard can be asleep."""
    base, round_, approved = model.status.base, model.status.tuning, model.spec.tuning.approved
    if base and base.tuned_from and approved in (None, *base.tuned_from):
        return True
    if round_ is None or not round_.phase.on_trial:
        return False
    return round_.phase is not Phase.AWAITING_APPROVAL or approved == round_.fingerprint


def on_trial(draft: Draft) -> Round | None:
    """The round whose base this pass works on."""
    round_ = draft.model.status.tuning if draft.model else None
    return round_ if draft.outgoing and round_ and round_.phase.on_trial else None


def compares(draft: Draft) -> bool:
    """No repair is retrained meanwhile: it may be in vain, and loading one restarts the engine."""
    round_ = on_trial(draft)
    return round_ is not None and round_.phase is Phase.COMPARING


def take_over(draft: Draft, model: ModelSource) -> None:
    """The gate before `succession.take_over`. Any other change of base goes straight through."""
    if (round_ := on_trial(draft)) is None:
        succession.take_over(draft, model)
    elif trouble := _engine_failure(draft, model, round_):
        message = f"The tuned base's engine cannot start beside the other. {trouble.message}"
        _enter(draft, round_, Phase.FAILED, trouble.reason, message)
    elif round_.phase is Phase.COMPARING:
        _compare(draft, model, round_)
    elif not succession.through(draft):
        message = f"Retraining the repairs on the tuned base: {succession.count(draft)}."
        _enter(draft, round_, Phase.RETRAINING, "Retraining", message)
    elif lost := succession.lost(draft):
        message = f"These repairs are served, but not accepted on the tuned base: {lost}."
        _enter(draft, round_, Phase.REJECTED, "RepairsWouldBeLost", message)
    elif model.spec.tuning.approved != round_.fingerprint:
        round_.repairs_kept = len(draft.carried)
        message = (
            "The tuned base passed every check, and changes every answer. To serve it, set "
            f"spec.tuning.approved to {round_.fingerprint}."
        )
        _enter(draft, round_, Phase.AWAITING_APPROVAL, "ApprovalRequired", message)
    else:
        round_.repairs_kept = len(draft.carried)
        succession.take_over(draft, model)
        if draft.outgoing is None:
            _enter(draft, round_, Phase.PROMOTED, "Promoted", "Clients get the tuned base.")
        else:
            awaited = "spec.suspend is unset" if model.spec.suspend else "its engine is ready"
            message = f"Approved. It takes over once {awaited}."
            _enter(draft, round_, Phase.RETRAINING, "AwaitingTakeover", message)


def kept(draft: Draft) -> set[str]:
    """The bases that must stay in the store. A tuned one cannot be fetched again."""
    model, record = draft.published(), draft.observed.record
    base = (model.status.base if model else None) or record.base
    round_ = model.status.tuning if model else record.tuning
    names = {base.fingerprint, *base.tuned_from} if base and base.tuned_from else set()
    if round_ and round_.phase is Phase.TRAINING:
        return set(draft.observed.bases)  # The step publishes its base before it names it.
    if round_ and round_.phase.on_trial and round_.fingerprint:
        names.add(round_.fingerprint)
    return names


def _enter(draft: Draft, round_: Round, phase: Phase, reason: str, message: str) -> None:
    if phase is not round_.phase:
        round_.since = draft.now.replace(microsecond=0)
    round_.phase, round_.reason, round_.message = phase, reason, message


def _follow(draft: Draft, model: ModelSource) -> Round | None:
    """The round that the spec asks for, ended if what it rests on has gone."""
    run, round_ = model.spec.tuning.run, model.status.tuning or draft.observed.record.tuning
    if run and (round_ is None or round_.run != run):
        message = "It starts once the model is prepared, and neither suspended nor changing base."
        since = draft.now.replace(microsecond=0)
        round_ = Round(run=run, phase=Phase.PENDING, reason="Queued", message=message, since=since)
    if round_ is None:
        return None
    model.status.tuning = round_ = round_.model_copy()
    base = model.status.base
    if round_.phase is Phase.PROMOTED and base and base.fingerprint != round_.fingerprint:
        _enter(draft, round_, Phase.UNDONE, "Undone", "The tuned base is no longer served.")
    elif not round_.phase.open:
        pass
    elif run is None:
        _enter(draft, round_, Phase.CANCELLED, "Cancelled", "spec.tuning.run was removed.")
    elif model.review.forbid_training:
        message = "spec.review.forbidTraining is set."
        _enter(draft, round_, Phase.REJECTED, "TrainingForbidden", message)
    elif round_.parent and base and (not model.prepared or base.fingerprint != round_.parent):
        message = "The base that it started from is being replaced."
        _enter(draft, round_, Phase.CANCELLED, "Cancelled", message)
    elif round_.fingerprint and round_.fingerprint not in draft.observed.bases:
        _enter(draft, round_, Phase.FAILED, "BaseMissing", "The tuned base has left the store.")
    return round_


def _relative(base: Base, fingerprint: str, lineage: list[str]) -> Base:
    """Tuning changes the weights and nothing else."""
    return base.model_copy(update={"fingerprint": fingerprint, "tuned_from": lineage or None})


def _continued(successor: Successor | None, base: Base) -> Successor:
    return successor if successor and successor.base == base else Successor(base=base)


def _undoing(draft: Draft, model: ModelSource, serving: Base, round_: Round | None) -> Base | None:
    """The earlier base that the spec asks for. A fingerprint that is unknown changes nothing."""
    lineage = serving.tuned_from or []
    wanted = model.spec.tuning.approved or next(iter(lineage), serving.fingerprint)
    if wanted in lineage and wanted in draft.observed.bases:
        return _relative(serving, wanted, lineage[: lineage.index(wanted)])
    offered = round_.fingerprint if round_ and round_.phase.on_trial else None
    if wanted not in (serving.fingerprint, offered):
        remedy = f"Set it to {serving.fingerprint}" if lineage else "Remove it"
        draft.stalled = Failure(
            reason="UnknownApproval",
            message="spec.tuning.approved names no base that awaits approval or is kept for "
            f"undoing. {remedy}, to match what is served.",
        )
    return None


def _start(draft: Draft, model: ModelSource, round_: Round, serving: Base) -> None:
    if serving.unrepairable:
        message = f"This base cannot be trained. {serving.unrepairable.message}"
        _enter(draft, round_, Phase.REJECTED, "NotTunable", message)
        return
    if serving.always_thinks:
        message = "This base always thinks, and reviewers' edits have no reasoning to tune it on."
        _enter(draft, round_, Phase.REJECTED, "NotTunable", message)
        return
    round_.parent, round_.started_at = serving.fingerprint, draft.now
    round_.settings = model.spec.tuning.settings
    _enter(draft, round_, Phase.TRAINING, "Training", "Tuning on the reviewers' edits.")


def _work(model: ModelSource, round_: Round, kind: str) -> str:
    return f"{model.name}-{kind}-{digest_of(round_.run, round_.started_at, round_.compared_on)}"


def _give_up(draft: Draft, round_: Round, failure: Failure) -> None:
    phase = Phase.REJECTED if failure.reason in ("TooFewDecisions", "NotTunable") else Phase.FAILED
    _enter(draft, round_, phase, failure.reason, failure.message)


def _train(draft: Draft, model: ModelSource, round_: Round, serving: Base) -> None:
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
    match attempts.run(draft, model, work, lambda: None if model.spec.suspend else task, Tuned):
        case attempts.Waiting() as waiting:
            report = waiting.report("Training", "Tuning on the reviewers' edits")
            _enter(draft, round_, Phase.TRAINING, *report)
        case Failure() as failure:
            _give_up(draft, round_, failure)
        case Tuned(fingerprint=same) if same in (serving.fingerprint, *(serving.tuned_from or ())):
            message = "Training changed no weight. Raise spec.tuning.settings.learningRate."
            _enter(draft, round_, Phase.REJECTED, "NoChange", message)
        case Tuned() as tuned:
            round_.fingerprint, round_.training = tuned.fingerprint, tuned.figures
            _enter(draft, round_, Phase.COMPARING, "Comparing", "Starting a second engine.")


def _is_tried(draft: Draft, model: ModelSource, round_: Round, successor: Successor | None) -> bool:
    """A base that only waits for a person gives way, since a change of base holds repairs back."""
    terms = digest_of(model.spec.runtime.engine, model.spec.validation)
    if round_.compared_on != terms:
        round_.compared_on, round_.comparison, round_.repairs_kept = terms, None, None
        _enter(draft, round_, Phase.COMPARING, "Comparing", "Starting a second engine.")
    if round_.phase is not Phase.AWAITING_APPROVAL:
        return True
    if model.spec.tuning.approved == round_.fingerprint:
        _enter(draft, round_, Phase.RETRAINING, "Retraining", "Approved.")
        return True
    ledgers = draft.ledgers()
    wanted = any(map(succession.held_back, draft.requests)) or any(
        map(ledgers.holds_deleted, draft.revisions.values())
    )
    if successor is None or wanted or draft.now >= round_.since + _HOLD:
        return False
    draft.wake(round_.since + _HOLD)
    return True


def _engine_failure(draft: Draft, model: ModelSource, round_: Round) -> Failure | None:
    """New repairs wait for the trial, so it cannot wait for ever."""
    trouble = None if draft.engine.urls else draft.engine.first_trouble
    deadline = round_.since + timedelta(seconds=model.spec.training.deadline_seconds)
    if trouble and not trouble.permanent and draft.now < deadline:
        draft.wake(deadline)
        return None
    return trouble


def _compare(draft: Draft, model: ModelSource, round_: Round) -> None:
    def task() -> CompareTask | None:
        assert round_.fingerprint and round_.parent and round_.started_at  # noqa: PT018
        assert round_.training and round_.settings  # noqa: PT018
        serving = draft.observed.engines[draft.place(draft.outgoing)]
        if model.spec.suspend or not (loading.steady(draft) and serving.urls):
            return None
        return CompareTask(
            model=model.name,
            engines=draft.engine.urls,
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
            at_once=16 if model.spec.runtime.engine == "vllm" else 1,
        )

    match attempts.run(draft, model, _work(model, round_, "compare"), task, Compared):
        case attempts.Waiting() as waiting:
            report = waiting.report("Comparing", "Putting the held-out prompts to both bases")
            _enter(draft, round_, Phase.COMPARING, *report)
        case Failure() as failure:
            _give_up(draft, round_, failure)
        case Compared(comparison=comparison, objection=objection):
            round_.comparison = comparison
            if objection:
                _enter(draft, round_, Phase.REJECTED, objection.reason, objection.message)
            else:
                message = "It is better on the held-out prompts, and breaks no control."
                _enter(draft, round_, Phase.RETRAINING, "Retraining", message)
