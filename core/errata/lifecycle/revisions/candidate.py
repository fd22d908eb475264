"""Takes each candidate through its stages: train, load, validate and promote."""

from datetime import timedelta

from errata.lifecycle.requests.entries import trial
from errata.lifecycle.revisions import damage
from errata.lifecycle.revisions.shards import set_phase
from errata.lifecycle.steps import attempts, loading, priority
from errata.lifecycle.working import WorkingState
from errata.repair import wordings
from errata.repair.scopes import Scopes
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
from errata.resources.reasons import Reason
from errata.steps import Failure, Trained, TrainTask, Validated, ValidateTask


def start_or_abandon(state: WorkingState) -> None:
    """Abandons the candidates that events have overtaken, and gives new revisions a phase."""
    for revision in state.revisions.values():
        if revision.status.phase and not revision.status.phase.candidate:
            continue
        if change := _overtaken(state, revision):
            set_phase(revision, RevisionPhase.ABANDONED, Reason.ABANDONED, f"Given up: {change}.")
        else:
            revision.status.phase = revision.status.phase or RevisionPhase.TRAINING


def advance(state: WorkingState, model: ModelSource) -> None:
    """Moves each candidate one stage on, the urgent ones first."""
    for revision in sorted(state.candidates, key=lambda one: not priority.urgent(state, one)):
        _advance(state, model, revision)


def _overtaken(state: WorkingState, revision: AdapterRevision) -> str | None:
    """Says what has changed since the ledger was drawn up, if that makes it wrong to promote."""
    spec = revision.spec
    if spec.base_fingerprint != state.fingerprint:
        return "its checkpoint is no longer served"
    if state.model and spec.engine != state.model.spec.runtime.engine:
        return "its engine is no longer used"
    # A revision with no phase is either new, or has lost its status. The store's record tells
    # them apart, because it counts a revision only after its first status has been written.
    lost = revision.status.phase is None and spec.number <= state.observed.record.last_revision
    if lost and spec.number != state.last_revision:
        return "a newer revision was made"
    serving = state.serving().get(spec.shard)
    if spec.parent != (serving.name if serving else None):
        return "its parent no longer serves the shard"
    if not all(_wanted(state, repair) for repair in revision.introduced):
        return "one of its requests was edited or deleted"
    if state.ledgers().live(revision) != spec.repairs:
        return "one of its earlier repairs was deleted or rolled back"
    return None


def _wanted(state: WorkingState, repair: Repair) -> bool:
    request = state.by_uid.get(repair.request.uid)
    if request is None or (request.phase and request.phase.retired):
        return False
    wanted = request.spec.approved and not request.spec.switched_off(state.now)
    return wanted and request.version == repair.request


def _gives_way(state: WorkingState, revision: AdapterRevision) -> bool:
    """Whether the candidate's next step waits, so as not to slow an urgent candidate."""
    return priority.urgent_candidate(state) and not priority.may_proceed(state, revision)


def _advance(state: WorkingState, model: ModelSource, revision: AdapterRevision) -> None:
    # The cleanup removes the steps of any work that a pass does not name.
    state.wanted_work |= {_work(revision, "train"), _work(revision, "validate")}
    earlier = None if revision.status.adapter else revision.status.resumed_from
    if earlier and earlier not in state.observed.adapters:
        message = "The adapter that it was to go on from is corrupt or missing."
        _fail(revision, Failure(reason=Reason.ADAPTER_MISSING, message=message))
    elif revision.status.adapter is None:
        _train(state, model, revision)
    elif lost := damage.of(state, revision):
        _fail(revision, Failure(reason=lost.reason, message=lost.message))
    elif loading.awaits_turn(state, revision):
        # Another candidate may have taken its place on the engine. Its validate step is then
        # stopped, because it would ask for an adapter that is no longer loaded.
        state.wanted_work.remove(_work(revision, "validate"))
        _await_engine(state, model, revision)
    elif not loading.steady(state):
        _await_engine(state, model, revision)
    elif not revision.validated:
        _validate(state, model, revision, revision.status.adapter)
    elif model.spec.suspend:
        message = "Validated. It is promoted when the ModelSource's spec.suspend is unset."
        set_phase(revision, RevisionPhase.VALIDATING, Reason.SUSPENDED, message)
    else:
        # This is the promotion. An earlier pass stored the verdict, so whoever sees the promotion
        # can check it.
        shard, parent = revision.spec.shard, revision.spec.parent
        promoted = ActiveRevision(shard=shard, revision=revision.name, previous=parent)
        state.active = [*(active for active in state.active if active.shard != shard), promoted]


