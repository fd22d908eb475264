"""From a request to its ledger entry."""

from errata.ledgers import Route, exclusions
from errata.lifecycle.draft import Draft
from errata.resources import Message, ModelSource, Repair, RepairRequest, apart_from, digest_of
from errata.scopes import Scopes, question_key, reduced, turns
from errata.steps import Ask, Trial
from errata.text import normalise

_MOST_PARAPHRASES = 32
_MOST_INHERITED_EXCLUSIONS = 32


def entry(model: ModelSource, request: RepairRequest) -> Repair:
    """Its answer is empty while none has been found."""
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
        rewordings=request.status.rewordings or [],
        near_misses=request.status.near_misses or [],
        context=[
            Message.model_validate({"role": role, "content": content})
            for role, content in reduced(turns(spec.context))
        ],
        thinking=model.thinks(spec.thinking),
        thoughts=request.status.thoughts or [],
    )


class Originals:
    """The served entries that new ones may take the place of."""

    def __init__(self, draft: Draft, routes: list[Route]) -> None:
        self._carried, self._requests = draft.carried, draft.by_uid
        self._own = {route.repair.request.uid: route for route in routes}
        self._same = {question_key(route.repair): route for route in routes}

    def to_train(self, model: ModelSource, request: RepairRequest) -> tuple[Repair, Route | None]:
        """The request's entry, and the one that it replaces: its own, or one for the same question.

        It keeps the wordings and exclusions of that one, and those that it has on an outgoing base.
        """
        repair, uid = entry(model, request), request.metadata.uid
        wanted, carried = question_key(repair), self._carried.get(uid)
        original = self._own.get(uid) or (None if carried else self._same.get(wanted))
        for earlier in (original and original.repair, carried):
            if earlier and question_key(earlier) == wanted:
                merged = [*repair.paraphrases, *earlier.paraphrases]
                repair.paraphrases = distinct(repair.question, merged)
                self._inherit_routing(repair, earlier)
        # What a person wrote outranks what was inherited, and what the judge wrote.
        own = [repair.question, *request.spec.paraphrases, *repair.exclusions]
        inherited = dict.fromkeys(apart_from(repair.inherited_exclusions, own))
        repair.inherited_exclusions = list(inherited)[:_MOST_INHERITED_EXCLUSIONS]
        barred = exclusions(repair, request)
        repair.paraphrases = apart_from(repair.paraphrases, barred)
        repair.rewordings = apart_from(repair.rewordings, [*repair.scope, *barred])
        repair.near_misses = apart_from(repair.near_misses, repair.scope)
        repair.replaces = original.repair.request if original else None
        return repair, original

    def _inherit_routing(self, repair: Repair, earlier: Repair) -> None:
        if earlier.request.uid == repair.request.uid:
            repair.inherited_exclusions += earlier.inherited_exclusions
        else:
            replaced = self._requests.get(earlier.request.uid)
            repair.inherited_exclusions += exclusions(earlier, replaced)
        if not (repair.rewordings or repair.near_misses):
            repair.rewordings, repair.near_misses = earlier.rewordings, earlier.near_misses


def grounded_for(draft: Draft, model: ModelSource, request: RepairRequest) -> str:
    return digest_of(draft.fingerprint, model.thinks(request.spec.thinking))


def distinct(question: str, paraphrases: list[str]) -> list[str]:
    """The paraphrases that add something to the scope, the first ones first."""
    found = {normalise(question): question}
    for paraphrase in paraphrases:
        found.setdefault(normalise(paraphrase), paraphrase.strip())
    return list(found.values())[1 : 1 + _MOST_PARAPHRASES]


def covers(served: Repair, wanted: Repair) -> bool:
    """Whether an entry already does all that an edited request asks for."""
    same = {"question", "answer", "context", "thinking"}
    return served.model_dump(include=same) == wanted.model_dump(include=same) and set(
        wanted.paraphrases
    ) <= set(served.paraphrases)


def trial(repair: Repair, scopes: Scopes, *more: str) -> Trial:
    """The repair's wordings, each with the weights that the gateway gives it now."""
    asks = []
    for wording in (*repair.scope, *more):
        route = scopes.decide(wording, turns(repair.context), repair.thinking).route
        asks.append(Ask(wording=wording, served_by=route.digest if route else None))
    return Trial(repair=repair, asks=asks)
