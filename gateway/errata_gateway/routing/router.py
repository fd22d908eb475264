"""The stages in order: exact match, index, vetoes, same-fact check."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from errata.ledgers import Route
from errata.scopes import Decision, Scopes, Turns
from errata.text import fold
from errata_gateway.routing.checker import Checker
from errata_gateway.routing.index import Index
from errata_gateway.routing.tokens import Tokens, spoken, tokenise
from errata_gateway.routing.vetoes import veto

log = logging.getLogger(__name__)

MAX_CHARACTERS = 300
MAX_WORDS = 48
MAX_CANDIDATES = 32
MAX_RANKED = 2000

_SLICE_SECONDS = 0.003
_INDEX_WAIT_SECONDS = 0.1


def _tokens(question: str) -> Tokens | None:
    """None if the question is too long for anything but an exact match."""
    if len(question) > MAX_CHARACTERS:
        return None
    tokens = tokenise(question)
    return tokens if len(tokens) <= MAX_WORDS else None


class Router:
    """One model's scopes. Use it from one event loop."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._routes: dict[tuple[str, str, str], Route] = {}
        self._scopes = Scopes()
        self._index = Index()
        self._uses: Counter[str] = Counter()
        self._unindexed: set[str] = set()
        self._indexing: asyncio.Task[None] | None = None
        self._longest = 0

    def update(self, routes: Iterable[Route]) -> None:
        """Hold exactly these routes. Removals and exact matches take effect at once."""
        held = self._routes
        self._routes = {}
        gone = []
        for route in routes:
            identity = route.revision, route.repair.request.uid, route.repair.name
            if identity in self._routes:
                continue
            old = held.pop(identity, None)
            if old is not None and old == route:
                self._routes[identity] = old
                continue
            self._routes[identity] = route
            self._add(route)
            gone += [old] if old else []
        # After the additions, so that a wording that moves to a new revision is not read again.
        for route in (*gone, *held.values()):
            self._remove(route)
        self._start_indexing()

    def _add(self, route: Route) -> None:
        self._scopes.add(route)
        for wording in route.repair.scope:
            self._longest = max(self._longest, len(wording))
            self._uses[wording] += 1
            if self._uses[wording] == 1:
                self._unindexed.add(wording)

    def _remove(self, route: Route) -> None:
        self._scopes.remove(route)
        for wording in route.repair.scope:
            self._uses[wording] -= 1
            if not self._uses[wording]:
                del self._uses[wording]
                self._unindexed.discard(wording)
                self._index.discard(wording)

    def _start_indexing(self) -> None:
        self._index_a_slice()
        if self._unindexed and (self._indexing is None or self._indexing.done()):
            try:
                self._indexing = asyncio.get_running_loop().create_task(self.indexed())
            except RuntimeError:  # No event loop, so none to stall.
                while self._unindexed:
                    self._index_a_slice()

    def _index_a_slice(self) -> None:
        deadline = time.monotonic() + _SLICE_SECONDS
        while self._unindexed and time.monotonic() < deadline:
            wording = self._unindexed.pop()
            try:
                if tokens := _tokens(wording):
                    self._index.add(wording, tokens)
            except Exception:  # One wording must not keep the others out of the index.
                log.exception("A wording cannot be read; only its exact matches are routed")

    async def indexed(self) -> None:
        """Return once every wording can be found from its rewordings."""
        while self._unindexed:
            await asyncio.sleep(0)
            self._index_a_slice()

    async def decide(self, question: str, context: Turns, thinking: bool) -> Decision:
        if not self._routes:
            return Decision("no-match")
        # Spares normalising a whole document. Twice the longest wording leaves room for spacing.
        if len(question) > max(MAX_CHARACTERS, 2 * self._longest):
            return Decision("too-long")
        exact = self._scopes.decide(question, context, thinking)
        if exact.reason in ("exact", "ambiguous"):
            return exact
        reworded = await self._decide_reworded(question, context, thinking)
        return reworded if reworded.route or exact.reason == "no-match" else exact

    async def _decide_reworded(self, question: str, context: Turns, thinking: bool) -> Decision:
        tokens = _tokens(question)
        if tokens is None:
            return Decision("too-long")
        if self._unindexed and self._indexing is not None:
            await asyncio.wait([self._indexing], timeout=_INDEX_WAIT_SECONDS)
        if self._unindexed:  # Half an index could hide the scope that makes a match ambiguous.
            return Decision("indexing")
        candidates = self._index.candidates(tokens)
        if not candidates:
            return Decision("no-match")
        if MAX_CANDIDATES < len(candidates) <= MAX_RANKED:
            candidates = self._index.nearest(tokens, candidates, MAX_CANDIDATES)
        if not 0 < len(candidates) <= MAX_CANDIDATES:
            return Decision("too-many-candidates")
        asked = spoken(tokens)

        def answer(wording: str) -> str:
            route = self._scopes.decide_as(wording, asked, context, thinking).route
            return route.repair.answer if route else ""

        answered = {wording: answer(wording) for wording in sorted(candidates)}
        vetoed = {each: veto(tokens, tokenise(each), answered[each]) for each in answered}
        fitting = [wording for wording, reason in vetoed.items() if reason is None]
        if not fitting:
            return Decision(next(filter(None, vetoed.values())))

        def settle() -> list[Decision]:
            found = [self._scopes.decide_as(each, asked, context, thinking) for each in fitting]
            routed = [each for each in found if each.route]
            answers = {fold(each.route.repair.answer) for each in routed if each.route}
            if len(answers) > 1 or any(each.reason == "ambiguous" for each in found):
                return [Decision("ambiguous")]
            return routed or found

        refusal = None
        for match in settle()[:2]:
            if match.wording is None:
                return match
            refusal = await self._checker.refusal(asked, spoken(tokenise(match.wording)))
            if refusal is None:
                # The routes may have changed while the model ran.
                again = [each for each in settle() if each.wording == match.wording]
                if not again or answer(match.wording) != answered[match.wording]:
                    return Decision("no-match")
                return replace(again[0], reason="reworded")
            if refusal != "other-fact":
                break
        return Decision(refusal or "no-match")
