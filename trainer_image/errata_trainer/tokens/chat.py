"""Conversations as token ids, rendered as the engine renders them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import gguf

from errata.errors import ErrataError
from errata.resources import Message
from errata.resources.reasons import Reason
from errata.store import CHECKPOINT
from errata_trainer.checkpoint import invalid, read_template
from errata_trainer.tokens.template import QUESTION, REPLY, Frame, Template
from errata_trainer.tokens.template import TemplateRefusedError as TemplateRefusedError
from errata_trainer.tokens.vocabulary import Vocabulary

MOST_TOKENS = 4096
"""The most tokens in an example that thinks: prompt, reasoning and answer together."""


@dataclass(frozen=True)
class Example:
    """One thing to teach, as token ids: a prompt, and the target that should follow it."""

    prompt: tuple[int, ...]
    answer: tuple[int, ...]
    """The final tokens of the target, with the end token."""
    thought: tuple[int, ...] = ()
    """What comes before them with thinking on: opening tag, reasoning and closing boundary."""
    framing: tuple[int, int] = (0, 0)
    """How many tokens at the start and at the end of the thought are not its reasoning."""

    @property
    def target(self) -> tuple[int, ...]:
        return self.thought + self.answer


class ExampleRefusedError(ErrataError):
    """This reasoning cannot be trained on."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message


_kept: dict[Path, Vocabulary] = {}
_MOST_KEPT = 4

FILES = f"{CHECKPOINT}/*.json", f"{CHECKPOINT}/*.jinja"
"""The files of a base that a `Chat` reads."""


def keep(directory: Path) -> None:
    """Load a prepared checkpoint's tokenizer for every later Chat. Its files never change."""
    directory = directory.resolve()
    _kept[directory] = _kept.pop(directory) if directory in _kept else Vocabulary(directory)
    if len(_kept) > _MOST_KEPT:
        del _kept[next(iter(_kept))]


class Chat:
    """A checkpoint's chat template and tokenizer together, which turn messages into token ids."""

    def __init__(self, directory: Path) -> None:
        self.vocabulary = _kept.get(directory.resolve()) or Vocabulary(directory)
        bos, eos = map(self.vocabulary.text, (self.vocabulary.bos, self.vocabulary.eos))
        try:
            self.template = template = Template(read_template(directory), bos, eos)
            plain = template.render([QUESTION])
            closing = template.render([QUESTION, REPLY]).partition(REPLY.content)[2]
        except TemplateRefusedError as error:
            raise invalid(f"The chat template cannot render a plain question: {error}") from error
        if QUESTION.content not in plain:
            raise invalid("The chat template leaves the user's message out of the prompt.")
        self.can_think = template.can_think
        self.end = self._end_token(closing)
        # The template decides, as in Transformers. With this set, the engine removes the start
        # token from the rendered text and adds it back as a token, so it is never doubled.
        self.start = bos if "bos_token" in template.source and plain.startswith(bos) else ""

    def text(
        self, messages: Sequence[Message], *, thinking: bool = False, day: date | None = None
    ) -> str:
        """Renders the prompt, without the start token that the engine adds."""
        return self.template.render(messages, thinking=thinking, day=day).removeprefix(self.start)

    def prompt(self, messages: Sequence[Message], *, thinking: bool = False) -> list[int]:
        """Returns the token ids that the engine generates from."""
        return self.vocabulary.encode_prompt(self.start + self.text(messages, thinking=thinking))

    def example(
        self,
        messages: Sequence[Message],
        answer: str,
        reasoning: str | None = None,
        *,
        day: date | None = None,
    ) -> Example:
        """Builds a training example.

        With a reasoning, thinking is on, and ExampleRefusedError is raised if that reasoning cannot
        be trained on.
        """
        answer, encode = answer.strip(), self.vocabulary.encode_prompt
        spelled = self.vocabulary.encode_answer(answer)
        text = self.start + self.text(messages, thinking=reasoning is not None, day=day)
        if reasoning is None:
            if self.template.always_thinks:
                # Such a model answers only after its reasoning, so it is given an empty one.
                text += self._left_to_open(messages) + self._frame.closing
            return Example(tuple(encode(text)), (*spelled, self.end))
        self._check(reasoning, answer)
        opening, closing = self._left_to_open(messages), self._frame.closing
        prompt = encode(text)
        whole = encode(text + opening + reasoning.strip() + closing + answer)
        if len(whole) + 1 > MOST_TOKENS:
            raise ExampleRefusedError(
                Reason.TOO_LONG,
                f"The conversation, reasoning and answer take {len(whole) + 1:,} tokens, "
                f"and at most {MOST_TOKENS:,} can be trained on.",
            )
        between = whole[len(prompt) : len(whole) - len(spelled)]
        if prompt + between + spelled != whole:
            raise ExampleRefusedError(
                Reason.AMBIGUOUS_BOUNDARY,
                "The prompt or the answer has other tokens beside the reasoning than it has alone, "
                "so it is not clear where the reasoning starts and ends.",
            )
        framing = len(encode(opening)), len(encode(closing))
        return Example(tuple(prompt), (*spelled, self.end), tuple(between), framing)

    def write(self, writer: gguf.GGUFWriter, rows: int) -> None:
        """Writes the tokenizer and template to a GGUF file whose embedding has that many rows."""
        self.vocabulary.write(writer, rows)
        writer.add_chat_template(self.template.for_llama_cpp())
        writer.add_eos_token_id(self.end if self.vocabulary.eos is None else self.vocabulary.eos)
        # Without this the engine would run on past an end token whose name it does not know.
        writer.add_eot_token_id(self.end)
        writer.add_add_bos_token(bool(self.start))
        writer.add_add_eos_token(False)

    @property
    def _frame(self) -> Frame:
        if self.template.frame is None:
            message = "The chat template has no thinking mode that marks reasoning in a known way."
            raise ExampleRefusedError(Reason.CANNOT_THINK, message)
        return self.template.frame

    def _check(self, reasoning: str, answer: str) -> None:
        frame = self._frame
        for name, text in ("reasoning", reasoning), ("answer", answer):
            if not text.strip():
                raise _malformed(f"The {name} is empty.")
            if tag := frame.find_tag(text):
                raise _malformed(f"The {name} holds the tag {tag[0]}.")
            if held := self.vocabulary.controls.intersection(self.vocabulary.encode_prompt(text)):
                token = self.vocabulary.text(min(held))
                raise _malformed(f"The {name} holds the control token {token}.")

    def _left_to_open(self, messages: Sequence[Message]) -> str:
        """The part of the opening that the prompt does not end with already."""
        frame, begun = self._frame, self.template.begun(messages)
        if begun.rstrip() not in ("", frame.tags[0]):
            raise _malformed(
                f"With thinking on, the chat template starts the reply with {begun[:60]!r}, "
                f"where at most one open {frame.tags[0]} may stand."
            )
        return frame.opening.removeprefix(begun) if frame.opening.startswith(begun) else ""

    def _end_token(self, closing: str) -> int:
        """Returns the token that ends a reply in the template.

        It need not be the tokenizer's own end token.
        """
        for token in self.vocabulary.encode_prompt(closing):
            if token in self.vocabulary.controls:
                return token
        if self.vocabulary.eos is None:
            raise invalid("Neither the chat template nor the tokenizer has an end token.")
        return self.vocabulary.eos


def _malformed(message: str) -> ExampleRefusedError:
    return ExampleRefusedError(Reason.MALFORMED_REASONING, message)
