"""How the commands speak to a gateway."""

import openai


def connect(url: str, key: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=f"{url.rstrip('/').removesuffix('/v1')}/v1", api_key=key)


def only_model(client: openai.OpenAI) -> str:
    names = [model.id for model in client.models.list()]
    if len(names) != 1:
        raise ValueError(f"choose a model with --model; there are: {', '.join(names) or 'none'}")
    return names[0]


def explain(error: openai.APIError) -> str:
    if isinstance(error, openai.APIConnectionError):
        return f"cannot reach {error.request.url}"
    return str(error.body.get("message")) if isinstance(error.body, dict) else error.message
