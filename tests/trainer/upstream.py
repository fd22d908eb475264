"""Real vocabularies and chat templates, from the copy of llama.cpp in a source archive on PyPI."""

import struct
import unicodedata
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from tests.support.checkpoints import Language
from tests.support.services import llama_cpp

_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_BRACKETS = (
    "{{ bos_token }}{% for turn in messages %}{% if turn.role == 'assistant' %}"
    "{{ turn.content + eos_token }}{% else %}{{ '[INST] ' + turn.content + ' [/INST]' }}"
    "{% endif %}{% endfor %}"
)


def models_directory() -> Path:
    return llama_cpp.source_directory() / "models"


def samples(vocabulary: str) -> list[tuple[str, list[int]]]:
    """Texts, with the ids that the model's original tokenizer gives them."""
    stem = models_directory() / f"ggml-vocab-{vocabulary}.gguf"
    between = "\n__ggml_vocab_test__\n"
    texts = Path(f"{stem}.inp").read_bytes().decode().removesuffix(between).split(between)
    lines = Path(f"{stem}.out").read_text().splitlines()
    return [(text, [*map(int, line.split())]) for text, line in zip(texts, lines, strict=True)]


def has_marks(text: str) -> bool:
    """Builds of llama.cpp differ on whether tekken and o200k take a combining mark for a letter."""
    return any(unicodedata.category(character)[0] == "M" for character in text)


def qwen(template: str) -> Language:
    tokens = _strings("qwen2", "tokens")
    tokenizer = _byte_level("qwen2", tokens[:151_643], r"\p{N}")
    tokenizer.normalizer = normalizers.NFC()
    # The file predates the later added tokens. Placeholders keep the thinking tags at their ids.
    tokenizer.add_special_tokens(tokens[151_643:151_667])
    tokenizer.add_tokens([AddedToken(tag, normalized=False) for tag in ("<think>", "</think>")])
    return Language(tokenizer, _template(template), {"eos_token": "<|im_end|>"})


def llama3() -> Language:
    tokens = _strings("llama-bpe", "tokens")
    tokenizer = _byte_level("llama-bpe", tokens[:128_000], r"\p{N}{1,3}", ignore_merges=True)
    tokenizer.add_special_tokens(tokens[128_000:])
    # As in the first Llama 3 release, the tokenizer's end token is not the one that ends a reply.
    special = {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>"}
    return Language(tokenizer, _template("meta-llama-Llama-3.2-3B-Instruct"), special)


def llama2() -> Language:
    tokens = _strings("llama-spm", "tokens")
    ids = {token: index for index, token in enumerate(tokens)}
    splits = ((token[:cut], token[cut:]) for token in tokens for cut in range(1, len(token)))
    merges = [(left, right) for left, right in splits if left in ids and right in ids]
    # Pieces are listed best first, except that runs of spaces have the worst score of all.
    merges.sort(key=lambda pair: not "".join(pair).strip("\u2581"))
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("\u2581"), normalizers.Replace(" ", "\u2581")]
    )
    spelling = [decoders.Replace("\u2581", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*spelling, decoders.Strip(" ", left=1)])
    tokenizer.add_special_tokens(tokens[:3])
    special = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    return Language(tokenizer, _BRACKETS, special)


def mistral() -> Language:
    """Llama 2's pieces, described as Mistral's tokenizer.json describes its own."""
    language = llama2()
    language.tokenizer.normalizer = None
    language.tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    template = _template("mistralai-Mistral-Nemo-Instruct-2407")
    return Language(language.tokenizer, template, language.special)


def _template(name: str) -> str:
    return (models_directory() / "templates" / f"{name}.jinja").read_text(encoding="utf-8")


def _byte_level(vocabulary: str, tokens: list[str], digits: str, **options: bool) -> Tokenizer:
    ids = {token: index for index, token in enumerate(tokens)}
    merges = [tuple(merge.split(" ")) for merge in _strings(vocabulary, "merges")]
    tokenizer = Tokenizer(models.BPE(ids, merges, **options))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(_WORDS % digits), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _strings(vocabulary: str, name: str) -> list[str]:
    """One array of a GGUF file. The gguf package takes ten seconds to open a vocabulary."""
    content = (models_directory() / f"ggml-vocab-{vocabulary}.gguf").read_bytes()
    key = f"tokenizer.ggml.{name}".encode()
    offset = content.index(key) + len(key)
    _, _, count = struct.unpack_from("<IIQ", content, offset)
    offset += 16
    strings = []
    for _ in range(count):
        (length,) = struct.unpack_from("<Q", content, offset)
        offset += 8 + length
        strings.append(content[offset - length : offset].decode())
    return strings
