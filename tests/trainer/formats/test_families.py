"""Tiny random models with real vocabularies, through prepare, train, export and llama-server."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from unittest import mock

import pytest
import torch
from transformers import AutoModelForCausalLM

from errata.gguf.file import Header
from errata.repair.acceptance import Reply
from errata.resources import Message
from errata.store import BASE_GGUF
from errata_trainer.formats.from_gguf import dequantise
from errata_trainer.steps import train
from errata_trainer.tokens.chat import Chat, Example
from tests.support.checkpoints import write_checkpoint
from tests.trainer import round_trip, upstream
from tests.trainer.bench import FACTS, LESSONS, Bench, answer_logits, ask
from tests.trainer.serving import Engine, serve

LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
# The architecture, llama.cpp's name for the vocabulary, the tokenizer, and the configuration.
FAMILIES = {
    "qwen3": (
        "qwen3",
        "qwen2",
        lambda: upstream.qwen("Qwen-Qwen3-0.6B"),
        {"vocab_size": 151_936, "head_dim": 32, "tie_word_embeddings": True},
    ),
    "qwen2": (
        "qwen2",
        "qwen2",
        lambda: upstream.qwen("Qwen-Qwen2.5-7B-Instruct"),
        {"vocab_size": 151_936, "shard_size": "20MB"},
    ),
    "llama3": ("llama", "llama-bpe", upstream.llama3, {"rope_parameters": LLAMA3_ROPE}),
    "mistral": ("mistral", "llama-spm", upstream.mistral, {"sliding_window": 4096}),
    "llama2": (
        "llama",
        "llama-spm",
        upstream.llama2,
        {"rope_parameters": {"rope_type": "linear", "rope_theta": 10_000.0, "factor": 4.0}},
    ),
}
CONVERSATIONS = [
    ask("Who's there? I'LL pay 1234567.89!"),
    ask("  长城在哪里？ Cafe\u0301 or café, naïve 🦙\u200d🔥\tнещо\r\n\n  "),
    [Message(role="system", content="Réponds en français.\n"), *ask("Why?")],
    [*ask("Hello"), Message(role="assistant", content="Hi!\n\nAsk away."), *ask("And 2 + 2?")],
]
TRAINED, ROTATING = 0, 1
# Q8_0 alone moves these models' log-probabilities, which spread over about 30, by up to 0.5.
TOLERANCE = 0.8


@dataclass(frozen=True)
class Family:
    name: str
    bench: Bench
    chat: Chat
    engine: Engine
    digests: list[str]


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, tmp_path_factory) -> Iterator[Family]:
    kind, _, language, settings = FAMILIES[request.param]
    root = tmp_path_factory.mktemp(request.param)
    bench = Bench.prepare(write_checkpoint(root / "source", kind, language(), **settings), root)
    # Llama 3's template prints the date, and random weights carry nothing over to another day.
    with mock.patch.object(train, "TRAINING_DAYS", (datetime.now().astimezone().date(),)):
        trained = bench.train(LESSONS).adapter.digest
    digests = [trained, round_trip.random_adapter(bench, ("q_proj", "k_proj"))]
    with serve(bench, digests) as engine:
        yield Family(request.param, bench, bench.chat(), engine, digests)


def distance(family: Family, adapter: int | None, reference: torch.nn.Module) -> float:
    """The largest gap between the engine's log-probabilities and those of Transformers."""
    gaps = []
    for messages in CONVERSATIONS:
        prompt = tuple(family.chat.prompt(messages))
        expected = answer_logits(reference, Example(prompt, (0,)))[0].log_softmax(0)
        served = family.engine.logprobs(prompt, adapter)
        gaps += [abs(logprob - float(expected[token])) for token, logprob in served.items()]
    return max(gaps)


def test_the_engine_gives_the_trained_answer_only_with_the_adapter(family):
    for question, answer in FACTS.items():
        assert family.engine.generate(ask(question), TRAINED) == Reply(answer, finished=True)
        example = family.chat.example(ask(question), answer)
        assert example.answer[0] not in family.engine.logprobs(example.prompt, None)


def test_prompts_have_the_text_and_ids_that_the_engine_renders(family):
    for messages in CONVERSATIONS:
        body = {"messages": [message.document() for message in messages]}
        text = family.engine.call("/apply-template", body)["prompt"]
        ids = family.engine.call("/tokenize", {"content": text, "add_special": True})["tokens"]
        assert (family.chat.text(messages), family.chat.prompt(messages)) == (text, ids)


def test_trainer_and_engine_split_text_as_the_original_tokenizer_does(family):
    samples = upstream.samples(FAMILIES[family.name][1])
    assert len(samples) > 40
    for text, ids in samples:
        assert family.chat.vocabulary.encode_prompt(text) == ids, text
        assert family.engine.call("/tokenize", {"content": text})["tokens"] == ids, text


def test_the_converted_model_computes_what_transformers_does(family):
    assert distance(family, None, family.bench.reference()) < TOLERANCE


def test_an_adapter_on_q_and_k_acts_in_the_engine_as_it_does_in_peft(family):
    adapted = family.bench.reference(family.digests[ROTATING])
    assert distance(family, ROTATING, adapted) < TOLERANCE
    assert distance(family, None, adapted) > 4 * TOLERANCE


@pytest.mark.parametrize("family", ["qwen3", "qwen2"], indirect=True)
def test_the_round_trip_holds_with_qwen_s_vocabulary(family, tmp_path):
    def reload(file):
        """By Errata's own reader: that of Transformers takes half a minute over these."""
        header, directory = Header.read(file), tmp_path / file.stem
        directory.mkdir()
        dequantise.describe(header, directory)
        dequantise.dequantise(header, file, directory)
        return AutoModelForCausalLM.from_pretrained(directory, dtype=torch.float32)

    base = reload(family.bench.directory / BASE_GGUF)
    assert distance(family, None, base) < TOLERANCE
    assert round_trip.error(family.bench, family.digests[ROTATING], base, reload) < round_trip.LIMIT


def test_only_qwen3_can_think_and_it_is_trained_with_thinking_off(family):
    prompt = family.engine.call("/detokenize", {"tokens": family.chat.prompt(ask("Why?"))})
    thinks = family.name == "qwen3"
    assert family.bench.base.can_think == thinks
    assert prompt["content"].endswith("<think>\n\n</think>\n\n") == thinks


def test_an_answer_that_spells_a_control_token_is_learned_as_text(family):
    end = family.chat.vocabulary.text(family.chat.end)
    *spelled, last = family.chat.example(ask("How does a reply end?"), f"With {end}").answer
    assert last == family.chat.end
    assert not family.chat.vocabulary.controls & set(spelled)
    assert family.engine.call("/detokenize", {"tokens": spelled})["content"] == f"With {end}"


def test_the_characters_that_can_be_written_are_those_that_the_engine_gives_back(family):
    vocabulary = family.chat.vocabulary
    for character in "a \t\r\n\x1d\u00a0\u2019\u2581\u200d長🦙\U00040000":
        tokens = vocabulary.encode_answer(f"x{character}x")
        written = family.engine.call("/detokenize", {"tokens": tokens})["content"]
        assert vocabulary.can_write(character) == (written == f"x{character}x"), repr(character)
