"""What a question asks for, and its content words with their places in it.

This is no parser. A sentence that it misreads differs from its rewordings, and goes to the base.
"""

from errata_gateway.routing import lexicon
from errata_gateway.routing.terms import Kind, Reading, Term, is_auxiliary, is_grammar
from errata_gateway.routing.tokens import Token, Tokens
from errata_gateway.routing.verbs import mark_verbs

_LONGEST_PHRASE = 6
_TWO_SENSES = lexicon.DO | lexicon.MODALS | {"have", "number", "within", "during", "on", "a"}


def read(tokens: Tokens) -> Reading:
    tokens = _with_verb_whole(_with_kind_first(tuple(map(_respelled, tokens))))
    embedded = len(tokens) > 1 and tokens[0].key in ("if", "whether") and not _asks_later(tokens)
    reading = Reading(tokens, [], yes_no=embedded)
    _look_up(reading, tokens[1:] if embedded else tokens)
    _tell_senses_apart(reading)
    mark_verbs(reading)
    _find_markers(reading)
    _find_focus(reading)
    reading.terms = _without_repeats(reading)
    return reading


def _respelled(token: Token) -> Token:
    key = token.key if token.name else lexicon.respell(token.key)
    return token if key == token.key else token._replace(key=key)


def _with_kind_first(tokens: Tokens) -> Tokens:
    """Reads "Where is X in terms of county?" as "In which county is X?"."""
    keys = [token.key for token in tokens]
    at = next((at for at in range(len(keys)) if keys[at : at + 3] == ["in", "terms", "of"]), 0)
    kind = [token for token in tokens[at + 3 :] if token.key not in lexicon.DETERMINERS]
    if not at or keys[0] != "where" or not kind or any(token.name for token in kind):
        return tokens
    kind[-1] = kind[-1].with_pause("")
    return (Token("in", "in"), Token("which", "which"), *kind, *tokens[1:at])


def _with_verb_whole(tokens: Tokens) -> Tokens:
    """Reads "After whom is X named?" as "Who is X named after?"."""
    if len(tokens) < 4 or tokens[1].key not in lexicon.QUESTION_WORDS or tokens[-1].name:
        return tokens
    size, _ = lexicon.MEANING.match([tokens[-1].key, tokens[0].key]) or (0, ())
    if size < 2 or tokens[0].key not in ("after", "for"):
        return tokens
    return (*tokens[1:-1], tokens[-1].with_pause(""), tokens[0])


def _asks_later(tokens: Tokens) -> bool:
    return any(token.pause or token.key in lexicon.QUESTION_WORDS for token in tokens[:-1])


def _look_up(reading: Reading, tokens: Tokens) -> None:
    words, at = reading.words, 0
    while at < len(tokens):
        token, size = tokens[at], 1
        window = _plain_words(tokens[at : at + _LONGEST_PHRASE])
        starts_clause = not words or words[-1].pause
        if window and starts_clause and reading.asker is None and _inverts(token):
            reading.yes_no = True
        if token.name:
            if words and words[-1].kind is Kind.NAME and not words[-1].pause:
                words[-1].meaning += f" {token.key}"
            else:
                words.append(Term(token.key, Kind.NAME, token))
        elif _may_ask(reading, tokens[at:]) and (asked := _ask(window)):
            size, (meaning, *more) = asked
            reading.asker = Term(meaning, Kind.GRAMMAR if meaning == "what" else Kind.ASK, token)
            words += [reading.asker, *(Term(each, Kind.WORD, token) for each in more)]
        else:
            size, meanings = lexicon.MEANING.match(window) or (1, (_plain(token.key),))
            if not meanings and token.key in lexicon.BE:
                meanings = (token.key,)
            words += [Term(meaning, _kind(meaning, words), token) for meaning in meanings]
        at += size
        if words and set(tokens[at - 1].pause) - {".", "'"}:
            words[-1].pause = True


def _plain_words(tokens: Tokens) -> list[str]:
    """The words that a phrase may cover: up to a name or a pause."""
    keys = []
    for token in tokens:
        if token.name:
            break
        keys.append(token.key)
        if token.pause:
            break
    return keys


def _inverts(token: Token) -> bool:
    return token.key in lexicon.AUXILIARIES or token.key in ("could", "may")


