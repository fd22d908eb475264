"""Finds the question in a flagged message, and says whether it means the same to everyone."""

import re
from functools import cache
from itertools import dropwhile, filterfalse

from errata.repair import scopes
from errata.repair.flags import Leaning
from errata.repair.ledgers import Route
from errata.repair.scopes import Turns
from errata.resources import Repair, RequestVersion
from errata_gateway.routing import data
from errata_gateway.routing.checker import Checker
from errata_gateway.routing.conversation import Conversation
from errata_gateway.routing.router import Policy, Router
from errata_gateway.routing.words.dictionary import plain
from errata_gateway.routing.words.text import CONTENT, Reader

_QUESTION_MARKS = "?\uff1f"
_SENTENCE_BREAK = re.compile(r"(?<=[.?!\u2026])\s+|(?<=[\u3002\uff1f\uff01])|\s*\n\s*")
_CLAUSE_BREAK = re.compile(r"(?<=[,;:])(?=\s)|(?<=[\uff0c\uff1b])|(?<=\s[-\u2013\u2014])(?=\s)")
# An initial, "U.S.", or a short word that has no vowel or is one of two letters: "Mrs.", "No."
_ABBREVIATION = re.compile(r"\b([^\W\d]|[A-Z][a-z]|(?i:[b-df-hj-np-tv-xz]{2,4})|Prof|Inc)\.$")
# An email address, or a number as long as an order's or a telephone's.
_IDENTIFIER = re.compile(r"\w@[\w-]+\.\w|\d{5}|#\d|\d{3}[- ]\d{3}[- ]\d")
_LONGEST_INTRODUCTION = 14
_WORDS_OF_A_SUBJECT = 3
_READ_CHARACTERS, _READ_TURNS = 2000, 20
_WORD = re.compile(r"\w+")


def _words(text: str) -> list[str]:
    return _WORD.findall(plain(text))


def _among(words: list[str], *classes: str) -> bool:
    return not _members(classes).isdisjoint(words)


@cache
def _members(classes: tuple[str, ...]) -> frozenset[str]:
    return frozenset(word for name in classes for word in data.load("questions")[name])


def _asks(clause: str) -> bool:
    opening = dropwhile(lambda word: _among([word], "courtesies"), _words(clause))
    return _among([next(opening, "")], "interrogatives", "openers")


def _only_courtesy(clause: str) -> bool:
    return _members(("courtesies",)).issuperset(_words(clause))


def question_in(message: str) -> str:
    """The sentence that asks, without a greeting, a sign-off or what its writer says of themselves.

    Whether the rest of the message mattered is for `leaning_on_conversation` to say.
    """
    sentences = [_trimmed(sentence) for sentence in _sentences(message)]

    def rank(sentence: str) -> tuple[bool, ...]:
        has_words, marked = not _only_courtesy(sentence), sentence[-1] in _QUESTION_MARKS
        asks = any(map(_asks, _CLAUSE_BREAK.split(sentence)))
        return has_words, marked, asks, marked or asks or not _among(_words(sentence), "speaker")

    if len(sentences) == 1:
        found = sentences[0]
    else:
        found = max(filter(None, sentences), key=lambda text: (rank(text), len(text)), default="")
    return found if _words(found) else message.strip()


def _sentences(message: str) -> list[str]:
    """A question goes on past an abbreviation's full stop, as in "Who is Dr. Roe?"."""
    sentences: list[str] = []
    for piece in reversed(list(filter(None, _SENTENCE_BREAK.split(message.strip())))):
        continued = sentences and sentences[0][-1] in _QUESTION_MARKS
        if continued and _ABBREVIATION.search(piece) and not _introduces(piece):
            sentences[0] = f"{piece} {sentences[0]}"
        else:
            sentences.insert(0, piece)
    return sentences


def _introduces(sentence: str) -> bool:
    """Whether it only says who is writing: "I'm Sam Roe, order 7", but not "I'm a student"."""
    words = list(dropwhile(lambda word: _among(_words(word), "courtesies"), sentence.split()))
    match = re.search(data.load("questions")["introduction"], " ".join(words), re.IGNORECASE)
    if match is None or len(words) > _LONGEST_INTRODUCTION:
        return False
    name = match["name"] or match["signed"]
    return name[0].isupper() or (
        sentence.islower() and not _among([name], "qualifiers", "articles")
    )


def _trimmed(sentence: str) -> str:
    clauses = _CLAUSE_BREAK.split(sentence)
    clauses = clauses[_opening(clauses) :]
    for position, clause in enumerate(clauses[1:], 1):
        signs_off = position == len(clauses) - 1 and _only_courtesy(clause)
        if _asks(clauses[position - 1]) and (signs_off or _among(_words(clause)[:1], "speaker")):
            mark = sentence[-1] if sentence[-1] in _QUESTION_MARKS else ""
            clauses = ["".join(clauses[:position]).rstrip(",;:-\u2013\u2014 "), mark]
            break
    return _from_first_asking_word("".join(clauses).strip())


