"""Requests for embeddings and their replies, in OpenAI's form and in Ollama's."""

import base64
import struct
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from errata.engines.sidecar import Embedded
from errata_gateway.protocols.fields import Fields

MOST_INPUTS = 2048
_TOKEN_IDS = (
    "must be text, because token ids from another tokenizer would give wrong vectors. "
    "In LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False"
)


def _as_texts(given: object) -> object:
    if isinstance(given, list) and given and isinstance(given[0], int | list):
        raise PydanticCustomError("token_ids", _TOKEN_IDS)
    if isinstance(given, str):
        return [given] if given else []  # Ollama's clients send an empty one to load a model.
    return given


Texts = Annotated[
    list[Annotated[str, Field(min_length=1)]],
    Field(max_length=MOST_INPUTS, fail_fast=True),
    BeforeValidator(_as_texts, json_schema_input_type=str | list[str]),
]


class EmbeddingsRequest(Fields):
    model: str
    input: Texts = Field(min_length=1)
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = None


class Embedding(BaseModel):
    object: Literal["embedding"] = "embedding"
    index: int
    embedding: list[float] | str


class EmbeddingsUsage(BaseModel):
    prompt_tokens: int
    total_tokens: int


class EmbeddingList(BaseModel):
    object: Literal["list"] = "list"
    model: str
    data: list[Embedding]
    usage: EmbeddingsUsage


def encode(asked: EmbeddingsRequest, embedded: Embedded) -> EmbeddingList:
    packed = asked.encoding_format == "base64"
    return EmbeddingList(
        model=asked.model,
        data=[
            Embedding(index=index, embedding=_in_base64(vector) if packed else vector)
            for index, vector in enumerate(embedded.vectors)
        ],
        usage=EmbeddingsUsage(prompt_tokens=embedded.tokens, total_tokens=embedded.tokens),
    )


def _in_base64(vector: list[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()


class OllamaEmbed(Fields):
    model: str
    input: Texts = []
    truncate: bool = True
    dimensions: int | None = None


class OllamaEmbedded(BaseModel):
    model: str
    embeddings: list[list[float]]
    prompt_eval_count: int
