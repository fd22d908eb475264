"""The short forms in which people type a correction: "No, it's Canberra, not Sydney"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from errata_trainer.reading.sentences import plain
from errata_trainer.reading.spans import without_stop
from errata_trainer.reading.words import asks_about_the_past, content, pattern, unasked, used

# In a longer note, "It is ..." goes on from the sentence before, and does not answer the question.
_SHORT_NOTE = 200
_LONGEST, _MOST_WORDS = 300, 10
PAUSE = r"(?:[,;:!]+ |[,;](?=[a-z])| [-\u2013]+ | ?\u2014 ?)"
REMARK = r"(?:<objection>|<courtesy>)"
LEAD = r"(?:(?P<named><named>)|<pronoun>)"
_SUBJECT = r"(?:<pronoun> |(?:it|that|the answer)(?: is)? )?"
_VERDICT = r"(?P<second>[^,;]+?) <denied>(?: right| correct| it)?"
_DENIAL = rf"(?:{_SUBJECT}<denying> (?P<first>.+?)|{_VERDICT})"
_OPENINGS = (
    rf"{REMARK}(?:{PAUSE}| (?={LEAD}|not ))",
    rf"{_DENIAL}(?:,? but |{PAUSE}| (?=<pronoun>|<named>)|[.!]*$)",
    r"(?:<hedge>),? ",
)
THANKS = rf"(?:{PAUSE}<courtesy>| (?:actually|obviously|please|btw|now|instead))[.!]*$"
_CONFIRMED = r" is(?: correct| right| the (?:right |correct )?answer)[.!]*$"
_CONTRASTED = (
    rf"(?:{PAUSE}(?:and |but )?{_SUBJECT}<denying>| (?:and |but )?<excluding>) (?P<first>[^()]+)$"
)
_CLOSINGS = (_CONFIRMED, r"\?+$", THANKS, rf"{PAUSE}{_VERDICT}[.!]*$", _CONTRASTED, THANKS)
_LABEL = (
    r"<objection> ?(?::|[-\u2013\u2014] (?!<pronoun>|<named>))|(?!no)<objection> answer (?:is|was)"
)


@dataclass
class Claim:
    """One sentence of a note, taken apart."""

    sentence: str
    phrase: str = ""
    """What is left once the remarks and denials are gone. It may be the answer."""
    denied: list[str] = field(default_factory=list)
    aside: str = ""
    """Words before the answer that are in no list: a complaint, or perhaps a condition."""
    named: bool = False
    """The sentence says that it is the answer."""
    prose: bool = False
    """It is an ordinary statement, in which the answer has to be found."""
    statement: str = ""
    """That statement, less the remarks and denials around it."""
    framed: bool = False
    """The sentence offers the phrase as the answer: "it is X", "X, not Y", "the capital is X"."""
    labelled: bool = False
    """It may present what follows as the wrong answer, as "Wrong: Sydney" does."""
    objects: bool = False
    """It only says that something is wrong."""

    def cut(self, found: re.Match[str]) -> str:
        """Returns the text without the matched words, and records any answer that they deny."""
        self.denied += filter(None, map(found.groupdict().get, ("first", "second")))
        return found.string[: found.start()] + found.string[found.end() :]


def is_short(sentences: Sequence[str]) -> bool:
    return sum(map(len, sentences)) <= _SHORT_NOTE


def parse(question: str, sentences: Sequence[str]) -> list[Claim]:
    short = is_short(sentences)
    return [_parse(question, sentence, short=short) for sentence in sentences]


def _parse(question: str, sentence: str, *, short: bool) -> Claim:
    claim, rest = Claim(sentence), plain(sentence)
    if len(rest) > _LONGEST:
        return Claim(sentence, prose=True, statement=sentence)
    claim.labelled = bool(pattern(_LABEL).search(rest))
    claim.objects = bool(pattern(r"<objection>\W*").fullmatch(rest))
    while found := next(
        filter(None, (pattern(opening).match(rest) for opening in _OPENINGS)), None
    ):
        claim.framed |= bool(re.search(r"(?i)^not .* but $", found[0]))
        rest = claim.cut(found)
    if not re.search(r"\w", rest) or pattern(rf"(?:{REMARK}|<hedge>)\W*").fullmatch(rest):
        return claim

    lead = pattern(rf"(?:^|,? but |{PAUSE}){LEAD}:? ?(?=\S)").search(rest)
    if lead and (lead["named"] or not _states(question, rest[: lead.start()])):
        claim.aside, claim.framed = rest[: lead.start()], True
        claim.named, rest = bool(lead["named"]), rest[lead.end() :]
    for closing in _CLOSINGS:
        if found := pattern(closing).search(rest):
            claim.framed |= closing in (_CONFIRMED, _CONTRASTED)
            rest = claim.cut(found)
    rest = without_stop(rest)
    if _states(question, rest) and not (claim.named and len(rest.split()) <= _MOST_WORDS):
        if not (short and (value := _other_side(question, rest))):
            claim.prose, claim.statement = True, rest if short and not claim.framed else sentence
            return claim
        claim.framed, rest = True, value
    claim.phrase = _unquoted(rest)
    return claim


def _repeats_the_verb(question: str, text: str) -> bool:
    """Returns whether a text repeats the question's participle, as "born in Oslo" may.

    That is a statement although its "was" is elsewhere.
    """
    return bool(_participles(question) & _participles(text))


def _participles(text: str) -> set[str]:
    return set(re.findall(r"\b[a-z]+(?:ed|ten|orn|own|ade|uilt)\b", text))


def _other_side(question: str, text: str) -> str:
    """Returns the side of an "is" that the question does not name.

    That is Canberra in "The capital is Canberra". The extractor would miss it, because the sentence
    lacks the word Australia.
    """
    sides = pattern(r" (?:is|are|was|were)(?: now| actually)? ").split(text)
    for known, other in (sides, sides[::-1]) if len(sides) == 2 else ():
        said = pattern(r"<courtesy>|\b(?:current|our|right|correct)\b").sub("", known)
        named = content(said) & _topic(question) and not unasked(question, said)
        if named and "," not in known and not _states(question, other):
            return "" if pattern("<mistake>|<negation>|<hedge>").search(other) else str(other)
    return ""


def _topic(question: str) -> set[str]:
    """Returns what a note may call the thing: "default" or "theme" for "the default theme"."""
    words = list(filter(None, map(content, question.split())))
    thing = pattern(r"<asking> (?:is|are) (.+?)(?: (?:of|for|in|on|at|to) .*|\W*)").fullmatch(
        question
    )
    return set().union(*words[:1], content(thing[1].split()[-1])) if thing else set()


def _states(question: str, text: str) -> bool:
    """Returns whether a text is a statement, and not just a value."""
    # In a title, such as "Tender Is the Night", a verb has a capital.
    has_verb = _in_lower_case("verb", text) or _repeats_the_verb(question, text)
    has_verb = has_verb or bool(used("clause", text))
    restates = len(content(text) & content(question)) > 1 and not _is_literal(text)
    labelled = ": " in text and not _is_literal(text)
    return has_verb or restates or labelled or len(text.split()) > _MOST_WORDS


def _in_lower_case(name: str, text: str) -> bool:
    return any(found[0].islower() for found in pattern(f"<{name}>").finditer(text))


def _is_literal(text: str) -> bool:
    """Returns whether a text is an address or a command, which may repeat the question's words."""
    return bool(re.fullmatch(r"\S+|`[^`]+`", text)) or (
        text[0].islower() and not pattern(r"(?<!-)<filler>").search(text)
    )


def _unquoted(phrase: str) -> str:
    marks = r"\"'`*\u201c\u201d\u2018\u2019"
    quoted = re.fullmatch(rf"(?:[\"'`\u201c\u2018]|\*\*)([^{marks}]+)[{marks}]{{1,2}}", phrase)
    return without_stop(quoted[1]) if quoted else phrase


def hedged(question: str, claim: Claim) -> bool:
    """Whether the writer is unsure or vague, or speaks of the past."""
    text, phrase = plain(claim.sentence), claim.phrase
    told = pattern(rf"^(?:<objection>{PAUSE})+|{_VERDICT}|<denying>").sub(
        "", text.replace(phrase, "")
    )
    return any(
        (
            re.search(r"\?(?!\w)", text),
            any(used(name, phrase) for name in ("negation", "mistake", "placeholder", "objection")),
            any(_in_lower_case(name, phrase) for name in ("former", "vague")),
            used("past", told) and not asks_about_the_past(question),
        )
    )
