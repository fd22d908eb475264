"""Tool calls and embeddings on llama-server."""

from tests.support.services.llama_cpp import converted
from tests.support.suites.embeddings import MINILM, Embeddings
from tests.support.suites.tool_calls import GRANITE, ToolCalls


class TestEmbeddings(Embeddings):
    runtime, context = {}, 512

    @staticmethod
    def uri():
        return f"file://{converted(MINILM)}"


class TestToolCalls(ToolCalls):
    runtime = {}

    @staticmethod
    def uri():
        return f"file://{converted(GRANITE)}"
