"""The OpenAPI document: what FastAPI writes, and what it cannot see in a handler's types."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from errata.resources import VERSION

Json = dict[str, Any]
Responses = dict[int | str, Json]

_SCHEMAS = "#/components/schemas/"
_ABOUT = (
    "OpenAI's, Anthropic's and Ollama's chat APIs, and the repairs, feedback and review behind "
    "them. `x-role` is the least role that an operation needs: client, reviewer or admin. "
    "Some rules are not in the schemas, such as that a text is not blank, or an edit has one; "
    "a request that breaks one gets 400 with the cause."
)


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class Error(BaseModel):
    error: Problem


class MessagesError(BaseModel):
    type: Literal["error"]
    error: Json


class OllamaError(BaseModel):
    error: str


def error_shape(path: str) -> type[BaseModel]:
    """Returns the model of the errors of the protocol that is spoken at this path."""
    if f"{path}/".startswith("/api/"):
        return OllamaError
    return MessagesError if path.startswith("/v1/messages") else Error


def errors(path: str) -> Responses:
    """Describes the errors of a path's operations.

    It gives their schema by reference, since FastAPI would otherwise build a validator for each.
    """
    content = {"application/json": {"schema": {"$ref": _SCHEMAS + error_shape(path).__name__}}}
    return {
        "4XX": {"description": "Refused", "content": content},
        "5XX": {"description": "A service behind it failed", "content": content},
    }


@cache
def described(body: type[BaseModel]) -> Json:
    """The `openapi_extra` of a handler that reads its own body, which may have unknown fields."""
    schema = body.model_json_schema(ref_template=f"{_SCHEMAS}{body.__name__}{{model}}")
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def document(app: FastAPI) -> Json:
    found = get_openapi(title="Errata", version=VERSION, description=_ABOUT, routes=app.routes)
    found["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schemas = found["components"]["schemas"]
    for shape in (Problem, Error, MessagesError, OllamaError):
        schemas[shape.__name__] = shape.model_json_schema(ref_template=_SCHEMAS + "{model}")
        schemas[shape.__name__].pop("$defs", None)
    for operation in (method for methods in found["paths"].values() for method in methods.values()):
        for parameter in operation.get("parameters", ()):
            # A query has no null: the parameter is left out.
            parameter["schema"] = parameter["schema"].get("anyOf", [parameter["schema"]])[0]
        if "requestBody" in operation:
            body = operation["requestBody"]["content"]["application/json"]["schema"]
            if "$ref" in body:
                _refuse_unknown_fields(body, schemas)
            parts = body.pop("$defs", {})
            schemas |= {body["title"] + name: part for name, part in parts.items()}
    return found


def _refuse_unknown_fields(schema: Json, schemas: Json) -> None:
    for reference in _references(schema):
        model = schemas[reference.removeprefix(_SCHEMAS)]
        if "properties" in model:
            model.setdefault("additionalProperties", False)
        _refuse_unknown_fields(model, schemas)


def _references(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        if "$ref" in schema:
            yield schema["$ref"]
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _references(part)
