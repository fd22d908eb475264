"""Which rows of an import would end as Skipped, as far as that is known without the engine."""

from collections import defaultdict
from datetime import UTC, datetime

from errata.repair import flags, identity
from errata.resources import (
    Metadata,
    Model,
    ModelSource,
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
)
from errata.resources.reasons import Reason
from errata.text import caseless, quote, same_answer
from errata_gateway.repairs.service import RepairService
from errata_gateway.resources.cache import ResourceCache


class Skip(Model):
    """Why a row of an import would be skipped."""

    reason: str
    """The `status.reason` that the request would get, or `Duplicate` for a question's second row.
    """
    message: str


class Forecast:
    """Predicts which rows of an import would be skipped.

    Ask about the rows in their order, since a row can clash with an earlier one.
    """

    def __init__(self, cache: ResourceCache, service: RepairService) -> None:
        self._cache = cache
        self._service = service
        self._earlier: dict[tuple[str, str], list[RepairRequest]] = defaultdict(list)

    def for_held(self, held: RepairRequest, after: RepairRequest) -> Skip | None:
        """Returns why a row would be skipped, where an existing request already stands for it."""
        if after.spec.approved != held.spec.approved:
            return self.for_new(after.spec)
        if held.phase is RepairPhase.SKIPPED:
            return Skip(reason=held.status.reason or "", message=held.status.message or "")
        return None

    def for_new(self, spec: RepairRequestSpec) -> Skip | None:
        """Returns why a row that makes a new request would be skipped, and remembers the row."""
        if spec.switched_off(datetime.now(UTC)):
            return None
        model = self._cache.models[spec.model]
        skip = _unfit(spec, model) or _too_long(spec, model) or self._clash(spec, model)
        if skip is None and spec.approved:
            request = RepairRequest(metadata=Metadata(name="row"), spec=spec)
            for wording in identity.wordings(request):
                self._earlier[spec.model, caseless(wording)].append(request)
        return skip

    def _clash(self, spec: RepairRequestSpec, model: ModelSource) -> Skip | None:
        for wording in (spec.question, *spec.paraphrases):
            for row in self._earlier.get((spec.model, caseless(wording)), ()):
                if spec.approved and identity.same_question(spec, [row], model):
                    message = "An earlier row has the same question. Only one of them is served."
                    return Skip(reason="Duplicate", message=message)
                if identity.conflicts(spec, row, model):
                    return _conflict("An earlier row", wording)
            for other in self._cache.asking(spec.model, wording):
                counts = self._cache.route_of(other) or identity.under_way(other)
                replaced = identity.same_question(spec, [other], model)
                if counts and not replaced and identity.conflicts(spec, other, model):
                    return _conflict(f"The repair {other.name}", wording)
        return self._already_served(spec)

    def _already_served(self, spec: RepairRequestSpec) -> Skip | None:
        if spec.answer is None or spec.exclusions or spec.wrong_answer:
            return None
        for wording in (*spec.paraphrases, spec.question):
            route = self._service.served(spec.model_copy(update={"question": wording}))
            if route is None or not same_answer(route.repair.answer, spec.answer):
                return None
        assert route is not None
        message = f"The repair {route.repair.name} already gives this answer."
        return Skip(reason=Reason.ALREADY_CORRECT, message=message)


def _conflict(other: str, wording: str) -> Skip:
    return Skip(
        reason=Reason.SCOPE_CONFLICT, message=f"{other} gives {quote(wording)} another answer."
    )


def _unfit(spec: RepairRequestSpec, model: ModelSource) -> Skip | None:
    base = model.status.base
    if base and base.unrepairable:
        message = f"The model {model.name} cannot be repaired. {base.unrepairable.message}"
        return Skip(reason=Reason.NOT_REPAIRABLE, message=message)
    if base and spec.thinking and not base.can_think:
        message = f"The model {model.name} has no thinking mode."
        return Skip(reason=Reason.THINKING_UNSUPPORTED, message=message)
    if word := flags.addressing(spec):
        message = (
            f'The question leans on the word "{word}", so its answer can differ between '
            "applications. Name the applications that it is for, or what it is about."
        )
        return Skip(reason=Reason.NEEDS_CONTEXT, message=message)
    return None


def _too_long(spec: RepairRequestSpec, model: ModelSource) -> Skip | None:
    """Finds a repair that is sure to be too long.

    With no tokenizer here, a word counts as a token.
    """
    runtime, answer = model.spec.runtime, len((spec.answer or "").split())
    context = sum(len(message.content.split()) for message in spec.context)
    question = max(len(wording.split()) for wording in (spec.question, *spec.paraphrases))
    if answer >= runtime.max_tokens:
        message = (
            f"The answer has {answer:,} words, and a reply at most {runtime.max_tokens:,} tokens."
        )
    elif (length := context + question + answer) >= runtime.context_size:
        message = (
            f"It has {length:,} words, and the model's context {runtime.context_size:,} tokens."
        )
    else:
        return None
    return Skip(reason=Reason.TOO_LONG, message=message)
