"""The messages that the judge is shown: a fixed prefix, and then one case."""

import re
from dataclasses import dataclass
from typing import Any

from errata import data
from errata.repair.scopes import Turns

ChatMessage = dict[str, str]

YES, NO = "Yes", "No"

# Every chat template's special tokens are in angle or square brackets, and a double quote would
# end the quotation. Each becomes a character that reads alike and means nothing to a template.
_LOOK_ALIKES = str.maketrans(
    '<>[]\uff1c\uff1e\uff3b\uff3d"\u201c\u201d', "\u2039\u203a\u27e6\u27e7" * 2 + "'''"
)
_NOT_TEXT = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
# Qwen3 and SmolLM3 take these words in a message as a switch of their thinking mode.
_THINKING_SWITCH = re.compile(r"/(?=(no_)?think)")

_MOST_TURNS = 6
# The characters that are shown of an earlier turn. A turn with any other role is left out.
_TURN_LENGTH = {"system": 200, "user": 300, "assistant": 160}


@dataclass(frozen=True)
class Case:
    """A stored question and a user's message, with the right verdict on them."""

    stored: str
    asked: str
    same: bool
    earlier: Turns = ()


def cases(rows: list[dict[str, Any]]) -> list[Case]:
    """Reads the cases of a data file."""
    return [
        Case(row["stored"], row["asked"], row["same"], tuple(map(tuple, row.get("earlier", ()))))
        for row in rows
    ]


def quoted(text: str) -> str:
    """A user's text on one line and in quotes, so that it cannot pass for a part of the prompt."""
    plain = _NOT_TEXT.sub(" ", text).strip().translate(_LOOK_ALIKES)
    return f'"{_THINKING_SWITCH.sub("/ ", plain)}"'


def prefix() -> list[ChatMessage]:
    """The instruction and the examples, with which every request to the judge begins."""
    prompts = data.load("judge")
    messages = [{"role": "system", "content": prompts["instruction"]}]
    for example in cases(prompts["examples"]):
        messages.append(case_message(example.stored, example.asked, example.earlier))
        messages.append({"role": "assistant", "content": YES if example.same else NO})
    return messages


def case_message(stored: str, asked: str, earlier: Turns) -> ChatMessage:
    """The turn that asks for one verdict. It shows the latest earlier turns, shortened."""
    shown = [(role, text) for role, text in earlier if role in _TURN_LENGTH and text]
    lines = [
        f"Stored: {quoted(stored)}",
        *(
            f"Earlier {role}: {quoted(_shortened(text, _TURN_LENGTH[role]))}"
            for role, text in shown[-_MOST_TURNS:]
        ),
        f"Message: {quoted(asked)}",
        data.load("judge")["cue"],
    ]
    return {"role": "user", "content": "\n".join(lines)}


def chat_body(messages: list[ChatMessage], max_tokens: int) -> dict[str, Any]:
    """A greedy request, with thinking off, for these messages after the fixed prefix."""
    return {
        "messages": [*prefix(), *messages],
        "max_tokens": max_tokens,
        "temperature": 0,
        "chat_template_kwargs": {"enable_thinking": False},
    }


def _shortened(text: str, length: int) -> str:
    half = length // 2
    return text if len(text) <= length else f"{text[:half]} ... {text[-half:]}"
