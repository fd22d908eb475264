"""Asking for the log-probabilities of an answer's tokens, and what they say of it."""

import math
from collections.abc import Sequence
from typing import Any

from errata.resources import ModelSource
from errata_gateway.protocols.engine import EngineError, InjectedLogprobs

FEATURES = ("mean_logprob", "least_logprob", "unsure_share", "log_tokens")
# Engines write a probability of 0 as -9999, or as the lowest float.
_FLOOR = -20.0
_UNSURE = math.log(0.5)


def wanted(body: dict[str, Any], model: ModelSource) -> tuple[dict[str, Any], InjectedLogprobs]:
    """The fields to add to a client's request, and what then must be kept from the client."""
    traits = model.spec.runtime.traits
    streams_tools = body.get("stream") and body.get("tools")
    if traits.logprobs == "never" or (streams_tools and traits.logprobs != "always"):
        return {}, None
    # With this option, llama-server would give the sampler's probabilities, which say nothing at
    # temperature 0.
    raw = {"post_sampling_probs": False} if body.get("post_sampling_probs") else {}
    one = {"logprobs": True, "top_logprobs": 1} | raw
    if asked := body.get("logprobs"):
        plain = asked is True and _some(body.get("top_logprobs", 1))
        return (raw, None) if plain else (one, "alternatives")
    if traits.logprobs_field and _some(body.get(traits.logprobs_field)):
        return raw, None
    return one, "logprobs"


def _some(alternatives: object) -> bool:
    """Whether this is a positive count. With any other, an engine may omit the chosen token too."""
    return type(alternatives) is int and 0 < alternatives < 2**31


def may_have_caused(refusal: EngineError) -> bool:
    """Whether asking for log-probabilities may have caused the engine's error.

    If so, the request is sent again without them, and an error is then the client's own.
    """
    return refusal.status in (400, 422, 501) or "logprob" in str(refusal).lower()


def features(logprobs: Sequence[float]) -> dict[str, float]:
    if not (values := [min(0.0, max(_FLOOR, logprob)) for logprob in logprobs]):
        return {}
    count = len(values)
    unsure = sum(logprob < _UNSURE for logprob in values)
    found = sum(values) / count, min(values), unsure / count, math.log(count)
    return dict(zip(FEATURES, found, strict=True))
