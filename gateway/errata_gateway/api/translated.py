"""`/v1/responses`, `/v1/messages` and `/v1/completions`: other ways to ask for a chat."""

from dataclasses import replace

import orjson
from fastapi import Request, Response

from errata_gateway.api.chat import ChatResponse, chat_model, chat_route, model_of
from errata_gateway.api.guards import Api
from errata_gateway.protocols.completions import CompletionsCodec
from errata_gateway.protocols.fields import MOST_VALUES, unsupported
from errata_gateway.protocols.messages.codec import MessagesCodec
from errata_gateway.protocols.messages.requests import MessagesRequest
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.protocols.responses import ids
from errata_gateway.protocols.responses.codec import ResponsesCodec, encode_entry
from errata_gateway.protocols.responses.requests import ResponsesRequest
from errata_gateway.protocols.shapes import CompletionRequest
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.description import described
from errata_gateway.web.errors import HttpError
from errata_gateway.web.limits import footprint

_REPLY = ("id", "answer", "reasoning", "tool_calls")


def add(api: Api, services: Services) -> None:
    cache, memory = services.cache, services.memory

    async def own_entry(request: Request, response: str, param: str) -> Json:
        """Finds one of the caller's own entries. Not even an admin may continue another's."""
        if services.history is None:
            raise unsupported(param, "history is turned off. Send whole items, with `store: false`")
        if not response.isprintable():
            raise HttpError(400, "invalid_value", f"`{param}` holds no id of a response.", param)
        return await services.history.find(ids.completion_of(response), request.state.caller.name)

    async def chat_of(request: Request, asked: ResponsesRequest) -> ChatRequest:
        previous, referenced = None, {}
        if asked.previous_response_id:
            previous = await own_entry(request, asked.previous_response_id, "previous_response_id")
        for completion in asked.referenced():
            entry = await own_entry(request, completion, "item_reference")
            referenced[completion] = {name: entry[name] for name in _REPLY}
        chat = ChatRequest.read(asked.for_chat(previous, referenced))
        return replace(chat, instructed=bool(asked.instructions))

    @api.client.post("/v1/responses", **chat_route(ResponsesRequest, Json))
    async def create_response(request: Request) -> Response:
        """Chat, by OpenAI's Responses API."""
        body, reservation = await bodies.read_object(request, memory, MOST_VALUES)
        model, asked = chat_model(request, body, cache), ResponsesRequest.read(body)
        codec = ResponsesCodec(asked, await chat_of(request, asked))
        if asked.previous_response_id:
            # The conversation came from the history, and so has not been counted yet.
            reservation.enter_context(memory.hold(footprint(orjson.dumps(codec.request.messages))))
        return ChatResponse(services, request, model, codec, reservation)

    @api.client.post("/v1/responses/input_tokens", openapi_extra=described(ResponsesRequest))
    async def count_input_tokens(request: Request) -> Json:
        """Count the tokens of a request to the Responses API."""
        body, _ = await bodies.read_object(request, memory, MOST_VALUES)
        asked, model = ResponsesRequest.read(body), model_of(body, cache)
        chat = await chat_of(request, asked)
        tokens = await services.engines.count_tokens(model, chat.for_base(model))
        return {"object": "response.input_tokens", "input_tokens": tokens}

    @api.client.get("/v1/responses/{response}", response_model=Json)
    async def get_response(request: Request, response: str) -> Response:
        """One response."""
        entry = await own_entry(request, response[:256], "response_id")
        return Response(encode_entry(entry), media_type="application/json")

    @api.client.post("/v1/messages", **chat_route(MessagesRequest, Json))
    async def create_message(request: Request) -> Response:
        """Chat, by Anthropic's Messages API."""
        body, reservation = await bodies.read_object(request, memory, MOST_VALUES)
        model = chat_model(request, body, cache)
        codec = MessagesCodec(ChatRequest.read(MessagesRequest.read(body).for_chat()))
        return ChatResponse(services, request, model, codec, reservation)

    @api.client.post("/v1/messages/count_tokens", openapi_extra=described(MessagesRequest))
    async def count_message_tokens(request: Request) -> Json:
        """Count the tokens of a request to the Messages API."""
        body, _ = await bodies.read_object(request, memory, MOST_VALUES)
        chat, model = ChatRequest.read(MessagesRequest.read(body).for_chat()), model_of(body, cache)
        return {"input_tokens": await services.engines.count_tokens(model, chat.for_base(model))}

    @api.client.post("/v1/completions", **chat_route(CompletionRequest, Json))
    async def complete_text(request: Request) -> Response:
        """Continue a text."""
        body, reservation = await bodies.read_object(request, memory)
        model = chat_model(request, body, cache)
        return ChatResponse(services, request, model, CompletionsCodec(body), reservation)
