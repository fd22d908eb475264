"""Decides which repair, if any, a conversation's last message asks for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from errata.repair.ledgers import Route
from errata.repair.scopes import Decision, breadth
from errata.text import alike, exact, normalise
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing import question
from errata_gateway.routing.candidates import Candidate, CandidateSearch, Exclusions, nearest
from errata_gateway.routing.checker import Checker, Undecided
from errata_gateway.routing.conversation import Conversation
from errata_gateway.routing.judge import Judge
from errata_gateway.routing.question import Asked
from errata_gateway.routing.scope_index import ScopeIndex
from errata_gateway.routing.weighing import Verdict, Weighing
from errata_gateway.routing.words.alignment import Alignment

LONGEST_MESSAGE = 1500
"""The most characters of a message that is compared with wordings. A longer one must match exactly.
"""

_MOST_WEIGHED = 3
# A candidate that is this much less like the message than another is no rival to it.
_RIVALRY = 0.15


@dataclass(frozen=True)
class Policy:
    """What a model's resources say about routing, beyond the ledgers."""

    wrappers: Sequence[str] = ()
    judge: Judge | None = None
    quote: bool = False
    exclusions: Exclusions = lambda route: route.repair.exclusions
    pending_answers: Callable[[str, Asked], set[str]] = lambda question, asked: set()
    """The answers that approved requests, which are not being served, give for a question."""


class Router:
    """Routes to one model's repairs. Use it from one event loop."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._scopes = ScopeIndex(checker.reader)

    def update(self, routes: Iterable[Route]) -> None:
        self._scopes.update(routes)

    async def indexed(self) -> None:
        await self._scopes.indexed()

    async def decide(self, conversation: Conversation, policy: Policy = Policy()) -> Decision:
        """Returns the route that the conversation asks for, or the reason why the base answers."""
        if not self._scopes:
            return Decision(RouteReason.NO_MATCH)
        if (asked := question.find(conversation, policy.wrappers)) is None:
            return Decision(RouteReason.NO_QUESTION)
        verbatim = self._exact(asked, policy)
        if verbatim.route or verbatim.reason in (RouteReason.EXCLUDED, RouteReason.AMBIGUOUS):
            return verbatim
        if not await self._scopes.complete():
            # Half an index could hide the scope that makes a match ambiguous.
            return Decision(RouteReason.INDEXING)
        # Of a message that is too long, the end is read, only to name its nearest repair.
        too_long = len(asked.message) > LONGEST_MESSAGE
        message = self._checker.reader.read(asked.message[-200:] if too_long else asked.message)
        search = CandidateSearch(
            self._scopes, self._checker.reader, asked, message, policy.exclusions
        )
        candidates, closest = search.candidates() if message.words else ([], None)
        try:
            decision = (
                Decision(RouteReason.TOO_LONG)
                if too_long
                else await self._choose(search, candidates, policy)
            )
        except Undecided as undecided:
            decision = Decision(undecided.reason)
        if (
            decision.reason == RouteReason.NO_MATCH
            and verbatim.reason == RouteReason.OTHER_APPLICATION
        ):
            decision = verbatim
        return decision if decision.route else replace(decision, nearest=closest)

    def _exact(self, asked: Asked, policy: Policy) -> Decision:
        """Decides for a message that is a wording to the letter, after just its repair's turns."""
        scopes, decision = self._scopes.exact, Decision(RouteReason.NO_MATCH)
        for text in dict.fromkeys((asked.message, asked.turn)):
            # This spares normalising a whole document, and leaves room for spacing.
            if len(text) > 2 * self._scopes.longest + 100:
                continue
            decision = scopes.decide(text, asked.context, asked.thinking, asked.application)
            if route := decision.route:
                if not is_barred(text, policy.exclusions(route)):
                    return decision
                return Decision(RouteReason.EXCLUDED, nearest=nearest(route, 1))
            if decision.reason == RouteReason.AMBIGUOUS and (
                route := scopes.route_of(text, asked.application)
            ):
                return replace(decision, nearest=nearest(route, 1))
        return decision

    async def _choose(
        self, search: CandidateSearch, candidates: list[Candidate], policy: Policy
    ) -> Decision:
        """Asks the models about the candidates, and routes if those accepted give one answer."""
        if not self._checker.available:
            return Decision(RouteReason.NO_ROUTER_MODEL if candidates else RouteReason.NO_MATCH)
        weighing = Weighing(self._checker, search.asked, policy.wrappers, policy.judge)
        verdicts = await _weigh(candidates, weighing)
        if policy.judge and weighing.said_before and not any(verdict.sure for verdict in verdicts):
            verdicts += await _weigh(search.follow_ups(weighing.said_before[-1])[:1], weighing)
        accepted = [verdict for verdict in verdicts if verdict.sure]
        if not accepted and policy.quote:
            accepted = [
                replace(verdict, reason=RouteReason.QUOTED)
                for verdict in verdicts
                if verdict.likely
            ]
        if not accepted:
            refusal = candidates[0].refusal if candidates else RouteReason.NO_MATCH
            return Decision(refusal or verdicts[0].reason)
        narrowest = min(breadth(verdict.candidate.route.repair) for verdict in accepted)
        accepted = [
            verdict for verdict in accepted if breadth(verdict.candidate.route.repair) == narrowest
        ]
        if len({exact(verdict.candidate.route.repair.answer) for verdict in accepted}) > 1:
            return Decision(RouteReason.AMBIGUOUS)
        return _routed(accepted[0], search, policy)


def is_barred(message: str, exclusions: Iterable[str]) -> bool:
    return any(alike(message, exclusion) for exclusion in exclusions)


async def _weigh(candidates: list[Candidate], weighing: Weighing) -> list[Verdict]:
    """The verdicts on the best candidate that nothing rules out, and on its rivals."""
    rivals = [
        candidate
        for candidate in candidates
        if not candidate.refusal
        and candidates[0].pair.likeness - candidate.pair.likeness < _RIVALRY
    ]
    if candidates and (best := candidates[0].pair).identical:
        # Words that are a wording to the letter ask nothing else, even if that one is refused.
        rivals = [rival for rival in rivals if not _outdone(rival.pair, best)]
    return [await weighing.weigh(candidate) for candidate in rivals[:_MOST_WEIGHED]]


def _outdone(rival: Alignment, identical: Alignment) -> bool:
    within = identical.span[0] <= rival.span[0] and rival.span[1] <= identical.span[1]
    return within and not (rival.identical and rival.span == identical.span)


def _routed(verdict: Verdict, search: CandidateSearch, policy: Policy) -> Decision:
    candidate, asked = verdict.candidate, search.asked
    # The routes may have changed while the models ran.
    current = search.binding(candidate.pair, candidate.wording)
    if current.route is None or current.route.repair.answer != candidate.route.repair.answer:
        return Decision(RouteReason.NO_MATCH)
    # If another approved request gives this question another answer, this route is a false one.
    # That holds even where the base needs no repair, so that the request is never served.
    for text in asked.message, candidate.pair.question.source:
        others = policy.pending_answers(text, asked) - {exact(current.route.repair.answer)}
        if others and normalise(text) != normalise(candidate.wording):
            return Decision(RouteReason.DISPUTED)
    return replace(current, reason=verdict.reason)
