"""Giving each base the judge's exam, and saying which model judges."""

from errata.judging import exam
from errata.judging.choice import judge_of
from errata.lifecycle import attempts, lanes, loading, tuning
from errata.lifecycle.draft import Draft
from errata.lifecycle.state import CreateRevision
from errata.resources import (
    RETRY_ANNOTATION,
    ExamResult,
    ExamStatus,
    JudgeStatus,
    ModelSource,
    RepairPhase,
    digest_of,
)
from errata.steps import Examined, ExamTask, Failure, Judge

# The longest that widening may hold up one batch of repairs.
_WIDENING_SECONDS = 120.0


def examine(draft: Draft, model: ModelSource) -> None:
    """Runs the exam while the model has nothing else to do. Any other work stops it."""
    fingerprint = model.fingerprint
    model.status.exam = model.status.exam or draft.observed.record.exam
    if fingerprint is None or draft.outgoing or not model.prepared:
        return
    if model.exam and model.exam.basis == _basis(model, passed=model.exam.passed):
        return
    model.status.exam = None
    if _embeds(model) or model.always_thinks:
        return
    if model.judge_name != model.name and not draft.observed.judges_for_others:
        return

    def task() -> ExamTask | None:
        steady = loading.steady(draft)
        return ExamTask(engines=draft.engine.urls, fingerprint=fingerprint) if steady else None

    work = f"{model.name}-exam-{digest_of(fingerprint, _basis(model, passed=False))}"
    if _busy(draft, model) and not _has_result(draft, work):
        return
    match attempts.run(draft, model, work, task, Examined):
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
    """What a result rests on. A failure also rests on the settings that might cure it."""
    runtime = model.spec.runtime
    cures = None if passed else (runtime.context_size, runtime.args, runtime.ollama, model.retry)
    return digest_of(exam.edition(), runtime.engine, cures)


def _busy(draft: Draft, model: ModelSource) -> bool:
    """Whether a repair or a round of tuning needs the engine or the cores, or is about to."""
    waiting = (RepairPhase.PENDING, RepairPhase.TRAINING)
    return bool(
        draft.works
        or draft.candidates
        or draft.base_lost
        or draft.observed.trouble
        or tuning.changes_base(model)
        or any(isinstance(action, CreateRevision) for action in draft.actions)
        or any(lanes.queued(request, phase) for request in draft.requests for phase in waiting)
    )


def _has_result(draft: Draft, work: str) -> bool:
    return any(
        attempts.work_of(name) == work and files.result and files.result.output
        for name, files in draft.observed.steps.items()
    )


def judge_for_widening(draft: Draft, model: ModelSource) -> Judge | None:
    """How a ground step reaches the model's judge, if it has one whose engine is up."""
    judge = judge_of(model, _others(draft))
    if judge is None or judge.exam is None:
        return None
    engines = draft.observed.engines if judge is model else draft.observed.judge_engines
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


def report(draft: Draft, model: ModelSource) -> None:
    """Says in the status which model judges for the base that is served, or why none does."""
    model.status.judge = _judge_status(draft.outgoing or model, _others(draft))


def _others(draft: Draft) -> dict[str, ModelSource]:
    named = draft.observed.judge
    return {named.name: named} if named else {}


def _judge_status(model: ModelSource, others: dict[str, ModelSource]) -> JudgeStatus:
    name = model.judge_name
    if name is None:
        return JudgeStatus(reason="Disabled", message="spec.routing.judge is none.")
    named = model if name == model.name else others.get(name)
    who = "This model's base" if named is model else f"ModelSource {name}"
    if judge_of(model, others):
        return JudgeStatus(model=name, reason="Judging", message=f"{who} judges questions.")
    if named is None:
        reason, cause = "JudgeNotFound", f"spec.routing.judge names {who}, which does not exist."
    elif _embeds(named):
        reason, cause = "EmbeddingModel", f"{who} is an embedding model, which cannot judge."
    elif named.always_thinks:
        reason, cause = "AlwaysThinks", f"{who} always thinks, and a judge must answer at once."
    elif named.exam is None:
        reason, cause = "AwaitingExam", f"{who} takes the exam once it is ready and idle."
    else:
        reason, cause = "ExamFailed", f"{who} has not passed the exam."
    return JudgeStatus(reason=reason, message=f"{cause} Questions are routed without a judge.")
