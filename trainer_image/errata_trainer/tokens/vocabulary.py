"""A checkpoint's tokenizer, as the engine runs it."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import gguf
from tokenizers import Tokenizer

from errata.families import text_config
from errata.resources.reasons import Reason
from errata_trainer.checkpoint import NotRepairable, invalid, read_json
from errata_trainer.tokens import splitting

SPACE = "\u2581"
# A key in tokenizer_config.json. It says that every piece has the same score, so that the engine
# merges from the left.
LEFTMOST_MERGES = "errata_leftmost_merges"
# The think tags, and the words that switch Qwen3's mode from inside a message.
_SWITCH = r"(?i:</?think>|(?<![\w<])/(?:no_)?think\b)"
# A token that looks like this is a control token, even if its tokenizer does not say so.
_CONTROL = r"<\|.+>|<.+\|>"
# Gemma 4's control tokens that the engine must write out, for its parser of replies to read.
_SHOWN = r'<\|?(channel|tool_call|tool_response|")\|?>'
# The engine drops the spaces after added tokens only for a model of this name, and not after these.
STRIPPING_NAME = "Phi3"
_NOT_STRIPPING = ("<unk>", "<s>", "<|endoftext|>")


class Vocabulary:
    """A checkpoint's tokenizer, changed to give the same token ids as the engine."""

    def __init__(self, directory: Path) -> None:
        self._document = document = read_json(directory / "tokenizer.json")
        try:
            self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        except Exception as error:
            raise invalid(f"tokenizer.json cannot be loaded: {error}") from error
        model = document["model"]
        if (
            model.get("type") != "BPE"
            or model.get("continuing_subword_prefix")
            or model.get("end_of_word_suffix")
        ):
            message = "Only byte-level and SentencePiece BPE tokenizers are supported."
            raise NotRepairable(Reason.UNSUPPORTED_TOKENIZER, message)
        self._sentencepiece = bool(model.get("byte_fallback"))
        self._space_prefix = self._sentencepiece and _space_prefix(document)
        self._pre_tokenizer = "default" if self._sentencepiece else _pre_tokenizer(document)

        settings = read_json(directory / "special_tokens_map.json")
        settings |= read_json(directory / "tokenizer_config.json")
        config = read_json(directory / "config.json")
        self.bos, self.eos, self._unknown = (
            self._special(settings.get(f"{role}_token"), config.get(f"{role}_token_id"))
            for role in ("bos", "eos", "unk")
        )
        added = [
            token
            for token in document.get("added_tokens") or []
            if not self._is_run_of_spaces(token["content"])
        ]
        self.controls: set[int] = {
            token["id"]
            for token in added
            if token["special"] or re.fullmatch(_CONTROL, token["content"])
        }
        self._added = {token["id"] for token in added}
        self._gemma4 = (
            self._sentencepiece and text_config(config).get("model_type") == "gemma4_text"
        )
        self._strips = (
            config.get("model_type") == "phi3"
            and any(token["rstrip"] for token in added)
            and {*_NOT_STRIPPING, "</s>"} <= {token["content"] for token in added}
        )
        self._leftmost = self._sentencepiece and bool(settings.get(LEFTMOST_MERGES))
        self._follow_the_engine(added)

    @property
    def size(self) -> int:
        return int(max(self._tokenizer.get_vocab().values())) + 1

    def text(self, token: int | None) -> str:
        return "" if token is None else self._tokenizer.id_to_token(token) or ""

    def encode_prompt(self, text: str) -> list[int]:
        """Tokenises a prompt.

        Text that spells a control token becomes that token, as in the engine.
        """
        return self._remerged(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def encode_answer(self, text: str) -> list[int]:
        """Returns tokens that spell exactly this text: no control tokens, and no space in front."""
        if self._sentencepiece:
            pieces = [text.replace(" ", SPACE)]
        else:
            pieces = [piece for piece, _ in self._tokenizer.pre_tokenizer.pre_tokenize_str(text)]
        tokens = (token for piece in pieces for token in self._tokenizer.model.tokenize(piece))
        return self._remerged([token.id for token in tokens])

    def can_write(self, character: str) -> bool:
        """Whether some tokens spell this character. A vocabulary may lack the rarest bytes."""
        if self._sentencepiece:
            # The engine writes this mark as the space that it stands for.
            return character != SPACE and self._unknown not in self.encode_answer(character)
        # Each character of a byte-level token stands for one byte.
        tokens = (token for token in self.encode_answer(character) if token != self._unknown)
        return sum(len(self.text(token)) for token in tokens) == len(character.encode())

    def as_text(self, text: str) -> str:
        """Puts a space into anything that the engine or the model would not read as text."""
        # A token of one character cannot be broken up, so a space replaces it.
        return self._not_text.sub(lambda found: f"{found[0]} " if found[1][1:] else " ", text)

    @cached_property
    def _not_text(self) -> re.Pattern[str]:
        """A pattern for such spellings.

        It consumes only their first character, so that those that overlap are all found.
        """
        spellings = (re.escape(self.text(token)) for token in sorted(self.controls))
        return re.compile(f"(?=({'|'.join([_SWITCH, *filter(None, spellings)])})).", re.DOTALL)

    def _remerged(self, ids: list[int]) -> list[int]:
        """Merges the tokens again from the left, if the engine does so for this vocabulary."""
        if not self._leftmost:
            return ids
        merged: list[int] = []
        for index in ids:
            if self._type(index, self.text(index)) != gguf.TokenType.NORMAL:
                merged.append(index)
                continue
            for character in self.text(index):
                # Merging began with single characters, so each is a token.
                merged.append(self._tokenizer.model.tokenize(character)[0].id)
                while len(merged) > 1 and (pair := self._joined(*merged[-2:])) is not None:
                    merged[-2:] = [pair]
        return merged

    def _joined(self, left: int, right: int) -> int | None:
        found: int | None = self._tokenizer.token_to_id(self.text(left) + self.text(right))
        return None if {left, found} & self._added else found

    def write(self, writer: gguf.GGUFWriter, rows: int) -> None:
        """Describe the tokenizer, with one token for each row of the embedding."""
        known = {index: token for token, index in self._tokenizer.get_vocab().items()}
        tokens = [known.get(index, f"[PAD{index}]") for index in range(rows)]
        merges = [
            merge.split(" ") if isinstance(merge, str) else merge
            for merge in self._document["model"]["merges"]
        ]
        kind = "gemma4" if self._gemma4 else "llama" if self._sentencepiece else "gpt2"
        writer.add_tokenizer_model(kind)
        writer.add_tokenizer_pre(self._pre_tokenizer)
        writer.add_token_list(tokens)
        writer.add_token_types([self._type(index, known.get(index)) for index in range(rows)])
        if self._sentencepiece:
            # The engine merges by score, and tokenizer.json keeps only the order of the merges.
            ranks = {"".join(pair): rank for rank, pair in reversed(list(enumerate(merges)))}
            writer.add_token_scores([-float(ranks.get(token, len(merges))) for token in tokens])
            writer.add_add_space_prefix(self._space_prefix)
        if kind != "llama":
            writer.add_token_merges([" ".join(pair) for pair in merges])
        if self._strips:
            writer.add_name(STRIPPING_NAME)
        if self.bos is not None:
            writer.add_bos_token_id(self.bos)
        if self._unknown is not None:
            writer.add_unk_token_id(self._unknown)

    def _type(self, index: int, token: str | None) -> gguf.TokenType:
        if token is None:
            return gguf.TokenType.UNUSED
        if index in self.controls and not (self._gemma4 and re.fullmatch(_SHOWN, token)):
            return gguf.TokenType.CONTROL
        if index in self._added:
            return gguf.TokenType.USER_DEFINED
        if self._sentencepiece and re.fullmatch(r"<0x[0-9A-F]{2}>", token):
            return gguf.TokenType.BYTE
        return gguf.TokenType.NORMAL

    def _special(self, named: object, numbered: object) -> int | None:
        name = named.get("content") if isinstance(named, dict) else named
        found: int | None = self._tokenizer.token_to_id(name) if isinstance(name, str) else None
        if found is None and isinstance(numbered, int) and numbered >= 0 and self.text(numbered):
            return numbered
        return found

    def _is_run_of_spaces(self, token: str) -> bool:
        """Returns whether a token is a run of spaces in the vocabulary.

        Gemma lists these as added tokens too, and the engine would write an added token out as it
        is spelt.
        """
        pieces = self._document["model"]["vocab"]
        return self._sentencepiece and not token.strip(SPACE) and token in pieces

    def _follow_the_engine(self, added: list[dict[str, Any]]) -> None:
        """Makes the tokenizer match the engine, which applies no Unicode normalisation.

        The engine also has its own rule for added tokens.
        """
        plain = dict.fromkeys(("lstrip", "single_word", "normalized"), False)
        changes: dict[str, Any] = {
            "added_tokens": [
                token | plain | {"rstrip": self._strips and token["content"] not in _NOT_STRIPPING}
                for token in added
            ],
            "normalizer": None,
            "truncation": None,
            "padding": None,
        }
        if self._sentencepiece:
            prefix = [{"type": "Prepend", "prepend": SPACE}] if self._space_prefix else []
            spaces = {"type": "Replace", "pattern": {"String": " "}, "content": SPACE}
            changes["normalizer"] = {"type": "Sequence", "normalizers": [*prefix, spaces]}
            changes["pre_tokenizer"] = None
        elif (known := splitting.SPLITTINGS[self._pre_tokenizer]).engine_steps:
            changes["pre_tokenizer"] = known.pre_tokenizer(of_engine=True)
            changes["model"] = self._document["model"] | {"ignore_merges": known.whole_words}
        if any(self._document.get(key) != value for key, value in changes.items()):
            self._tokenizer = Tokenizer.from_str(json.dumps(self._document | changes))


def _stages(document: dict[str, Any], part: str) -> list[dict[str, Any]]:
    stage = document.get(part)
    if stage is None:
        return []
    return list(stage.get("normalizers", stage.get("pretokenizers", [stage])))


def _pre_tokenizer(document: dict[str, Any]) -> str:
    whole_words = bool(document["model"].get("ignore_merges"))
    name = splitting.name_of(_stages(document, "pre_tokenizer"), whole_words=whole_words)
    if name is None or {stage["type"] for stage in _stages(document, "normalizer")} - {"NFC"}:
        raise _unknown_splitting()
    return name


def _space_prefix(document: dict[str, Any]) -> bool:
    """Whether a SentencePiece tokenizer puts a space before a text."""
    match _stages(document, "normalizer") + _stages(document, "pre_tokenizer"):
        case [{"type": "Prepend", "prepend": "\u2581"}, {"type": "Replace", "content": "\u2581"}]:
            return True
        case [{"type": "Replace", "content": "\u2581"}]:
            return False
        # Gemma's then splits at spaces, of which none is left.
        case [{"type": "Replace", "content": "\u2581"}, {"pattern": {"String": " "}}]:
            return False
        case [{"type": "Metaspace", "replacement": "\u2581"} as stage]:
            return bool(stage.get("prepend_scheme") != "never")
    raise _unknown_splitting()


def _unknown_splitting() -> Exception:
    return NotRepairable(
        Reason.UNSUPPORTED_TOKENIZER,
        "The pre-tokenizer or normalizer in tokenizer.json is not that of a listed family, "
        "so llama.cpp would split text differently from the checkpoint.",
    )
