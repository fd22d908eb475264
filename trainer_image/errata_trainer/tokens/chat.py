"""Conversations as token ids, rendered as the engine renders them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import gguf
from transformers.utils.chat_template_utils import render_jinja_template

from errata.resources import Message, Unrepairable
from errata_trainer.checkpoint import invalid, read_json, unsupported
from errata_trainer.tokens.vocabulary import Vocabulary

_QUESTION = Message(role="user", content="Ready?")
_REPLY = Message(role="assistant", content="Quite ready")
_MARK = "Marked here"
_TAG = re.compile(r"</?think>", re.IGNORECASE)
_ALWAYS_THINKS = Unrepairable(
    reason="AlwaysThinks",
    message="The chat template always thinks, and checking a repair needs replies that do not.",
)

MOST_TOKENS = 4096
"""In an example that thinks: prompt, reasoning and answer together."""


@dataclass(frozen=True)
class Example:
    prompt: tuple[int, ...]
    answer: tuple[int, ...]
    """The final tokens of the target, with the end token."""
    thought: tuple[int, ...] = ()
    """What comes before them with thinking on: opening tag, reasoning and closing boundary."""

    @property
    def target(self) -> tuple[int, ...]:
        return self.thought + self.answer


class ExampleRefusedError(Exception):
    """This reasoning cannot be trained on."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message


class TemplateRefusedError(Exception):
    """The chat template cannot render these messages."""


_kept: dict[Path, Vocabulary] = {}
_MOST_KEPT = 4


def keep(directory: Path) -> None:
    """Load a prepared checkpoint's tokenizer for every later Chat. Its files never change."""
    directory = directory.resolve()
    _kept[directory] = _kept.pop(directory) if directory in _kept else Vocabulary(directory)
    if len(_kept) > _MOST_KEPT:
        del _kept[next(iter(_kept))]


