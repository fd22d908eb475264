"""Going on from an adapter, and refusing to."""

import json
import shutil
from dataclasses import replace

import pytest

from errata.steps import Lesson, StepError
from errata.store import ADAPTER_GGUF, Store
from errata.store.manifest import MANIFEST, Manifest
from errata_trainer.fitting import classic, resume, thinking_fit
from tests.trainer import thoughts
from tests.trainer.bench import LESSONS, ask
from tests.trainer.thoughts import MIXED, THINKING

PARENT = "a" * 64


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return thoughts.prepare(tmp_path_factory.mktemp("resume"), "qwen2")


@pytest.fixture(scope="module")
def first(bench):
    return bench.train(THINKING, parent=PARENT)


@pytest.fixture
def copy(bench, first, tmp_path):
    root = shutil.copytree(bench.root, tmp_path / "store")
    return replace(bench, root=root, store=Store(root, "chat"))


def refusal(bench, first, lessons=THINKING, **fields):
    with pytest.raises(StepError) as raised:
        bench.train(lessons, **{"parent": PARENT, "resume": first.adapter.digest, **fields})
    failure = raised.value.failure
    assert (failure.reason, failure.permanent) == ("ResumeRefused", True)
    return failure.message


@pytest.mark.parametrize(
    ("recipe", "lessons"), [("classic", LESSONS), ("classic", MIXED), ("targeted", MIXED)]
)
def test_stopping_and_resuming_gives_the_bytes_of_one_run(bench, monkeypatch, recipe, lessons):
    # They contradict each other, so that only the budget ends a run.
    lessons = [*lessons, *(Lesson(answer=a, prompts=[ask("Open?")]) for a in ("Yes", "No"))]

    def run(updates):
        with monkeypatch.context() as patch:
            patch.setattr(resume, "budget", lambda _: updates)
            return bench.train(lessons, recipe=recipe)

    whole, stopped = run(8), run(4)
    bench.store.remove("adapters", whole.adapter.digest)
    resumed = bench.train(lessons, recipe=recipe, resume=stopped.adapter.digest)
    assert resumed.adapter == whole.adapter != stopped.adapter
    assert resumed.figures == whole.figures.model_copy(update={"seconds": resumed.figures.seconds})


@pytest.mark.parametrize("recipe", ["targeted", "classic"])
def test_each_resume_spends_a_doubled_budget_whatever_the_loss_up_to_64(bench, monkeypatch, recipe):
    monkeypatch.setattr(classic, "STOP_LOSS", 100)
    runs = [bench.train(THINKING[1:], recipe=recipe)]
    assert runs[0].figures.stop_reason in ("MarginReached", "LossReached")
    while runs[-1].figures.resumable:
        runs.append(bench.train(THINKING[1:], recipe=recipe, resume=runs[-1].adapter.digest))
    updates = [run.figures.updates for run in runs]
    assert updates[1:] == [min(2 * each, 64) for each in updates[:-1]]
    assert updates[0] < updates[-1] == 64
    assert len({run.adapter.digest for run in runs}) == len(runs)
    final = [run.figures.final_loss for run in runs]
    assert final == sorted(set(final), reverse=True)
    assert "all its updates" in refusal(bench, runs[-1], THINKING[1:], parent=None, recipe=recipe)


def test_the_same_lessons_under_another_parent_can_be_resumed_too(bench, first):
    other = bench.train(THINKING)
    assert other.adapter.peft_digest == first.adapter.peft_digest
    assert (
        bench.train(THINKING, resume=other.adapter.digest).figures.updates > first.figures.updates
    )


def test_a_task_that_differs_is_refused_and_told_how(copy, first, monkeypatch):
    def differing(lessons=THINKING, **fields):
        return refusal(copy, first, lessons, **fields).partition("its own in: ")[2]

    shutil.copytree(copy.directory, copy.store.path("bases", "b" * 64))
    rethought = [THINKING[0], THINKING[1].model_copy(update={"reasonings": ["Surely 45."]})]
    assert differing(fingerprint="b" * 64) == "base."
    assert differing(parent=None) == "parent."
    assert differing(rethought) == "data."
    assert differing(LESSONS, recipe="classic") == "data, options."
    monkeypatch.setattr(thinking_fit, "MOST_RANK", 8)
    assert differing() == "options."


@pytest.mark.parametrize("store_notices", [True, False])
@pytest.mark.parametrize(
    ("file", "named"),
    [
        (ADAPTER_GGUF, "for the adapter"),
        (resume.MANIFEST, "manifest"),
        (resume.WEIGHTS, "weights"),
        (resume.OPTIMIZER, "optimizer state"),
    ],
)
def test_a_file_that_was_changed_is_refused(copy, first, file, named, store_notices):
    directory = copy.store.path("adapters", first.adapter.digest)
    (directory / file).write_bytes((directory / file).read_bytes() + b" ")
    if not store_notices:
        (directory / MANIFEST).write_text(Manifest.of(directory).model_dump_json())
    assert named in refusal(copy, first)


def test_a_manifest_of_another_version_is_refused(bench, monkeypatch):
    def newer(manifest):
        return json.dumps(manifest.model_dump() | {"version": 2})

    with monkeypatch.context() as patch:
        patch.setattr(resume._Manifest, "model_dump_json", newer)
        trained = bench.train(THINKING, parent=PARENT)
    assert "another version" in refusal(bench, trained)


def test_an_adapter_that_is_gone_or_was_never_resumable_is_refused(copy, first):
    assert "not resumable" in refusal(copy, copy.train(LESSONS), LESSONS)
    copy.store.remove("adapters", first.adapter.digest)
    assert "no longer holds" in refusal(copy, first)