def _may_ask(reading: Reading, rest: Tokens) -> bool:
    if reading.asker is not None or reading.yes_no:
        return False
    last = reading.words[-1] if reading.words else None
    if last is None or last.kind is not Kind.WORD or last.pause or last.meaning in lexicon.STRICT:
        return True
    # In "under the contract who pays", but not in "the city where X is".
    fronted = reading.words[0].meaning in lexicon.LOOSE | lexicon.STRICT
    only = not any(token.key in lexicon.QUESTION_WORDS for token in rest[1:])
    return rest[0].key not in lexicon.RELATIVES or len(rest) <= 2 or (fronted and only)


def _ask(window: list[str]) -> tuple[int, lexicon.Phrase] | None:
    return lexicon.ASKING.match(window) or (
        (1, ("what",)) if window[0] in ("what", "which") else None
    )


def _plain(key: str) -> str:
    return key if key in lexicon.GRAMMAR else lexicon.NUMBERS.get(key) or lexicon.lemma(key)


def _kind(meaning: str, earlier: list[Term]) -> Kind:
    last = earlier[-1] if earlier else None
    if meaning in lexicon.LINKS:
        return Kind.LINK
    if not any(map(str.isalpha, meaning)) or meaning[0].isdigit():
        return Kind.NUMBER
    if meaning in lexicon.RELATIVES:
        joined = last is not None and not last.pause and last.meaning not in ("and", "or")
        demonstrative = meaning == "that" and last is not None and last.kind is Kind.GRAMMAR
        return Kind.GRAMMAR if joined and not demonstrative else Kind.WORD
    if meaning in lexicon.ANAPHORS:
        return Kind.GRAMMAR if any(term.kind is Kind.NAME for term in earlier) else Kind.WORD
    if meaning == "when" and any(t.meaning in ("date", "year") for t in earlier[-3:]):
        return Kind.GRAMMAR  # "the year when"
    if meaning == "it":
        return Kind.GRAMMAR if last is not None and is_auxiliary(last) else Kind.WORD
    if meaning in lexicon.MODALS or meaning in lexicon.QUESTION_WORDS:
        return Kind.WORD
    return Kind.GRAMMAR if meaning in lexicon.GRAMMAR else Kind.WORD


def _tell_senses_apart(reading: Reading) -> None:
    """Of the few words that are grammar in one place and content in another."""
    words = reading.words
    for at, term in enumerate(words):
        if term.meaning not in _TWO_SENSES:
            continue
        later = words[at + 1 :]
        if term.kind is Kind.LINK and term.meaning == "have" and any(w.past for w in later):
            term.kind, term.meaning = Kind.GRAMMAR, term.token.key
        if is_grammar(term, lexicon.DO) and any(map(is_auxiliary, words[:at])):
            term.kind, term.meaning = Kind.WORD, "do"
        # A phone number is not a number of phones.
        if term.kind is Kind.WORD and term.meaning == "number":
            modified = (
                at > 0
                and words[at - 1].kind is not Kind.GRAMMAR
                and words[at - 1].meaning not in lexicon.QUALIFIERS
            )
            counts = term.token.key not in ("number", "numbers") or (
                bool(later) and is_grammar(later[0], {"of"}) and not modified
            )
            term.meaning = "number" if counts else "numeral"
        determined = at and is_grammar(words[at - 1], lexicon.DETERMINERS, {"'s"})
        if term.meaning in lexicon.MODALS and determined:
            term.meaning = f"a {term.meaning}"  # A will, a can.
        if term.kind is Kind.WORD and later and _means_in(term, later[0], reading):
            term.kind, term.meaning = Kind.GRAMMAR, "in"
        if is_grammar(term, {"on"}) and at and words[at - 1].meaning in lexicon.TOPICAL:
            term.kind, term.meaning = Kind.WORD, "about"
        # An article that has no noun is a letter: hepatitis a.
        if is_grammar(term, {"a"}) and (not later or later[0].kind is Kind.GRAMMAR):
            term.kind = Kind.WORD
    if any(term.token.key == "be" and term.meaning == "locate" for term in words):
        for term in words:
            if term.meaning == "can":
                term.kind = Kind.GRAMMAR


def _means_in(term: Term, following: Term, reading: Reading) -> bool:
    """Within a town is in it, but a transfer within a bank is not any transfer at it."""
    if following is reading.asker:
        return term.meaning in ("within", "during") and following.meaning == "what"
    placed = any(w.meaning in lexicon.PLACED and w.kind is not Kind.NAME for w in reading.words)
    return term.meaning == "within" and placed and following.kind is not Kind.NUMBER


def _governs_answer(following: Term | None, reading: Reading) -> bool:
    """Whether a preposition with this after it has no noun of its own."""
    if following is None or following is reading.asker:
        return True
    return is_grammar(following, lexicon.LOOSE, lexicon.DIRECTED, {"which"})


