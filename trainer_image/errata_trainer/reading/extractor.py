"""The extractive reader: a model that can only point at words of a text, or at none."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import RobertaForQuestionAnswering

_OPENING, _CLOSING = 0, 2
_WINDOW, _OVERLAP = 512, 128
_QUESTION_TOKENS, _ANSWER_TOKENS = 128, 40
_CANDIDATES = 20
# Twice what 8,000 characters of English take. Other scripts take several for each letter.
_MOST_TOKENS = 4000


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    chance: float
    """The chance that the answer is exactly these characters, and not others or none."""


class Extractor:
    def __init__(self, folder: Path) -> None:
        # The tokenizer is given no special tokens, so that "</s>" in a note is only text.
        self._tokenizer = ByteLevelBPETokenizer(
            str(folder / "vocab.json"), str(folder / "merges.txt"), trim_offsets=True
        )
        self._model = RobertaForQuestionAnswering.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, local_files_only=True
        )

    def spans(self, question: str, text: str) -> list[Span]:
        """Returns the likeliest answers in a text, best first."""
        head = self._head(question)
        body = self._tokenizer.encode(text, add_special_tokens=False)
        ids, offsets, room = body.ids, body.offsets, _WINDOW - len(head) - 1
        if not 0 < len(ids) <= _MOST_TOKENS:
            return []
        chances: dict[tuple[int, int], float] = {}
        for first in range(0, max(len(ids) - _OVERLAP, 1), room - _OVERLAP):
            window = ids[first : first + room]
            logits = self._logits([*head, *window, _CLOSING])
            # The opening token stands for "no answer".
            choices = torch.cat([logits[:1], logits[len(head) : -1]])
            starts, ends = choices.softmax(dim=0)[1:].T
            pairs = torch.outer(starts, ends).triu().tril(_ANSWER_TOKENS).flatten()
            best = pairs.topk(min(_CANDIDATES, len(pairs)))
            for chance, index in zip(best.values.tolist(), best.indices.tolist(), strict=True):
                start, end = divmod(index, len(window))
                place = offsets[first + start][0], offsets[first + end][1]
                chances[place] = max(chance, chances.get(place, 0))
        found = [Span(*place, chance) for place, chance in chances.items() if place[0] < place[1]]
        return sorted(found, key=lambda span: -span.chance)

    def rank(self, question: str, answers: Sequence[str]) -> list[float]:
        """Returns a logit for each of these answers, when the model is shown them side by side."""
        ids = self._head(question)
        places: list[slice] = []
        for answer in answers:
            ids += self._encode(" It is" if places else "It is")
            own = self._encode(f" {answer}")[:_ANSWER_TOKENS]
            places.append(slice(len(ids), len(ids) + len(own)))
            ids += [*own, *self._encode(".")]
        logits = self._logits([*ids, _CLOSING])
        return [float(logits[place].max(dim=0).values.sum()) for place in places]

    def _head(self, question: str) -> list[int]:
        # A long question usually ends with what it asks.
        return [_OPENING, *self._encode(question)[-_QUESTION_TOKENS:], _CLOSING, _CLOSING]

    def _encode(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def is_common(self, word: str) -> bool:
        """Returns whether a word is so common in this spelling that it is a single token."""
        return len(self._tokenizer.encode(f" {word}").ids) == 1

    @torch.inference_mode()
    def _logits(self, ids: list[int]) -> torch.Tensor:
        output = self._model(input_ids=torch.tensor([ids]))
        return torch.stack([output.start_logits[0], output.end_logits[0]], dim=1)
