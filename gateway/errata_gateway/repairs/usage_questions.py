"""Which of clients' questions are counted as one, and which are kept beside a repair."""

import re

import orjson

from errata.repair.scopes import Decision
from errata.text import cased, caseless
from errata_gateway.history import questions
from errata_gateway.history.entry import Match
from errata_gateway.history.erasures import digest
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing.standalone import question_in

LEAST_SCORE = 0.5
"""The router names a nearest repair however far it is. One with a lower score was not near."""

_APOSTROPHES = re.compile("['`\u00b4]")
# Signs such as those of C++, -r, 3.5, .NET and 5! are part of what is asked.
_PUNCTUATION = re.compile(
    r"""["()?\u00a1\u00ab\u00bb\u00bf\u2013\u2014\u2026\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f]
      | (?<!\d)[!,:;] | [.,:;](?!\w)
      | (?<=[^\W\d])-(?=[^\W\d]) | (?<=\s)-+(?=\s)""",
    re.VERBOSE,
)


def key(question: str) -> str:
    """Returns the question without punctuation, and in lower case except for units and flags."""
    plain = caseless(question)
    words = _PUNCTUATION.sub(" ", _APOSTROPHES.sub("", plain)).split() or [plain]
    # In "2 day pass" a word looks like a unit, so only one with inner capitals stands out.
    symbols = [symbol for symbol in cased(question) if _has_telling_case(symbol, question)]
    return " ".join((*words, *symbols))


def _has_telling_case(symbol: str, question: str) -> bool:
    ordinary = symbol.islower() or (len(symbol) > 2 and symbol.istitle() and symbol.isalpha())
    return not (ordinary or question.isupper())


def group(question: str) -> str:
    """Returns a digest that is the same for questions with the same key, and holds no text."""
    return digest(key(question))[:16]


def match_of(decision: Decision, message: str | None) -> Match | None:
    """What is kept of a message that came near a repair, or reached one in other words."""
    route, nearest = decision.route, decision.nearest
    if route:
        request, score = route.repair.request.uid, None
    elif nearest and nearest.request and nearest.score >= LEAST_SCORE:
        request, score = nearest.request, float(nearest.score)
    else:
        return None
    if decision.reason == RouteReason.EXACT or not (message and questions.kept(message)):
        return None
    question = question_in(message)
    document = orjson.dumps({"question": question, "score": score, "reason": decision.reason})
    return Match(request, route is not None, group(question), document.decode())
