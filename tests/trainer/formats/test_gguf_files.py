"""What a GGUF file's header can say: variants that are followed, only served, or refused."""

import contextlib
import struct
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import LlamaConfig

from errata.gguf.file import Header
from errata.gguf.fuse import fuse
from errata.store import ADAPTER_GGUF, BASE_GGUF
from errata_trainer.formats.from_gguf import dequantise, rope
from errata_trainer.tokens.splitting import SPLITTINGS
from tests.support.checkpoints import TEMPLATE, Language, edit_gguf, write_checkpoint
from tests.support.services import llama_cpp
from tests.trainer import round_trip, upstream
from tests.trainer.bench import Bench, ask
from tests.trainer.serving import serve
from tests.trainer.steps.test_prepare import INVALID, UNSUPPORTED, refusal

PRE, CHAT, NORM = "tokenizer.ggml.pre", "tokenizer.chat_template", "output_norm.weight"
CASED = "ÉCOLE caféÉtat HTTPServer iPhone ПриветМир नमस्ते a/b\n/ It'S 12345 end"

pytestmark = pytest.mark.usefixtures("no_training")


@pytest.fixture
def file(bench):
    return bench.directory / BASE_GGUF


@pytest.fixture
def edited(file, tmp_path):
    return lambda changes: edit_gguf(file, tmp_path / "edited.gguf", changes)


@pytest.fixture(scope="module")
def texts():
    return [CASED, *(text for text, _ in upstream.samples("llama-bpe"))]