class Chat:
    def __init__(self, directory: Path) -> None:
        self.vocabulary = _kept.get(directory.resolve()) or Vocabulary(directory)
        self._template = read_template(directory)
        try:
            plain = self._render([_QUESTION])
            self.can_think = self._render([_QUESTION], thinking=True) != plain
            closing = self._render([_QUESTION, _REPLY]).partition(_REPLY.content)[2]
        except TemplateRefusedError as error:
            raise invalid(f"The chat template cannot render a plain question: {error}") from error
        if _QUESTION.content not in plain:
            raise invalid("The chat template leaves the user's message out of the prompt.")
        self.unrepairable = _ALWAYS_THINKS if plain.rstrip().endswith("<think>") else None
        self.can_think &= self.unrepairable is None
        self.end = self._end_token(closing)
        # The template decides, as in Transformers. With this set, the engine removes the start
        # token from the rendered text and adds it back as a token, so it is never doubled.
        start = self.vocabulary.text(self.vocabulary.bos)
        self.start = start if self._template_uses_start(start, plain) else ""

    def text(self, messages: Sequence[Message], *, thinking: bool = False) -> str:
        """The prompt, less the start token that the engine adds."""
        return self._render(messages, thinking=thinking).removeprefix(self.start)

    def prompt(self, messages: Sequence[Message], *, thinking: bool = False) -> list[int]:
        """The ids that the engine generates from."""
        return self.vocabulary.encode_prompt(self.start + self.text(messages, thinking=thinking))

    def example(
        self, messages: Sequence[Message], answer: str, reasoning: str | None = None
    ) -> Example:
        """With a reasoning, thinking is on, and ExampleRefusedError says why it will not do."""
        answer = answer.strip()
        spelled = self.vocabulary.encode_answer(answer)
        if reasoning is None:
            return Example(tuple(self.prompt(messages)), (*spelled, self.end))
        self._check(reasoning, answer)
        opening, closing = self._frame
        thought = self._left_to_open(messages, opening) + reasoning.strip() + closing
        text = self.start + self.text(messages, thinking=True)
        prompt = self.vocabulary.encode_prompt(text)
        whole = self.vocabulary.encode_prompt(text + thought + answer)
        if len(whole) + 1 > MOST_TOKENS:
            raise ExampleRefusedError(
                "TooLong",
                f"The conversation, reasoning and answer take {len(whole) + 1:,} tokens, "
                f"and at most {MOST_TOKENS:,} can be trained on.",
            )
        between = whole[len(prompt) : len(whole) - len(spelled)]
        if prompt + between + spelled != whole:
            raise ExampleRefusedError(
                "AmbiguousBoundary",
                "The prompt or the answer has other tokens beside the reasoning than it has alone, "
                "so it is not clear where the reasoning starts and ends.",
            )
        return Example(tuple(prompt), (*spelled, self.end), tuple(between))

    def write(self, writer: gguf.GGUFWriter, rows: int) -> None:
        self.vocabulary.write(writer, rows)
        writer.add_chat_template(self._template)
        writer.add_eos_token_id(self.end if self.vocabulary.eos is None else self.vocabulary.eos)
        # Without this the engine would run on past an end token whose name it does not know.
        writer.add_eot_token_id(self.end)
        writer.add_add_bos_token(bool(self.start))
        writer.add_add_eos_token(False)

    def _check(self, reasoning: str, answer: str) -> None:
        if not self.can_think or not _TAG.search(self._template):
            message = "The chat template has no thinking mode that uses <think> and </think>."
            raise ExampleRefusedError("CannotThink", message)
        for name, text in ("reasoning", reasoning), ("answer", answer):
            if not text.strip():
                raise _malformed(f"The {name} is empty.")
            if tag := _TAG.search(text):
                raise _malformed(f"The {name} holds the tag {tag[0]}.")
            if held := self.vocabulary.controls.intersection(self.vocabulary.encode_prompt(text)):
                token = self.vocabulary.text(min(held))
                raise _malformed(f"The {name} holds the control token {token}.")

    @cached_property
    def _frame(self) -> tuple[str, str]:
        """What the template puts around a turn's reasoning. Qwen3's, if it never shows any."""
        turn = self._render([_QUESTION, _REPLY], thinking=True, reasoning=_MARK)
        found = re.search(rf"(<think>\s*){_MARK}(\s*</think>\s*){_REPLY.content}", turn)
        return (found[1], found[2]) if found else ("<think>\n", "\n</think>\n\n")

    def _left_to_open(self, messages: Sequence[Message], opening: str) -> str:
        """The part of the opening that the prompt does not end with already."""
        # Tags in what the user wrote are only text, so look after it.
        marked = Message(role=messages[-1].role, content=messages[-1].content + _MARK)
        cue = self._render([*messages[:-1], marked], thinking=True).rpartition(_MARK)[2]
        tag = _TAG.search(cue)
        begun = cue[tag.start() :] if tag else ""
        if begun.rstrip() not in ("", "<think>"):
            raise _malformed(
                f"With thinking on, the chat template starts the reply with {begun[:60]!r}, "
                "where at most one open <think> may stand."
            )
        return opening[len(begun) :] if opening.startswith(begun) else ""

    def _template_uses_start(self, start: str, plain: str) -> bool:
        return "bos_token" in self._template and plain.startswith(start)

    def _end_token(self, closing: str) -> int:
        """What the template closes a reply with, which need not be the tokenizer's end token."""
        for token in self.vocabulary.encode_prompt(closing):
            if token in self.vocabulary.controls:
                return token
        if self.vocabulary.eos is None:
            raise invalid("Neither the chat template nor the tokenizer has an end token.")
        return self.vocabulary.eos

    def _render(
        self, messages: Sequence[Message], *, thinking: bool = False, reasoning: str | None = None
    ) -> str:
        now = datetime.now().astimezone()
        turns = [message.document() for message in messages]
        if reasoning is not None:
            turns[-1]["reasoning_content"] = reasoning
        try:
            rendered = render_jinja_template(
                [turns],
                chat_template=self._template,
                add_generation_prompt=messages[-1].role != "assistant",
                enable_thinking=thinking,
                bos_token=self.vocabulary.text(self.vocabulary.bos),
                eos_token=self.vocabulary.text(self.vocabulary.eos),
                # llama-server gives every template these two, and Llama 3's prints the second.
                datetime=now.strftime("%b %d %Y"),
                date_string=now.strftime("%d %b %Y"),
            )
        except Exception as error:
            # A template is a program that comes with the checkpoint, and can raise anything.
            raise TemplateRefusedError(str(error)[:300]) from error
        return str(rendered[0][0])


def _malformed(message: str) -> ExampleRefusedError:
    return ExampleRefusedError("MalformedReasoning", message)


def read_template(directory: Path, name: str = "default") -> str:
    file = directory / "chat_template.jinja"
    if file.exists():
        return file.read_text(encoding="utf-8", errors="replace")
    template = read_json(directory / "tokenizer_config.json").get("chat_template")
    if isinstance(template, list):
        named = {entry.get("name"): entry.get("template") for entry in template}
        template = named.get(name)
    if not isinstance(template, str) or not template:
        raise unsupported(
            "The checkpoint has no chat template. Name its instruction-tuned variant, "
            "or add chat_template.jinja."
        )
    return template
