"""From a request to its ledger entry."""

from errata.resources import ModelSource, Repair, RepairRequest
from errata.scopes import Scopes, turns
from errata.steps import Ask, Trial
from errata.text import normalise

_MOST_PARAPHRASES = 32


def entry(model: ModelSource, request: RepairRequest) -> Repair:
    spec = request.spec
    assert spec.answer is not None
    return Repair(
        name=request.name,
        request=request.version,
        question=spec.question.strip(),
        answer=spec.answer.strip(),
        paraphrases=distinct(spec.question, spec.paraphrases),
        context=spec.context,
        thinking=model.thinks(spec.thinking),
    )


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
