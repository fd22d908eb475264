"""Whether a model can call tools, and what becomes of a request's tools when it cannot."""

import re

from errata.endpoint import EngineError, Json
from errata.resources import Base, Serving

# A base's tool format is one of these, or the name of the vLLM parser that reads its calls.
NO_TOOLS, UNKNOWN_FORMAT = "none", "unknown"
# For a base that was prepared before formats were recorded. Other families have several.
_BY_ARCHITECTURE = {"Qwen2ForCausalLM": "hermes", "Qwen3ForCausalLM": "hermes"}
_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")
_OPTIONAL = (None, "auto", "none")


def format_of(base: Base) -> str:
    return base.tool_format or _BY_ARCHITECTURE.get(base.architecture, UNKNOWN_FORMAT)


def vllm_arguments(serving: Serving, tool_format: str) -> list[str]:
    """They go before the user's own, which win."""
    if _has_flag(serving, "tool.call.parser"):
        return ["--enable-auto-tool-choice"]
    if tool_format in (NO_TOOLS, UNKNOWN_FORMAT):
        return []
    return ["--enable-auto-tool-choice", "--tool-call-parser", tool_format]


def obstacle(serving: Serving, tool_format: str) -> str | None:
    """Why a model cannot call tools with these settings, if it cannot."""
    if serving.engine == "ollama":
        if ".Tools" in ((serving.ollama and serving.ollama.template) or ""):
            return None
        return "on Ollama, that takes a runtime.ollama.template with .Tools"
    if serving.engine == "lmstudio":  # It has a prompt of its own for any template.
        return None
    if tool_format == NO_TOOLS and not _has_flag(serving, "chat.template(.file)?"):
        return "its chat template has no place for them"
    if serving.engine == "vllm" and not vllm_arguments(serving, tool_format):
        return "no parser is known for its calls, so runtime.args must give --tool-call-parser"
    return None


def _has_flag(serving: Serving, pattern: str) -> bool:
    return any(re.match(f"--{pattern}(=|$)", argument) for argument in serving.args)


def offered(body: Json, why_not: str | None) -> Json:
    """A chat body with only the tools that can be called. A call that is forced must be possible.

    `why_not` is the model's obstacle to calling any.
    """
    functions = _functions(body)
    if functions and not why_not:
        return body | {"tools": functions}
    if body.get("tool_choice") not in _OPTIONAL:
        cause = f"this model cannot call tools: {why_not}" if functions else "no function is given"
        raise EngineError(400, f"`tool_choice` forces a tool call, but {cause}.")
    return {name: value for name, value in body.items() if name not in _FIELDS}


def as_required(body: Json) -> Json:
    """For an engine that can force a call but not a named one: only that tool is offered."""
    if not isinstance(choice := body.get("tool_choice"), dict):
        return body
    named = [tool for tool in _functions(body) if _name(tool) == _name(choice)]
    if not named:
        raise EngineError(400, "`tool_choice` must name one of the functions in `tools`.")
    return body | {"tools": named, "tool_choice": "required"}


def _functions(body: Json) -> list[Json]:
    """No engine can call a tool of another type, such as one that OpenAI hosts."""
    tools = body.get("tools") or []
    if isinstance(tools, list) and all(isinstance(tool, dict) for tool in tools):
        functions = [tool for tool in tools if tool.get("type", "function") == "function"]
        if all(map(_name, functions)):
            return [{"type": "function"} | tool for tool in functions]
    raise EngineError(400, "`tools` must be a list of tools, and each function must have a name.")


def _name(tool: Json) -> str | None:
    match tool:
        case {"function": {"name": str(name)}}:
            return name
    return None
