"""A chat template, and what rendering it shows: how the model reasons, and what it is told."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from functools import cache, cached_property
from importlib.resources import files

import yaml
from transformers.utils.chat_template_utils import render_jinja_template

from errata.errors import ErrataError
from errata.resources import Message

QUESTION = Message(role="user", content="Ready?")
REPLY = Message(role="assistant", content="Quite ready")
# The days on which a template that prints the date is trained. They differ in every part of a date.
# Neither is ever today, so validation shows that a repair holds on a day that it has not seen.
TRAINING_DAYS = (date(2025, 3, 4), date(2026, 10, 29))
_MARK = "Marked here"
_CLOCK = re.compile(r"""strftime_now\(\s*(["'])([^"'\n]*)\1\s*\)""")


class TemplateRefusedError(ErrataError):
    """The chat template cannot render these messages."""


@dataclass(frozen=True)
class Frame:
    """How a reply sets its reasoning apart. `frames.yaml` explains the fields."""

    parser: str
    texts: Sequence[str]
    tags: Sequence[str]
    opening: str
    closing: str
    unasked: bool = False

    def find_tag(self, text: str) -> re.Match[str] | None:
        return re.search("|".join(map(re.escape, self.tags)), text, re.IGNORECASE)


@cache
def frames() -> list[Frame]:
    listed = yaml.safe_load(files(__package__).joinpath("frames.yaml").read_bytes())
    return [Frame(**entry) for entry in listed]


class Template:
    """A chat template.

    The constructor raises TemplateRefusedError unless it renders a plain question.
    """

    def __init__(self, source: str, bos: str = "", eos: str = "") -> None:
        self.source, self._bos, self._eos = source, bos, eos
        self._listed = next((f for f in frames() if all(text in source for text in f.texts)), None)
        day = TRAINING_DAYS[0]
        plain, thinking = (self._render([QUESTION], on, day) for on in (False, True))
        self.always_thinks = self._reasons_after(plain)
        self.can_think = self.always_thinks or thinking != plain

    def render(
        self, messages: Sequence[Message], *, thinking: bool = False, day: date | None = None
    ) -> str:
        """Renders the messages as a prompt.

        A template that prints the date prints `day`, or today.
        """
        return self._render(messages, thinking or self.always_thinks, day)

    @cached_property
    def prints_date(self) -> bool:
        return len({self.render([QUESTION], day=day) for day in TRAINING_DAYS}) > 1

    @cached_property
    def frame(self) -> Frame | None:
        """How replies set their reasoning apart.

        None if the model does not think in a listed way.
        """
        if not (self.can_think and self._listed):
            return None
        start, end = map(re.escape, self._listed.tags)
        try:
            turn = self._render([QUESTION, REPLY], True, None, reasoning=_MARK)
        except TemplateRefusedError:
            return self._listed
        shown = re.search(rf"({start}\s*){_MARK}(\s*{end}\s*){REPLY.content}", turn)
        return replace(self._listed, opening=shown[1], closing=shown[2]) if shown else self._listed

    def for_llama_cpp(self) -> str:
        """Returns the source with what llama-server needs to use OLMo 3's.

        It renders the same text.
        """
        before = ""
        if "tools is not none" in self.source and "tools is defined" not in self.source:
            # Transformers always defines `tools`, and llama-server does not start if it is
            # undefined.
            before += "{% if tools is not defined %}{% set tools = none %}{% endif %}"
        if self.always_thinks and "<think>" in self.source and "</think>" not in self.source:
            # By these words llama-server knows to separate reasoning that the template never
            # closes.
            before += "{# content.split('</think>') #}"
        return before + self.source

    def begun(self, messages: Sequence[Message]) -> str:
        """Returns the start of the reasoning that a thinking prompt holds, from its first tag."""
        # Tags in what the user wrote are only text, so look after it.
        marked = Message(role=messages[-1].role, content=messages[-1].content + _MARK)
        cue = self.render([*messages[:-1], marked], thinking=True).rpartition(_MARK)[2]
        tag = self.frame and self.frame.find_tag(cue)
        return cue[tag.start() :] if tag else ""

    def _reasons_after(self, prompt: str) -> bool:
        """Whether the prompt opens the reasoning or asks for it, or the model needs neither."""
        if self._listed is None:
            return False
        instructions, _, cue = prompt.rpartition(QUESTION.content)
        start, end = self._listed.tags
        if end in cue:
            return False
        asked = start in instructions and end in instructions
        return cue.rstrip().endswith(start) or asked or self._listed.unasked

    def _render(
        self,
        messages: Sequence[Message],
        thinking: bool,
        day: date | None,
        reasoning: str | None = None,
    ) -> str:
        now = datetime.combine(day, time()).astimezone() if day else datetime.now().astimezone()
        source = self.source
        if day:
            # Transformers lets no caller replace this function.
            source = _CLOCK.sub(lambda call: call[1] + now.strftime(call[2]) + call[1], source)
        turns = [message.document() for message in messages]
        if reasoning is not None:
            turns[-1]["reasoning_content"] = reasoning
        try:
            rendered = render_jinja_template(
                [turns],
                chat_template=source,
                add_generation_prompt=messages[-1].role != "assistant",
                enable_thinking=thinking,
                bos_token=self._bos,
                eos_token=self._eos,
                # llama-server gives every template these two, and Llama 3's prints the second.
                datetime=now.strftime("%b %d %Y"),
                date_string=now.strftime("%d %b %Y"),
            )
        except Exception as error:
            # A template is a program that comes with the checkpoint, and can raise anything.
            raise TemplateRefusedError(str(error)[:300]) from error
        return str(rendered[0][0])
