"""One verdict of the judge, read from the probabilities of its first token."""

import math
from collections.abc import Awaitable, Callable
from typing import Any

from errata.judging import prompt
from errata.repair.scopes import Turns

Ask = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]
"""Sends an OpenAI chat body that has no `model` to the judge, and returns the first choice."""

# A longer text is not judged: cutting it might remove the very words that change the answer.
LONGEST_TEXT = 2000
# The most that vLLM and Ollama allow by default.
_TOP_TOKENS = 20
# Below this probability of Yes and No together, the model was about to say something else.
_LEAST_PROBABILITY = 0.5
# vLLM writes -9999 for a token that is impossible.
_LEAST_LOGPROB = -50.0
# Some engines show a token's leading space as the tokenizer's own marker.
_SPACES = " \u0120\u2581"


async def log_odds(ask: Ask, stored_question: str, asked: str, earlier: Turns = ()) -> float | None:
    """The log-odds that the stored question's answer is the right and complete reply to `asked`.

    None means that there is no verdict: a text is too long, the engine gave no probabilities, or
    the model would not say Yes or No. Whatever `ask` raises is left to the caller.
    """
    if max(len(stored_question), len(asked)) > LONGEST_TEXT:
        return None
    body = prompt.chat_body([prompt.case_message(stored_question, asked, earlier)], max_tokens=1)
    candidates = _first_token(await ask(body | {"logprobs": True, "top_logprobs": _TOP_TOKENS}))
    yes, no = (_probability(word, candidates) for word in (prompt.YES, prompt.NO))
    if yes + no < _LEAST_PROBABILITY:
        return None
    # A word that is not listed is at most as likely as the last one that is.
    unlisted = min(probability for _, probability in candidates)
    return math.log(yes or unlisted) - math.log(no or unlisted)


def _first_token(choice: dict[str, Any]) -> list[tuple[str, float]]:
    """The likeliest first tokens and their probabilities, or none if the reply lacks them."""
    try:
        listed = choice["logprobs"]["content"][0]["top_logprobs"]
        # llama-server writes null for a token that is impossible.
        given = [(entry["token"], entry["logprob"]) for entry in listed]
        return [
            (str(token), math.exp(min(0.0, max(_LEAST_LOGPROB, logprob))))
            for token, logprob in given
            if logprob is not None
        ]
    except (LookupError, TypeError):
        return []


def _probability(word: str, candidates: list[tuple[str, float]]) -> float:
    return sum(
        probability
        for token, probability in candidates
        if token.strip(_SPACES).casefold() == word.casefold()
    )
