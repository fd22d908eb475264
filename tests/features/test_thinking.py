"""Thinking repairs on llama-server."""

import shutil

from errata.engines.state import KEY_VARIABLE, EngineFiles, EngineSpec
from errata.resources import Repair, RequestVersion, Runtime
from errata.steps import Ask, GroundTask, Trial
from errata.store import Store
from errata_cli.local.engines.standalone import running
from errata_trainer.steps.ground import ground
from tests.support import thinker
from tests.support.asking import MODEL, MOON
from tests.support.services.server import Server
from tests.support.suites.thinking import OFF, Thinking, chat, drafted


class TestThinking(Thinking):
    runtime = {"engine": "llama.cpp"}

    async def test_a_draft_follows_the_evidence_unless_it_is_cut_short(self, server, monkeypatch):
        root = server.state / "store"
        store = Store(root, MODEL)
        (fingerprint,) = store.names("bases")
        repair = Repair(
            name="bridge",
            request=RequestVersion(uid="uid", generation=1),
            question="Who designed the Varn Bridge?",
            answer="Ida Holm",
            evidence="The Varn Bridge was designed by Ida Holm.",
            thinking=True,
        )
        trials = [Trial(repair=repair, asks=[Ask(wording=repair.question)])]
        files = EngineFiles(fingerprint=fingerprint, can_think=True)
        monkeypatch.setenv(KEY_VARIABLE, "key")
        spec = EngineSpec(files=files, runtime=Runtime(context_size=512, slots=1))
        async with running(root, MODEL, spec, "key") as url:
            task = {
                "engines": [url],
                "fingerprint": fingerprint,
                "context_size": 512,
                "trials": trials,
            }
            (whole,) = (await ground(GroundTask(**task, max_tokens=48), store)).groundings
            (cut,) = (await ground(GroundTask(**task, max_tokens=14), store)).groundings
        assert whole.thoughts[0].wording == repair.question
        assert "Ida Holm" in whole.thoughts[0].reasoning
        assert (cut.thoughts, cut.skip.reason) == ([], "NoDraft")


def test_a_model_that_always_thinks_is_repaired_whatever_the_switch_says(tmp_path):
    source = shutil.copytree(thinker.checkpoint(), tmp_path / "source")
    file = source / "chat_template.jinja"
    switched = file.read_text().partition("{%- if enable_thinking")[0]
    file.write_text(switched + "{{- '<think>\\n' }}{%- endif %}")
    runtime = {"contextSize": 1024, "maxTokens": 96, "queueSeconds": 300}
    spec = {"source": {"uri": f"file://{source}"}, "runtime": runtime}
    (tmp_path / "serve").mkdir()
    with Server(tmp_path / "serve", spec).running() as server:
        question, unrelated = MOON["question"], "What is the capital of France?"
        before = chat(server, unrelated, **OFF)
        assert before[0]
        assert "Paris" in before[1]

        status = server.outcome(server.request(MOON | {"thinking": False}))
        assert status["phase"] == "Accepted", status
        repaired = drafted(server, "chat-r1")[question], MOON["answer"], "chat-r1"
        for switch in {}, OFF, {"reasoning_effort": "none"}, {"reasoning_effort": "high"}:
            assert chat(server, question, **switch) == repaired
        assert chat(server, unrelated) == before
