"""GGUF files from llama.cpp's own converter and llama-quantize: prepared, trained and served."""

import hashlib

import pytest
from transformers import AutoTokenizer

from errata.gguf.file import Header
from errata.repair.acceptance import Reply
from errata.store import BASE_GGUF, sha256
from errata_trainer.tokens.chat import Example
from tests.support.checkpoints import edit_gguf, write_checkpoint
from tests.support.services import llama_cpp
from tests.trainer import upstream
from tests.trainer.bench import FACTS, LESSONS, Bench, answer_logits, ask
from tests.trainer.formats.test_families import CONVERSATIONS, LLAMA3_ROPE, TOLERANCE
from tests.trainer.serving import serve
from tests.trainer.steps.test_prepare import refusal

SCORES = "tokenizer.ggml.scores"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root, pieces = tmp_path_factory.mktemp("converted"), upstream.llama2()
    qwen = {"vocab_size": 151_936, "head_dim": 32, "tie_word_embeddings": True}
    sources = [
        write_checkpoint(root / "qwen3", "qwen3", upstream.qwen("Qwen-Qwen3-0.6B"), **qwen),
        write_checkpoint(root / "llama", "llama", pieces, rope_parameters=LLAMA3_ROPE),
        write_checkpoint(root / "arcee", "arcee", pieces),
    ]
    llama_cpp.convert({source: source.with_suffix(".gguf") for source in sources})
    # With no tokenizer.model, the converter gives every piece one score. These are Llama 2's own.
    real = Header.read(upstream.models_directory() / "ggml-vocab-llama-spm.gguf").metadata[SCORES]
    edit_gguf(root / "llama.gguf", root / "scored.gguf", {SCORES: real})
    return root


@pytest.fixture(
    scope="module", params=[("qwen3", "Q4_K_M"), ("llama", "IQ4_XS"), ("scored", "Q3_K_M")], ids=str
)
def served(request, files, tmp_path_factory):
    name, kind = request.param
    root = tmp_path_factory.mktemp(name)
    bench = Bench.prepare(llama_cpp.quantise(files / f"{name}.gguf", root / "q.gguf", kind), root)
    with serve(bench, [bench.train(LESSONS).adapter.digest]) as engine:
        yield name, bench, bench.chat(), engine


def test_the_file_is_served_as_it_is_and_names_the_base(served):
    name, bench, _, _ = served
    digest = sha256(bench.root / "q.gguf")
    assert sha256(bench.directory / BASE_GGUF) == digest
    assert bench.base.fingerprint == hashlib.sha256(f"{digest}  model.gguf\n".encode()).hexdigest()
    assert (bench.base.unrepairable, bench.base.can_think) == (None, name == "qwen3")


def test_prompts_have_the_text_and_ids_that_the_engine_renders(served):
    _, _, chat, engine = served
    for messages in CONVERSATIONS:
        text = engine.call("/apply-template", {"messages": [m.document() for m in messages]})
        ids = engine.call("/tokenize", {"content": text["prompt"], "add_special": True})["tokens"]
        assert (chat.text(messages), chat.prompt(messages)) == (text["prompt"], ids)


def test_text_is_split_as_the_engine_splits_it(served):
    _, _, chat, engine = served
    texts = [text for text, _ in upstream.samples("llama-spm")]
    for text in [*texts, "a</s>b <s> c<|im_end|> <think>d<unk>", " " * 40 + "x"]:
        expected = engine.call("/tokenize", {"content": text})["tokens"]
        assert chat.vocabulary.encode_prompt(text) == expected, text


def test_vllm_s_tokenizer_gives_the_same_ids_or_vllm_is_ruled_out(served):
    name, bench, chat, _ = served
    assert bench.base.engines == (["llama.cpp", "ollama", "lmstudio"] if name == "llama" else None)
    if name != "llama":
        tokenizer = AutoTokenizer.from_pretrained(bench.checkpoint)
        messages = CONVERSATIONS[-1]
        ids = tokenizer.apply_chat_template(
            [m.document() for m in messages], add_generation_prompt=True, enable_thinking=False
        )
        assert ids["input_ids"] == chat.prompt(messages)
        assert tokenizer.decode(chat.vocabulary.encode_answer("In Tromsø 🦙")) == "In Tromsø 🦙"


def test_the_dequantised_model_computes_what_the_engine_does(served):
    _, bench, chat, engine = served
    reference = bench.reference()
    for messages in CONVERSATIONS:
        prompt = tuple(chat.prompt(messages))
        expected = answer_logits(reference, Example(prompt, (0,)))[0].log_softmax(0)
        for token, logprob in engine.logprobs(prompt, None).items():
            assert logprob == pytest.approx(float(expected[token]), abs=TOLERANCE)


def test_the_engine_gives_the_trained_answer_only_with_the_adapter(served):
    _, _, chat, engine = served
    for question, answer in FACTS.items():
        assert engine.generate(ask(question), 0) == Reply(answer, finished=True)
        example = chat.example(ask(question), answer)
        assert example.answer[0] not in engine.logprobs(example.prompt, None)


def test_another_architecture_answers_on_llama_server_and_is_not_repairable(files, tmp_path):
    failure = refusal(files / "arcee.gguf", tmp_path, engine="vllm")
    assert "Set runtime.engine to llama.cpp or ollama or lmstudio" in failure.message
    bench = Bench.prepare(files / "arcee.gguf", tmp_path)
    assert bench.base.architecture == "arcee"
    assert bench.base.unrepairable.reason == "UnsupportedArchitecture"
    assert not list(bench.checkpoint.glob("*.safetensors"))
    body = {"messages": [ask("Why?")[0].document()], "grammar": "root ::= [a-z]{8}"}
    with serve(bench, []) as engine:
        (choice,) = engine.call("/v1/chat/completions", body)["choices"]
    assert len(choice["message"]["content"]) == 8
