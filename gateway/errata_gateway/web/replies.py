"""The forms that the replies of many operations share."""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

_T = TypeVar("_T")


class ApiReply(BaseModel):
    """The base of replies. A field with a default is always sent, so OpenAPI calls it required."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class Listing(ApiReply, Generic[_T]):
    object: Literal["list"] = "list"
    data: list[_T]


class Part(Listing[_T], Generic[_T]):
    """A list that may be only the start of what there is."""

    has_more: bool


class Paged(Part[_T], Generic[_T]):
    """A part of a list, with the cursor of the next part."""

    last_id: str | int | None = Field(description="While `has_more`, pass it as `after`.")


class Deleted(ApiReply):
    id: str
    deleted: Literal[True] = True