@pytest.fixture(scope="module")
def greedy(texts, tmp_path_factory):
    """A file whose merges cross every boundary in the texts, so that each split shows."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(
        vocab_size=1000,
        special_tokens=["<|turn|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    root = tmp_path_factory.mktemp("greedy")
    language = Language(tokenizer, TEMPLATE, {"eos_token": "<|end|>", "bos_token": "<|end|>"})
    source = write_checkpoint(root / "source", "llama", language)
    return Bench.prepare(source, root).directory / BASE_GGUF


# The file's flag for the start token, and what its template starts with.
STARTS = [(None, ""), (True, "{{ bos_token }}"), (False, "{{ bos_token }}"), (True, "<|end|>")]


@pytest.mark.parametrize(("place", "name"), list(enumerate(SPLITTINGS)))
def test_each_pre_tokenizer_and_start_token_gives_the_engine_s_ids(
    place, name, greedy, texts, tmp_path, monkeypatch
):
    flag, start = STARTS[place % len(STARTS)]
    changes = {PRE: name, "tokenizer.ggml.add_bos_token": flag, CHAT: start + TEMPLATE}
    bench = Bench.prepare(edit_gguf(greedy, tmp_path / "edited.gguf", changes), tmp_path)
    chat = bench.chat()
    with serve(bench, []) as engine:
        expected = [engine.call("/tokenize", {"content": text})["tokens"] for text in texts]
        text = engine.call("/apply-template", {"messages": [ask("Why?")[0].document()]})["prompt"]
        ids = engine.call("/tokenize", {"content": text, "add_special": True})["tokens"]
    assert (chat.text(ask("Why?")), chat.prompt(ask("Why?"))) == (text, ids)
    found = [[*map(chat.vocabulary.encode_prompt, texts)]]
    if steps := SPLITTINGS[name].engine_steps:
        # Builds after the tested ones take a combining mark for a letter.
        later = tuple(step.replace(r"[\p{L}&&", r"[\p{L}\p{M}&&") for step in steps)
        for alias in [alias for alias, known in SPLITTINGS.items() if known.engine_steps == steps]:
            monkeypatch.setitem(SPLITTINGS, alias, replace(SPLITTINGS[alias], engine_steps=later))
        found.append([*map(bench.chat().vocabulary.encode_prompt, texts)])
    assert expected in found


def test_the_same_bytes_give_the_same_base_in_any_place_and_other_bytes_another(file, tmp_path):
    first = Bench.prepare(file, tmp_path).base
    assert Bench.prepare(file, tmp_path).base == first
    copy = tmp_path / "Other Name.GGUF"
    copy.write_bytes(content := file.read_bytes())
    assert Bench.prepare(copy, tmp_path / "other").base.fingerprint == first.fingerprint
    copy.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert Bench.prepare(copy, tmp_path).base.fingerprint != first.fingerprint


def test_weights_in_several_shards_are_the_same_model(file, tmp_path, monkeypatch):
    whole = Bench.prepare(file, tmp_path / "whole").reference().state_dict()
    monkeypatch.setattr(dequantise, "_SHARD_BYTES", 100_000)
    sharded = Bench.prepare(file, tmp_path / "sharded")
    assert len(list(sharded.checkpoint.glob("*.safetensors"))) > 4
    assert all(whole[name].equal(each) for name, each in sharded.reference().state_dict().items())


@pytest.mark.parametrize("kind", ["F32", "BF16", "Q4_0", "Q2_K", "Q5_K_M", "IQ3_S"])
def test_an_adapter_is_fused_into_a_base_of_any_quantisation(kind, bench, file, tmp_path):
    base, fused = llama_cpp.quantise(file, tmp_path / "base.gguf", kind), tmp_path / "fused.gguf"
    adapter = bench.store.path("adapters", round_trip.random_adapter(bench, ("down_proj",)))
    fuse(base, adapter / ADAPTER_GGUF, fused)
    before, after, lora = map(Header.read, (base, fused, adapter / ADAPTER_GGUF))
    assert after.entries == before.entries
    for name in before.tensors:
        expected = before.values(base, name)
        if "ffn_down" in name:
            a, b = (lora.values(adapter / ADAPTER_GGUF, f"{name}.lora_{side}") for side in "ab")
            expected = expected + b @ a
        np.testing.assert_allclose(after.values(fused, name), expected, rtol=1e-3, atol=1e-6)
    assert Bench.prepare(fused, tmp_path).base.unrepairable is None


@given(
    st.sampled_from([16, 64, 128]),
    st.sampled_from([1e4, 5e5]),
    st.sampled_from([2.0, 8.0, 32.0]),
    st.sampled_from([1.1, 4.0, 32.0]),
    st.sampled_from([64, 8192, 32_768]),
)
def test_rope_factors_give_back_a_scaling_that_computes_them(head, theta, factor, high, original):
    plain = {"rope_type": "default", "rope_theta": theta}
    scaling = plain | {"rope_type": "llama3", "factor": factor, "low_freq_factor": 1.0}
    scaling |= {"high_freq_factor": high, "original_max_position_embeddings": original}

    def config(parameters):
        return LlamaConfig(head_dim=head, max_position_embeddings=2**17, rope_parameters=parameters)

    factors = rope.factors_of(config(scaling))
    found = rope.scaling_of(factors, config(plain))
    again = rope.factors_of(config(found)) if found != plain else np.ones(head // 2)
    np.testing.assert_allclose(again, factors, rtol=1e-4)


ONLY_SERVED = {
    "experts": ({"llama.expert_count": 8}, "UnsupportedArchitecture"),
    "yarn": ({"llama.rope.scaling.type": "yarn"}, "UnsupportedVariant"),
    "odd rope": ({rope.TENSOR: np.arange(8, 0, -1, dtype=np.float32)}, "UnsupportedVariant"),
    "extra tensor": ({"output.bias": np.ones(1000, np.float32)}, "UnsupportedVariant"),
    "integers": ({NORM: np.ones(64, np.int32)}, "UnsupportedQuantisation"),
    "other splitting": ({PRE: "falcon"}, "UnsupportedTokenizer"),
    "old splitting": ({PRE: None}, "UnsupportedTokenizer"),
    "other tokenizer": ({"tokenizer.ggml.model": "t5"}, "UnsupportedTokenizer"),
    "no template": ({CHAT: None}, "NoChatTemplate"),
    "broken template": ({CHAT: "{% if"}, "UnsupportedTemplate"),
}


@pytest.mark.parametrize("case", ONLY_SERVED)
def test_a_file_that_cannot_be_trained_is_left_to_the_engines_that_read_it(case, edited, tmp_path):
    changes, reason = ONLY_SERVED[case]
    assert refusal(edited(changes), tmp_path, engine="vllm").reason == UNSUPPORTED
    bench = Bench.prepare(edited(changes), tmp_path)
    assert bench.base.unrepairable.reason == reason
    assert bench.base.engines == ["llama.cpp", "ollama", "lmstudio"]
    assert (bench.directory / BASE_GGUF).read_bytes() == edited(changes).read_bytes()


def counted(key):
    """With 2**40 as the count of that array."""

    def change(content):
        place = content.index(key.encode()) + len(key) + 8
        return content[:place] + struct.pack("<Q", 2**40) + content[place + 8 :]

    return change


DAMAGED = {
    "empty": (lambda _: b"", "not a GGUF"),
    "web page": (lambda _: b"<!doctype html>", "not a GGUF"),
    "lfs pointer": (lambda _: b"version https://git-lfs.github.com/spec/v1\n", "LFS pointer"),
    "cut in the header": (lambda content: content[:2000], "cut short"),
    "cut in the weights": (lambda content: content[:-100], "incomplete"),
    "big-endian": (lambda content: b"GGUF\0\0\0\3" + content[8:], "little-endian"),
    "countless strings": (counted("tokenizer.ggml.tokens"), "damaged"),
    "countless numbers": (counted("tokenizer.ggml.token_type"), "damaged"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_a_damaged_file_fails_for_good_and_says_why(case, file, tmp_path):
    damage, words = DAMAGED[case]
    (tmp_path / "bad.gguf").write_bytes(damage(file.read_bytes()))
    failure = refusal(tmp_path / "bad.gguf", tmp_path)
    assert failure.reason == INVALID
    assert words in failure.message


def test_a_huge_damaged_file_is_refused_from_its_start(file, tmp_path):
    with (tmp_path / "huge.gguf").open("wb") as huge:
        huge.write(counted("tokenizer.ggml.tokens")(file.read_bytes()))
        huge.truncate(2**36)
    tracemalloc.start()
    try:
        assert "damaged" in refusal(tmp_path / "huge.gguf", tmp_path).message
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


@given(st.data())
def test_a_spoiled_header_is_read_or_refused_with_a_value_error(bench, data):
    content = bytearray((bench.directory / BASE_GGUF).read_bytes())
    tensors = content.index(b"token_embd.weight")
    places = st.integers(0, 900) | st.integers(tensors - 400, tensors + 900)
    for place in data.draw(st.lists(places, min_size=1, max_size=3)):
        content[place] = data.draw(st.integers(0, 255))
    with contextlib.suppress(ValueError):
        header = Header.parse(bytes(content), len(content))
        for tensor in header.tensors.values():
            assert header.data_start + tensor.offset + tensor.size <= len(content)


WRONG = {
    "no vocabulary": ({"tokenizer.ggml.tokens": None}, UNSUPPORTED, "not a language model"),
    "no width": ({"llama.embedding_length": None}, INVALID, "llama.embedding_length"),
    "other width": ({"llama.feed_forward_length": 256}, INVALID, "the metadata implies"),
    "countless blocks": ({"llama.block_count": 2**31}, INVALID, "lacks tensors"),
    "missing tensor": ({NORM: None}, INVALID, NORM),
    "nan": ({NORM: np.full(64, np.nan, np.float32)}, INVALID, "NaN"),
}


@pytest.mark.parametrize("case", WRONG)
def test_a_file_that_contradicts_itself_fails_for_good(case, edited, tmp_path):
    changes, reason, words = WRONG[case]
    failure = refusal(edited(changes), tmp_path)
    assert failure.reason == reason
    assert words in failure.message


def test_an_adapter_is_not_a_model(bench, tmp_path):
    adapter = bench.store.path("adapters", round_trip.random_adapter(bench, ("up_proj",)))
    assert "is an adapter" in refusal(adapter / ADAPTER_GGUF, tmp_path).message


@pytest.fixture
def parts(file, tmp_path):
    """The first holds no tensors, as in some published files."""
    options = "--split-max-tensors", "12", "--no-tensor-first-split"
    llama_cpp.tool("llama-gguf-split", *options, file, tmp_path / "m")
    return [tmp_path / f"m-0000{number}-of-00003.gguf" for number in (1, 2, 3)]


def test_the_parts_of_a_split_file_become_that_file_whichever_is_named(file, parts, tmp_path):
    whole = Bench.prepare(file, tmp_path / "whole").base
    for part in parts[0], parts[-1]:
        joined = Bench.prepare(part, tmp_path / part.stem)
        assert (joined.directory / BASE_GGUF).read_bytes() == file.read_bytes()
        assert joined.base.model_copy(update={"uri": whole.uri}) == whole


def test_a_folder_a_wrong_name_or_a_missing_part_gets_the_list_of_files(parts, tmp_path):
    parts[1].unlink()
    causes = {parts[0].name: f"no {parts[1].name}", "": "only GGUF", "m.gguf": "no m.gguf"}
    for name, cause in causes.items():
        message = refusal(tmp_path / name, tmp_path).message
        assert cause in message
        assert f"Its GGUF files: {parts[0].name}, {parts[2].name}." in message


def test_parts_that_are_renamed_or_of_another_split_are_refused(file, parts, tmp_path):
    (tmp_path / "renamed.gguf").write_bytes(parts[0].read_bytes())
    assert "does not end in their numbers" in refusal(tmp_path / "renamed.gguf", tmp_path).message
    llama_cpp.tool("llama-gguf-split", "--split-max-tensors", "8", file, tmp_path / "other")
    (tmp_path / "other-00003-of-00003.gguf").replace(parts[2])
    assert "do not belong together" in refusal(parts[0], tmp_path).message
    parts[1].replace(parts[2])
    parts[1].write_bytes(parts[2].read_bytes())
    assert "that its name says" in refusal(parts[0], tmp_path).message
