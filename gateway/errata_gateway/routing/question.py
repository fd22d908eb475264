"""Finds the message that a conversation wants answered, and what came before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from errata.repair.scopes import Turns
from errata_gateway.routing.conversation import Conversation
from errata_gateway.routing.wrappers import unwrapped


@dataclass(frozen=True)
class Asked:
    """The message that a conversation wants answered, with what routing needs to know about it."""

    message: str
    """The user's own words: named by the client, inside a wrapper, or else the whole turn."""
    turn: str
    """The user's last turn, before any wrapper is taken off."""
    context: Turns
    """The turns before it. What tools returned is left out, because a repair outranks it."""
    thinking: bool
    application: str | None = None

    @property
    def system(self) -> Turns:
        return tuple(turn for turn in self.context if turn[0] == "system")


def find(conversation: Conversation, wrappers: Sequence[str]) -> Asked | None:
    """Finds the user's last message. Returns None if the user has said nothing."""
    turns = [turn for turn in conversation.turns if turn[0] != "tool"]
    last = max((at for at, (role, _) in enumerate(turns) if role == "user"), default=None)
    if last is None:
        return None
    turn = conversation.named_question or turns[last][1]
    message = conversation.named_question or unwrapped(turn, wrappers)
    later_system = (later for later in turns[last:] if later[0] == "system")
    context = (*turns[:last], *later_system)
    return Asked(message, turn, context, conversation.thinking, conversation.application)
