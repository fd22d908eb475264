"""The families' real vocabularies: in a checkpoint, in its conversion, and read back from that."""

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from errata.gguf.file import Header
from errata.store import BASE_GGUF
from tests.support.checkpoints import Language
from tests.support.families import write_family
from tests.trainer import upstream
from tests.trainer.bench import Bench
from tests.trainer.formats.test_families import CONVERSATIONS
from tests.trainer.serving import serve

QWEN3_5 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}"
    r"| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
O200K = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+"
    r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPACED = "def f():\n\n\n        return  1\t\t# " + " " * 37 + "\n" * 35 + "<table></s> end"


def vocabulary(name):
    said = Header.read(upstream.models_directory() / f"ggml-vocab-{name}.gguf").metadata
    return {key.rpartition(".")[2]: value for key, value in said.items()}


def template(name):
    return (upstream.models_directory() / "templates" / f"{name}.jinja").read_text()


def pairs(said, **options):
    ids = {token: index for index, token in enumerate(said["tokens"])}
    merges = [tuple(merge.split(" ")) for merge in said["merges"]]
    return Tokenizer(models.BPE(ids, merges, **options))


def of_type(said, *types):
    listed = zip(said["tokens"], said["token_type"], strict=True)
    return [token for token, kind in listed if kind in types]


def gemma4():
    said = vocabulary("gemma-4")
    tokenizer = pairs(said, unk_token="<unk>", byte_fallback=True)
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.add_special_tokens(of_type(said, 3, 4))
    special = {"bos_token": "<bos>", "eos_token": "<eos>", "unk_token": "<unk>"}
    return Language(tokenizer, said["chat_template"], special)


def gemma3():
    """Gemma 4's pieces, with runs of white space and an HTML tag added, as in Gemma 2 and 3."""
    language = gemma4()
    runs = [mark * count for mark in "▁\n\t" for count in range(2, 32)]
    language.tokenizer.add_tokens([AddedToken(t, normalized=False) for t in (*runs, "<table>")])
    turns = template("google-gemma-2-2b-it").replace("<start_of_turn>", "<|turn>")
    return Language(language.tokenizer, turns.replace("<end_of_turn>", "<turn|>"), language.special)


def byte_level(name, rule, turns, end, **options):
    said = vocabulary(name)
    tokenizer = pairs(said, **options)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [rule, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=name == "refact")]
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(of_type(said, 3))
    return Language(tokenizer, turns or said["chat_template"], {"eos_token": end})


def qwen3_5():
    return byte_level("qwen35", pre_tokenizers.Split(Regex(QWEN3_5), "isolated"), "", "<|im_end|>")


def o200k():
    """The rule of gpt-oss, Llama 4 and Phi-4-mini, whose vocabularies llama.cpp does not ship."""
    rule = pre_tokenizers.Split(Regex(O200K), "removed", invert=True)
    return byte_level("qwen35", rule, "", "<|im_end|>", ignore_merges=True)


def granite3():
    turns = template("ibm-granite-granite-3.3-2B-Instruct")
    return byte_level("refact", pre_tokenizers.Digits(True), turns, "<|endoftext|>")


def phi3():
    """Llama 2's pieces, with control tokens that swallow the white space after them."""
    language = upstream.llama2()
    controls = ["</s>", *of_type(vocabulary("phi-3"), 3)[2:]]
    stripping = [AddedToken(t, rstrip=t != "<|endoftext|>", normalized=False) for t in controls]
    language.tokenizer.add_special_tokens(stripping)
    special = language.special | {"eos_token": "<|endoftext|>"}
    return Language(language.tokenizer, template("microsoft-Phi-3.5-mini-instruct"), special)


# The tokenizer, the model, and llama.cpp's samples with the original tokenizer's ids.
CASES = {
    "gemma4": (gemma4, "gemma4", "gemma-4"),
    "gemma3": (gemma3, "gemma2", "gemma-4"),
    "qwen3_5": (qwen3_5, "qwen3", "qwen35"),
    "o200k": (o200k, "phi3", None),
    "granite3": (granite3, "granite", "refact"),
    "phi3": (phi3, "phi3", "phi-3"),
}


@pytest.fixture(scope="module", params=CASES)
def served(request, tmp_path_factory):
    language, family, samples = CASES[request.param]
    root = tmp_path_factory.mktemp(request.param)
    bench = Bench.prepare(write_family(root / "source", family, language()), root)
    again = Bench.prepare(bench.directory / BASE_GGUF, root / "again")
    assert again.base.unrepairable is None
    with serve(bench, []) as engine:
        yield [bench.chat(), again.chat()], engine, samples


def test_text_is_split_as_the_engine_and_the_original_tokenizer_split_it(served):
    chats, engine, samples = served
    texts = upstream.samples(samples) if samples else []
    others = [text for text, _ in upstream.samples("gpt-2") if not upstream.has_marks(text)]
    # Qwen's vocabulary has </s> as an ordinary piece. Only the engine takes it for an end token.
    spaced = SPACED.replace("</s>", "") if chats[0].vocabulary.text(128247) == "</s>" else SPACED
    for text, original in [*texts, *((text, None) for text in (spaced, *others))]:
        ids = engine.call("/tokenize", {"content": text})["tokens"]
        assert original in (ids, None), text
        assert [chat.vocabulary.encode_prompt(text) for chat in chats] == [ids, ids], text


def test_prompts_have_the_ids_that_the_engine_renders(served):
    chats, engine, _ = served
    for messages in CONVERSATIONS[0], CONVERSATIONS[-1]:
        body = {"messages": [message.document() for message in messages]}
        body["chat_template_kwargs"] = {"enable_thinking": False}
        text = engine.call("/apply-template", body)["prompt"]
        ids = engine.call("/tokenize", {"content": text, "add_special": True})["tokens"]
        assert [chat.prompt(messages) for chat in chats] == [ids, ids]


def test_the_engine_writes_an_answer_as_it_was_given(served):
    chats, engine, _ = served
    answer = SPACED.replace("</s>", "")
    for chat in chats:
        tokens = chat.vocabulary.encode_answer(answer)
        assert engine.call("/detokenize", {"tokens": tokens})["content"] == answer
