"""The matches and the flags that still need a person. Every function blocks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import orjson

from errata.repair import identity
from errata.repair.needs import cleared, waits
from errata.repair.scopes import audience
from errata.resources import RepairRequest
from errata_gateway.history.database import Database, Row
from errata_gateway.history.questions import question_of
from errata_gateway.repairs import usage_queries
from errata_gateway.repairs.usage_questions import group
from errata_gateway.routing.standalone import question_in
from errata_gateway.web.keys import application_of

_MOST_NOTES = 5
_REPLY_CHARACTERS = 2000


@dataclass(frozen=True)
class Match:
    """A question that came near a repair, or reached it in other words, with how often."""

    repair: str
    question: str
    count: int
    last_asked: float
    score: float | None
    """For a near match, how like the repair's question it is, from 0 to 1."""
    reason: str
    """The router's reason for its decision."""


@dataclass(frozen=True)
class Flagged:
    """A question that clients have flagged, and that has no repair."""

    model: str
    question: str
    count: int
    last_flagged: float
    notes: list[str]
    answers: list[str]
    """The answers that the senders proposed."""
    applications: list[str]
    reply: str
    """The start of the last reply that was flagged."""
    completion: str
    waiting: list[str]
    """The RepairRequests of its flags that wait for approval."""


@dataclass
class _FlagGroup:
    model: str
    count: int = 0
    last: float = 0
    questions: list[str] = field(default_factory=list)
    """The values of `feedback.question`: one for each application that lacks a repair."""


class Repairs:
    """A snapshot of the requests, which a database thread may read."""

    def __init__(
        self, requests: Iterable[RepairRequest], served: Collection[str], groups: dict[str, str]
    ) -> None:
        """`served` has UIDs.

        `groups` caches the group of each wording from one list to the next.
        """
        self.by_uid = {request.metadata.uid: request for request in requests}
        self.by_name = {request.name: request for request in self.by_uid.values()}
        self._served = served
        self._groups = groups

    def in_force(self, request: RepairRequest | None) -> bool:
        """Whether it is served, or is on its way with nothing left for a person to do."""
        if request is None or request.spec.withdrawn:
            return False
        under_way = cleared(request) and not (request.phase and request.phase.finished)
        return request.metadata.uid in self._served or under_way

    def with_wording(self, model: str, question_group: str) -> list[RepairRequest]:
        """Returns the requests in force that answer this question in any conversation."""
        return self._by_wording.get((model, question_group), [])

    @cached_property
    def _by_wording(self) -> dict[tuple[str, str], list[RepairRequest]]:
        known, found = dict(self._groups), defaultdict(list)
        self._groups.clear()
        for request in filter(self.in_force, self.by_uid.values()):
            for wording in () if request.spec.context else identity.wordings(request):
                self._groups[wording] = named = known.get(wording) or group(wording)
                found[request.spec.model, named].append(request)
        return found


def matches(
    database: Database, repairs: Repairs, uid: str | None, model: str | None, *, routed: bool
) -> Iterator[Match]:
    """Yields the near matches or, if `routed`, the rewordings, the most asked first."""
    for found in usage_queries.match_groups(database, uid, routed=routed):
        request = repairs.by_uid.get(found.request)
        if request is None or model not in (None, request.spec.model):
            continue
        if uid is None and not repairs.in_force(request):
            continue
        if _settled(request, found.question, repairs):
            continue
        if usual := usage_queries.usual_match(database, found, routed=routed):
            yield Match(repair=request.name, count=found.times, last_asked=found.last, **usual)


def _settled(request: RepairRequest, question_group: str, repairs: Repairs) -> bool:
    """Whether the question has since become a wording, of any repair, or been barred."""
    applications = audience(request.spec.applications) or (None,)
    if _cover(repairs.with_wording(request.spec.model, question_group), applications):
        return True
    barred = (*request.spec.exclusions, *(request.status.inherited_exclusions or ()))
    named = (*barred, *identity.wordings(request))
    # The wordings are tried as they were written first, since finding the question in a text is
    # slower.
    return question_group in map(group, chain(named, map(question_in, named)))


def _cover(requests: Iterable[RepairRequest], applications: Iterable[str | None]) -> bool:
    """Whether each application is served by one of the requests. None stands for any other key."""
    audiences = [audience(request.spec.applications) for request in requests]
    return all(any(not named or name in named for named in audiences) for name in applications)


def flagged(database: Database, repairs: Repairs, model: str | None) -> Iterator[Flagged]:
    """Yields the flagged questions that have no repair, the most flagged first."""
    groups: dict[tuple[str, str], _FlagGroup] = {}
    for question, count, last in usage_queries.flag_counts(database):
        its_model, named, application = question.split("/")
        answering = repairs.with_wording(its_model, named)
        if model in (None, its_model) and not (answering and _cover(answering, [application])):
            found = groups.setdefault((its_model, named), _FlagGroup(its_model))
            found.count, found.last = found.count + count, max(found.last, last)
            found.questions.append(question)
    for found in sorted(groups.values(), key=lambda found: (-found.count, -found.last)):
        flags = usage_queries.latest_flags(database, found.questions)
        if flags and (shown := _shown(database, repairs, found, flags)):
            yield shown


def _shown(
    database: Database, repairs: Repairs, found: _FlagGroup, flags: Sequence[Row]
) -> Flagged | None:
    applications = {application_of(flag.owner) for flag in flags}
    requests = [request for flag in flags if (request := repairs.by_uid.get(flag.request))]
    # An approver may have reworded the question, so the flags' own requests count too.
    if _cover(filter(repairs.in_force, requests), applications):
        return None
    entry = usage_queries.entry(database, flags[0].completion)
    # A complaint about a repair's own answer is not about a question that lacks one.
    if entry is None or repairs.in_force(repairs.by_name.get(entry["repair"])):
        return None
    ratings = [orjson.loads(flag.document) for flag in flags]
    return Flagged(
        model=found.model,
        question=question_in(question_of(entry) or ""),
        count=found.count,
        last_flagged=found.last,
        notes=_distinct(rating["note"] for rating in ratings)[:_MOST_NOTES],
        answers=_distinct(rating["answer"] for rating in ratings)[:_MOST_NOTES],
        applications=sorted(_distinct(applications)),
        reply=entry["answer"][:_REPLY_CHARACTERS],
        completion=entry["id"],
        waiting=_distinct(
            request.name for request in requests if waits(request) and not request.spec.withdrawn
        ),
    )


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))
