"""For vLLM's Python. Prints its prompts and parsed replies for the cases on standard input."""

import json
import sys

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.reasoning import ReasoningParserManager


def prompt(tokenizer, messages, thinking):
    # With --chat-template-content-format string, the messages reach the template as they are.
    return tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, enable_thinking=thinking
    )


def parsed(tokenizer, parser, reply, thinking):
    options = {"chat_template_kwargs": {"enable_thinking": thinking}}
    reader = ReasoningParserManager.get_reasoning_parser(parser)(tokenizer, **options)
    request = ChatCompletionRequest(model="chat", messages=[], **options)
    return [(text or "").strip() for text in reader.extract_reasoning(reply, request)]


found = {}
for name, case in json.load(sys.stdin).items():
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_file(case["tokenizer"]), **case["settings"]
    )
    found[name] = {
        "prompts": [prompt(tokenizer, *asked) for asked in case["conversations"]],
        "replies": [parsed(tokenizer, case["parser"], *reply) for reply in case["replies"]],
    }
print(json.dumps({"found": found, "known": ReasoningParserManager.list_registered()}))
