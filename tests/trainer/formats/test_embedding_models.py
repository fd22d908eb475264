"""Recognising embedding models and tool formats while a base is prepared."""

import json

import pytest

from errata.gguf.file import Header
from errata_trainer.formats.tool_formats import tool_format
from tests.support.checkpoints import edit_gguf
from tests.support.services.llama_cpp import converted
from tests.support.suites.embeddings import MINILM
from tests.trainer.bench import Bench
from tests.trainer.steps.test_prepare import refusal
from tests.trainer.upstream import models_directory


def add_modules(source, pooling, *others):
    modules = [("Transformer", ""), ("Pooling", "1_Pooling"), *others]
    listed = [{"type": f"sentence_transformers.models.{k}", "path": path} for k, path in modules]
    (source / "modules.json").write_text(json.dumps(listed))
    (source / "sentence_bert_config.json").write_text('{"max_seq_length": 100}')
    (source / "1_Pooling").mkdir(exist_ok=True)
    (source / "1_Pooling/config.json").write_text(json.dumps(pooling))


def test_a_sentence_transformers_checkpoint_is_kept_with_its_pooling(source, tmp_path):
    add_modules(source, {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False})
    assert "to vllm, or name a GGUF file" in refusal(source, tmp_path).message
    bench = Bench.prepare(source, tmp_path, engine="vllm")
    assert (bench.base.embedding_tokens, bench.base.unrepairable.reason) == (100, "EmbeddingModel")
    assert (bench.checkpoint / "1_Pooling/config.json").exists()
    add_modules(source, {"pooling_mode": "cls"})
    assert Bench.prepare(source, tmp_path, engine="vllm").base.fingerprint != bench.base.fingerprint


@pytest.mark.parametrize(
    ("pooling", "others", "words"),
    [
        ({"pooling_mode_max_tokens": True}, [], "must pool by"),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}, [], "must pool by"),
        ({"pooling_mode": "mean"}, [("LayerNorm", "2_LayerNorm")], "module LayerNorm"),
        ({"pooling_mode": "mean"}, [("Dense", "../other")], "not a folder beside it"),
        ({"pooling_mode": "mean"}, [("Dense", "1_Pooling")], "no 1_Pooling/model.safetensors"),
    ],
)
def test_one_that_would_give_other_vectors_is_refused(source, tmp_path, pooling, others, words):
    add_modules(source, pooling, *others)
    assert words in refusal(source, tmp_path, engine="vllm").message


def test_a_gguf_file_embeds_if_it_pools(tmp_path):
    base = Bench.prepare(converted(MINILM), tmp_path / "pooled").base
    assert (base.embedding_tokens, base.engines) == (512, ["llama.cpp", "ollama"])
    for pooling in (4, None):
        file = edit_gguf(converted(MINILM), tmp_path / "x.gguf", {"bert.pooling_type": pooling})
        assert "may be a reranker" in refusal(file, tmp_path).message
    tokens = Header.read(converted(MINILM)).metadata["tokenizer.ggml.tokens"]
    cased = {"tokenizer.ggml.tokens": [*tokens[:-1], "\u2581A"]}
    file = edit_gguf(converted(MINILM), tmp_path / "x.gguf", cased)
    assert "capital letters" in refusal(file, tmp_path).message


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("Qwen-Qwen3-0.6B", "hermes"),
        ("Qwen3-Coder", "qwen3_coder"),
        ("meta-llama-Llama-3.1-8B-Instruct", "llama3_json"),
        ("mistralai-Mistral-Nemo-Instruct-2407", "mistral"),
        ("google-gemma-2-2b-it", "none"),
        ("meetkai-functionary-medium-v3.1", "unknown"),
    ],
)
def test_the_tool_format_comes_from_the_template(template, expected):
    path = models_directory() / "templates" / f"{template}.jinja"
    assert tool_format(path.read_text(encoding="utf-8")) == expected