def _opening(clauses: list[str]) -> int:
    """The position of the clause with which the question starts."""
    asking = next((at for at, clause in enumerate(clauses) if _asks(clause)), None)
    if asking is not None:
        qualifying = (at for at in range(asking) if _among(_words(clauses[at])[:1], "qualifiers"))
        return next(qualifying, asking)
    personal = [
        at
        for at, clause in enumerate(clauses[:-1])
        if _only_courtesy(clause) or _among(_words(clause), "speaker")
    ]
    return max(personal, default=-1) + 1


def _from_first_asking_word(sentence: str) -> str:
    """Drops an introduction that no comma sets off, as in "hi im sam what is the fee"."""
    before: list[str] = []
    for match in _WORD.finditer(sentence):
        word = plain(match[0])
        if not before and _among([word], "interrogatives", "openers", "qualifiers"):
            return sentence
        greeted = _only_courtesy(" ".join(before)) and _among([word], "interrogatives", "openers")
        if greeted or (_among(before, "speaker") and _among([word], "interrogatives")):
            start = match.start()
            return sentence[start - 1 if sentence[start - 1] == "\u00bf" else start :]
        before.append(word)
    return sentence


def leaning_of_words(question: str, reader: Reader) -> Leaning | None:
    """What the question's own words show its answer to depend on, within one application."""
    lists, text = data.load("questions"), " ".join(_words(question))
    patterns = [*lists["about_the_asker"]]
    if pattern := lists["about_the_asker_in"].get(reader.read(question).language):
        patterns.append(pattern)
    if _IDENTIFIER.search(question) or any(re.search(pattern, text) for pattern in patterns):
        return Leaning.ASKER
    return Leaning.CIRCUMSTANCES if scopes.unsettled(question) else None


async def leaning_on_conversation(
    question: str, message: str, earlier: Turns, checker: Checker, policy: Policy
) -> bool:
    """Whether the question may mean something else without the rest of its conversation.

    It stands alone only if the router would send this very conversation to a repair of it.
    """
    turns = tuple(turn for turn in earlier if turn[0] != "system")
    rest = message.replace(question.rstrip(_QUESTION_MARKS), " ", 1)
    said = [*(text[:_READ_CHARACTERS] for role, text in turns if role == "user"), rest]
    if all(map(_only_courtesy, said)):
        # An assistant's welcome sets nothing up, unless the question points back at it.
        return bool(turns) and _points_back(question)
    if _points_back(question) or _content(rest, checker) & _content(question, checker):
        return True
    reply = next((text for role, text in reversed(turns) if role == "assistant"), "")
    if _may_leave_out_its_subject(question, said[-_READ_TURNS:], reply, checker):
        return True
    if all(map(_only_introduces, said[:-1])):
        turns = ()
    repair = Repair(
        name="flag", request=RequestVersion(uid="", generation=1), question=question, answer="-"
    )
    router = Router(checker)
    router.update([Route(repair, "", 0, "")])
    await router.indexed()
    return (await router.decide(Conversation((*turns, ("user", message))), policy)).route is None


def _points_back(question: str) -> bool:
    words, lists = _words(question), data.load("words")
    openings = data.load("questions")["continuations"]
    continues = any(words[: len(opening.split())] == opening.split() for opening in openings)
    # "Is there" and "es" mostly stand for nothing.
    pointers = {*lists["pronouns"], *lists["pointers"]} - {"there", "es"}
    return continues or not pointers.isdisjoint(words)


def _only_introduces(turn: str) -> bool:
    """Whether it only greets and says who is writing, with no "from Norway" or "a member"."""
    for sentence in filterfalse(_only_courtesy, _sentences(turn)):
        if not _introduces(sentence) or _among(_words(sentence), "qualifiers", "articles"):
            return False
    return True


def _may_leave_out_its_subject(
    question: str, said: list[str], reply: str, checker: Checker
) -> bool:
    """Whether the question may rely on a subject that was named earlier.

    An example is "What is the price?" after a product was named. The router cannot tell, since it
    takes a repair's question to be complete.
    """
    read = checker.reader.read
    if any(word.is_name for word in read(question).words) or scopes.situational(question):
        return False
    sentences = [sentence for text in said for sentence in _sentences(text)]
    topics = [text for text in sentences if not (_introduces(text) or _only_courtesy(text))]
    named = any(word.is_name for topic in topics for word in read(topic).words)
    told = _content(reply[:_READ_CHARACTERS], checker) - _content(" ".join(said), checker)
    has_subject = bool(topics) or len(told) >= _WORDS_OF_A_SUBJECT
    return named or (has_subject and len(_content(question, checker)) < _WORDS_OF_A_SUBJECT)


def _content(text: str, checker: Checker) -> set[str]:
    return {word.text for word in checker.reader.read(text).words if word.weight > 2 * CONTENT}


def repeats_personal_text(answer: str, question: str, said: list[str], reader: Reader) -> bool:
    """Whether the answer has a name or number that the user gave in speaking of themselves."""
    personal = {
        word.text
        for text in (*said[:_READ_TURNS], *said[-1:])
        for sentence in _sentences(text[:_READ_CHARACTERS])
        if _among(_words(sentence), "speaker") or _introduces(sentence)
        for word in reader.read(sentence).words
        if word.is_name or word.text[0].isdigit()
    }
    personal -= {word.text for word in reader.read(question).words}
    return any(word.text in personal for word in reader.read(answer).words)
