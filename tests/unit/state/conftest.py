import os
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from errata_cli.local import serve


@pytest.fixture(autouse=True)
def _start_only(monkeypatch):
    """`errata serve` does all that it does before it starts its engines, and then ends."""

    async def run(*_):
        pass

    monkeypatch.setattr(os, "environ", {**os.environ, "ERRATA_API_KEY": "admin-key"})
    monkeypatch.setattr(serve.logs, "configure", lambda: None)
    monkeypatch.setattr(serve.programs, "command", lambda engine: [engine])
    monkeypatch.setattr(serve.services, "start", lambda *_: nullcontext())
    monkeypatch.setattr(serve, "_checker", lambda: SimpleNamespace(close=lambda: None))
    monkeypatch.setattr(serve, "_run", run)
    before = os.umask(0o022)
    yield
    os.umask(before)
