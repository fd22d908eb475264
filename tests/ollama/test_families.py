"""The Go templates and fused files, for tiny random models with real vocabularies and templates."""

import aiohttp
import pytest

from errata.engines.sidecar import Client
from errata.engines.state import EngineFiles, EngineSpec
from errata.repair.acceptance import Reply
from errata.resources import Runtime
from errata_cli.local.engines.standalone import running
from tests.support.checkpoints import write_checkpoint
from tests.trainer.bench import FACTS, LESSONS, Bench, ask
from tests.trainer.formats.test_families import CONVERSATIONS, FAMILIES


@pytest.mark.parametrize("family", FAMILIES)
async def test_prompts_match_training_and_the_fused_model_answers(family, tmp_path):
    kind, _, language, settings = FAMILIES[family]
    bench = Bench.prepare(
        write_checkpoint(tmp_path / "source", kind, language(), **settings), tmp_path
    )
    chat, digest = bench.chat(), bench.train(LESSONS).adapter.digest
    files = EngineFiles(fingerprint=bench.base.fingerprint, can_think=bench.base.can_think)
    spec = EngineSpec(files=files, runtime=Runtime(engine="ollama", context_size=512, slots=1))
    async with running(tmp_path, "chat", spec, "key") as url, aiohttp.ClientSession() as session:
        client = Client(session, url, "key")
        for messages in CONVERSATIONS:
            assert await client.render(messages) == chat.text(messages)
        body = {
            "messages": [ask("Why?")[0].document()],
            "chat_template_kwargs": {"enable_thinking": True},
        }
        thinking = (await client.call("POST", "/render", body))["prompt"]
        assert thinking == chat.text(ask("Why?"), thinking=True)
        for question, answer in FACTS.items():
            assert await client.generate(ask(question), digest, 32) == Reply(answer, finished=True)
