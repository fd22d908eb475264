"""The engine's built-in ways of splitting text into words, which GGUF files know by name."""

from dataclasses import dataclass
from typing import Any

_CONTRACTED = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_CASED = (
    r"[^\r\n\p{L}\p{N}]?UPPER*LOWER+|[^\r\n\p{L}\p{N}]?UPPER+LOWER*|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def _cased(upper: str, lower: str) -> str:
    return _CASED.replace("UPPER", upper).replace("LOWER", lower)


@dataclass(frozen=True)
class Splitting:
    steps: tuple[str, ...]
    """Each is `digits`, `words` (GPT-2's rule), `bytes` (no rule) or a regular expression."""
    whole_words: bool = False
    """A word that is a token is taken whole, whatever the merges say."""
    engine_steps: tuple[str, ...] = ()
    """Where the engine only comes close to the tokenizer's own steps."""

    def pre_tokenizer(self, *, of_engine: bool = False) -> dict[str, Any]:
        """As tokenizer.json describes it."""
        steps = (of_engine and self.engine_steps) or self.steps
        return {"type": "Sequence", "pretokenizers": [*map(_stage, steps)]}


_QWEN = Splitting((_CONTRACTED.replace("DIGITS", r"\p{N}"), "bytes"))
_LLAMA3 = Splitting((_CONTRACTED.replace("DIGITS", r"\p{N}{1,3}"), "bytes"), whole_words=True)
# Of several names for the same steps, the first is the one that is written.
SPLITTINGS = {
    "gpt-2": Splitting(("words",)),
    "smollm": Splitting(("digits", "words")),
    **dict.fromkeys(("qwen2", "deepseek-r1-qwen"), _QWEN),
    **dict.fromkeys(("llama-bpe", "llama3", "llama-v3"), _LLAMA3),
    "smaug-bpe": Splitting(_LLAMA3.steps),
    # The engine knows the case of ASCII letters alone, and takes no mark for a letter.
    "tekken": Splitting(
        (_cased(r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"), "bytes"),
        whole_words=True,
        engine_steps=(_cased(r"[\p{L}&&[^a-z]]", r"[\p{L}&&[^A-Z]]"), "bytes"),
    ),
}


def name_of(stages: list[dict[str, Any]], *, whole_words: bool) -> str | None:
    """The name for a pre-tokenizer of tokenizer.json, if the engine has it."""
    steps = tuple(map(_step, stages))
    fitting = (name for name, known in SPLITTINGS.items() if known.steps == steps)
    return next((name for name in fitting if SPLITTINGS[name].whole_words >= whole_words), None)


def _step(stage: dict[str, Any]) -> str | None:
    match stage:
        case {"type": "ByteLevel", "add_prefix_space": False}:
            return "words" if stage.get("use_regex", True) else "bytes"
        case {"type": "Digits", "individual_digits": True}:
            return "digits"
        case {"type": "Split", "behavior": "Isolated", "invert": False, "pattern": {"Regex": rule}}:
            return str(rule)
        # The same, because each of the known rules matches every character.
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
