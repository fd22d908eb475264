"""The class that starts each engine and speaks to it."""

from errata.engines.interface import Engine
from errata.engines.llama_cpp import LlamaCpp
from errata.engines.lmstudio import LmStudio
from errata.engines.ollama import Ollama
from errata.engines.traits import EngineName
from errata.engines.vllm import Vllm

ENGINES: dict[EngineName, type[Engine]] = {
    "llama.cpp": LlamaCpp,
    "vllm": Vllm,
    "ollama": Ollama,
    "lmstudio": LmStudio,
}
