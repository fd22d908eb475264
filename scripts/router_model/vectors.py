"""Writes words.safetensors: a vector for each common word."""

import numpy as np
import torch
from safetensors.numpy import save_file
from transformers import AutoModel, AutoTokenizer

from errata_gateway.routing.words import dictionary
from scripts.router_model import SHIPPED

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
COMMIT = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
BATCH = 512


@torch.inference_mode()
def encode(words: list[str]) -> np.ndarray:
    tokenizer = AutoTokenizer.from_pretrained(ENCODER, revision=COMMIT)
    model = AutoModel.from_pretrained(ENCODER, revision=COMMIT).eval()
    ids = tokenizer(words)["input_ids"]
    vectors = np.zeros((len(words), model.config.hidden_size), np.float32)
    for length in sorted(set(map(len, ids))):
        rows = [row for row, tokens in enumerate(ids) if len(tokens) == length]
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            states = model(torch.tensor([ids[row] for row in batch])).last_hidden_state
            vectors[batch] = states.mean(dim=1).numpy()
    return vectors


def normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def write(encoded: np.ndarray) -> None:
    centred = normalised(encoded - encoded.mean(axis=0))
    _, axes = np.linalg.eigh(centred.T @ centred)
    reduced = centred @ axes[:, -dictionary.DIMENSIONS :]
    packed = np.rint(reduced / np.abs(reduced).max(axis=1, keepdims=True) * 63).astype(np.int8)
    save_file({"vectors": packed}, SHIPPED / "words.safetensors")


if __name__ == "__main__":
    write(encode(dictionary.common_words()))
