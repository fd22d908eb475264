"""For vLLM's Python. Prints the calls that its parsers find in the replies on standard input."""

import json
import re
import sys

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.tool_parsers import ToolParserManager


class Tokenizer:
    """Its tokens are the tags in a template. Parsers look up their own, and some go by them."""

    all_special_tokens = all_special_ids = ()

    def __init__(self, template):
        tags = {"<|python_tag|>", *re.findall(r"<[^<>\s]+>|\[/?[A-Z_]+\]", template)}
        self.vocab = {tag: number for number, tag in enumerate(sorted(tags))}

    def get_vocab(self):
        return self.vocab


asked, calls = json.load(sys.stdin), {}
request = ChatCompletionRequest(model="chat", messages=[], tools=asked["tools"])
for name, (parser, reply, template) in asked["replies"].items():
    reader = ToolParserManager.get_tool_parser(parser)(Tokenizer(template), request.tools)
    found = reader.extract_tool_calls(reply, request).tool_calls
    calls[name] = [[call.function.name, json.loads(call.function.arguments)] for call in found]
print(json.dumps({"calls": calls, "known": ToolParserManager.list_registered()}))
