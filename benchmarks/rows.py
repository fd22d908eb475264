"""The benchmarks' input: JSON lines with `question`, `answer`, `paraphrases` and `near_misses`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from errata.resources import Repair, RequestVersion

Row = dict[str, Any]


@dataclass(frozen=True)
class Fact:
    question: str
    answer: str
    paraphrases: Sequence[str] = ()
    near_miss: str = ""

    @property
    def repair(self) -> Repair:
        version = RequestVersion(uid="", generation=1)
        return Repair(name="fact", request=version, question=self.question, answer=self.answer)


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"