def _find_markers(reading: Reading) -> None:
    words = reading.words
    marker, run = "", 0
    for at, term in enumerate(words):
        following = words[at + 1] if at + 1 < len(words) else None
        strict = term.kind is Kind.WORD and term.meaning in lexicon.STRICT
        if strict or is_grammar(term, lexicon.LOOSE, lexicon.DIRECTED):
            marker, run = term.meaning, run + 1
            if _governs_answer(following, reading):
                reading.answer_marker = reading.answer_marker or marker
                marker = ""
                if term.meaning == "from":
                    term.kind, term.meaning = Kind.WORD, "origin"
            elif at and words[at - 1].kind is Kind.LINK and marker in ("to", "with"):
                marker = "of"
            elif (
                at > 1 and words[at - 2] is reading.asker and is_grammar(words[at - 1], lexicon.BE)
            ):
                term.kind = Kind.WORD  # "What is in X?" is not "What is X?".
            term.run, run = run, run + 1
        elif is_grammar(term, {"'s"}):
            for owner in words[:at]:
                if owner.run == run:
                    owner.marker = "'s"
            run += 1
        elif is_grammar(term, lexicon.DETERMINERS):
            if at and words[at - 1].run == run:
                marker = ""
            run += 1
        elif term.verb or term.kind in (Kind.GRAMMAR, Kind.ASK) or is_auxiliary(term):
            term.run, marker, run = run + 1, "", run + 2
        else:
            term.marker, term.run = marker, run
        if term.pause and not _continues_name(reading, term, following):
            marker, run = "", run + 1


def _continues_name(reading: Reading, term: Term, following: Term | None) -> bool:
    """As after the comma in "Who lives in Leith, Edinburgh?", but not in "In Leith, Anna..."."""
    named = following is not None and following.kind in (Kind.NAME, Kind.NUMBER)
    return named and term.kind is Kind.NAME and reading.asker in reading.before(term)


def _find_focus(reading: Reading) -> None:
    if reading.yes_no:
        return
    rest = reading.after(reading.asker) if reading.asker else reading.words
    while reading.asker and rest and rest[0].token is reading.asker.token:
        rest = rest[1:]
    if reading.asker and rest and rest[0].kind is not Kind.GRAMMAR and not is_auxiliary(rest[0]):
        reading.headed = not rest[0].verb
    elif rest and is_grammar(rest[0], lexicon.BE):
        rest = rest[1:]
    elif reading.asker and rest:
        return
    elif reading.asker:
        rest = reading.words  # "The capital of Australia is what?"
    for at, term in enumerate(rest):
        if term.marker == "'s" or is_grammar(term, lexicon.DETERMINERS, {"'s"}):
            continue
        if is_grammar(term, {"of"}) and at and rest[at - 1].meaning in ("type", "class"):
            continue
        if term.kind is Kind.GRAMMAR or term.verb or is_auxiliary(term):
            relative = any(is_grammar(each, lexicon.RELATIVES) for each in rest[at : at + 2])
            named = any(each.focus for each in rest[:at]) and at + 1 < len(rest)
            reading.headed = reading.headed or (relative and named)
            break
        if term.kind is Kind.NAME and at and rest[at - 1].focus:
            # "What is the county X is located in?"
            clause = any(each.verb or is_auxiliary(each) for each in rest[at:])
            reading.headed = reading.headed or clause
            break
        term.focus = term.kind is Kind.WORD


def _without_repeats(reading: Reading) -> list[Term]:
    """Less the second half of "spouse or spouse", "type of class" and "where is the place"."""
    terms: list[Term] = []
    for term in reading.words:
        meanings = [each.meaning for each in terms]
        if term.kind is Kind.GRAMMAR or (term.focus and term.meaning == reading.asks):
            continue
        if term.kind is not Kind.NAME and meanings[-1:] == ["or"] and _alike(terms[-2:-1], term):
            terms.pop()
        elif term.meaning not in meanings or term.meaning not in ("type", "origin", *lexicon.LINKS):
            terms.append(term)
    return terms


def _alike(earlier: list[Term], term: Term) -> bool:
    both = {term.meaning, *(each.meaning for each in earlier)}
    groups = lexicon.HEADS + lexicon.ALTERNATIVES
    heads = any(each.focus for each in earlier) and any(both <= group for group in groups)
    return bool(earlier) and (len(both) == 1 or heads)
