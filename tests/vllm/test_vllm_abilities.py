"""Tool calls and embeddings on vLLM's CPU build, with no arguments for either."""

from tests.support.suites.conformance import VLLM_ON_CPU
from tests.support.suites.embeddings import Embeddings
from tests.support.suites.tool_calls import ToolCalls


class TestEmbeddings(Embeddings):
    runtime, context = {"engine": "vllm", **VLLM_ON_CPU}, 256


class TestToolCalls(ToolCalls):
    runtime = {"engine": "vllm", **VLLM_ON_CPU}
