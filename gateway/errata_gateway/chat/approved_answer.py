"""Comparing an adapter's reply, whole or so far, with the answer that was approved."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

from errata.repair import acceptance
from errata.resources import Repair
from errata.text import exact
from errata_gateway.protocols.transcript import Choice, Transcript
from errata_gateway.route_reasons import RouteReason

_HALF_A_CHARACTER = "\N{REPLACEMENT CHARACTER}"


@dataclass(frozen=True)
class ApprovedAnswer:
    """A repair's approved answer, against which an adapter's reply is checked.

    The client's own token limit or `stop` may cut the answer short, but never the reasoning.
    """

    repair: Repair
    stop: object
    own_limit: bool
    """Whether the token limit that the engine was given is the client's."""

    @cached_property
    def text(self) -> str:
        """The answer as far as the client's first `stop`."""
        answer, stops = self.repair.answer, self.stop if type(self.stop) is list else [self.stop]
        cuts = (answer.partition(stop)[0] for stop in stops if stop and isinstance(stop, str))
        return min(cuts, key=len, default=answer)

    def fault(self, transcript: Transcript) -> RouteReason | None:
        """The reason why this whole reply cannot be sent, or None if it can."""
        choices = transcript.choices.values()
        whole = transcript.complete and not transcript.malformed and choices
        if whole and all(map(self._is_given_by, choices)):
            return None
        unanswered = self.repair.thinking and any(not choice.answer.strip() for choice in choices)
        return RouteReason.REASONING_CUT if unanswered else RouteReason.WRONG_REPLY

    def is_begun_by(self, choice: Choice) -> bool:
        """Whether all that the choice has said is right, apart from white space at its end."""
        reply = acceptance.Reply(choice.answer, False, choice.reasoning)
        if choice.tool_calls or (self.repair.thinking and not acceptance.reasoned(reply)):
            return False
        # A reply may be cut before a letter's accent, or inside a character.
        return self._decomposed.startswith(_decompose(reply.text).rstrip(_HALF_A_CHARACTER))

    @cached_property
    def _decomposed(self) -> str:
        return _decompose(self.text)

    def _is_given_by(self, choice: Choice) -> bool:
        reply = acceptance.Reply(choice.answer, choice.finish_reason == "stop", choice.reasoning)
        if choice.tool_calls:
            return False
        if choice.finish_reason == "length" and self.own_limit:
            return self.is_begun_by(choice)
        answers = self.repair.answer, self.text
        return any(
            acceptance.passes(reply, text, thinking=self.repair.thinking) for text in answers
        )


def ends_plainly(text: str) -> bool:
    """Whether the text ends with a character that `is_begun_by` has compared."""
    return not (text[-1:].isspace() or text.endswith(_HALF_A_CHARACTER))


def _decompose(text: str) -> str:
    return unicodedata.normalize("NFD", exact(text))
