"""The prepare step: sources on disk, the fingerprint, and checkpoints that it must refuse."""

import hashlib
import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from errata import steps
from errata.steps import StepError
from errata.store import BASE_GGUF, Store, sha256
from errata_trainer.checkpoint import INDEX, WEIGHTS
from tests.support.checkpoints import TEMPLATE, edit_json, small_language
from tests.trainer.bench import Bench

NORM = "model.norm.weight"
INVALID, UNSUPPORTED = "InvalidCheckpoint", "UnsupportedCheckpoint"
pytestmark = pytest.mark.usefixtures("no_training")


def config(**changes):
    return lambda source: edit_json(source / "config.json", **changes)


def tokenizer(**changes):
    return lambda source: edit_json(source / "tokenizer.json", **changes)


def template(text):
    return lambda source: edit_json(source / "tokenizer_config.json", chat_template=text)


def write(name, text):
    return lambda source: (source / name).write_text(text)


def rename(old, new):
    return lambda source: (source / old).rename(source / new)


def tensor(name, value):
    def change(source):
        tensors = {key: kept.clone() for key, kept in load_file(source / WEIGHTS).items()}
        tensors[name] = value
        save_file({k: v for k, v in tensors.items() if v is not None}, source / WEIGHTS)

    return change


def truncate(source):
    (source / WEIGHTS).write_bytes((source / WEIGHTS).read_bytes()[:-100])


def refusal(source, root, **task):
    with pytest.raises(StepError) as raised:
        Bench.prepare(source, root, **task)
    assert raised.value.failure.permanent
    assert Store(root, "chat").names("bases") == []
    return raised.value.failure


CHANGES = {
    "weights": tensor(NORM, torch.ones(64, dtype=torch.bfloat16)),
    "config": config(rms_norm_eps=1e-4),
    "tokenizer": lambda source: small_language(900).tokenizer.save(str(source / "tokenizer.json")),
    "template": template(f"Hello. {TEMPLATE}"),
    "template file": write("chat_template.jinja", f"Hello. {TEMPLATE}"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_fingerprint_changes_with(change, bench, source, tmp_path):
    CHANGES[change](source)
    assert Bench.prepare(source, tmp_path).base.fingerprint != bench.base.fingerprint


def test_neither_the_place_nor_other_files_change_the_base(bench, source, tmp_path):
    (source / "README.md").write_text("Notes")
    (source / "modeling.py").write_text("raise SystemExit")
    other = Bench.prepare(source, tmp_path)
    assert other.base.fingerprint == bench.base.fingerprint
    assert sha256(other.directory / BASE_GGUF) == sha256(bench.directory / BASE_GGUF)
    assert not (other.checkpoint / "modeling.py").exists()


def test_the_fingerprint_is_the_digest_of_a_sha256sum_listing(bench, original):
    lines = [f"{sha256(path)}  {path.name}\n" for path in sorted(original.iterdir())]
    assert bench.base.fingerprint == hashlib.sha256("".join(lines).encode()).hexdigest()


def test_a_base_that_is_in_the_store_is_reported_as_before(bench, original):
    assert Bench.prepare(original, bench.root).base == bench.base
    assert bench.base.template_digest == hashlib.sha256(TEMPLATE.encode()).hexdigest()
    assert (bench.base.engines, bench.base.unrepairable) == (None, None)


def test_a_later_edit_of_the_source_does_not_reach_the_base(source, tmp_path):
    bench = Bench.prepare(source, tmp_path)
    before = sha256(source / WEIGHTS)
    (source / WEIGHTS).write_text("overwritten in place")
    assert sha256(bench.checkpoint / WEIGHTS) == before


def test_a_claim_is_read_where_the_job_mounts_it(bench, source, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "SOURCE_MOUNT", str(tmp_path))
    base = Bench.prepare("pvc://models/source", tmp_path / "store").base
    assert (base.uri, base.fingerprint) == ("pvc://models/source", bench.base.fingerprint)


@pytest.mark.parametrize("path", ["../source", "link", "."])
def test_a_path_cannot_lead_out_of_its_claim(path, source, tmp_path, monkeypatch):
    mount = tmp_path / "mount"
    mount.mkdir()
    (mount / "link").symlink_to(source)
    (mount / "config.json").symlink_to(source / "config.json")
    monkeypatch.setattr(steps, "SOURCE_MOUNT", str(mount))
    assert "leads out of its claim" in refusal(f"pvc://models/{path}", tmp_path).message


def test_a_claim_that_is_not_mounted_points_to_file_addresses(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "SOURCE_MOUNT", str(tmp_path / "absent"))
    assert "use file://" in refusal("pvc://models", tmp_path).message


def test_a_directory_that_does_not_exist_is_reported(tmp_path):
    assert refusal(tmp_path / "absent", tmp_path).reason == "SourceNotFound"


OWN_CODE = {"AutoModelForCausalLM": "a.B"}
ESCAPING_INDEX = json.dumps({"weight_map": {NORM: "../model.safetensors"}})
BAD = {
    "no config": (rename("config.json", "other.json"), INVALID, "no config.json"),
    "broken config": (write("config.json", "{"), INVALID, "not valid JSON"),
    "mistyped config": (config(hidden_size="wide"), INVALID, "not a valid llama"),
    "own code": (config(auto_map=OWN_CODE), UNSUPPORTED, "own model code"),
    "own architecture": (
        config(model_type="new", auto_map=OWN_CODE),
        UNSUPPORTED,
        "own model code",
    ),
    "encoder": (config(model_type="bert", architectures=["BertModel"]), UNSUPPORTED, "generate"),
    "mlx": (config(quantization={"bits": 4}), UNSUPPORTED, "MLX"),
    "other shape": (config(intermediate_size=256), INVALID, "config.json implies"),
    "too few rows": (config(vocab_size=500), INVALID, "only 500"),
    "adapter": (rename("config.json", "adapter_config.json"), UNSUPPORTED, "is an adapter"),
    "pickle": (rename(WEIGHTS, "pytorch_model.bin"), UNSUPPORTED, "pickled"),
    "gguf": (rename(WEIGHTS, "model.gguf"), UNSUPPORTED, "GGUF files: model.gguf."),
    "truncated": (truncate, INVALID, "damaged"),
    "lfs pointer": (write(WEIGHTS, "version 1\noid sha256:0\nsize 9\n"), INVALID, "LFS"),
    "escaping index": (write(INDEX, ESCAPING_INDEX), INVALID, "beside it"),
    "missing tensor": (tensor(NORM, None), INVALID, NORM),
    "extra tensor": (tensor("vision.weight", torch.ones(2)), UNSUPPORTED, "vision.weight"),
    "integer tensor": (tensor(NORM, torch.ones(64, dtype=torch.int8)), UNSUPPORTED, "int8"),
    "nan": (tensor(NORM, torch.full((64,), torch.nan)), INVALID, "NaN"),
    "no tokenizer": (rename("tokenizer.json", "other.json"), INVALID, "no tokenizer.json"),
    "empty tokenizer": (write("tokenizer.json", "{}"), INVALID, "cannot be loaded"),
    "no template": (template(None), UNSUPPORTED, "no chat template"),
    "broken template": (template("{% if"), INVALID, "cannot render"),
    "deaf template": (template("Hello"), INVALID, "leaves the user's message out"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_checkpoint_fails_for_good_and_says_why(case, source, tmp_path):
    damage, reason, words = BAD[case]
    damage(source)
    failure = refusal(source, tmp_path, engine="vllm")
    assert failure.reason == reason
    assert words in failure.message
