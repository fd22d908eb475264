"""Tool calls and embeddings on Ollama."""

import openai
import pytest

from tests.support.services.llama_cpp import converted
from tests.support.suites.embeddings import MINILM, Embeddings
from tests.support.suites.tool_calls import GRANITE, ToolCalls

TEMPLATE = """\
{{- if .Tools }}<|start_of_role|>system<|end_of_role|>You are a helpful assistant with access to \
the following tools. You may call one or more tools to assist with the user query.

You are provided with function signatures within <tools></tools> XML tags:
<tools>
{{- range .Tools }}
{"type": "function", "function": {{ .Function }}}
{{- end }}
</tools>

For each tool call, return a json object with function name and arguments within \
<tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>.<|end_of_text|>
{{ end }}
{{- range .Messages }}<|start_of_role|>
{{- if eq .Role "tool" }}user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response>
{{- else }}{{ .Role }}<|end_of_role|>{{ .Content }}{{ end }}
{{- if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|end_of_text|>
{{ end }}<|start_of_role|>assistant<|end_of_role|>"""


class TestEmbeddings(Embeddings):
    runtime, context = {"engine": "ollama"}, 512

    @staticmethod
    def uri():
        return f"file://{converted(MINILM)}"


class TestToolCalls(ToolCalls):
    runtime = {"engine": "ollama", "ollama": {"template": TEMPLATE}}

    @staticmethod
    def uri():
        return f"file://{converted(GRANITE)}"

    def test_a_named_tool_is_the_one_that_is_called(self, server):
        with pytest.raises(openai.BadRequestError, match="cannot force a tool call"):
            super().test_a_named_tool_is_the_one_that_is_called(server)
