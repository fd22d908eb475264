"""A step whose pod holds a GPU that it cannot use. CUDA's answers are injected."""

import warnings

import pytest
import torch

from errata.steps import GPU_VARIABLE, PrepareTask
from errata.store import Store
from errata_trainer.__main__ import run
from tests.store.samples import step


def old_driver():
    warnings.warn(
        "The NVIDIA driver on your system is too old (found version 12040).", stacklevel=1
    )
    return False


def old_card(*_, **__):
    raise RuntimeError("CUDA error: no kernel image is available\nCompile with more.")


@pytest.mark.parametrize(
    ("built", "available", "words"),
    [
        (False, lambda: False, "images.cudaTrainer"),
        (True, lambda: False, "No NVIDIA driver"),
        (True, old_driver, "too old (found version 12040)"),
        (True, lambda: True, "no kernel image"),
    ],
)
def test_it_fails_for_good_and_names_the_cause(
    built, available, words, original, tmp_path, monkeypatch
):
    monkeypatch.setenv(GPU_VARIABLE, "1")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(torch.cuda, "is_available", available)
    monkeypatch.setattr(torch, "ones", old_card)
    store, given = Store(tmp_path, "chat"), step("prepare", PrepareTask(uri=f"file://{original}"))
    store.write_step(given)
    assert run(given, store) == 1
    failure = store.read_result("prepare").failure
    assert (failure.reason, failure.permanent) == ("GpuUnusable", True)
    assert words in failure.message
    assert store.names("bases") == []
