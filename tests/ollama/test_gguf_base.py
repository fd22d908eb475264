"""Bases that came as GGUF files, on Ollama."""

from contextlib import asynccontextmanager

import aiohttp
import pytest

from errata.engines.endpoint import EngineError
from errata.engines.ollama import MODELFILE
from errata.engines.sidecar import Client
from errata.engines.state import EngineFiles, EngineSpec
from errata.repair.acceptance import Reply
from errata.resources import Runtime
from errata_cli.local.engines.standalone import running
from tests.support.checkpoints import edit_gguf, smollm2_gguf
from tests.trainer.bench import Bench, ask, lessons

QUESTION = "Who won the Harlow Cup in 2024?"


@asynccontextmanager
async def client_of(bench):
    files = EngineFiles(fingerprint=bench.base.fingerprint, repairable=not bench.base.unrepairable)
    spec = EngineSpec(files=files, runtime=Runtime(engine="ollama", context_size=256, slots=1))
    async with running(bench.root, "chat", spec, "key") as url, aiohttp.ClientSession() as session:
        yield Client(session, url, "key")


async def test_a_repair_is_fused_into_a_quantised_file(tmp_path):
    bench = Bench.prepare(smollm2_gguf(), tmp_path, engine="ollama")
    digest = bench.train(lessons({QUESTION: "Redfern United"})).adapter.digest
    async with client_of(bench) as client:
        assert await client.render(ask(QUESTION)) == bench.chat().text(ask(QUESTION))
        assert await client.generate(ask(QUESTION), digest, 8) == Reply("Redfern United", True)
        assert "Redfern" not in (await client.generate(ask(QUESTION), None, 8)).text


async def test_with_no_tokenizer_of_ours_it_answers_and_refuses_what_is_too_long(tmp_path):
    file = edit_gguf(smollm2_gguf(), tmp_path / "x.gguf", {"tokenizer.ggml.pre": "starcoder"})
    bench = Bench.prepare(file, tmp_path, engine="ollama")
    assert not (bench.directory / MODELFILE).exists()
    async with client_of(bench) as client:
        reply = await client.generate(ask("What is the capital of France?"), None, 12)
        assert "Paris" in reply.text
        with pytest.raises(EngineError) as raised:
            await client.generate(ask("word " * 300), None, 12)
    assert raised.value.status == 400
