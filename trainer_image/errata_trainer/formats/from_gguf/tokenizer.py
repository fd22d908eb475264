"""A GGUF file's tokenizer and template as a checkpoint's files, so that they give the engine's ids.

Transformers' own conversion knows fewer pre-tokenizers, and puts no space after a control token.
"""

import json
import re
from pathlib import Path
from typing import Any

from gguf import TokenType
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers
from transformers.tokenization_utils_base import generate_merges

from errata.gguf.file import Header
from errata.resources.reasons import Reason
from errata_trainer.checkpoint import NotRepairable, write_json
from errata_trainer.tokens.chat import Chat
from errata_trainer.tokens.splitting import SPLITTINGS
from errata_trainer.tokens.vocabulary import LEFTMOST_MERGES, SPACE

TEMPLATE_KEY = "tokenizer.chat_template"
_ADDED = (TokenType.CONTROL, TokenType.UNKNOWN, TokenType.USER_DEFINED)
# The engine takes these for control tokens, whatever type the file gives them.
_ENDINGS = frozenset(
    {"<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "</s>"}
    | {"<|end|>", "<|return|>", "<|call|>", "<end_of_turn>", "<eos>", "<turn|>"}
)


class GgufTokenizer:
    """The tokenizer and the chat template in a GGUF file's metadata."""

    def __init__(self, header: Header) -> None:
        prefix = "tokenizer.ggml."
        self._metadata = metadata = {k.removeprefix(prefix): v for k, v in header.metadata.items()}
        self._template = header.metadata.get(TEMPLATE_KEY)
        self._sentencepiece = metadata.get("model") in ("llama", "gemma4")
        self._gemma4 = metadata.get("model") == "gemma4"
        self._strips = bool(re.search("(?i)phi-?3", str(header.metadata.get("general.name"))))
        self._tokens = [token or f"[EMPTY_{i}]" for i, token in enumerate(metadata["tokens"])]
        self._types = metadata.get("token_type") or [TokenType.NORMAL] * len(self._tokens)
        self.merges_leftmost = False
        """Whether every piece has the same score, which tokenizer.json cannot express."""

    def write(self, directory: Path) -> Chat:
        """Writes the tokenizer's files and the template, and returns a Chat made from them."""
        metadata = self._metadata
        if not isinstance(self._template, str) or not self._template:
            raise NotRepairable(Reason.NO_CHAT_TEMPLATE, "The GGUF file has no chat template.")
        if metadata.get("add_eos_token"):
            raise _unknown("ends every prompt with the end token")
        try:
            document = self._pieces() if self._sentencepiece else self._byte_level()
        except NotRepairable:
            raise
        except Exception as error:  # The tokenizers library raises nothing narrower.
            raise _unknown(f"cannot be rebuilt: {error}") from error
        write_json(directory / "tokenizer.json", document)
        # The engine's defaults, for a file that does not say.
        usual = {"unknown": 0, "bos": 1, "eos": 2} if metadata.get("model") == "llama" else {}
        ids: dict[str, Any] = {
            role: index
            for role in ("unknown", "bos", "eos", "eot", "eom")
            if (index := metadata.get(f"{role}_token_id", usual.get(role)))
            in range(len(self._tokens))
        }
        names = {"unknown": "unk_token", "bos": "bos_token", "eos": "eos_token"}
        settings: dict[str, Any] = {names[r]: self._tokens[ids[r]] for r in names if r in ids}
        settings |= {"tokenizer_class": "PreTrainedTokenizerFast"}
        write_json(
            directory / "tokenizer_config.json", settings | {LEFTMOST_MERGES: self.merges_leftmost}
        )
        chat = self._chat(self._template, directory)
        ends = {chat.end, *(ids[role] for role in ("eos", "eot", "eom") if role in ids)}
        write_json(directory / "generation_config.json", {"eos_token_id": sorted(ends)})
        return chat

    def _chat(self, template: str, directory: Path) -> Chat:
        """Writes the template, so that it adds the start token exactly when the engine does.

        In a checkpoint the template decides that, but in a GGUF file a flag does.
        """
        file = directory / "chat_template.jinja"
        file.write_text(template, encoding="utf-8")
        chat = Chat(directory)
        usual = self._sentencepiece or SPLITTINGS[self._metadata["pre"]].whole_words
        start = chat.vocabulary.text(chat.vocabulary.bos)
        added = start if self._gemma4 or self._metadata.get("add_bos_token", usual) else ""
        if chat.start == added:
            return chat
        if added:
            body = template.removesuffix("\n")  # As Jinja does with a whole template.
            template = (
                '{% set whole %}{{ "" }}' + body + '{{ "" }}{% endset %}'
                "{{ bos_token + whole.removeprefix(bos_token) }}"
            )
        else:
            template = re.sub(r"\bbos_token\b", lambda _: json.dumps(start), template)
        file.write_text(template, encoding="utf-8")
        return Chat(directory)

    def _byte_level(self) -> dict[str, Any]:
        model, name = self._metadata.get("model"), self._metadata.get("pre")
        if model != "gpt2":
            raise _unknown(f"is of the kind {model}")
        if name not in SPLITTINGS:
            raise _unknown(f"splits text as {name!r}, and not as one of {', '.join(SPLITTINGS)}")
        whole_words = SPLITTINGS[name].whole_words
        tokenizer = Tokenizer(models.BPE(self._ids(), self._merges(), ignore_merges=whole_words))
        tokenizer.decoder = decoders.ByteLevel()
        return self._document(tokenizer) | {"pre_tokenizer": SPLITTINGS[name].pre_tokenizer()}

    def _pieces(self) -> dict[str, Any]:
        scores = self._metadata.get("scores") or [0.0] * len(self._tokens)
        pieces = {
            token: score
            for token, score, kind in zip(self._tokens, scores, self._types, strict=False)
            if kind == TokenType.NORMAL
        }
        # llama.cpp's converter gives all pieces one score when a checkpoint has no tokenizer.model.
        self.merges_leftmost = not self._gemma4 and len(set(pieces.values())) == 1
        ids = self._ids()
        merges = self._merges() if self._gemma4 else generate_merges(ids, pieces)
        tokenizer = Tokenizer(models.BPE(ids, merges, byte_fallback=True))
        prefix = not self._gemma4 and bool(self._metadata.get("add_space_prefix", True))
        prepend = [normalizers.Prepend(SPACE)] if prefix else []
        strip = [decoders.Strip(" ", left=1)] if prefix else []
        tokenizer.normalizer = normalizers.Sequence([*prepend, normalizers.Replace(" ", SPACE)])
        spelling = [decoders.Replace(SPACE, " "), decoders.ByteFallback(), decoders.Fuse()]
        tokenizer.decoder = decoders.Sequence([*spelling, *strip])
        return self._document(tokenizer)

    def _merges(self) -> list[Any]:
        return [tuple(merge.split(" ", 1)) for merge in self._metadata["merges"]]

    def _ids(self) -> dict[str, int]:
        ids = {token: index for index, token in enumerate(self._tokens)}
        if len(ids) != len(self._tokens):
            raise _unknown("lists a token twice")
        return ids

    def _document(self, tokenizer: Tokenizer) -> dict[str, Any]:
        # By this token the engine knows Gemma 4, whose </s> is the HTML tag.
        endings = _ENDINGS - {"</s>"} if "<|tool_response>" in self._tokens else _ENDINGS
        tokenizer.add_tokens(
            [
                AddedToken(
                    token,
                    normalized=False,
                    rstrip=self._strips,
                    special=kind != TokenType.USER_DEFINED or token in _ENDINGS,
                )
                for token, kind in zip(self._tokens, self._types, strict=False)
                if kind in _ADDED or token in endings
            ]
        )
        return dict(json.loads(tokenizer.to_str()))


def _unknown(finding: str) -> NotRepairable:
    return NotRepairable(Reason.UNSUPPORTED_TOKENIZER, f"The GGUF file's tokenizer {finding}.")
