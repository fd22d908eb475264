"""How the commands speak to a gateway."""

from collections.abc import Iterator
from typing import Any

import httpx2
import openai

from errata.resources import AdapterRevision, RepairRequest
from errata_cli.operate.connection import credentials

_PAGE = 500


def connect(url: str, key: str) -> openai.OpenAI:
    address, key = credentials(url, key)
    http = openai.DefaultHttpxClient(event_hooks={"response": [_refuse_pages]})
    return openai.OpenAI(base_url=address, api_key=key, http_client=http)


def _refuse_pages(response: httpx2.Response) -> None:
    """The library would hand a proxy's sign-in page on as if it were the reply."""
    if response.is_success and "html" in response.headers.get("content-type", ""):
        response.status_code = 421


def only_model(client: openai.OpenAI) -> str:
    names = [model.id for model in client.models.list()]
    if len(names) != 1:
        raise ValueError(f"choose a model with --model; there are: {', '.join(names) or 'none'}")
    return names[0]


def repairs(client: openai.OpenAI, model: str | None = None) -> Iterator[RepairRequest]:
    return map(RepairRequest.model_validate, _listed(client, "/repairs", model))


def revisions(client: openai.OpenAI) -> Iterator[AdapterRevision]:
    return map(AdapterRevision.model_validate, _listed(client, "/revisions"))


def _listed(client: openai.OpenAI, path: str, model: str | None = None) -> Iterator[Any]:
    query: dict[str, Any] = {"limit": _PAGE} | ({"model": model} if model else {})
    while True:
        page: Any = client.get(path, cast_to=object, options={"params": query})
        yield from page["data"]
        if not page["has_more"]:
            return
        query["after"] = page["data"][-1]["metadata"]["name"]


def explain(error: openai.APIError) -> str:
    if isinstance(error, openai.APIConnectionError):
        return f"cannot reach {error.request.url}"
    if isinstance(error, openai.APIStatusError) and error.status_code == 421:
        return f"{error.request.url} answers with a web page, so it is not a gateway"
    return str(error.body.get("message")) if isinstance(error.body, dict) else error.message
