"""What the router is told about a chat request."""

from dataclasses import dataclass

from errata.repair.scopes import Turns


@dataclass(frozen=True)
class Conversation:
    """A chat request's turns, with the facts about it that routing depends on."""

    turns: Turns
    """Each turn's role and text. The roles are system, user, assistant and tool, and the last turn
    is the user's or a tool's. An assistant's turn that only calls tools is left out."""
    thinking: bool = False
    named_question: str | None = None
    """The end user's own words, from `metadata.errata_question`."""
    application: str | None = None
    """Whose request it is: `shop` for the key `client-shop`."""
