"""What kind of thing a repair's answer is, where its own words say so."""

from errata.text import fold
from errata_gateway.routing import lexicon

_LONGEST_NAME = 10


def kinds_shown(answer: str) -> frozenset[str]:
    """By the noun that heads it: Tarn University, University of Tarn, but not University Park."""
    words = fold(answer).strip(" .").removeprefix("the ").split()
    sentence = not lexicon.AUXILIARIES.isdisjoint(words)
    if not words or len(words) > _LONGEST_NAME or sentence or "," in answer:
        return frozenset()
    if kind := lexicon.PLACES.get(" ".join(words)):
        return frozenset({kind})
    end = next((at for at in range(1, len(words)) if words[at] in lexicon.GRAMMAR), len(words))
    head = words[0] if len(words) == 2 and words[0] in lexicon.LEADING else words[end - 1]
    return frozenset().union(*(kinds for kinds, heads in lexicon.SHOWN.items() if head in heads))
