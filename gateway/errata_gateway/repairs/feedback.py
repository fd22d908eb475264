"""Turning thumbs-down into RepairRequests: repeats merge, and no sender can fill the cluster."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from errata import scopes
from errata.approval import cleared
from errata.resources import (
    GROUP,
    Metadata,
    RepairRequest,
    RepairRequestSpec,
    digest_of,
)
from errata.text import fold
from errata_gateway.background import repeat
from errata_gateway.history import History
from errata_gateway.history.database import Feedback, Json
from errata_gateway.protocols.request import read_turns
from errata_gateway.resources.cache import ResourceCache, ResourceWriter
from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)

SENDER_LABEL = f"{GROUP}/sender"
_QUESTION_LABEL = f"{GROUP}/question"
COMPLETION_ANNOTATION = f"{GROUP}/completion"

_DELIVERY_SECONDS = 5
_RETRY_SECONDS = 2
_NO_CLAIM = "", ""


class FeedbackRepairs:
    def __init__(self, cache: ResourceCache, writer: ResourceWriter, most_waiting: int) -> None:
        self._cache = cache
        self._writer = writer
        self._most_waiting = most_waiting
        self._one_at_a_time = asyncio.Lock()

    @property
    def ready(self) -> bool:
        """Before the requests have been read, a repeat would not be known as one."""
        return self._cache.ready

    async def deliver(self, history: History, given: Feedback, seconds: float) -> Feedback:
        """The feedback as it then stands: with its request, still queued, or with neither."""
        assert given.queued is not None
        ended, request = await self.attempt(given.queued, given.sender, given.completion, seconds)
        if not ended:
            return given
        name, uid = (request.name, request.metadata.uid) if request else (None, None)
        done = replace(given, queued=None, repair=name, request=uid)
        await history.query(lambda database: database.delivered(done))
        if request:
            # Evidence that no feedback led to until now may have expired.
            history.record_evidence(self._cache.requests.get(request.name, request))
        return done

    async def attempt(
        self, queued: str, sender: str, completion: str, seconds: float = _DELIVERY_SECONDS
    ) -> tuple[bool, RepairRequest | None]:
        """Whether a queued spec needs no further attempt, and its request if it has one."""
        spec = RepairRequestSpec.model_validate_json(queued)
        try:
            async with asyncio.timeout(seconds), self._one_at_a_time:
                request = await self._request_for(spec, sender, completion)
        except (HttpError, TimeoutError) as error:
            log.warning("No request was made for the completion %s: %r", completion, error)
            # What the API server finds invalid would otherwise block the queue for ever.
            return isinstance(error, HttpError) and error.status == 422, None
        return request is not None, request

    def origins(self) -> list[tuple[RepairRequest, str]]:
        """The requests that hold a conversation's text, each with its completion."""
        requests = self._cache.requests.values()
        return [(each, completion) for each in requests if (completion := completion_of(each))]

    async def remove(self, request: RepairRequest) -> None:
        try:
            await self._writer.delete_repair(request, only_unchanged=False)
        except HttpError as refusal:
            if refusal.status != 404:
                raise

    def keep_evidence(self, history: History) -> None:
        """From now on, copy each flag's evidence into the history, where it outlives the flag."""

        def keep(request: RepairRequest) -> None:
            if _QUESTION_LABEL in (request.metadata.labels or {}):
                history.record_evidence(request)

        self._cache.on_request = keep
        for request in self._cache.requests.values():
            keep(request)

    async def deliver_queued(self, history: History) -> None:
        async def deliver_some() -> None:
            if self.ready:
                full = self._full()
                for given in await history.query(lambda database: database.queued(full, 100)):
                    await self.deliver(history, given, _DELIVERY_SECONDS)

        await asyncio.sleep(_RETRY_SECONDS)
        await repeat(deliver_some, _RETRY_SECONDS)

    def _full(self) -> set[str]:
        """The senders that have as many requests as they may that wait, or may come to."""
        requests = filter(_piles_up, self._cache.requests.values())
        counts = Counter((each.metadata.labels or {}).get(SENDER_LABEL) for each in requests)
        return {name for name, count in counts.items() if name and count >= self._most_waiting}

    async def _request_for(
        self, spec: RepairRequestSpec, sender: str, completion: str
    ) -> RepairRequest | None:
        asked = _question(spec)
        question = digest_of(asked)
        labels = {_QUESTION_LABEL: question, SENDER_LABEL: sender}
        earlier = [
            each
            for each in self._cache.requests.values()
            if (each.metadata.labels or {}).get(_QUESTION_LABEL) == question
            and _question(each.spec) == asked
        ]
        holder = next((each for each in earlier if _absorbs(each, spec)), None)
        decides = spec.approved and _claim(spec) != _NO_CLAIM
        if holder and not (decides and self._cache.contested(spec)):
            return holder
        if not (spec.approved and spec.answer) and sender in self._full():
            return None

        # Replicas that get the same flag at once choose the same name.
        claim = question, _claim(spec), spec.approved
        name = f"{spec.model}-{digest_of(claim)}"
        while name in self._cache.requests:
            name = f"{spec.model}-{digest_of(claim, name)}"
        annotations = {COMPLETION_ANNOTATION: completion}
        metadata = Metadata(name=name, labels=labels, annotations=annotations)
        created = await self._writer.create_repair(RepairRequest(metadata=metadata, spec=spec))
        if name not in self._cache.requests:
            self._cache.put(created)
        for each in earlier:
            own = (each.metadata.labels or {}).get(SENDER_LABEL) == sender
            if (own or spec.approved) and _replaces(spec, each):
                with suppress(HttpError):  # Someone has just changed it, so it stays.
                    await self._writer.delete_repair(each, only_unchanged=True)
        return created


