"""Signs that a sentence names an answer without asserting it."""

import re

from errata_trainer.reading.forms import marked, measures, ruled_out
from errata_trainer.reading.words import content, is_timeless, pattern, used

_TURN = r";|<contrast>"
_CLAUSE = rf"{_TURN}|[,:()\u2014]\s|\s[(\u2013-]"
_ARTICLE = r"(?:(?:the|in|on|at|by|a|an) )?[\"'\u201c]?"


def denied(question: str, sentence: str, start: int, end: int) -> bool:
    """Returns whether the sentence denies the answer, as "not Sydney" and "Sydney is wrong" do.

    A placeholder such as "TBD" denies that there is an answer.
    """
    if pattern(r"\W?<placeholder>\W?").fullmatch(sentence[start:end]):
        return True
    if used("negation", question):
        return False
    before = pattern(rf"<denying> {_ARTICLE}$").search(sentence[max(start - 60, 0) : start])
    return bool(before or pattern(r"[\"'\u201d]? <denied>(?! only)").match(sentence, end))


def doubted(question: str, sentence: str, start: int, end: int, following: str = "") -> bool:
    """Returns whether the sentence hedges, negates or limits the answer at `start:end`."""
    claim, clause = (_around(sentence, start, end, edge) for edge in (_TURN, _CLAUSE))
    before, after = sentence[:start], sentence[end:]

    def has(name: str, text: str) -> bool:
        return bool(used(name, text) - used(name, question))

    def is_past(text: str) -> bool:
        return bool(used("past", text)) and not used("present", text)

    timeless = is_timeless(question)
    rest = f"{after} {following}" if pattern("<pointing>").match(following) else after
    return any(
        (
            bool(used("negation", clause)) and not used("negation", question),
            has("hedge", claim),
            has("mistake", claim),
            has("former", claim if timeless else ""),
            timeless and is_past(claim),
            pattern(r"<pointing>[^,;]{0,30}<mistake>").search(rest),
            pattern(r"\bor $").search(before[-4:]) or pattern(r",? or\b").match(after),
            used("commanding", question) and not before.endswith("`"),
            _of_some_only(question, before),
            _one_of_many(question, claim),
            _conditional(question, sentence, start, end),
            re.search(r"\?\W{0,3}$", sentence),
            marked(sentence),
            _of_another_kind(question, sentence[start:end]),
        )
    )


def _of_another_kind(question: str, answer: str) -> bool:
    """Returns whether the answer is of the wrong kind, as "a fortune" or "$XX" is for "how much".

    So is "late" for "when".
    """
    wants_amount = pattern(r"^\W*(?:\w+ )?<measuring>").search(question)
    if wants_amount and not pattern(r"\d|<amount>|<calendar>").search(answer):
        return True
    return bool(measures(answer) and measures(answer) <= ruled_out(question))


def _of_some_only(question: str, before: str) -> bool:
    """Returns whether the sentence holds only for some people, who may not include the asker.

    "Members have 60 days" does not answer "How long do I have?".
    """
    subject = pattern(r"(.{1,60}?) (?:can|may|must|have|get)\b").match(before)
    if subject is None or not re.search(r"\b(?:I|[Ww]e)\b", question):
        return False
    return bool(content(pattern("<everyone>|<courtesy>").sub("", subject[1])) - content(question))


def _one_of_many(question: str, claim: str) -> bool:
    """Returns whether the claim has "one of the largest" where the largest was asked for."""
    ranked = pattern(r"\b(?:one of|among) (the (?:\w+est|most))\b").search(claim)
    return bool(ranked and ranked[1] in question and not re.search("one of|among|some", question))


def _conditional(question: str, sentence: str, start: int, end: int) -> bool:
    """Returns whether the sentence has a condition, and one half of it is not about the question.

    An example is "Once you return it, we pay in 10 days".
    """
    proviso = pattern(r"<proviso>[^,]*, ").match(sentence, 0, start)
    if proviso is None:
        return False
    rest = sentence[proviso.end() : start] + re.sub(r"^ \w+", "", sentence[end:])
    return not all(content(question) & content(half) for half in (proviso[0], rest))


def disowns(question: str, heading: str) -> bool:
    """Returns whether a heading, such as "Old policy" or "Common myths", disowns its text."""
    names = ("former", "mistake", "unofficial")
    return any(used(name, heading.lower()) - used(name, question.lower()) for name in names)


def _around(sentence: str, start: int, end: int, edge: str) -> str:
    """The words on both sides of the answer, as far as the nearest edges."""
    before, after = pattern(edge).split(sentence[:start]), pattern(edge).split(sentence[end:])
    return f"{before[-1]} _ {after[0]}"
