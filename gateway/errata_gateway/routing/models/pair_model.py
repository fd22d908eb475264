"""The fine-tuned cross-encoder, which answers two questions about a pair of texts."""

import hashlib
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from errata.pinned import ENTAILMENT
from errata_gateway.routing import data
from errata_gateway.routing.words.alignment import Alignment
from errata_gateway.routing.words.text import Text

MAX_TOKENS = 320
REACH = 64
"""How many tokens apart the model can tell two positions. Any further counts as this far."""

SAME, HARMLESS = 0, 1
"""The model's two outputs."""

_UNREADABLE = -20.0
# Raise it when graph.py or words/dictionary.py changes what it writes, to have it written again.
_FORMAT = 3


@cache
def edition() -> str:
    """Identifies everything that the router's models are made from."""
    digest = hashlib.sha256(f"{ENTAILMENT.commit} {_FORMAT}".encode())
    for name in "pair-model.safetensors", "words.safetensors":
        digest.update(data.read(name))
    return digest.hexdigest()[:12]


def graph_file() -> str:
    """The graph's name has the edition, so that another release's graph is not taken for it."""
    return f"model-{edition()}.onnx"


def as_question(text: Text) -> str:
    """Returns the text without the punctuation that people put around a question as they please."""
    return text.part(0, len(text.words)).for_model().strip(" .?!\u00bf\u00a1")


class PairModel:
    """Runs the pair model. Scores are log-odds: 0 is even, and each step multiplies the odds by
    2.7."""

    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        # More threads would compete with the event loop, and spin against a pod's CPU limit.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            folder / graph_file(), options, providers=["CPUExecutionProvider"]
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def same(self, pair: Alignment) -> float:
        """Scores whether the question asks the same as the wording.

        It reads them in both orders.
        """
        texts = as_question(pair.wording), as_question(pair.question)
        return fmean(self._run([texts, (texts[1], texts[0])], SAME))

    def harmless(self, wording: Text, window: str) -> float:
        """Scores whether the wording's answer still holds when asked in these surroundings."""
        return self._run([(as_question(wording), window)], HARMLESS)[0]

    def _run(self, pairs: list[tuple[str, str]], output: int) -> list[float]:
        ids = [self._tokenizer.encode(*pair).ids for pair in pairs]
        if len(ids[0]) > MAX_TOKENS:
            return [_UNREADABLE] * len(pairs)
        (scores,) = self._session.run(None, {"ids": np.array(ids, np.int64)})
        return [float(score) for score in scores[:, output]]
