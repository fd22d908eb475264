"""A step's process that starts before the store has its input."""

import subprocess
import sys

import pytest

from errata.steps import TrainTask
from tests.store.samples import step
from tests.trainer.bench import LESSONS


@pytest.mark.parametrize("lost", [False, True], ids=["with-its-base", "without-its-base"])
def test_it_waits_for_its_input_and_then_runs_as_usual(bench, lost):
    name, fingerprint = f"ahead-{lost:d}", "0" * 64 if lost else bench.base.fingerprint
    command = [sys.executable, "-m", "errata_trainer", bench.root, "chat", name]
    command += ["--ahead", "train", fingerprint]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("Waiting for the step's input" in line for line in process.stderr)
            bench.store.write_step(step(name, TrainTask(fingerprint=fingerprint, lessons=LESSONS)))
            process.communicate(timeout=300)
        finally:
            process.kill()
    result = bench.store.read_result(name)
    if lost:
        assert result.failure.reason == "BaseMissing"
    else:
        assert result.output.figures.stop_reason == "MarginReached"
