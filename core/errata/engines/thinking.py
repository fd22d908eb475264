"""Works out the thinking mode of a chat request, for both the gateway and the sidecar.

A request has several fields, its *controls*, that can set the mode, and each engine reads only
some. If they agree, the sidecar restates them as the one that its engine reads. If no repair can
hold under them, it restates nothing, and the engine goes by the controls that it knows.
"""

import re
from dataclasses import dataclass
from typing import Any

from errata.resources import Serving

SWITCH, EFFORT, NESTED_EFFORT = "chat_template_kwargs", "reasoning_effort", "reasoning"
UNREADABLE = "thinking-unreadable"

# A repair is always asked at the level that its template takes by default.
_LEVELS = {"none": False} | dict.fromkeys(
    ("minimal", "low", "medium", "high", "xhigh", "max"), True
)
# The fields that limit reasoning: two of llama-server's, and one of vLLM's. -1 means no limit.
_BUDGETS = ("thinking_budget_tokens", "reasoning_budget_tokens", "thinking_token_budget")
_THINK = re.compile(r"(?<!<)/think\b")


@dataclass(frozen=True)
class Mode:
    """The thinking mode of one request, and whether a repair can answer in it."""

    requested: bool | None
    """The mode that the request asks for. It is None if its controls are absent or disagree."""
    thinking: bool
    """The mode that the engine runs."""
    obstacle: str | None = None
    """Why no repair holds under these settings."""
    deciding: tuple[str, ...] = ()
    """If there is an obstacle, the names of the request's controls that the engine reads."""


def mode(body: dict[str, Any], serving: Serving, can_think: bool, always: bool = False) -> Mode:
    """Works out a chat body's mode. `always` is for a model whose thinking cannot be turned off."""
    controls = _controls(body)
    said = set(controls.values())
    requested = next(iter(said)) if len(said) == 1 else None
    thinking = always or (can_think and (serving.thinking if requested is None else requested))
    if None in said:
        obstacle: str | None = UNREADABLE
    elif not always and (len(said) > 1 or (can_think and _switched_by_text(body, thinking))):
        obstacle = "thinking-conflict"
    else:
        obstacle = _obstacle(body, can_think, thinking)
    if obstacle is None:
        return Mode(requested, thinking)
    deciding = tuple(name for name in serving.traits.thinking_fields if name in controls)
    own = controls[deciding[0]] if deciding else None
    thinking = always or (can_think and (serving.thinking if own is None else own))
    return Mode(requested, thinking, obstacle, deciding)


def _controls(body: dict[str, Any]) -> dict[str, bool | None]:
    """Returns the mode that each given control asks for, or None for one that cannot be read."""
    controls: dict[str, bool | None] = {}
    options, nested = body.get(SWITCH), body.get(NESTED_EFFORT)
    if isinstance(options, dict) and (switch := options.get("enable_thinking")) is not None:
        controls[SWITCH] = switch if isinstance(switch, bool) else None
    if not isinstance(nested, dict | None):
        controls[NESTED_EFFORT] = None
    inner = nested.get("effort") if isinstance(nested, dict) else None
    for name, level in ((EFFORT, body.get(EFFORT)), (NESTED_EFFORT, inner)):
        if level not in (None, ""):
            controls[name] = _LEVELS.get(level) if isinstance(level, str) else None
    return controls


def _switched_by_text(body: dict[str, Any], thinking: bool) -> bool:
    """Whether a message turns the model to the other mode, while the engine's stays as it is.

    Qwen3 and SmolLM3 obey /no_think, and SmolLM3 obeys /think in its system prompt.
    """
    messages = body.get("messages")
    if thinking:
        return "/no_think" in str(messages)
    first = messages[0] if isinstance(messages, list) and messages else None
    briefs = isinstance(first, dict) and first.get("role") in ("system", "developer")
    return briefs and _THINK.search(str(first)) is not None


def _obstacle(body: dict[str, Any], can_think: bool, thinking: bool) -> str | None:
    # The other formats put tags into the answer, even the empty pair that turns thinking off.
    if can_think and body.get("reasoning_format") not in (None, "auto", "deepseek"):
        return "reasoning-format"
    # A repair was validated with reasoning that ends by itself, and is checked by reading it.
    if thinking and any(body.get(name) not in (None, -1) for name in _BUDGETS):
        return "thinking-budget"
    if thinking and body.get("include_reasoning") not in (None, True):
        return "reasoning-hidden"
    return None
