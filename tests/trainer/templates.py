"""Real chat templates, from TRL's package and llama.cpp's source, with what each should show."""

import re
from dataclasses import dataclass
from importlib.resources import files

from tokenizers import AddedToken
from transformers.models.llama4 import processing_llama4

from errata.resources import Message
from tests.support.checkpoints import Language, small_language
from tests.trainer.bench import ask
from tests.trainer.upstream import models_directory

QUESTION, REASONING, ANSWER = ask("Where is the Varn Bridge?"), "It spans a fjord.", "Oslo"
CONVERSATIONS = [
    QUESTION,
    [Message(role="system", content="Réponds en français.\n"), *ask(" Why? ")],
    [*ask("Hello"), Message(role="assistant", content="Hi!\n\nAsk away."), *ask("And 2 + 2?")],
]
NEVER, SWITCH, ALWAYS = (False,), (False, True), (True,)
_TAG = re.compile(r"<[|\uff5c]?[\w\u2581]+[|\uff5c]?>|\[/?[A-Z_]+\]")
_DEEPSEEK_END = "<\uff5cend\u2581of\u2581sentence\uff5c>"


@dataclass(frozen=True)
class Case:
    file: str
    end: str
    modes: tuple[bool, ...] = NEVER
    parser: str | None = None
    dated: bool = False

    @property
    def source(self) -> str:
        if self.file == "llama4":
            return processing_llama4.chat_template
        path = files("trl") / "chat_templates" / f"{self.file}.jinja"
        if not path.is_file():
            path = models_directory() / "templates" / path.name
        return path.read_text(encoding="utf-8")

    def language(self) -> Language:
        """A small vocabulary, with the template's tags as tokens."""
        tokenizer = small_language().tokenizer
        tags = {"<s>", "</s>", *_TAG.findall(self.source)} - {"<think>"}
        tokenizer.add_special_tokens(sorted(tags))
        if "olmo" not in self.file:  # It spells them with ordinary tokens.
            tokenizer.add_tokens([AddedToken(t, normalized=False) for t in ("<think>", "</think>")])
        return Language(tokenizer, self.source, {"bos_token": "<s>", "eos_token": "</s>"})


CASES = {
    "qwen3": Case("qwen3_v2", "<|im_end|>", SWITCH, "qwen3"),
    "qwen3-instruct": Case("qwen3_instruct_2507_v2", "<|im_end|>"),
    "qwen3-thinking": Case("qwen3_thinking_2507", "<|im_end|>", ALWAYS, "qwen3"),
    "qwen3.5": Case("qwen3_5_think", "<|im_end|>", SWITCH, "qwen3"),
    "qwen3.6": Case("qwen3_6", "<|im_end|>", SWITCH, "qwen3"),
    "gemma3": Case("gemma3", "<end_of_turn>"),
    "gemma4": Case("google-gemma-4-31B-it", "<turn|>", SWITCH, "gemma4"),
    "gemma4-first": Case("gemma4_v2", "<turn|>", SWITCH, "gemma4"),
    "gemma4-latest": Case("gemma4_v10", "<turn|>", SWITCH, "gemma4"),
    "gpt-oss": Case("gptoss", "<|return|>", ALWAYS, "openai_gptoss", dated=True),
    "phi4": Case("phi4", "<|im_end|>"),
    "phi4-mini": Case("phi4_mini", "<|end|>"),
    "mistral-small": Case("Mistral-Small-3.2-24B-Instruct-2506", "</s>", dated=True),
    "ministral": Case("mistralai-Ministral-3-14B-Reasoning-2512", "</s>", ALWAYS, "mistral"),
    "granite3": Case("ibm-granite-granite-3.3-2B-Instruct", "<|end_of_text|>", dated=True),
    "granite4": Case("ibm-granite-granite-4.0", "<|end_of_text|>"),
    "smollm3": Case("smollm3_v2", "<|im_end|>", SWITCH, "qwen3", dated=True),
    "olmo3": Case("olmo3_instruct", "</s>"),
    "olmo3-think": Case("olmo3_think", "</s>", ALWAYS, "qwen3"),
    "llama4": Case("llama4", "<|eot|>"),
    "r1": Case("deepseek_r1_distill", _DEEPSEEK_END, ALWAYS, "qwen3"),
    "r1-first": Case("deepseek_r1_distill_v2", _DEEPSEEK_END, ALWAYS, "qwen3"),
}
