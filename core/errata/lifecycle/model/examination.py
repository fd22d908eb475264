"""Giving each base the judge's exam, and saying which model judges."""

from errata.judging import exam
from errata.judging.choice import judge_of
from errata.lifecycle.model import tuning
from errata.lifecycle.state import CreateRevision
from errata.lifecycle.steps import attempts, loading, priority
from errata.lifecycle.working import WorkingState, work_of
from errata.resources import (
    RETRY_ANNOTATION,
    ExamResult,
    ExamStatus,
    JudgeStatus,
    ModelSource,
    RepairPhase,
    digest_of,
)
from errata.resources.reasons import Reason
from errata.steps import Examined, ExamTask, Failure, Judge

# The longest that widening may hold up one batch of repairs.
_WIDENING_SECONDS = 120.0


def examine(state: WorkingState, model: ModelSource) -> None:
    """Runs the exam while the model has nothing else to do. Any other work stops it."""
    fingerprint = model.fingerprint
    model.status.exam = model.status.exam or state.observed.record.exam
    if fingerprint is None or state.outgoing or not model.prepared:
        return
    if model.exam and model.exam.basis == _basis(model, passed=model.exam.passed):
        return
    model.status.exam = None
    if _embeds(model) or model.always_thinks:
        return
    if model.judge_name != model.name and not state.observed.judges_for_others:
        return

    def task() -> ExamTask | None:
        steady = loading.steady(state)
        return ExamTask(engines=state.engine.urls, fingerprint=fingerprint) if steady else None

    work = f"{model.name}-exam-{digest_of(fingerprint, _basis(model, passed=False))}"
    if _busy(state, model) and not _has_result(state, work):
        return
    match attempts.run(state, model, work, task, Examined):
        case attempts.Waiting():
            return
        case Examined(result=result):
            pass
        case Failure(message=cause):
            retry = f"To try again, change the annotation {RETRY_ANNOTATION}."
            result = ExamResult(passed=False, message=f"It could not be taken. {cause} {retry}")
    model.status.exam = ExamStatus(
        **result.document(), fingerprint=fingerprint, basis=_basis(model, passed=result.passed)
    )


def _embeds(model: ModelSource) -> bool:
    return bool(model.status.base and model.status.base.embedding_tokens)


def _basis(model: ModelSource, *, passed: bool) -> str:
    """Returns a digest of what an exam's result depends on. When that changes, it is taken again.

    A failure also depends on the settings that might cure it.
    """
    runtime = model.spec.runtime
    cures = None if passed else (runtime.context_size, runtime.args, runtime.ollama, model.retry)
    return digest_of(exam.edition(), runtime.engine, cures)


def _busy(state: WorkingState, model: ModelSource) -> bool:
    """Whether a repair or a round of tuning needs the engine or the cores, or is about to."""
    waiting = (RepairPhase.PENDING, RepairPhase.TRAINING)
    return bool(
        state.wanted_work
        or state.candidates
        or state.base_lost
        or state.observed.store_failure
        or tuning.changes_base(model)
        or any(isinstance(action, CreateRevision) for action in state.actions)
        or any(priority.queued(request, phase) for request in state.requests for phase in waiting)
    )


def _has_result(state: WorkingState, work: str) -> bool:
    return any(
        work_of(name) == work and files.result and files.result.output
        for name, files in state.observed.steps.items()
    )


def judge_for_widening(state: WorkingState, model: ModelSource) -> Judge | None:
    """Says how a ground step reaches the model's judge, if it has one whose engine is up."""
    judge = judge_of(model, _others(state))
    if judge is None or judge.exam is None:
        return None
    engines = state.observed.engines if judge is model else state.observed.judge_engines
    urls = [
        replica.url
        for engine in engines
        for replica in engine.replicas
        if replica.url and replica.files.fingerprint == judge.exam.fingerprint
    ]
    if not urls:
        return None
    return Judge(
        engines=urls,
        fingerprint=judge.exam.fingerprint,
        exam=ExamResult.model_validate(judge.exam.document()),
        seconds=min(_WIDENING_SECONDS, model.spec.training.deadline_seconds / 4),
    )


def report(state: WorkingState, model: ModelSource) -> None:
    """Says in the status which model judges for the base that is served, or why none does."""
    model.status.judge = _judge_status(state.outgoing or model, _others(state))


def _others(state: WorkingState) -> dict[str, ModelSource]:
    named = state.observed.judge
    return {named.name: named} if named else {}


def _judge_status(model: ModelSource, others: dict[str, ModelSource]) -> JudgeStatus:
    name = model.judge_name
    if name is None:
        return JudgeStatus(reason=Reason.DISABLED, message="spec.routing.judge is none.")
    named = model if name == model.name else others.get(name)
    who = "This model's base" if named is model else f"ModelSource {name}"
    if judge_of(model, others):
        return JudgeStatus(model=name, reason=Reason.JUDGING, message=f"{who} judges questions.")
    if named is None:
        reason, cause = (
            Reason.JUDGE_NOT_FOUND,
            f"spec.routing.judge names {who}, which does not exist.",
        )
    elif _embeds(named):
        reason, cause = Reason.EMBEDDING_MODEL, f"{who} is an embedding model, which cannot judge."
    elif named.always_thinks:
        reason, cause = (
            Reason.ALWAYS_THINKS,
            f"{who} always thinks, and a judge must answer at once.",
        )
    elif named.exam is None:
        reason, cause = Reason.AWAITING_EXAM, f"{who} takes the exam once it is ready and idle."
    else:
        reason, cause = Reason.EXAM_FAILED, f"{who} has not passed the exam."
    return JudgeStatus(reason=reason, message=f"{cause} Questions are routed without a judge.")
