"""The benchmarks' input: JSON lines with `question`, `answer`, `paraphrases` and `near_misses`."""

import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
