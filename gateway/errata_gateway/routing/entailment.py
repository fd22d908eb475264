"""The ONNX model that says whether two questions ask the same."""

from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

GRAPH = "model.onnx"
MAX_TOKENS = 128

_CONTRADICTION, _ENTAILMENT = 0, 1


class Entailment:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        # More threads would compete with the event loop, and spin against a pod's CPU limit.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH, options, providers=["CPUExecutionProvider"]
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def __call__(self, first: str, second: str) -> float:
        """How surely one entails the other and neither contradicts; 0 if too long to read whole.

        One direction is enough, because "where" does not entail "in which city".
        """
        ids = [self._tokenizer.encode(*pair).ids for pair in ((first, second), (second, first))]
        if len(ids[0]) > MAX_TOKENS:
            return 0.0
        (probabilities,) = self._session.run(None, {"ids": np.array(ids, np.int64)})
        highest = probabilities.max(axis=0)
        return float(min(highest[_ENTAILMENT], 1 - highest[_CONTRADICTION]))
