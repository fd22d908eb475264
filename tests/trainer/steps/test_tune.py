"""TRL on exported files, and the tune step, on a tiny model."""

import json
import os
import shutil

import datasets
import huggingface_hub.constants
import pytest
import torch
import trl
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer, TokenizersBackend

from errata.resources.tuning import TuningSettings
from errata.steps import StepError, TuneTask
from errata.store import BASE_GGUF, CHECKPOINT, Store
from errata.store.manifest import Manifest
from errata_cli.tuning import dataset_files
from errata_trainer.formats.architecture import Architecture
from errata_trainer.steps import fetch_decisions
from errata_trainer.steps import tune as tuning
from errata_trainer.steps.tune import tune
from tests.support.decisions import START, decide, with_tools
from tests.support.families import MODELS, write_family
from tests.trainer.bench import Bench, answer_logits, ask

TEMPLATE = (
    "{% if tools %}{{ tools | tojson }}{% endif %}{% for turn in messages %}"
    "<|turn|>{{ turn.role }}\n{{ turn.content + '' }}{% for call in turn.tool_calls or () %}"
    "{{ call.function.arguments | tojson }}{% endfor %}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    """Both libraries would report their use."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


@pytest.mark.parametrize("form", ["DPO", "SFT", "KTO"])
def test_trl_trains_on_the_files_as_they_are(form, original, tmp_path):
    decisions = [decide("A?"), decide("B?", final=True), decide("C?", final=False)]
    decisions += [decide("D?"), with_tools("Oslo"), with_tools("Lima")]
    dataset_files.write(tmp_path / "out", "chat", decisions, 20, None)
    directory = tmp_path / "out" / form.lower()
    written = [json.loads(line) for line in (directory / "train.jsonl").read_text().splitlines()]
    alone = datasets.load_dataset("json", data_files=str(directory / "train.jsonl"), split="train")
    both = datasets.load_dataset(str(directory))
    assert list(alone) == list(both["train"]) == written

    tokenizer = AutoTokenizer.from_pretrained(original, chat_template=TEMPLATE)
    options = {"use_cpu": True, "bf16": False, "max_steps": 1, "save_strategy": "no"}
    trainer = getattr(trl, f"{form}Trainer")(
        AutoModelForCausalLM.from_pretrained(original, dtype="float32"),
        args=getattr(trl, f"{form}Config")(tmp_path / "run", report_to="none", **options),
        train_dataset=both["train"],
        eval_dataset=both["test"],
        processing_class=tokenizer,
    )
    assert trainer.train().training_loss > 0
    column = "input_ids" if form == "SFT" else "prompt_ids"
    seen = " ".join(tokenizer.batch_decode(list(trainer.train_dataset[column])))
    assert all(text in seen for text in ('"weather"', "warm in Oslo?", '{"city": "Oslo"}'))
    assert "Lima" not in seen


def test_tool_calls_may_occur_in_one_slice_alone(tmp_path):
    dataset_files.write(tmp_path / "out", "chat", [decide("A?"), with_tools("Lima")], 20, None)
    (row,) = datasets.load_dataset(str(tmp_path / "out/dpo"), split="test")
    assert row["rejected"][0]["tool_calls"][0]["function"]["arguments"] == {"days": 2}


def run(bench, tmp_path, monkeypatch, decisions, **changes):
    monkeypatch.setattr(fetch_decisions, "decisions", lambda model, until: decisions)
    small = {"held_out_percent": 40, "min_held_out": 5, "epochs": 2, "min_updates": 1}
    settings = TuningSettings(**small | {"learning_rate": 0.01} | changes)
    task = TuneTask(
        model="chat",
        fingerprint=bench.base.fingerprint,
        until=START,
        settings=settings,
        context_size=256,
    )
    return tune(task, bench.store, tmp_path)


def test_tuning_makes_a_new_base_that_prefers_the_edits(bench, tmp_path, monkeypatch):
    before = Manifest.of(bench.directory)
    decisions = [decide("Long? " * 300), with_tools("Oslo")]
    decisions += [decide(f"Question {number}?") for number in range(10)]
    tuned = run(bench, tmp_path, monkeypatch, decisions)
    assert (tuned.figures.pairs, tuned.figures.left_out) == (6, {"tooLong": 1})
    assert Manifest.of(bench.directory) == before

    base = bench.base.model_copy(update={"fingerprint": tuned.fingerprint})
    new = Bench(bench.root, bench.store, base)
    changed = {n for n, e in Manifest.of(new.directory).files.items() if before.files[n] != e}
    assert {BASE_GGUF, f"{CHECKPOINT}/model.safetensors"} <= changed
    assert not [name for name in changed if name.endswith(".json")]
    weights = load_file(new.checkpoint / "model.safetensors")
    assert {str(each.dtype) for each in weights.values()} == {"torch.bfloat16"}

    def likelihood(of, answer):
        example = of.chat().example(ask("Question 9?"), answer)
        chances = answer_logits(of.reference(), example).log_softmax(dim=1)
        return sum(chances[place, token] for place, token in enumerate(example.answer))

    assert likelihood(new, "Right.") > likelihood(bench, "Right.") + 5
    bench.store.remove("bases", tuned.fingerprint)


def test_long_pairs_change_every_projection_even_with_two_gpus(bench, tmp_path, monkeypatch):
    configure = trl.DPOConfig.__post_init__

    def with_two_gpus(arguments):
        configure(arguments)
        arguments._n_gpu = 2

    monkeypatch.setattr(trl.DPOConfig, "__post_init__", with_two_gpus)
    monkeypatch.setattr("errata_trainer.steps.tune._SHORT_TOKENS", 0)
    tuned = run(bench, tmp_path, monkeypatch, [decide(f"Q{number}?") for number in range(12)])
    assert (tuned.figures.pairs, tuned.figures.updates) == (7, 2 * 2)
    old, new = (
        load_file(bench.store.path("bases", name) / CHECKPOINT / "model.safetensors")
        for name in (bench.base.fingerprint, tuned.fingerprint)
    )
    assert all(new[name].equal(old[name]) != ("_proj" in name) for name in old)
    bench.store.remove("bases", tuned.fingerprint)


def test_too_small_a_slice_is_refused_before_training(bench, tmp_path, monkeypatch):
    with pytest.raises(StepError, match="has 4 prompts with an edited answer, and needs 5"):
        run(bench, tmp_path, monkeypatch, [decide(f"Q{number}?") for number in range(10)])


def test_few_pairs_get_the_least_number_of_updates(bench, tmp_path, monkeypatch):
    decisions = [decide(f"Q{number}?") for number in range(12)]
    tuned = run(bench, tmp_path, monkeypatch, decisions, min_updates=7)
    assert (tuned.figures.pairs, tuned.figures.updates) == (7, 8)
    bench.store.remove("bases", tuned.fingerprint)


def test_a_quantised_checkpoint_is_refused(bench, tmp_path, monkeypatch):
    copy = Bench(tmp_path, Store(tmp_path, "chat"), bench.base)
    shutil.copytree(bench.directory, copy.directory)
    quantised = {"quantization_config": {"quant_method": "fp8"}}
    (copy.checkpoint / "config.json").write_text(json.dumps(quantised))
    with pytest.raises(StepError, match="quantised by fp8"):
        run(copy, tmp_path, monkeypatch, [])


@pytest.mark.parametrize("family", MODELS)
def test_the_merged_checkpoint_is_the_model_that_was_trained(family, tmp_path, monkeypatch):
    trained = []

    class Watched(trl.DPOTrainer):
        def train(self):
            super().train()
            trained.append(self.model.eval())

    monkeypatch.setattr(tuning, "DPOTrainer", Watched)
    monkeypatch.setattr(tuning, "precision", lambda _: torch.float32)
    directory = write_family(tmp_path / "base", family)
    tokenizer = TokenizersBackend(
        tokenizer_file=str(directory / "tokenizer.json"),
        chat_template=TEMPLATE,
        eos_token="<|end|>",
    )
    good, bad = ([{"role": "assistant", "content": text}] for text in ("Right.", "Wrong."))
    pair = {"prompt": [{"role": "user", "content": "Q?"}], "chosen": good, "rejected": bad}
    settings = TuningSettings(epochs=1, min_updates=1, learning_rate=0.02)
    factors, *_ = tuning._fit(directory, tokenizer, [pair], 20, settings, tmp_path)
    tuning.merge(directory, factors, tmp_path / "merged")

    load, tokens = Architecture(directory).loader.from_pretrained, torch.arange(20, 40)[None]
    with torch.no_grad():
        adapted, before, merged = (
            model(input_ids=tokens, use_cache=False).logits
            for model in (
                *trained,
                *(load(d, dtype="float32") for d in (directory, tmp_path / "merged")),
            )
        )
    # What is left is the rounding of the merged weights to bfloat16.
    assert (merged - adapted).norm() < 0.1 * (before - adapted).norm()
    assert (trained[0].use_kernels, os.environ["USE_HUB_KERNELS"]) == (False, "NO")
