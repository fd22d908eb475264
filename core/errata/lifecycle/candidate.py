"""A candidate's way: train, load, validate, promote."""

from datetime import timedelta

from errata import wordings
from errata.lifecycle import attempts, damage, lanes, loading
from errata.lifecycle.draft import Draft
from errata.lifecycle.entries import trial
from errata.lifecycle.shards import set_phase
from errata.resources import (
    ActiveRevision,
    Adapter,
    AdapterRevision,
    Finding,
    ModelSource,
    Repair,
    RevisionPhase,
    Seconds,
)
from errata.scopes import Scopes
from errata.steps import Failure, Trained, TrainTask, Validated, ValidateTask


def advance(draft: Draft) -> None:
    going = []
    for revision in draft.revisions.values():
        if revision.status.phase and not revision.status.phase.candidate:
            continue
        if change := _overtaken(draft, revision):
            set_phase(revision, RevisionPhase.ABANDONED, "Abandoned", f"Given up: {change}.")
        else:
            revision.status.phase = revision.status.phase or RevisionPhase.TRAINING
            going.append(revision)
    if draft.model and not draft.base_lost:
        for revision in sorted(going, key=lambda each: not lanes.urgent(draft, each)):
            _advance(draft, draft.model, revision)


def _overtaken(draft: Draft, revision: AdapterRevision) -> str | None:
    """What has changed since the ledger was drawn up, if that makes it wrong to promote."""
    spec = revision.spec
    if spec.base_fingerprint != draft.fingerprint:
        return "its checkpoint is no longer served"
    if draft.model and spec.engine != draft.model.spec.runtime.engine:
        return "its engine is no longer used"
    # The record is written after a revision's first status, so this one has lost its own.
    lost = revision.status.phase is None and spec.number <= draft.observed.record.last_revision
    if lost and spec.number != draft.last_revision:
        return "a newer revision was made"
    serving = draft.serving().get(spec.shard)
    if spec.parent != (serving.name if serving else None):
        return "its parent no longer serves the shard"
    if not all(_wanted(draft, repair) for repair in revision.introduced):
        return "one of its requests was edited or deleted"
    if draft.ledgers().live(revision) != spec.repairs:
        return "one of its earlier repairs was deleted or rolled back"
    return None


def _wanted(draft: Draft, repair: Repair) -> bool:
    request = draft.by_uid.get(repair.request.uid)
    if request is None or (request.phase and request.phase.retired):
        return False
    wanted = request.spec.approved and not request.spec.switched_off(draft.now)
    return wanted and request.version == repair.request


def _gives_way(draft: Draft, revision: AdapterRevision) -> bool:
    """Whether its next step waits, so as not to slow an urgent candidate."""
    return lanes.urgent_candidate(draft) and not lanes.holds_on(draft, revision)


def _advance(draft: Draft, model: ModelSource, revision: AdapterRevision) -> None:
    draft.works |= {_work(revision, "train"), _work(revision, "validate")}
    earlier = None if revision.status.adapter else revision.status.resumed_from
    if earlier and earlier not in draft.observed.adapters:
        message = "The adapter that it was to go on from is corrupt or missing."
        _fail(revision, Failure(reason="AdapterMissing", message=message))
    elif revision.status.adapter is None:
        _train(draft, model, revision)
    elif lost := damage.of(draft, revision):
        _fail(revision, Failure(reason=lost.reason, message=lost.message))
    elif loading.awaits_turn(draft, revision):
        # If it has lost its turn, its step would ask for an adapter that is gone.
        draft.works.remove(_work(revision, "validate"))
        _await_engine(draft, model, revision)
    elif not loading.steady(draft):
        _await_engine(draft, model, revision)
    elif not revision.validated:
        _validate(draft, model, revision, revision.status.adapter)
    elif model.spec.suspend:
        message = "Validated. It is promoted when the ModelSource's spec.suspend is unset."
        set_phase(revision, RevisionPhase.VALIDATING, "Suspended", message)
    else:
        # The verdict was stored by an earlier pass, so whoever sees this write can check it.
        shard, parent = revision.spec.shard, revision.spec.parent
        promoted = ActiveRevision(shard=shard, revision=revision.name, previous=parent)
        draft.active = [*(each for each in draft.active if each.shard != shard), promoted]


def _work(revision: AdapterRevision, kind: str) -> str:
    return f"{revision.name}-{kind}{revision.status.resumed or ''}"


def _holds(revision: AdapterRevision) -> list[str]:
    return [repair.request.uid for repair in revision.spec.repairs]


def _fail(revision: AdapterRevision, failure: Failure) -> None:
    set_phase(revision, RevisionPhase.FAILED, failure.reason, failure.message)


def _train(draft: Draft, model: ModelSource, revision: AdapterRevision) -> None:
    def task() -> TrainTask | None:
        if _gives_way(draft, revision):
            return None
        parent = draft.serving().get(revision.spec.shard)
        return TrainTask(
            fingerprint=revision.spec.base_fingerprint,
            lessons=[wordings.lesson(repair) for repair in revision.spec.repairs],
            recipe=revision.spec.recipe,
            parent=parent.digest if parent else None,
            full=len(revision.spec.repairs) >= model.spec.training.shard_size,
            resume=revision.status.resumed_from,
        )

    match attempts.run(draft, model, _work(revision, "train"), task, Trained, _holds(revision)):
        case attempts.Waiting() as waiting:
            set_phase(revision, RevisionPhase.TRAINING, *waiting.report("Training", "Training"))
        case Failure() as failure:
            _fail(revision, failure)
        case Trained() as trained:
            revision.status.adapter, revision.status.training = trained.adapter, trained.figures
            work, status = _work(revision, "train"), revision.status
            requests = (draft.by_uid[repair.request.uid] for repair in revision.introduced)
            ground = round(sum(each.status.ground_seconds or 0.0 for each in requests), 2)
            status.seconds = Seconds(ground=ground, train=attempts.seconds(draft, work))
            status.trained_at = attempts.last(draft, work)[1].finished_at
            _await_engine(draft, model, revision)


