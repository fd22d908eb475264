"""`GET /openapi.json`. FastAPI cannot write it, since handlers read their own bodies."""

import re
from functools import cache
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import APIRouter, Response
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core import core_schema

from errata.resources import VERSION
from errata_gateway.api.openapi import shapes
from errata_gateway.api.openapi.operations import OPERATIONS, Operation
from errata_gateway.protocols.fields import Fields
from errata_gateway.protocols.ollama import requests as ollama

Json = dict[str, Any]

_ABOUT = (
    "OpenAI's and Ollama's chat APIs, and the repairs, feedback and review behind them. "
    "`x-role` is the least role that an operation needs: client, reviewer or admin. "
    "Some rules are not in the schemas, such as that a text is not blank, or an edit has one; "
    "a request that breaks one gets 400 with the cause."
)
_ROUTING = {
    "X-Request-Id": "Names the request in the log and the history",
    "X-Errata-Weights": "`base`, or the revision that answered",
    "X-Errata-Repair": "The RepairRequest, if one applied",
    "X-Errata-Reason": "Why these weights answered",
    "X-Errata-Review": "What became of an answer that was held",
    "X-Errata-Ticket": "The ticket of an answer that was held",
}

router = APIRouter()


@router.get("/openapi.json")
async def describe() -> Response:
    return Response(_document(), media_type="application/json")


class _Schemas(GenerateJsonSchema):
    """Adds what the gateway asks of a body beside its model's own rules."""

    def model_schema(self, schema: core_schema.ModelSchema) -> Json:
        found, kind = super().model_schema(schema), schema["cls"]
        if issubclass(kind, Fields):
            for name in found["properties"].keys() - set(found.get("required", ())):
                found["properties"][name] = {"anyOf": [found["properties"][name], {"type": "null"}]}
        elif self.mode == "validation":
            found.setdefault("additionalProperties", False)
        return found

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def normalize_name(self, name: str) -> str:
        """As a class in a generated client. Where two have one name, each gets its module's."""
        words = re.findall("[A-Za-z0-9]+", re.sub(r"errata\w*\.", "", name))
        return "".join(word[0].upper() + word[1:] for word in words)


@cache
def _document() -> bytes:
    wanted: dict[tuple[Any, JsonSchemaMode], None] = {}
    for each in OPERATIONS:
        wanted[each.body, "validation"] = None
        wanted |= dict.fromkeys((kind, "serialization") for kind in (each.reply, _error(each)))
    references, held = TypeAdapter.json_schemas(
        [(kind, mode, TypeAdapter(kind)) for kind, mode in wanted],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Schemas,
    )
    paths: dict[str, Json] = {}
    for each in OPERATIONS:
        method, path = each.route.split()
        paths.setdefault(path, {})[method.lower()] = _operation(each, references)
    key = {"key": {"type": "http", "scheme": "bearer"}}
    return orjson.dumps(
        {
            "openapi": "3.1.0",
            "info": {"title": "Errata", "version": VERSION, "description": _ABOUT},
            "paths": paths,
            "components": {"schemas": held["$defs"], "securitySchemes": key},
        }
    )


def _error(operation: Operation) -> type:
    if " /v1/messages" in operation.route:
        return shapes.MessagesError
    return shapes.OllamaError if " /api/" in operation.route else shapes.Error


def _operation(operation: Operation, references: dict[tuple[Any, JsonSchemaMode], Json]) -> Json:
    def content(kind: object, mode: JsonSchemaMode = "serialization") -> Json:
        media = "text/plain" if kind is str else "application/json"
        return {"content": {media: {"schema": references[kind, mode]}}}

    responses: Json = {
        str(status): {"description": HTTPStatus(status).phrase} | content(operation.reply)
        for status in operation.statuses
    }
    if operation.stream:
        responses["200"]["content"][operation.stream] = {}
        for response in responses.values():
            response["headers"] = {
                name: {"description": meaning, "schema": {"type": "string"}}
                for name, meaning in _ROUTING.items()
            }
    for statuses, meaning in (
        ("4XX", "Refused"),
        ("5XX", "A service behind it failed"),
    ):
        responses[statuses] = {"description": meaning} | content(_error(operation))
    found: Json = {
        "operationId": operation.name,
        "summary": operation.summary,
        "parameters": _parameters(operation),
        "responses": responses,
    }
    if operation.role:
        found |= {"security": [{"key": []}], "x-role": operation.role.name.lower()}
    if operation.body:
        fields = operation.body.model_fields.values()
        required = operation.body is ollama.Show or any(each.is_required() for each in fields)
        found["requestBody"] = {"required": required} | content(operation.body, "validation")
    return found


def _parameters(operation: Operation) -> list[Json]:
    found: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"{(\w+)}", operation.route)
    ]
    query = operation.query.model_json_schema(schema_generator=_Schemas) if operation.query else {}
    for name, schema in query.get("properties", {}).items():
        # A query has no null: the parameter is left out.
        found.append({"name": name, "in": "query", "schema": schema.get("anyOf", [schema])[0]})
    return found
