"""Turning thumbs-down into RepairRequests: repeats merge, and no sender can fill the cluster."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import ValidationError

from errata.repair import flags, identity, scopes
from errata.repair.flags import SENDER_LABEL, completion_of, sender_of
from errata.resources import COMPLETION_ANNOTATION, Metadata, RepairRequest, RepairRequestSpec
from errata_gateway.background import repeat
from errata_gateway.history import History
from errata_gateway.history.database import Feedback
from errata_gateway.repairs.flag import DraftedRepair, Flag, draft
from errata_gateway.repairs.service import ERRATA, RepairService
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.routing import Checker
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Caller, Role

log = logging.getLogger(__name__)

_DELIVERY_SECONDS = 5
_RETRY_SECONDS = 2


class FeedbackRepairs:
    """Makes the RepairRequests for flags, and retries those that cannot be made at once."""

    def __init__(
        self, cache: ResourceCache, service: RepairService, checker: Checker, most_waiting: int
    ) -> None:
        self._cache = cache
        self._service = service
        self._checker = checker
        self._most_waiting = most_waiting
        self._one_at_a_time = asyncio.Lock()
        self._history: History | None = None

    @property
    def ready(self) -> bool:
        """Whether the requests have been read. Until then, a repeat would not be known as one."""
        return self._cache.ready

    async def deliver(self, history: History, given: Feedback, seconds: float) -> Feedback:
        """Tries to make the request for a queued flag, and returns the feedback as it then stands.

        It then has its request, or is still queued, or has neither because it was refused.
        """
        assert given.queued is not None
        ended, request = await self.attempt(given.queued, given.sender, given.completion, seconds)
        if not ended:
            return given
        name, uid = (request.name, request.metadata.uid) if request else (None, None)
        done = replace(given, queued=None, repair=name, request=uid)
        await history.query(lambda database: database.delivered(done))
        if request:
            # The request's evidence may have expired while no feedback referred to it, so it is
            # stored again.
            history.record_evidence(self._cache.requests.get(request.name, request))
        return done

    async def attempt(
        self, queued: str, sender: str, completion: str, seconds: float = _DELIVERY_SECONDS
    ) -> tuple[bool, RepairRequest | None]:
        """Whether a queued flag needs no further attempt, and its request if it has one."""
        flag = Flag.model_validate_json(queued)
        try:
            async with asyncio.timeout(seconds), self._one_at_a_time:
                drafted = await draft(flag, sender, self._cache, self._checker)
                request = await self._request_for(flag, drafted, sender, completion)
        except (HttpError, TimeoutError, ValidationError) as error:
            log.warning("No request was made for a flag of %s: %r", sender, error)
            # An invalid flag is given up, or it would block the queue for ever.
            refused = isinstance(error, HttpError) and error.status == 422
            return refused or isinstance(error, ValidationError), None
        return request is not None, request

    def origins(self) -> list[tuple[RepairRequest, str]]:
        """The requests that hold a conversation's text, each with its completion."""
        requests = self._cache.requests.values()
        return [(held, completion) for held in requests if (completion := completion_of(held))]

    async def remove(self, request: RepairRequest, actor: str = ERRATA.name) -> None:
        """Deletes a request for an erasure, with an admin's rights.

        One that is gone is no error.
        """
        try:
            await self._service.delete(Caller(actor, Role.ADMIN), request.name)
        except HttpError as refusal:
            if refusal.status != 404:
                raise

    def keep_evidence(self, history: History) -> None:
        """From now on, copies each flag's evidence into the history, where it outlives the flag."""

        def keep(request: RepairRequest) -> None:
            if sender_of(request):
                history.record_evidence(request)

        self._history, self._cache.on_request = history, keep
        for request in self._cache.requests.values():
            keep(request)

    async def deliver_queued(self, history: History) -> None:
        async def deliver_some() -> None:
            if self.ready:
                full = self._senders_at_limit()
                for given in await history.query(lambda database: database.queued(full, 100)):
                    await self.deliver(history, given, _DELIVERY_SECONDS)

        await asyncio.sleep(_RETRY_SECONDS)
        await repeat(deliver_some, _RETRY_SECONDS)

    def _senders_at_limit(self) -> set[str]:
        """Returns the senders who are at their limit of requests that wait, or may wait, for
        approval."""
        flagged = filter(sender_of, self._cache.requests.values())
        counts = Counter(map(sender_of, filter(_counts_against_limit, flagged)))
        return {name for name, count in counts.items() if name and count >= self._most_waiting}

    async def _request_for(
        self, flag: Flag, drafted: DraftedRepair, sender: str, completion: str
    ) -> RepairRequest | None:
        """Finds the request that the flag repeats, or makes one. Returns None if the sender is
        full."""
        spec, cache = drafted.spec, self._cache
        caller = Caller(sender, Role.REVIEWER if flag.approved else Role.CLIENT)
        while True:
            asking = cache.asking(spec.model, spec.question)
            held = identity.same_question(spec, asking, cache.models.get(spec.model))
            earlier = [
                *(request for request in held if _mergeable(request, drafted, completion)),
                *self._with_whole_conversation(flag, sender),
            ]
            holder = next((request for request in earlier if _absorbs(request, spec)), None)
            decides = spec.approved and not _says_nothing(spec)
            if holder and not (decides and identity.contested(spec, held)):
                return holder
            if not (spec.approved and spec.answer) and sender in self._senders_at_limit():
                return None
            request = self._new(flag, drafted, sender, completion)
            if created := await self._service.create(caller, request, "flag"):
                break
        for request in earlier:
            if (sender_of(request) == sender or spec.approved) and _replaces(spec, request):
                with suppress(HttpError):  # Someone has just changed it, so it stays.
                    await self._service.discard(sender, request, "replace flag")
                    await self._move_flags(request, created)
        return created

    async def _move_flags(self, old: RepairRequest, new: RepairRequest) -> None:
        """Points the old request's flags at the new one.

        They then get a request again if the new one is erased with its conversation.
        """
        if self._history:
            place = {"repair": new.name, "request": new.metadata.uid}
            await self._history.query(lambda db: db.replaced(old.metadata.uid, **place))

    def _with_whole_conversation(self, flag: Flag, sender: str) -> list[RepairRequest]:
        """The sender's earlier flags that hold this very conversation and name no application."""
        key = flag.model, scopes.key(flag.question, flag.turns, bool(flag.thinking))
        return [
            request
            for request in self._cache.asking(flag.model, flag.question)
            if sender_of(request) == sender
            and not flags.annotation(request, flags.ASKED_ANNOTATION)
            and identity.question_key(request.spec) == key
        ]

    def _new(
        self, flag: Flag, drafted: DraftedRepair, sender: str, completion: str
    ) -> RepairRequest:
        asked = datetime.fromtimestamp(flag.asked, UTC) if flag.asked else datetime.now(UTC)
        metadata = Metadata(
            name=identity.free_name(identity.stable_name(drafted.spec), self._cache.requests),
            labels={SENDER_LABEL: sender},
            annotations={
                COMPLETION_ANNOTATION: completion,
                flags.ASKED_ANNOTATION: asked.isoformat(timespec="seconds"),
            },
        )
        request = RepairRequest(metadata=metadata, spec=drafted.spec)
        flags.annotate(request, flags.LEANS, drafted.leaning)
        return request