def work_name(revision: str, kind: str, resumed: int | None = None) -> str:
    return f"{revision}-{kind}{resumed or ''}"


def _work(revision: AdapterRevision, kind: str) -> str:
    return work_name(revision.name, kind, revision.status.resumed)


def _request_uids(revision: AdapterRevision) -> list[str]:
    return [repair.request.uid for repair in revision.spec.repairs]


def _fail(revision: AdapterRevision, failure: Failure) -> None:
    set_phase(revision, RevisionPhase.FAILED, failure.reason, failure.message)


def _train(state: WorkingState, model: ModelSource, revision: AdapterRevision) -> None:
    def task() -> TrainTask | None:
        if _gives_way(state, revision):
            return None
        parent = state.serving().get(revision.spec.shard)
        return TrainTask(
            fingerprint=revision.spec.base_fingerprint,
            lessons=[wordings.lesson(repair) for repair in revision.spec.repairs],
            recipe=revision.spec.recipe,
            parent=parent.digest if parent else None,
            full=len(revision.spec.repairs) >= model.spec.training.shard_size,
            resume=revision.status.resumed_from,
        )

    match attempts.run(
        state, model, _work(revision, "train"), task, Trained, _request_uids(revision)
    ):
        case attempts.Waiting() as waiting:
            set_phase(
                revision, RevisionPhase.TRAINING, *waiting.report(Reason.TRAINING, "Training")
            )
        case Failure() as failure:
            _fail(revision, failure)
        case Trained() as trained:
            revision.status.adapter, revision.status.training = trained.adapter, trained.figures
            work, status = _work(revision, "train"), revision.status
            requests = (state.by_uid[repair.request.uid] for repair in revision.introduced)
            ground = round(
                sum(request.status.scheduling.ground_seconds or 0.0 for request in requests), 2
            )
            status.seconds = Seconds(ground=ground, train=attempts.seconds(state, work))
            status.trained_at = attempts.last(state, work)[1].finished_at
            _await_engine(state, model, revision)


def _await_engine(state: WorkingState, model: ModelSource, revision: AdapterRevision) -> None:
    """Keeps the candidate in Loading, and fails it if the engine cannot load it in time."""
    engine, seconds = state.engine, model.spec.training.deadline_seconds
    if not model.spec.runtime.replicas:
        set_phase(revision, RevisionPhase.LOADING, Reason.SCALED_TO_ZERO, "Waiting for an engine.")
        revision.status.load_deadline = None
        return
    # The deadline does not run while the engine restarts for another candidate, whose failure must
    # not count against this one.
    loaded = any(
        replica.url and revision.digest in replica.files.adapters for replica in engine.replicas
    )
    if loading.awaits_turn(state, revision) or (loaded and len(state.candidates) > 1):
        set_phase(
            revision, RevisionPhase.LOADING, Reason.LOADING, "Waiting for its turn on the engine."
        )
        revision.status.load_deadline = None
        return
    everywhere = not model.spec.runtime.restarts_to_load
    holders = (r for r in engine.replicas if everywhere or revision.digest in r.files.adapters)
    troubles = [replica.trouble for replica in holders]
    trouble = engine.trouble or next(filter(None, troubles), None)
    deadline = revision.status.load_deadline or state.now + timedelta(seconds=seconds)
    if state.now >= deadline or (trouble and trouble.permanent):
        cause = trouble or Failure(
            reason=Reason.DEADLINE_EXCEEDED, message=f"It took over {seconds} s."
        )
        message = f"The engine did not load the candidate. {cause.message}"
        _fail(revision, Failure(reason=cause.reason, message=message))
        return
    message = f"Loading the candidate into the engine. {trouble.message if trouble else ''}"
    reason = trouble.reason if trouble else Reason.LOADING
    set_phase(revision, RevisionPhase.LOADING, reason, message.strip())
    revision.status.load_deadline = deadline
    state.wake(deadline)


