"""Thinking repairs on llama-server."""

from errata.engine import KEY_VARIABLE, EngineFiles, EngineSpec
from errata.resources import Repair, RequestVersion, Runtime
from errata.steps import Ask, GroundTask, Trial
from errata.store import Store
from errata_cli.local.lone_engine import running
from errata_trainer.ground import ground
from tests.support.asking import MODEL
from tests.support.thinking import Thinking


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
