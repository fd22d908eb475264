"""How the engines differ, as far as code outside this folder needs to know.

This module imports nothing of Errata's and does no I/O, so even the resource models can use it.
"""

from dataclasses import dataclass
from typing import Literal

EngineName = Literal["llama.cpp", "vllm", "ollama", "lmstudio"]
DEFAULT_ENGINE: EngineName = "llama.cpp"


@dataclass(frozen=True)
class Traits:
    """The facts about one engine that other code depends on."""

    title: str
    """Its name in a message."""
    base_format: Literal["gguf", "safetensors"]
    """The form of the base that it loads."""
    adapters: Literal["at start", "while running", "fused"]
    """When it loads an adapter. A fused one is merged into a whole copy of the base instead."""
    thinking_fields: tuple[str, ...]
    """The fields of a chat request that it reads the thinking mode from. The first given wins."""
    slots: int = 4
    """How many requests it is taken to run at once, unless the ModelSource says."""
    step_batch: int | None = None
    """How many questions a step may ask together, if the engine has room for many beside clients'
    requests. Otherwise a step asks as many as there are slots."""
    runs_in_pods: bool = True
    """Whether it can be used on Kubernetes, and not only in local mode."""
    takes_args: bool = True
    """Whether it can be given `runtime.args`."""
    embeds: bool = True
    """Whether it can serve an embedding model."""
    caps_context: bool = False
    """Whether it refuses to start with a longer context than the model was trained for."""
    reserves_adapter_modules: bool = False
    """Whether it must be told at start which modules adapters touch, to reserve their memory."""
    greedy_choices: bool = True
    """Whether it gives several choices at temperature 0."""
    streams_usage: bool = False
    """Whether a stream ends with its token counts even if the request did not ask for them."""
    logprobs: Literal["always", "not with streamed tools", "never"] = "always"
    """When it gives log-probabilities."""
    logprobs_field: str | None = None
    """A field of its own by which a client can ask for them."""
    threads_variable: str | None = None
    """The variable that sets its threads, if it would otherwise count all of a node's cores."""
    devices_variable: str | None = None
    """The variable that names its CUDA devices, if it would otherwise fall back to the CPU."""
    maps_base: bool = False
    """It maps the store's own file of the base, so a change to that file reaches its replies."""
    conda_package: str | None = None
    """The tested build on conda-forge, which local mode fetches if the program is not on PATH."""


TRAITS: dict[EngineName, Traits] = {
    "llama.cpp": Traits(
        title="llama.cpp",
        base_format="gguf",
        adapters="at start",
        thinking_fields=("chat_template_kwargs",),
        streams_usage=True,
        logprobs="not with streamed tools",
        logprobs_field="n_probs",
        threads_variable="LLAMA_ARG_THREADS",
        devices_variable="LLAMA_ARG_DEVICE",
        maps_base=True,
        conda_package="llama.cpp ==9222 cpu*",
    ),
    "vllm": Traits(
        title="vLLM",
        base_format="safetensors",
        adapters="while running",
        thinking_fields=("chat_template_kwargs", "reasoning_effort"),
        slots=32,  # It runs as many as fit in its memory.
        step_batch=16,
        caps_context=True,
        reserves_adapter_modules=True,
        greedy_choices=False,
    ),
    "ollama": Traits(
        title="Ollama",
        base_format="gguf",
        adapters="fused",
        # Ollama reads `think` only on its own API, which Errata does not use.
        thinking_fields=("reasoning", "reasoning_effort"),
        takes_args=False,
        conda_package="ollama ==0.24.0 cpu*",
    ),
    "lmstudio": Traits(
        title="LM Studio",
        base_format="gguf",
        adapters="fused",
        thinking_fields=("reasoning_effort",),
        runs_in_pods=False,
        embeds=False,
        logprobs="never",
    ),
}


def engines_that_load(base_format: str, *, embedding: bool = False) -> list[EngineName]:
    """The engines that can serve a base which exists in this form alone."""
    return [
        name
        for name, traits in TRAITS.items()
        if traits.base_format == base_format and (traits.embeds or not embedding)
    ]
