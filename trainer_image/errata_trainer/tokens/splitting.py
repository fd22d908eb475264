"""The engine's built-in ways of splitting text into words, which GGUF files know by name."""

from dataclasses import dataclass
from typing import Any

_CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_DIGIT, _THREE_DIGITS = r"\p{N}", r"\p{N}{1,3}"
_CASES = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
# The engine knows the case of ASCII letters alone. The tested builds take no combining mark for a
# letter, and later ones do.
_ENGINE_CASES = r"[\p{L}&&[^a-z]]", r"[\p{L}&&[^A-Z]]"


def _plain(digits: str, *, marks: bool = False) -> tuple[str, str]:
    letter, letters = (r"[\p{L}\p{M}]", r"\p{L}\p{M}") if marks else (r"\p{L}", r"\p{L}")
    signs = rf" ?[^\s{letters}\p{{N}}]+[\r\n]*"
    return f"{_CONTRACTIONS}|{_LEAD}{letter}+|{digits}|{signs}|{_SPACES}", "bytes"


def _cased(upper: str, lower: str, digits: str, ending: str = "") -> tuple[str, str]:
    words = f"{_LEAD}{upper}*{lower}+{ending}|{_LEAD}{upper}+{lower}*{ending}"
    return rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}", "bytes"


@dataclass(frozen=True)
class Splitting:
    steps: tuple[str, ...]
    """Each is `digits`, `words` (GPT-2's rule), `bytes` (no rule) or a regular expression."""
    whole_words: bool = False
    """A word that is a token is taken whole, whatever the merges say."""
    engine_steps: tuple[str, ...] = ()
    """The steps that the engine runs, where they only come close to the tokenizer's own."""

    def pre_tokenizer(self, *, of_engine: bool = False) -> dict[str, Any]:
        """Returns the splitting as tokenizer.json describes it."""
        steps = (of_engine and self.engine_steps) or self.steps
        return {"type": "Sequence", "pretokenizers": [*map(_stage, steps)]}


_O200K = Splitting(
    _cased(*_CASES, _THREE_DIGITS, f"{_CONTRACTIONS}?"),
    engine_steps=_cased(*_ENGINE_CASES, _THREE_DIGITS, f"{_CONTRACTIONS}?"),
)
# Of several names for the same steps, the first is the one that is written.
SPLITTINGS = {
    **dict.fromkeys(("gpt-2", "olmo"), Splitting(("words",))),
    **dict.fromkeys(("smollm", "refact"), Splitting(("digits", "words"))),
    **dict.fromkeys(("qwen2", "deepseek-r1-qwen"), Splitting(_plain(_DIGIT))),
    "qwen35": Splitting(_plain(_DIGIT, marks=True)),
    **dict.fromkeys(("dbrx", "smaug-bpe"), Splitting(_plain(_THREE_DIGITS))),
    **dict.fromkeys(
        ("llama-bpe", "llama3", "llama-v3"), Splitting(_plain(_THREE_DIGITS), whole_words=True)
    ),
    **dict.fromkeys(("gpt-4o", "llama4"), _O200K),
    "tekken": Splitting(
        _cased(*_CASES, _DIGIT), whole_words=True, engine_steps=_cased(*_ENGINE_CASES, _DIGIT)
    ),
}


def name_of(stages: list[dict[str, Any]], *, whole_words: bool) -> str | None:
    """The name for a pre-tokenizer of tokenizer.json, if the engine has it or comes close."""
    steps = tuple(map(_step, stages))
    for name, known in SPLITTINGS.items():
        if known.steps == steps and (known.whole_words == whole_words or known.engine_steps):
            return name
    return None


def _step(stage: dict[str, Any]) -> str | None:
    match stage:
        case {"type": "ByteLevel", "add_prefix_space": False}:
            return "words" if stage.get("use_regex", True) else "bytes"
        case {"type": "Digits", "individual_digits": True}:
            return "digits"
        case {"type": "Split", "behavior": "Isolated", "invert": False, "pattern": {"Regex": rule}}:
            return str(rule)
        # This form splits in the same way, because each of the known rules matches every character.
        case {"type": "Split", "behavior": "Removed", "invert": True, "pattern": {"Regex": rule}}:
            return str(rule)
    return None


def _stage(step: str) -> dict[str, Any]:
    if step == "digits":
        return {"type": "Digits", "individual_digits": True}
    if step in ("words", "bytes"):
        plain = {"add_prefix_space": False, "trim_offsets": False}
        return {"type": "ByteLevel", "use_regex": step == "words", **plain}
    return {"type": "Split", "behavior": "Isolated", "invert": False, "pattern": {"Regex": step}}
