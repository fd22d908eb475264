"""Reading a protocol's request into typed fields."""

from typing import Annotated, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema, PydanticCustomError

from errata_gateway.protocols.request import Json
from errata_gateway.web.errors import HttpError

MOST_VALUES = 100_000
"""The most JSON values in a request that is translated. It is lower than a chat body's limit,
because each message or call takes a kilobyte during translation."""

_T = TypeVar("_T")
Items = Annotated[list[_T], Field(fail_fast=True)]


class Fields(BaseModel):
    """A JSON object in which null is the same as absent. Unknown fields are ignored."""

    model_config = ConfigDict(strict=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        if not isinstance(given, dict):
            raise PydanticCustomError("object", "must be an object")
        return {cls._spelt(name): value for name, value in given.items() if value is not None}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, write: GetJsonSchemaHandler) -> Json:
        written = write(schema)
        model = write.resolve_ref_schema(written)
        for name in model["properties"].keys() - set(model.get("required", ())):
            model["properties"][name] = {"anyOf": [model["properties"][name], {"type": "null"}]}
        return written

    @classmethod
    def _spelt(cls, name: str) -> str:
        return name

    @classmethod
    def read(cls, body: Json) -> Self:
        """Raises a 400 that names the field if one is malformed."""
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            first = error.errors()[0]
            param = ".".join(map(str, first["loc"]))
            raise HttpError(400, "invalid_value", f"`{param}`: {first['msg']}.", param) from error


def unsupported(param: str, why: str) -> HttpError:
    return HttpError(400, "unsupported_value", f"`{param}` is not supported: {why}.", param)


def chat_content(parts: list[Json]) -> str | list[Json]:
    """A message's content for OpenAI's chat. Plain text suits every chat template."""
    if all(part["type"] == "text" for part in parts):
        return "\n".join(part["text"] for part in parts)
    return parts
