"""Whether a model can call tools on its engine."""

import re

from errata.resources import Base, Serving

# A base's tool format is one of these, or the name of the vLLM parser that reads its calls.
NO_TOOLS, UNKNOWN_FORMAT = "none", "unknown"
# The formats of bases that were prepared before formats were recorded. Other families have several,
# so theirs cannot be told from the architecture.
_BY_ARCHITECTURE = {"Qwen2ForCausalLM": "hermes", "Qwen3ForCausalLM": "hermes"}


def format_of(base: Base) -> str:
    return base.tool_format or _BY_ARCHITECTURE.get(base.architecture, UNKNOWN_FORMAT)


def vllm_arguments(serving: Serving, tool_format: str) -> list[str]:
    """Returns the flags that turn on tool calls. They go before the user's own, which win."""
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
