"""Turning a chat request into what the router is told about it."""

from errata.engines import thinking
from errata.repair.scopes import Decision
from errata.resources import ModelSource, Serving
from errata_gateway.protocols.request import ChatRequest
from errata_gateway.routing import question
from errata_gateway.routing.conversation import Conversation
from errata_gateway.web.errors import HttpError


def conversation_of(request: ChatRequest, mode: thinking.Mode) -> Conversation | Decision:
    """The conversation to route, or the decision that only the base can answer this request."""
    if obstacle := request.obstacle or mode.obstacle:
        return Decision(obstacle)
    return Conversation(request.turns, mode.thinking, request.named_question)


def standalone_question(request: ChatRequest, model: ModelSource) -> str | None:
    """Returns the end user's own words as the router finds them, even if routing was skipped."""
    conversation = Conversation(request.turns, named_question=request.named_question)
    asked = question.find(conversation, model.spec.routing.wrappers)
    return asked.message if asked else request.named_question


def read_conversation(body: object) -> Conversation | Decision:
    """Reads an OpenAI chat body as the gateway does, but without a ModelSource.

    Thinking is off unless the body turns it on. A malformed body raises a `ValueError` that names
    the field.
    """
    if not isinstance(body, dict):
        raise ValueError("A chat must be a JSON object with `messages`.")
    try:
        request = ChatRequest.read(body)
    except HttpError as error:
        raise ValueError(str(error)) from None
    return conversation_of(request, thinking.mode(request.fields, Serving(), can_think=True))
