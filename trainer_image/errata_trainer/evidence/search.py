"""Searching the web, within a deadline."""

import asyncio
import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from errata.resources import Model, Web

DEADLINE_SECONDS = 25.0
ENCYCLOPEDIAS = ("wikipedia", "grokipedia")
_BACKENDS = ("duckduckgo", "startpage", "yahoo", *ENCYCLOPEDIAS)
_PROXY_VARIABLES = ("DDGS_PROXY", "PRIMP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


class SearchResult(Model):
    title: str
    href: str
    body: str


class SearchResponse(Model):
    backend: str
    results: list[SearchResult] = []
    error: str | None = None


def query_for(question: str) -> str:
    """Makes a search query from a question.

    Bangs (!g) and backslashes are removed, because DuckDuckGo would redirect them to another site.
    """
    return " ".join(re.sub(r"[!\\\uff01\uff3c\x00-\x1f]", " ", question).split())


async def search(query: str, web: Web) -> list[SearchResponse]:
    """Searches the web, and returns one response for each service, in a fixed order."""
    backends = [backend for backend in _BACKENDS if backend in (web.backends or _BACKENDS)]
    # The program is run by its path, so that it does not wait for this package's imports.
    program = [sys.executable, "-P", str(Path(__file__).with_name("searcher.py"))]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*program, stdin=pipe, stdout=pipe)
    asking = asyncio.create_task(
        process.communicate(json.dumps([query, web.region, backends]).encode())
    )
    try:
        done, _ = await asyncio.wait([asking], timeout=DEADLINE_SECONDS)
    finally:
        if not asking.done():
            with suppress(ProcessLookupError):
                process.kill()
        output, _ = await asking

    silence = "The search crashed." if done else f"No answer in {DEADLINE_SECONDS:g} s."
    responses = {backend: SearchResponse(backend=backend, error=silence) for backend in backends}
    for line in output.split(b"\n")[:-1]:
        response = SearchResponse.model_validate(json.loads(line))
        response.error = response.error and redacted(response.error)
        responses[response.backend] = response
    return list(responses.values())


def redacted(error: str) -> str:
    """Removes a proxy's credentials from an error.

    The query goes too, because it would crowd out the cause.
    """
    error = re.sub(r"(?<=\()(https://[\w.]+)/\S*(?=\))", r"\1", error)
    for name, url in os.environ.items():
        if name.upper() in _PROXY_VARIABLES and "@" in url:
            login = url.rpartition("@")[0].split("://", 1)[-1]
            for secret in filter(None, (login, *login.split(":", 1))):
                error = error.replace(secret, "***").replace(unquote(secret), "***")
    return error