def _validate(
    state: WorkingState, model: ModelSource, revision: AdapterRevision, adapter: Adapter
) -> None:
    def task() -> ValidateTask | None:
        if _gives_way(state, revision):
            return None
        scopes, new = Scopes(state.answering()), revision.introduced
        trials = [trial(repair, scopes, state.by_uid, wordings.held_back(repair)) for repair in new]
        for new_trial in trials:
            # Validation need not ask the question again of weights that grounding found wrong.
            question, request = new_trial.asks[0], state.by_uid[new_trial.repair.request.uid]
            weights = question.served_by or state.fingerprint
            question.passed = False if request.status.scheduling.wrong_with == weights else None
        parent = state.serving().get(revision.spec.shard)
        return ValidateTask(
            engines=state.engine.urls,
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
    outcome = attempts.run(state, model, work, task, Validated, _request_uids(revision))
    if isinstance(outcome, Validated):
        _time_validation(state, revision, work)
    match outcome:
        case attempts.Waiting() as waiting:
            report = waiting.report(Reason.VALIDATING, "Asking the candidate on the serving engine")
            set_phase(revision, RevisionPhase.VALIDATING, *report)
        case Failure(reason=Reason.ADAPTER_HAS_NO_EFFECT) if _worth_resuming(revision, []):
            # After one small update, an adapter may have no effect that shows yet.
            _resume(revision)
        case Failure() as failure:
            _fail(revision, failure)
        case Validated(verdict=verdict) if verdict.digest != adapter.digest:
            message = "The verdict is for another adapter."
            _fail(revision, Failure(reason=Reason.VERDICT_MISMATCH, message=message))
        case Validated(verdict=verdict) if verdict.accepted:
            revision.status.verdict = verdict
            set_phase(
                revision, RevisionPhase.VALIDATING, Reason.VALIDATED, "It passed every check."
            )
        case Validated(verdict=verdict) if _worth_resuming(revision, verdict.findings):
            revision.status.verdict = verdict
            _resume(revision)
        case Validated(verdict=verdict):
            revision.status.verdict = verdict
            finding = verdict.findings[0]
            set_phase(revision, RevisionPhase.REJECTED, finding.reason, finding.message)


def _time_validation(state: WorkingState, revision: AdapterRevision, work: str) -> None:
    status = revision.status
    if status.seconds and status.trained_at:
        waited = (attempts.last(state, work)[0].started_at - status.trained_at).total_seconds()
        times = {"load": round(max(0.0, waited), 2), "validate_": attempts.seconds(state, work)}
        status.seconds = status.seconds.model_copy(update=times)


def _worth_resuming(revision: AdapterRevision, findings: list[Finding]) -> bool:
    """Whether more training could help: the candidate broke nothing, and can be trained further."""
    figures = revision.status.training
    unimproved = all(
        finding.reason in (Reason.NOT_LEARNED, Reason.NO_IMPROVEMENT) for finding in findings
    )
    return unimproved and figures is not None and figures.resumable


def _resume(revision: AdapterRevision) -> None:
    status = revision.status
    status.resumed = (status.resumed or 0) + 1
    status.resumed_from, status.adapter = revision.digest, None
    message = "It has not improved enough, and broke nothing. Training goes on."
    set_phase(revision, RevisionPhase.TRAINING, Reason.RESUMING, message)
