"""For vLLM's Python. Prints the calls that its parsers find in the replies on standard input."""

import json
import sys
from collections import defaultdict
from itertools import count

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.tool_parsers import ToolParserManager


class Vocabulary(defaultdict):
    """Has every token, since each model's parser looks for its own."""

    def get(self, token, default=None):
        return self[token]

    def __contains__(self, token):
        return True


class Tokenizer:
    vocab = Vocabulary(count(1).__next__, {"": 0})
    all_special_tokens = all_special_ids = ()

    def get_vocab(self):
        return self.vocab


asked, calls = json.load(sys.stdin), {}
request = ChatCompletionRequest(model="chat", messages=[], tools=asked["tools"])
for name, (parser, reply) in asked["replies"].items():
    reader = ToolParserManager.get_tool_parser(parser)(Tokenizer(), request.tools)
    found = reader.extract_tool_calls(reply, request).tool_calls
    calls[name] = [[call.function.name, json.loads(call.function.arguments)] for call in found]
print(json.dumps({"calls": calls, "known": ToolParserManager.list_registered()}))
