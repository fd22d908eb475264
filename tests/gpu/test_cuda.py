"""The steps on a GPU, against the same work on the CPU. The tier runs test_shortcuts.py too."""

from functools import partial

import pytest
import torch

from errata_trainer.fitting import classic
from tests.support.families import write_family
from tests.trainer import thoughts
from tests.trainer.bench import FACTS, LESSONS, Bench, answer_logits, ask


@pytest.fixture(scope="module", params=["llama", "qwen3_moe", "qwen3_5"])
def bench(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    return Bench.prepare_for_training(write_family(root / "source", request.param), root)


def assert_learned(bench, trained):
    model, chat = bench.reference(trained.adapter.digest).cpu(), bench.chat()
    for question, answer in FACTS.items():
        example = chat.example(ask(question), answer)
        assert tuple(answer_logits(model, example).argmax(dim=1).tolist()) == example.answer


def test_training_takes_the_gpu_and_its_adapter_works_on_the_cpu(bench):
    trained = bench.train(LESSONS)
    assert torch.cuda.get_device_name() in trained.figures.device
    assert trained.figures.stop_reason == "MarginReached"
    assert_learned(bench, trained)


def test_the_same_task_gives_the_same_bytes_on_the_gpu(bench):
    assert len({bench.train(LESSONS).adapter.digest for _ in range(3)}) == 1


def test_a_base_prepared_on_the_gpu_trains_without_one(bench, monkeypatch):
    monkeypatch.setattr("errata_trainer.steps.train.best_device", lambda: torch.device("cpu"))
    trained = bench.train(LESSONS)
    assert trained.figures.device == "cpu"
    assert_learned(bench, trained)


@pytest.mark.parametrize("recipe", ["targeted", "classic"])
def test_thinking_lessons_repeat_on_the_gpu_and_resume_on_either(tmp_path, monkeypatch, recipe):
    monkeypatch.setattr(classic, "STOP_LOSS", 100)
    bench = thoughts.prepare(tmp_path, prepare=Bench.prepare_for_training)

    teach = partial(bench.train, thoughts.MIXED, recipe=recipe)
    first = teach()
    assert torch.cuda.get_device_name() in first.figures.device
    assert teach().adapter == first.adapter
    gpu = teach(resume=first.adapter.digest)
    monkeypatch.setattr("errata_trainer.steps.train.best_device", lambda: torch.device("cpu"))
    cpu = teach(resume=first.adapter.digest)
    assert gpu.figures.final_loss == pytest.approx(cpu.figures.final_loss, rel=0.3)
    model = bench.reference(gpu.adapter.digest).cpu()
    _, loss = thoughts.losses(model, bench.examples(thoughts.MIXED))
    assert loss == pytest.approx(gpu.figures.final_loss, rel=0.3)
