"""A text completion's reply in the form of a chat's, the only one that the gateway reads."""

from collections.abc import Callable
from contextlib import suppress

import orjson

from errata.engines.endpoint import Json


def as_chat(rewrite: Callable[[bytes], bytes], *, streamed: bool) -> Callable[[bytes], bytes]:
    """Adds the translation to what rewrites a whole reply, or whole events of a stream."""
    if streamed:
        return lambda events: b"\n".join(map(_line_as_chat, rewrite(events).split(b"\n")))
    return lambda reply: _as_chat(rewrite(reply), "message")


def _line_as_chat(line: bytes) -> bytes:
    return b"data: " + _as_chat(line[5:].strip(), "delta") if line.startswith(b"data:") else line


def _as_chat(raw: bytes, field: str) -> bytes:
    """Translates one reply or event. Anything else, such as an error or a stream's end, is kept."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        document = orjson.loads(raw)
        for choice in document["choices"]:
            choice[field] = {"role": "assistant", "content": choice.pop("text")}
            if "tokens" in (choice.get("logprobs") or ()):
                choice["logprobs"] = {"content": _in_rows(choice["logprobs"])}
        return orjson.dumps(document)
    return raw


def _in_rows(columns: Json) -> list[Json]:
    """Turns a completion's log-probabilities, which are parallel lists, into a chat's form."""
    tokens = columns["tokens"]
    likeliest = columns.get("top_logprobs") or [None] * len(tokens)
    return [
        _token(token, logprob)
        | {"top_logprobs": [_token(*pair) for pair in (others or {}).items()]}
        for token, logprob, others in zip(tokens, columns["token_logprobs"], likeliest, strict=True)
    ]


def _token(token: str, logprob: float) -> Json:
    return {"token": token, "logprob": logprob}
