"""What stands around a question, written as the pair model reads it."""

from collections.abc import Sequence
from itertools import groupby

from errata_gateway.routing.words.text import CONTENT, Text

MARKER = "[MASK]"
"""Stands where the question does. Users' text is in lower case, so it cannot spell this."""

_WINDOW_WORDS = 90
_ASSISTANT_WORDS = 24
_OPENING_WORDS, _CLOSING_WORDS = 50, 25


def shortened(role: str, text: str) -> str:
    """Shortens an earlier turn for the pair model. What it sets up is at its start or its end."""
    opening = _ASSISTANT_WORDS if role == "assistant" else _OPENING_WORDS + _CLOSING_WORDS
    words = text[: 20 * opening].split()
    if len(words) <= opening:
        return " ".join(words)
    if role == "assistant":
        return " ".join(words[:opening])
    closing = text[-20 * _CLOSING_WORDS :].split()[-_CLOSING_WORDS:]
    return " ".join((*words[:_OPENING_WORDS], "...", *closing))


def without(wording: Text, turn: Text) -> str:
    """The turn, with "it" in the place of what it has of the wording."""
    own = {word.text for word in wording.words}
    pieces, written = [], 0
    for shared, run in groupby(turn.words, key=lambda word: word.text in own):
        words = list(run)
        if shared and any(word.weight > CONTENT for word in words):
            pieces += [turn.source[written : words[0].start], "it"]
            written = words[-1].end
    return "".join((*pieces, turn.source[written:]))


def windows(earlier: Sequence[tuple[str, Text]], message: Text, span: tuple[int, int]) -> list[str]:
    """The conversation in pieces that each fit the model, the latest first.

    Every piece ends with the marker's turn, so that it is weighed against the question.
    """
    pieces = [[message.for_model(span, MARKER)]]
    length = len(message.words) - (span[1] - span[0])
    for role, turn in reversed(earlier):
        if length + len(turn.words) > _WINDOW_WORDS:
            pieces.append([MARKER])
            length = 0
        pieces[-1].append(f"{'bot' if role == 'assistant' else 'me'}: {turn.for_model()}")
        length += len(turn.words)
    return [
        " ".join((*reversed(turns), f"me: {last}")) if turns else last for last, *turns in pieces
    ]