def _counts_against_limit(request: RepairRequest) -> bool:
    ended = request.spec.approved and request.phase is not None and request.phase.finished
    return flags.undecided(request) and not (ended or request.spec.withdrawn)


def _mergeable(request: RepairRequest, drafted: DraftedRepair, completion: str) -> bool:
    """Whether a flag may join this request.

    A question that depends on its conversation is another question in another conversation.
    """
    leans = drafted.leaning or flags.leaning(request)
    return bool(sender_of(request)) and (not leans or completion_of(request) == completion)


def _says_nothing(spec: RepairRequestSpec) -> bool:
    return spec.answer is None and spec.given_note is None


def _absorbs(request: RepairRequest, flag: RepairRequestSpec) -> bool:
    """Whether the flag adds nothing to the request.

    A flag never edits one that may be being read.
    """
    phase = request.phase
    if identity.switched_off(request) or (phase and (phase.retired or phase.unsuccessful)):
        return False
    if flag.approved and not request.spec.approved:
        return False
    if _says_nothing(flag):
        # A complaint about a repair that is already being served needs a request of its own.
        return not (phase and phase.finished)
    return identity.says_the_same(request, flag)


def _replaces(flag: RepairRequestSpec, request: RepairRequest) -> bool:
    """Whether the flag says all that a waiting request does, with no less authority."""
    held = request.spec
    says_less = _says_nothing(held) or identity.claim(held) == identity.claim(flag)
    waiting = flags.undecided(request) and not held.withdrawn
    return waiting and says_less and flag.approved >= held.approved
