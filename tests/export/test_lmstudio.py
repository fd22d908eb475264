"""The LM Studio engine with a tiny model, on the stand-in."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, closing

import aiohttp
import pytest

from errata.engines.endpoint import EngineError
from errata.engines.sidecar import Client
from errata.engines.state import EngineFiles, EngineSpec
from errata.resources import Runtime
from errata.steps import StepError
from errata.store import BASE_GGUF, Store
from errata_cli import programs
from errata_cli.local.engines.standalone import running
from tests.export.lm_studio import LmStudio
from tests.export.tiny import FACTS
from tests.support.asking import user
from tests.support.waiting import eventually
from tests.trainer.bench import ask

QUESTION, ANSWER = next(iter(FACTS.items()))
OTHER_SERVER = """
import asyncio, pathlib, sys
from errata.engines.state import EngineSpec
from errata_cli.local.engines.standalone import running

async def main():
    runtime = {"engine": "lmstudio", "contextSize": 512}
    spec = EngineSpec(files={"fingerprint": sys.argv[2]}, runtime=runtime)
    async with running(pathlib.Path(sys.argv[1]), "chat", spec, "key") as url:
        print(url, flush=True)
        await asyncio.sleep(120)

asyncio.run(main())
"""


@pytest.fixture
def app(tmp_path, monkeypatch):
    with closing(LmStudio(tmp_path / ".lmstudio")) as app:
        monkeypatch.setenv("PATH", str(app.lms.parent), prepend=os.pathsep)
        yield app


@pytest.fixture
def store(bench, tmp_path):
    store = Store(tmp_path / "store", "chat")
    link(store.path("bases", bench.base.fingerprint), bench.directory)
    return store


@pytest.fixture
def digest(bench, adapters, store):
    """Of an adapter that is in the store."""
    digest = adapters[0].digest
    link(store.path("adapters", digest), bench.store.path("adapters", digest))
    return digest


def link(path, target):
    path.parent.mkdir(parents=True)
    path.symlink_to(target)


@pytest.fixture
def engine(bench, store, tmp_path):
    @asynccontextmanager
    async def start(**settings):
        runtime = Runtime(engine="lmstudio", context_size=512, **settings)
        spec = EngineSpec(files=EngineFiles(fingerprint=bench.base.fingerprint), runtime=runtime)
        async with (
            running(tmp_path / "store", "chat", spec, "key") as url,
            aiohttp.ClientSession() as session,
        ):
            yield Client(session, url, "key")

    return start


async def chat(client, digest, **more):
    body = {"messages": user(QUESTION), "temperature": 0, "max_tokens": 16} | more
    async with await client.chat(json.dumps(body).encode(), digest) as response:
        return response.status, await response.text()


async def test_it_serves_under_the_public_name_and_removes_only_its_own(
    app, engine, bench, store, digest
):
    users = app.add_users_model()
    async with engine(args=["--gpu", "off"], slots=2) as client:
        first, second = [json.loads((await chat(client, digest, ttl=1))[1]) for _ in range(2)]
        assert first["choices"][0]["message"]["content"] == ANSWER
        assert (first["model"], first["system_fingerprint"]) == ("chat", "chat")
        assert first["id"] != second["id"]
        assert "ttl" not in app.bodies[-1]
        assert app.bodies[-1]["repeat_penalty"] == 1

        *events, end = (await chat(client, digest, stream=True))[1].strip().split("\n\n")
        chunks = [json.loads(event.removeprefix("data: ")) for event in events]
        assert end == "data: [DONE]"
        assert [model for _, model in {(each["id"], each["model"]) for each in chunks}] == ["chat"]

        assert (await chat(client, None, n=2))[0] == 400
        status, error = await chat(client, None, messages=user("Why? " * 1000))
        assert (status, "context" in json.loads(error)["error"]["message"]) == (400, True)

        store.path("adapters", digest).unlink()
        await asyncio.to_thread(eventually, lambda: digest not in str(app.files()), "an unload", 20)
        assert len(app.instances) == 2
    assert (set(app.instances), app.files()) == users
    assert (bench.directory / BASE_GGUF).exists()
    assert app.running


async def test_another_model_never_answers_for_an_ejected_one(app, engine, digest):
    async with engine() as client:
        app.refuses = "load"
        app.eject(next(name for name in app.instances if digest in name))
        with pytest.raises(EngineError):
            await client.generate(ask(QUESTION), digest, 1)
        assert "choices" not in (await chat(client, digest, stream=True, max_tokens=1))[1]

        app.refuses = None
        async with asyncio.timeout(30):
            while (await chat(client, digest))[0] != 200:
                await asyncio.sleep(0.2)
        assert (await client.generate(ask(QUESTION), digest, 16)).text == ANSWER


async def test_the_models_of_another_server_go_only_once_it_has_been_killed(
    app, engine, bench, tmp_path
):
    app.running = True
    command = [sys.executable, "-c", OTHER_SERVER, tmp_path / "store", bench.base.fingerprint]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline()
            others = set(app.instances), app.files()
            async with engine():
                assert len(app.instances) == 2
        finally:
            other.kill()
    assert (set(app.instances), app.files()) == others
    async with engine():
        assert not others[0] & set(app.instances)
    assert (app.instances, app.files()) == ({}, set())
    assert {each[1] for each in app.commands if each[0] == "server"} == {"status"}


@pytest.mark.parametrize("command", ["server", "import", "load"])
async def test_a_failure_of_lms_is_reported_and_leaves_nothing(app, engine, command):
    app.refuses = command
    with pytest.raises(StepError, match=f"`lms {command}` failed. Error Insufficient system"):
        async with engine():
            pass
    assert (app.instances, app.files()) == ({}, set())


async def test_a_token_is_used_and_a_stopped_server_is_started_again(app, engine, monkeypatch):
    app.token = "secret"
    with pytest.raises(StepError, match="set LM_API_TOKEN"):
        async with engine():
            pass
    monkeypatch.setenv("LM_API_TOKEN", "secret")
    async with engine() as client:
        assert (await client.holding("base")).state == "held"
        earlier, app.running = set(app.instances), False
        await asyncio.to_thread(eventually, lambda: app.instances.keys() - earlier, "a restart", 30)
        assert (app.running, len(app.instances)) == (True, 1)


def test_lms_is_found_in_its_usual_place_or_asked_for(app, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert programs.command("lmstudio") == [str(app.lms)]
    (tmp_path / ".lmstudio-home-pointer").write_text(str(tmp_path / "moved"))
    with pytest.raises(FileNotFoundError, match=r"moved/bin/lms\. Install LM Studio"):
        programs.command("lmstudio")
