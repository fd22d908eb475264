"""Building a request's ledger entry, and finding the served entry that it replaces."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from errata.lifecycle.working import WorkingState
from errata.repair.ledgers import Route, dropped, exclusions
from errata.repair.scopes import Scopes, audience, question_key, reduced, turns
from errata.resources import (
    MOST_EXCLUSIONS,
    MOST_PARAPHRASES,
    Message,
    ModelSource,
    Repair,
    RepairRequest,
    apart_from,
    digest_of,
)
from errata.steps import Ask, Trial
from errata.text import caseless, normalise, same_question


def entry(model: ModelSource, request: RepairRequest) -> Repair:
    """Builds the request's ledger entry. Its answer is empty while none has been found."""
    spec, evidence = request.spec, request.status.evidence
    return Repair(
        name=request.name,
        request=request.version,
        question=spec.question.strip(),
        answer=request.answer or "",
        evidence=evidence.quote if evidence else None,
        source=evidence.source if evidence else None,
        paraphrases=distinct(spec.question, [*spec.paraphrases, *(request.status.inherited or ())]),
        exclusions=[exclusion.strip() for exclusion in spec.exclusions],
        inherited_exclusions=request.status.inherited_exclusions or [],
        rewordings=request.status.rewordings or [],
        near_misses=request.status.near_misses or [],
        context=[
            Message.model_validate({"role": role, "content": content})
            for role, content in reduced(turns(spec.context))
        ],
        applications=sorted(set(spec.applications)),
        thinking=model.thinks(spec.thinking),
        thoughts=request.status.thoughts or [],
    )


class Originals:
    """The served entries that new ones may take the place of."""

    def __init__(self, state: WorkingState, routes: list[Route]) -> None:
        self._carried, self._requests, self._routes = state.carried, state.by_uid, routes
        self._own = {route.repair.request.uid: route for route in routes}
        self._similar: dict[str, list[Route]] = defaultdict(list)
        for route in routes:
            self._similar[caseless(route.repair.question)].append(route)

    def to_train(self, model: ModelSource, request: RepairRequest) -> tuple[Repair, Route | None]:
        """Returns the request's entry, and the served entry that it replaces, if any.

        That is the request's own earlier entry, or another's for the same question. The new entry
        keeps its wordings and exclusions, and those that the request has on an outgoing base.
        """
        repair, uid = entry(model, request), request.metadata.uid
        carried = self._carried.get(uid)
        original = self._own.get(uid) or (None if carried else self._same(repair))
        for earlier in (original and original.repair, carried):
            # An edit of the applications alone does not make it another question.
            if earlier and _same_question(repair, earlier, whoever_asks=True):
                gone = dropped(earlier, self._requests.get(earlier.request.uid))
                merged = [*repair.paraphrases, *apart_from(earlier.paraphrases, gone)]
                repair.paraphrases = distinct(repair.question, merged)
                self._inherit_routing(repair, earlier)
        # What a person wrote outranks what was inherited, and what the judge wrote.
        own = [repair.question, *request.spec.paraphrases, *repair.exclusions]
        inherited = dict.fromkeys(apart_from(repair.inherited_exclusions, own))
        repair.inherited_exclusions = list(inherited)[: MOST_EXCLUSIONS - len(repair.exclusions)]
        barred = exclusions(repair, request)
        repair.paraphrases = apart_from(repair.paraphrases, barred)
        repair.rewordings = apart_from(repair.rewordings, [*repair.scope, *barred])
        repair.near_misses = apart_from(repair.near_misses, repair.scope)
        repair.replaces = original.repair.request if original else None
        return repair, original

    def trial(self, model: ModelSource, request: RepairRequest) -> Trial:
        return trial(self.to_train(model, request)[0], self._scopes, self._requests)

    @cached_property
    def _scopes(self) -> Scopes:
        return Scopes(self._routes)

    def _same(self, repair: Repair) -> Route | None:
        """Finds the served entry for the same question.

        A question that is typed all in one case must match exactly one entry: "co" replaces "CO"
        only where there is no "Co".
        """
        similar = self._similar.get(caseless(repair.question), [])
        same = [route for route in similar if question_key(route.repair) == question_key(repair)]
        respelt = [route for route in similar if _same_question(repair, route.repair)]
        return same[0] if same else respelt[0] if len(respelt) == 1 else None

    def _inherit_routing(self, repair: Repair, earlier: Repair) -> None:
        if earlier.request.uid == repair.request.uid:
            repair.inherited_exclusions += earlier.inherited_exclusions
        else:
            replaced = self._requests.get(earlier.request.uid)
            repair.inherited_exclusions += exclusions(earlier, replaced)
        if not (repair.rewordings or repair.near_misses):
            repair.rewordings, repair.near_misses = earlier.rewordings, earlier.near_misses


def _same_question(one: Repair, other: Repair, *, whoever_asks: bool = False) -> bool:
    """Whether two entries have the same question, mode, context and applications.

    Case is ignored if a question is typed all in one case. With `whoever_asks`, so are the
    applications.
    """
    respelt = same_question(one.question, other.question)
    changes: dict[str, object] = {"question": one.question} if respelt else {}
    if whoever_asks:
        changes["applications"] = one.applications
    return question_key(one) == question_key(other.model_copy(update=changes))


def grounded_for(state: WorkingState, model: ModelSource, request: RepairRequest) -> str:
    """Identifies the base and thinking mode of a grounding. With others, it must be repeated."""
    return digest_of(state.fingerprint, model.thinks(request.spec.thinking))


def distinct(question: str, paraphrases: list[str]) -> list[str]:
    """Returns the paraphrases that add something to the scope, in order and up to the limit."""
    found = {normalise(question): question}
    for paraphrase in paraphrases:
        found.setdefault(normalise(paraphrase), paraphrase.strip())
    return list(found.values())[1 : 1 + MOST_PARAPHRASES]


def covers(served: Repair, wanted: Repair) -> bool:
    """Whether an entry already does all that an edited request asks for."""
    same = {"question", "answer", "context", "applications", "thinking"}
    unchanged = served.model_dump(include=same) == wanted.model_dump(include=same)
    return unchanged and set(wanted.paraphrases) == set(served.paraphrases)


def trial(
    repair: Repair, scopes: Scopes, requests: Mapping[str, RepairRequest], *more: str
) -> Trial:
    """Pairs each of the repair's wordings with the weights that the gateway sends it to now."""
    routes = [(wording, answering(repair, wording, scopes)) for wording in (*repair.scope, *more)]
    asks = [Ask(wording=text, served_by=route.digest if route else None) for text, route in routes]
    return Trial(repair=repair, asks=asks, needed=_needed(repair, routes[0][1], requests))


def answering(repair: Repair, wording: str, scopes: Scopes) -> Route | None:
    """The route that one of the repair's applications gets for this wording now."""
    context, applications = turns(repair.context), audience(repair.applications) or (None,)
    decisions = (scopes.decide(wording, context, repair.thinking, one) for one in applications)
    return next((decision.route for decision in decisions if decision.route), None)


def _needed(repair: Repair, route: Route | None, requests: Mapping[str, RepairRequest]) -> bool:
    """Whether the repair must be trained even if the reply that is served now is right."""
    request = requests[repair.request.uid]
    if repair.replaces and repair.replaces.uid == repair.request.uid:
        return True  # Otherwise the version before the edit would go on being served.
    if route is None:
        return request.flagged
    serving = requests[route.repair.request.uid].spec
    outlasts = serving.expires not in (None, request.spec.expires)
    return outlasts or audience(route.repair.applications) != audience(repair.applications)
