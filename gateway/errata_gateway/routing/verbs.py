"""Tells verbs from nouns by their endings and their neighbours."""

from errata_gateway.routing import lexicon
from errata_gateway.routing.terms import Kind, Reading, Term, is_auxiliary, is_grammar

_ADJECTIVES = lexicon.QUALIFIERS - lexicon.MODALS - lexicon.FLOATING


def mark_verbs(reading: Reading) -> None:
    for at, term in enumerate(reading.words):
        term.verb = _may_be_verb(reading.words, at) and _is_verb(reading, at)
        if term.verb and term.meaning.endswith("ing"):
            term.meaning = lexicon.root(term.meaning)


def _may_be_verb(words: list[Term], at: int) -> bool:
    if not 0 < at < len(words):
        return False
    term, last = words[at], words[at - 1]
    lasts = term.meaning == "last" and words[0].meaning == "length"  # "How long does it last?"
    if term.kind not in (Kind.WORD, Kind.LINK) or (
        term.meaning in lexicon.QUALIFIERS and not lasts
    ):
        return False
    if last.token is term.token or is_grammar(last, lexicon.DETERMINERS, {"'s"}):
        return False
    if at + 1 < len(words) and is_grammar(words[at + 1], {"'s"}):
        return False
    key = term.token.key
    return term.past or key.endswith("ing") or lexicon.can_be_verb(lexicon.lemma(key))


def _is_verb(reading: Reading, at: int) -> bool:
    words = reading.words
    term, last, later = words[at], words[at - 1], words[at + 1 :]
    key = term.token.key
    helpers = [word for word in words[:at] if is_auxiliary(word)]
    supported = any(word.meaning not in lexicon.BE | lexicon.HAVE for word in helpers)
    before_word = bool(later) and later[0].kind is Kind.WORD
    if is_grammar(last, lexicon.PRONOUNS):
        return True
    if last is reading.asker and last.meaning == "method":
        return _is_plain(term)  # "Steps to copy a file"
    if last.meaning in _ADJECTIVES and is_grammar(words[at - 2], lexicon.DETERMINERS):
        return False  # "the next train"
    if is_grammar(last, lexicon.LOOSE, lexicon.DIRECTED):
        if key.endswith("ing"):
            return last.meaning == "for" and bool(later) and words[at - 2].kind is not Kind.NAME
        takes_object = not before_word or words[at - 2] is reading.asker
        return last.meaning == "to" and key == lexicon.lemma(key) and takes_object
    if key.endswith("ing") and lexicon.root(key) != key:
        has_subject = not is_auxiliary(last) or words[at - 2] is not reading.asker
        return bool(helpers) and not supported and not before_word and has_subject
    if term.past and last is reading.asker and any(map(is_auxiliary, later)) and before_word:
        return False  # "Which protected area is..."
    if term.past:
        return not supported or not before_word or is_grammar(last, lexicon.BE)
    if any(word.verb for word in words[:at]) or is_grammar(last, lexicon.AUXILIARIES):
        return False
    if later and is_grammar(later[0], {"of"}) and term.meaning != "die":
        return False
    if supported:
        # Of "does the plan cost", the verb is the last word that could be one.
        yields = _may_be_verb(words, at + 1) and _is_plain(later[0]) and not term.pause
        return _is_plain(term) and words[at - 1] is not reading.asker and not yields
    if helpers:
        # "...the days that employees get"
        return is_grammar(last, lexicon.RELATIVES) or (
            not later and last.kind is Kind.WORD and last.token.key.endswith("s")
        )
    # "What causes...", "Which library depends...": a verb in -s, in a question with no auxiliary.
    opened = reading.yes_no or reading.asker in (words if last.kind is Kind.NAME else words[:at])
    agrees = _is_plain(term) == (last.kind is Kind.WORD and lexicon.is_plural(last.token.key))
    # "Who beat X?", but not "Which plan includes X?"
    before_link = bool(later) and later[0].kind is Kind.LINK and last.meaning == "what"
    agrees = agrees or (last is reading.asker and not (before_word or before_link))
    return opened and agrees and bool(later) and not any(map(is_auxiliary, words))


def _is_plain(term: Term) -> bool:
    adverb = term.meaning in lexicon.FLOATING and term.meaning != "origin"
    return term.token.key == lexicon.lemma(term.token.key) and not adverb


def is_passive(reading: Reading, verb: Term) -> bool:
    if not verb.past:
        return False
    if any(is_grammar(word, {"by"}) for word in reading.after(verb)[:1]):
        return True
    for distance, word in enumerate(reversed(reading.before(verb))):
        if is_auxiliary(word):
            return word.meaning in lexicon.BE
        # "What is the post (that) X held": the auxiliary belongs to another clause.
        if is_grammar(word, lexicon.RELATIVES) or (word.focus and distance and reading.headed):
            break
    return False


def has_passive(reading: Reading) -> bool:
    return any(term.verb and is_passive(reading, term) for term in reading.terms)
