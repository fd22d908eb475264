"""What the three kinds have in common."""

import hashlib
import json
import unicodedata
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError, to_jsonable_python

GROUP = "errata.dev"
VERSION = "v1alpha1"
RETRY_ANNOTATION = f"{GROUP}/retry"
# A request that is made with these labels gives way to the others.
BULK_LABELS = {f"{GROUP}/priority": "bulk"}

NAME_PATTERN = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
# A model's name is the stem of its Jobs' names, which must fit in a 63-character label.
MODEL_NAME_LENGTH = 40
Name = Annotated[str, Field(max_length=253, pattern=NAME_PATTERN)]
ModelName = Annotated[str, Field(max_length=MODEL_NAME_LENGTH, pattern=NAME_PATTERN)]
Recipe = Literal["targeted", "classic"]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Model(BaseModel):
    """A typed value that is written in camelCase. Attribute docstrings reach `kubectl explain`."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )

    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def digest_of(*values: object) -> str:
    """A stable short name for some values."""
    plain = to_jsonable_python(values, exclude_none=True)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:8]


def rule(expression: str, message: str) -> dict[str, Any]:
    """A CEL rule for the API server. Local mode needs a validator that says the same."""
    return {"x-kubernetes-validations": [{"rule": expression, "message": message}]}


def is_blank(text: str) -> bool:
    # Unassigned code points (Cn) count as text: the API server may know a newer Unicode than
    # Python does, and whatever it has accepted must load here.
    categories = map(unicodedata.category, text)
    return not any(category[0] in "LNPS" or category == "Cn" for category in categories)


def _not_blank(text: str) -> str:
    if is_blank(text):
        raise PydanticCustomError("blank", "must not be blank")
    return text


Text = Annotated[
    str,
    AfterValidator(_not_blank),
    Field(json_schema_extra=rule(r"self.matches(r'[\pL\pN\pP\pS]')", "must not be blank")),
]
Question = Annotated[Text, Field(max_length=2000)]
MOST_ANSWER_CHARACTERS = 4000
Answer = Annotated[Text, Field(max_length=MOST_ANSWER_CHARACTERS)]
Note = Annotated[str, Field(max_length=8000)]


class Message(Model):
    role: Literal["system", "user", "assistant"]
    """Who speaks."""
    content: Annotated[str, Field(max_length=16000)]
    """What is said."""


class Metadata(Model):
    name: Name
    namespace: str | None = None
    uid: str = ""
    generation: int = 1
    resource_version: str = ""
    creation_timestamp: datetime | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


class Condition(Model):
    type: str
    """What the condition is about."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str
    """Why, in one word."""
    message: str
    """Why, in a sentence."""
    observed_generation: int
    """The generation of the spec that this describes."""
    last_transition_time: datetime
    """When the status last changed."""


class Status(Model):
    reason: str | None = None
    """Why the resource is in this state, in one word."""
    message: str | None = None
    """What is happening, or what happened and what to do about it."""
    observed_generation: int | None = None
    """The generation of the spec that this status describes."""
    conditions: list[Condition] = Field(
        default=[],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """The state in the form that `kubectl wait` reads."""


class Resource(Model):
    plural: ClassVar[str]

    api_version: Literal["errata.dev/v1alpha1"] = "errata.dev/v1alpha1"
    metadata: Metadata

    @property
    def name(self) -> str:
        return self.metadata.name
