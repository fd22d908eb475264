"""What an engine is sent of the tools that a request offers."""

from errata.engines.endpoint import EngineError, Json

_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")
_OPTIONAL = (None, "auto", "none")


def offered(body: Json, why_not: str | None) -> Json:
    """Returns a chat body with only the tools that can be called.

    `why_not` says why the model cannot call any. Raises EngineError if the request forces a call
    that is not possible.
    """
    functions = _functions(body)
    if functions and not why_not:
        return body | {"tools": functions}
    if body.get("tool_choice") not in _OPTIONAL:
        cause = f"this model cannot call tools: {why_not}" if functions else "no function is given"
        raise EngineError(400, f"`tool_choice` forces a tool call, but {cause}.")
    return {name: value for name, value in body.items() if name not in _FIELDS}


def as_required(body: Json) -> Json:
    """Forces a named tool by offering only that one, for an engine that cannot be given a name."""
    if not isinstance(choice := body.get("tool_choice"), dict):
        return body
    named = [tool for tool in _functions(body) if _name(tool) == _name(choice)]
    if not named:
        raise EngineError(400, "`tool_choice` must name one of the functions in `tools`.")
    return body | {"tools": named, "tool_choice": "required"}


def _functions(body: Json) -> list[Json]:
    """Returns the tools that are functions. No engine can call others, such as OpenAI's own."""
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
