import shutil
from pathlib import Path

import pytest
import torch

from errata_trainer.fitting import device, protected
from errata_trainer.tokens.chat import Chat
from tests.support.checkpoints import small_language, write_checkpoint
from tests.trainer.bench import Bench


@pytest.fixture(scope="session")
def original(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_checkpoint(tmp_path_factory.mktemp("original"), "llama", small_language())


@pytest.fixture
def source(original: Path, tmp_path: Path) -> Path:
    """A tiny checkpoint that the test may change."""
    return shutil.copytree(original, tmp_path / "source")


@pytest.fixture(scope="session")
def bench(original: Path, tmp_path_factory: pytest.TempPathFactory) -> Bench:
    return Bench.prepare(original, tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def chat(bench: Bench) -> Chat:
    return bench.chat()


@pytest.fixture(scope="module")
def float32():
    """For comparisons finer than bfloat16. test_shortcuts.py has both precisions."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(device, "precision", lambda _: torch.float32)
        yield


@pytest.fixture
def no_training(monkeypatch):
    """Measuring the protected prompts is most of what preparing a tiny model takes."""
    monkeypatch.setattr(protected, "save", lambda *_, **__: None)
