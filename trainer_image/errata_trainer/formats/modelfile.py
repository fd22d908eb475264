"""A Go template for Ollama, worked out from what the checkpoint's Jinja template renders.

Ollama would guess one by likeness, and lose such things as the default system prompt.
"""

import json
from collections.abc import Callable
from functools import partial
from itertools import product

from errata.engines.ollama import Modelfile
from errata.resources import Message
from errata_trainer.tokens.chat import Chat, TemplateRefusedError

_ROLES = ("system", "user", "assistant")
_BEFORE, _AFTER = "FIRSTPROBE", "SECONDPROBE"
# What must come before a message of each role, for a template to accept it.
_LEAD = {"": [], "system": [], "user": [], "assistant": [Message(role="user", content="Hello")]}


def modelfile(chat: Chat) -> Modelfile:
    """Builds the Modelfile.

    It assumes that the text between two messages depends only on their roles.
    """
    cases = [
        f'{{{{ if and (eq $last "{last}") (eq $role "{role}") }}}}'
        f"{_by_mode(partial(_between, chat, last, role))}{{{{ end }}}}"
        for last, role in product(("", *_ROLES), _ROLES)
    ]
    question = [Message(role="user", content=_AFTER)]
    cue = _by_mode(lambda thinking: chat.text(question, thinking=thinking).partition(_AFTER)[2])
    # Ollama learns that a model thinks, and between which tags, by finding this in its template.
    tags = ""
    if frame := chat.template.frame:
        framed = frame.opening.strip() + "{{ .Thinking }}" + frame.closing.strip()
        tags = "{{ if false }}" + framed + "{{ end }}"
    template = (
        '{{ $last := "" }}{{ range .Messages }}{{ $role := .Role }}'
        '{{ if eq $role "tool" }}{{ $role = "user" }}{{ end }}'
        f"{''.join(cases)}{tags}"
        '{{ .Content }}{{ $last = $role }}{{ end }}{{ if ne $last "assistant" }}'
        f"{cue}{{{{ end }}}}"
    )
    padded = chat.text([Message(role="user", content=f"\t{_AFTER}")])
    return Modelfile(
        template=template, stop=chat.vocabulary.text(chat.end), trims=f"\t{_AFTER}" not in padded
    )


def _by_mode(text: Callable[[bool], str]) -> str:
    """Returns a template action that writes the text for the request's thinking mode."""
    plain, thinking = _literal(text(False)), _literal(text(True))
    if plain == thinking:
        return plain
    return "{{ if $.Think }}" + thinking + "{{ else }}" + plain + "{{ end }}"


def _between(chat: Chat, last: str, role: str, thinking: bool) -> str:
    """Returns what the chat template writes between messages of these two roles."""
    earlier = [{"role": last, "content": _BEFORE}] if last else []
    pair = [*earlier, {"role": role, "content": _AFTER}]
    messages = [*_LEAD[last], *map(Message.model_validate, pair)]
    if role != "user":
        messages.append(Message(role="user", content="Go on"))
    try:
        text = chat.text(messages, thinking=thinking)
    except TemplateRefusedError:
        text = ""
    if _AFTER in text and (not last or _BEFORE in text.partition(_AFTER)[0]):
        return text.partition(_AFTER)[0].rpartition(_BEFORE)[2]
    # The template has no place for this order. The message is kept, as a part of a user's turn.
    return "\n\n" if last else _between(chat, "", "user", thinking)


def _literal(text: str) -> str:
    return f"{{{{ {json.dumps(text, ensure_ascii=False)} }}}}"
