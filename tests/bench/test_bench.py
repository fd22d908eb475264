"""`errata bench` on a real model and engine."""

import json
import os
import subprocess

from tests.support.services.server import ERRATA

SOURCE = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"


def bench(directory, *arguments):
    history, saved = directory / "real.db", directory / "result.json"
    done = subprocess.run(
        [ERRATA, "bench", *arguments, "--json", saved],
        env=os.environ | {"ERRATA_HISTORY": f"sqlite:///{history}"},
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert not history.exists()
    assert "Traceback" not in done.stderr
    return done, json.loads(saved.read_text())


def test_every_figure_is_measured(tmp_path):
    done, result = bench(tmp_path, SOURCE, "--facts", "2", "--singles", "1")
    assert done.returncode == 0, done.stderr
    assert result["imported"]["accepted"] == {"count": 2, "of": 2}
    assert result["retention"] == {"count": 4, "of": 4}
    assert result["unseen"]["adapterAlone"]["strict"]["of"] == 3
    assert result["nearMissesRouted"] == {"count": 0, "of": 3}
    assert result["controls"]["lost"] == 0
    base, prompt, served = (result["comparison"][each] for each in ("base", "prompt", "served"))
    assert base["questions"]["mentions"] == {"count": 0, "of": 2}
    assert served["questions"]["strict"] == {"count": 2, "of": 2}
    assert prompt["promptTokens"] > served["promptTokens"] == base["promptTokens"]
    assert "In the prompt" in done.stdout


def test_a_model_that_cannot_be_prepared_is_explained(tmp_path):
    done, result = bench(tmp_path, f"file://{tmp_path}/absent")
    assert done.returncode == 1
    assert "absent" in result["error"]
    assert result["error"] in done.stderr