def completion_of(request: RepairRequest) -> str | None:
    """Any request's author can write this, and a NUL would fail a whole query on PostgreSQL."""
    completion = (request.metadata.annotations or {}).get(COMPLETION_ANNOTATION)
    return completion if completion and completion.isprintable() else None


def spec_for(
    entry: Json, answer: str | None, note: str | None, *, approved: bool
) -> RepairRequestSpec | str:
    """The repair of a history entry's last question, or why there can be none."""
    if entry["unfit"]:
        return str(entry["unfit"])
    turns = read_turns(entry["messages"])
    assert isinstance(turns, tuple)
    *context, (_, question) = turns
    try:
        return RepairRequestSpec.model_validate(
            {
                "model": entry["model"],
                "question": question,
                "context": [{"role": role, "content": text} for role, text in context],
                "thinking": entry["thinking"]["effective"],
                "answer": answer,
                "note": note,
                # The question is a client's text, whoever flags it.
                "lookup": False,
                "approved": approved,
            }
        )
    except ValidationError as error:
        return "no-question" if error.errors()[0]["type"] == "blank" else "too-long"


def _piles_up(request: RepairRequest) -> bool:
    ended = request.spec.approved and request.phase is not None and request.phase.finished
    return not (cleared(request) or ended)


def _question(spec: RepairRequestSpec) -> tuple[str, scopes.Key]:
    return spec.model, scopes.key(spec.question, scopes.turns(spec.context), bool(spec.thinking))


def _claim(spec: RepairRequestSpec) -> tuple[str, str]:
    """What a request says is right: an answer, failing that a note, failing that nothing."""
    return (fold(spec.answer), "") if spec.answer else ("", _note(spec))


def _note(spec: RepairRequestSpec) -> str:
    return fold(spec.given_note or "")


def _absorbs(request: RepairRequest, flag: RepairRequestSpec) -> bool:
    """Whether the flag adds nothing. A flag never edits a request that someone may be reading."""
    phase, held = request.phase, request.spec
    if phase and (phase.retired or phase.unsuccessful):
        return False
    # A complaint about a repair that is being served is news.
    if _claim(flag) == _NO_CLAIM and phase and phase.finished:
        return False
    if flag.approved:
        return held.approved and _claim(held) == _claim(flag) and held.answer == flag.answer
    if flag.answer:
        return _claim(held) == _claim(flag)
    # Another note may hold another answer.
    return _note(flag) in ("", _note(held))


def _replaces(flag: RepairRequestSpec, request: RepairRequest) -> bool:
    """Whether the flag says all that a waiting request does, with no less authority."""
    held = request.spec
    says_less = _claim(held) in (_claim(flag), _NO_CLAIM)
    return not cleared(request) and says_less and flag.approved >= held.approved