def _await_engine(draft: Draft, model: ModelSource, revision: AdapterRevision) -> None:
    engine, seconds = draft.engine, model.spec.training.deadline_seconds
    if not model.spec.runtime.replicas:
        set_phase(revision, RevisionPhase.LOADING, "ScaledToZero", "Waiting for an engine.")
        revision.status.load_deadline = None
        return
    # A restart for another candidate is not this one's to fail.
    loaded = any(each.url and revision.digest in each.files.adapters for each in engine.replicas)
    if loading.awaits_turn(draft, revision) or (loaded and len(draft.candidates) > 1):
        set_phase(revision, RevisionPhase.LOADING, "Loading", "Waiting for its turn on the engine.")
        revision.status.load_deadline = None
        return
    everywhere = not model.spec.runtime.restarts_to_load
    holders = (r for r in engine.replicas if everywhere or revision.digest in r.files.adapters)
    troubles = [replica.trouble for replica in holders]
    trouble = engine.trouble or next(filter(None, troubles), None)
    deadline = revision.status.load_deadline or draft.now + timedelta(seconds=seconds)
    if draft.now >= deadline or (trouble and trouble.permanent):
        cause = trouble or Failure(reason="DeadlineExceeded", message=f"It had {seconds} s.")
        message = f"The engine did not load the candidate. {cause.message}"
        _fail(revision, Failure(reason=cause.reason, message=message))
        return
    message = f"Loading the candidate into the engine. {trouble.message if trouble else ''}"
    reason = trouble.reason if trouble else "Loading"
    set_phase(revision, RevisionPhase.LOADING, reason, message.strip())
    revision.status.load_deadline = deadline
    draft.wake(deadline)


def _validate(
    draft: Draft, model: ModelSource, revision: AdapterRevision, adapter: Adapter
) -> None:
    def task() -> ValidateTask | None:
        if _gives_way(draft, revision):
            return None
        scopes, new = Scopes(draft.answering()), revision.introduced
        trials = [trial(repair, scopes, draft.by_uid, wordings.held_back(repair)) for repair in new]
        for each in trials:
            flagged, known = each.asks[0], draft.by_uid[each.repair.request.uid].status.wrong_with
            flagged.passed = False if known == (flagged.served_by or draft.fingerprint) else None
        parent = draft.serving().get(revision.spec.shard)
        return ValidateTask(
            engines=draft.engine.urls,
            fingerprint=revision.spec.base_fingerprint,
            adapter=adapter,
            parent=parent.digest if parent and not parent.status.damage else None,
            trials=trials,
            earlier=[repair for repair in revision.spec.repairs if repair not in new],
            controls=model.spec.validation.controls,
            context_size=model.spec.runtime.context_size,
            max_tokens=model.spec.runtime.max_tokens,
            at_once=model.spec.runtime.at_once,
        )

    work = _work(revision, "validate")
    outcome = attempts.run(draft, model, work, task, Validated, _holds(revision))
    if isinstance(outcome, Validated):
        _time_validation(draft, revision, work)
    match outcome:
        case attempts.Waiting() as waiting:
            report = waiting.report("Validating", "Asking the candidate on the serving engine")
            set_phase(revision, RevisionPhase.VALIDATING, *report)
        case Failure(reason="AdapterHasNoEffect") if _worth_resuming(revision, []):
            _resume(revision)  # After one small update, it may have none that shows.
        case Failure() as failure:
            _fail(revision, failure)
        case Validated(verdict=verdict) if verdict.digest != adapter.digest:
            message = "The verdict is for another adapter."
            _fail(revision, Failure(reason="VerdictMismatch", message=message))
        case Validated(verdict=verdict) if verdict.accepted:
            revision.status.verdict = verdict
            set_phase(revision, RevisionPhase.VALIDATING, "Validated", "It passed every check.")
        case Validated(verdict=verdict) if _worth_resuming(revision, verdict.findings):
            revision.status.verdict = verdict
            _resume(revision)
        case Validated(verdict=verdict):
            revision.status.verdict = verdict
            finding = verdict.findings[0]
            set_phase(revision, RevisionPhase.REJECTED, finding.reason, finding.message)


def _time_validation(draft: Draft, revision: AdapterRevision, work: str) -> None:
    status = revision.status
    if status.seconds and status.trained_at:
        waited = (attempts.last(draft, work)[0].started_at - status.trained_at).total_seconds()
        times = {"load": round(max(0.0, waited), 2), "validate_": attempts.seconds(draft, work)}
        status.seconds = status.seconds.model_copy(update=times)


def _worth_resuming(revision: AdapterRevision, findings: list[Finding]) -> bool:
    figures = revision.status.training
    unimproved = all(each.reason in ("NotLearned", "NoImprovement") for each in findings)
    return unimproved and figures is not None and figures.resumable


def _resume(revision: AdapterRevision) -> None:
    status = revision.status
    status.resumed = (status.resumed or 0) + 1
    status.resumed_from, status.adapter = revision.digest, None
    message = "It has not improved enough, and broke nothing. Training goes on."
    set_phase(revision, RevisionPhase.TRAINING, "Resuming", message)
