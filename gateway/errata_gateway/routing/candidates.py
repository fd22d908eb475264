"""The repairs that a message may be asking for, and what rules each of them out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from errata.repair.ledgers import Route
from errata.repair.scopes import Asking, Decision, Nearest
from errata.text import case_differs
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing import data
from errata_gateway.routing.question import Asked
from errata_gateway.routing.scope_index import IndexHit, ScopeIndex
from errata_gateway.routing.vetoes import other_name, veto
from errata_gateway.routing.words.alignment import INFLECTION, Alignment, align
from errata_gateway.routing.words.text import CONTENT, Reader, Text

Exclusions = Callable[[Route], Sequence[str]]

# A message that is less like a wording is not shown to any model.
_LEAST_LIKENESS = 0.35
_MOST_CANDIDATES = 6
# The search ends at a lower score in the index, or if its best is less like the message than this.
_HOPELESS = 0.3
_LEAST_FOLLOW_UP_LIKENESS = 0.6


@dataclass(frozen=True)
class Candidate:
    """A repair's wording that the message may be asking for, aligned with the message."""

    pair: Alignment
    wording: str
    """The validated wording. The pair's own may be one of the judge's rewordings of it."""
    route: Route
    refusal: str | None
    """Why the message cannot go to this route, whatever the models say."""
    follow_up: bool = False
    """Whether the pair's question was completed with words from earlier turns."""


@dataclass(frozen=True)
class CandidateSearch:
    """The search for one request's candidates."""

    scopes: ScopeIndex
    reader: Reader
    asked: Asked
    message: Text
    exclusions: Exclusions

    def candidates(self) -> tuple[list[Candidate], Nearest | None]:
        """Returns one candidate for each repair, the most alike first, and the nearest repair of
        all."""
        found: list[Candidate] = []
        for hit in self.scopes.search(self.message, _MOST_CANDIDATES, self.asked.application):
            if hit.score < _HOPELESS and not found:
                return [], nearest(hit.route, hit.score)
            if hit.score < _HOPELESS or (found and found[0].pair.likeness < _HOPELESS):
                break
            found.append(self._candidate(align(self.message, self.scopes.read(hit.text)), hit))
        best = _best_of_each_repair(found)
        if not best:
            return [], None
        if best[0].refusal == RouteReason.OTHER_NAME:
            # Only the best one's reason is reported, and an earlier veto may apply too.
            best[0] = replace(best[0], refusal=veto(best[0].pair) or RouteReason.OTHER_NAME)
        return best, nearest(best[0].route, best[0].pair.likeness)

    def follow_ups(self, said_before: str) -> list[Candidate]:
        """The candidates of a message that leaves out what the user has said before."""
        both = self.reader.read(f"{said_before}\n{self.message.source}")
        found = []
        for hit in self.scopes.search(both, _MOST_CANDIDATES // 2, self.asked.application):
            if hit.score < _HOPELESS:
                break
            pair = align(self.message, self.scopes.read(hit.text))
            if borrowed := list(_borrowed(pair, self.reader.read(said_before))):
                completed = self.reader.read(_completed(pair, " ".join(borrowed)))
                pair = align(completed, pair.wording)
                if pair.likeness >= _LEAST_FOLLOW_UP_LIKENESS:
                    found.append(replace(self._candidate(pair, hit), follow_up=True))
        return _best_of_each_repair(found)

    def binding(self, pair: Alignment, wording: str) -> Decision:
        """Decides the wording's route for this request's mode, earlier turns and application."""
        asked, exact = self.asked, self.scopes.exact
        # "My" or "you" beside the name of what is asked about does not lean on the application.
        question = wording if pair.keeps_a_name else pair.question.source
        asking = Asking(asked.context, asked.thinking, asked.application)
        bound = exact.decide_as(wording, question, asking)
        if bound.reason == RouteReason.OTHER_CONTEXT:
            return exact.decide_as(wording, question, asking._replace(context=asked.system))
        return bound

    def _candidate(self, pair: Alignment, hit: IndexHit) -> Candidate:
        wording = hit.wording
        if pair.likeness < _LEAST_LIKENESS:
            return Candidate(pair, wording, hit.route, RouteReason.NO_MATCH)
        # Most candidates have the message's form and another subject, so that is checked first.
        refusal = RouteReason.OTHER_NAME if other_name(pair) else veto(pair)
        if not refusal and pair.wording is not self.scopes.read(wording):
            # The judge's rewording may have lost a name or a number that the message contradicts.
            refusal = veto(align(pair.question, self.scopes.read(wording), whole=True))
        bound = Decision(refusal) if refusal else self.binding(pair, wording)
        if bound.route is None:
            return Candidate(pair, wording, hit.route, bound.reason)
        excluded = self._excluded(pair, bound.route)
        return Candidate(pair, wording, bound.route, RouteReason.EXCLUDED if excluded else None)

    def _excluded(self, pair: Alignment, route: Route) -> bool:
        """Whether the message is at least as like a question that must not reach the route."""
        # A person's wording outranks the judge's near misses, and an exclusion outranks both.
        near_misses = () if pair.identical else route.repair.near_misses
        barred = list(map(self.scopes.read, (*self.exclusions(route), *near_misses)))
        if not barred:
            return False
        # It is read anew, because a barred spelling may have been taken for a typo.
        message = self.reader.read(pair.message.source)
        rivals = [align(message, question) for question in barred if question.words]
        rivals = [rival for rival in rivals if not _other_symbol(rival, pair)]
        if pair.identical:
            length = len(pair.wording.words)
            return any(rival.identical and len(rival.wording.words) >= length for rival in rivals)
        return any(rival.likeness >= pair.likeness for rival in rivals)


def _other_symbol(barred: Alignment, own: Alignment) -> bool:
    """Whether only case tells an exclusion from the wording, and the message has the wording's."""
    spelt = [case_differs(pair.question.source, pair.wording.source) for pair in (barred, own)]
    return barred.identical and spelt == [True, False]


def nearest(route: Route, score: float) -> Nearest:
    repair = route.repair
    return Nearest(
        repair.name, repair.question, round(min(max(score, 0), 1), 3), repair.request.uid
    )


def _best_of_each_repair(found: list[Candidate]) -> list[Candidate]:
    best: dict[str, Candidate] = {}
    for candidate in sorted(
        found, key=lambda candidate: (bool(candidate.refusal), _rank(candidate))
    ):
        best.setdefault(candidate.route.repair.name, candidate)
    return sorted(best.values(), key=_rank)


def _rank(candidate: Candidate) -> tuple[float, int]:
    return -round(candidate.pair.likeness, 4), -len(candidate.pair.question.words)


def _borrowed(pair: Alignment, said_before: Text) -> Iterator[str]:
    """The wording's words that the question lacks and the earlier turns have."""
    if said_before.words:
        now = pair.similarity.max(axis=0)
        before = align(said_before, pair.wording, whole=True).similarity.max(axis=0)
        for word, asked, said in zip(pair.wording.words, now, before, strict=True):
            if word.weight > CONTENT and asked < INFLECTION <= said:
                yield pair.wording.source[word.start : word.end]


def _completed(pair: Alignment, subject: str) -> str:
    """The message, with the subject in place of its question's last pronoun, or else after it."""
    pronouns = data.load("words")["pronouns"] + data.load("words")["pointers"]
    source, words = pair.message.source, pair.message.words[slice(*pair.span)]
    for word in reversed(words):
        if word.text in pronouns:
            return f"{source[: word.start]}{subject}{source[word.end :]}"
    return f"{source[: words[-1].end]} {subject}{source[words[-1].end :]}"
