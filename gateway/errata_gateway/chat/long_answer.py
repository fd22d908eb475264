"""Streaming a long repaired answer while the adapter is still writing it.

Its opening is held back like a short answer, so the base can still take over from an adapter that
starts wrongly. After that, a piece is sent once it has been compared with the approved text. The
finish reason waits for the check of the whole. If the adapter departs from the text, the stream
ends with an error, so the client has a correct start that does not look like a whole answer.
"""

import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from errata_gateway.chat.approved_answer import ApprovedAnswer, ends_plainly
from errata_gateway.chat.reply import Reply, Stream
from errata_gateway.protocols.events import End, Event, Failure, Output
from errata_gateway.protocols.quotation import quotation, with_quotation
from errata_gateway.protocols.transcript import Transcript
from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)

LONG_CHARACTERS = 160
_OPENING_CHARACTERS = 60


class LongAnswer:
    """Checks and passes on one streamed reply that has a single choice, piece by piece."""

    def __init__(
        self,
        reply: Reply,
        stream: Stream,
        approved: ApprovedAnswer,
        stands: Callable[[], bool],
        on_departure: Callable[[], None],
    ) -> None:
        """`stands` says whether the repair is still served. `on_departure` is called if the adapter
        departs from the approved text."""
        self._reply, self._stream, self._approved = reply, stream, approved
        self._stands, self._on_departure = stands, on_departure
        self.held: list[Event] = []
        """The events that have been read and not sent."""
        self._sent = Transcript(logprobs=reply.transcript.logprobs)
        self._unquoted = {0} if quotation(reply.decision) else set[int]()
        self._reasoning: str | None = None

    async def opening_is_correct(self) -> bool:
        """Reads the opening, and returns whether it is correct.

        If it is not, the whole reply has been read into `held`.
        """
        async for events in self._stream:
            self.held += events
            choice = self._reply.transcript.choices.get(0)
            if choice and len(choice.answer.strip()) >= _OPENING_CHARACTERS and self._sendable():
                self._reasoning = choice.reasoning
                return True
        return False

    def reply(self) -> Reply:
        """Returns the client's reply after a correct opening.

        Its transcript has only what is sent.
        """
        connection = AsyncExitStack()
        connection.push_async_callback(self._reply.aclose)
        content = self._checked(self._release())
        return replace(self._reply, transcript=self._sent, content=content, connection=connection)

    async def _checked(self, opening: list[Event]) -> Stream:
        yield opening
        async for events in self._stream:
            self.held += events
            if not self._stands():
                message = "The repair that was giving this answer has been undone. Ask again."
                yield [Failure(HttpError(409, "repair_withdrawn", message))]
                return
            if isinstance(events[-1], Failure):
                # The engine's own message is not passed on, as it may quote unchecked text.
                yield [_unfinished("engine_interrupted", "The engine stopped")]
                return
            ended = isinstance(events[-1], End)
            if not self._on_course() or (ended and self._approved.fault(self._reply.transcript)):
                log.warning("The adapter left the answer of %s", self._approved.repair.name)
                self._on_departure()
                yield [_unfinished("wrong_reply", "The model left the approved answer")]
                return
            self._sent.complete = ended
            if ended or self._sendable():
                yield self._release()

    def _on_course(self) -> bool:
        transcript = self._reply.transcript
        if transcript.malformed or transcript.choices.keys() != {0}:
            return False
        choice = transcript.choices[0]
        return self._reasoning in (None, choice.reasoning) and self._approved.is_begun_by(choice)

    def _sendable(self) -> bool:
        choice = self._reply.transcript.choices[0]
        going = not (choice.finish_reason or isinstance(self.held[-1], Failure))
        return going and ends_plainly(choice.answer) and self._on_course()

    def _release(self) -> list[Event]:
        released, self.held = self.held, []
        for place, event in enumerate(released):
            if isinstance(event, Output):
                if self._unquoted:
                    text = quotation(self._reply.decision)
                    event = released[place] = with_quotation(event, text, self._unquoted)
                self._sent.add(event)
        heard = self._reply.transcript
        self._sent.id, self._sent.usage = heard.id, heard.usage
        return released


def _unfinished(code: str, cause: str) -> Failure:
    return Failure(HttpError(502, code, f"{cause}, so this reply is incomplete. Ask again."))
