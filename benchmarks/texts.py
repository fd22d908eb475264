"""Time repairs with short and long answers, and repairs whose answer has to be read, in local mode.

    python -m benchmarks.texts xquad.jsonl

A row has `question`, `passage` and `answer`. A long answer is the start of the row's passage, and
of those after it. The library is made of the passages, with copies under other numbers to fill it.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

from benchmarks.rows import Row, read
from errata.resources import RepairRequestSpec
from errata.store.directory import LIBRARY
from errata_cli.bench import inputs, server
from tests.support.asking import user

LENGTHS = (20, 200, 2000)
LIBRARIES = (10, 10_000)
_UNDER_WAY = (None, "Pending", "Grounding", "Training", "Validating")


class Repairs:
    def __init__(self, running: server.Server) -> None:
        self._gateway, self._client = running.gateway, running.chat_client
        self._model = running.model().name

    def until(self, done: Callable[[Row], bool], **spec: object) -> tuple[float, Row]:
        """Requests a repair, and gives its seconds and its status once that is `done`."""
        started, body = time.monotonic(), {"model": self._model, **spec}
        made, _ = self._gateway.request(RepairRequestSpec.model_validate(body))
        status = made.document().get("status", {})
        while not done(status):
            time.sleep(0.05)
            status = self._gateway.get_json(f"/repairs/{made.name}").get("status", {})
        return time.monotonic() - started, status

    def stream(self, question: str) -> tuple[float, float, str]:
        """The seconds to the reply's first piece and to its end, and the reply."""
        started, first, text = time.monotonic(), 0.0, ""
        for chunk in self._client.chat.completions.create(
            model=self._model, messages=user(question), stream=True
        ):
            if chunk.choices and (piece := chunk.choices[0].delta.content):
                first, text = first or time.monotonic() - started, text + piece
        return first, time.monotonic() - started, text


def lengths(repairs: Repairs, rows: list[Row], count: int) -> None:
    print("| Characters | Accepted and served | Repair, s | First piece, s | Whole reply, s |")
    print("|---|---|---|---|---|")
    for place, length in enumerate(LENGTHS):
        served = []
        for start in range(place * count, (place + 1) * count):
            text = " ".join(row["passage"] for row in rows[start * 4 :])
            question, answer = rows[start * 4]["question"], text[:length].strip()
            seconds, status = repairs.until(
                lambda status: status.get("phase") not in _UNDER_WAY,
                question=question,
                answer=answer,
            )
            if status["phase"] != "Accepted":
                print(f"  {status['phase']}: {status['message']}")
            elif (reply := repairs.stream(question))[2] == answer:
                served.append((seconds, *reply[:2]))
        medians = (f"{statistics.median(column):.1f}" for column in zip(*served, strict=True))
        print(f"| {length:,} | {len(served)} of {count} | {' | '.join(medians)} |", flush=True)


def reading(repairs: Repairs, rows: list[Row], folder: Path, count: int) -> None:
    def show(label: str, specs: list[Row]) -> None:
        done = [
            repairs.until(lambda status: "evidence" in status, approved=False, **spec)
            for spec in specs
        ]
        seconds = statistics.median(seconds for seconds, _ in done)
        proposed = sum("answer" in status["evidence"] for _, status in done)
        print(f"| {label} | {seconds:.1f} | {proposed} of {count} |", flush=True)

    print("\n| Read from | Seconds | With an answer |\n|---|---|---|")
    notes = [{"question": row["question"], "note": row["passage"]} for row in rows[-count:]]
    show("A one-paragraph note", notes)
    passages = [row["passage"] for row in rows]
    for place, size in enumerate(LIBRARIES):
        for number, passage in enumerate(islice(cycle(passages), size)):
            (folder / f"{number}.md").write_text(f"# Page {number}\n\n{passage}", encoding="utf-8")
        asked = rows[place * count :][:count]
        show(f"A library of {size:,} files", [{"question": row["question"]} for row in asked])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("rows", type=Path)
    add("--model", default="hf://HuggingFaceTB/SmolLM2-360M-Instruct", help="or a ModelSource file")
    add("--prepared", type=Path, help="a state directory whose prepared base is reused")
    add("--count", type=int, default=3, help="repairs of each kind")
    options = parser.parse_args()
    # One for each passage, from the end: the readers were tuned on the first half.
    rows = list({row["passage"]: row for row in reversed(read(options.rows))}.values())[:50]
    model = inputs.model(options.model, None)
    model.spec.evidence.library.folders, model.spec.routing.judge = ["pages"], "none"
    with tempfile.TemporaryDirectory() as directory:
        if options.prepared:
            server.borrow_base(options.prepared, Path(directory), model)
        with server.running(Path(directory), model) as running:
            repairs, folder = Repairs(running), Path(directory, "store", LIBRARY, "pages")
            folder.mkdir(parents=True)
            reading(repairs, rows[::-1], folder, options.count)
            lengths(repairs, rows, options.count)


if __name__ == "__main__":
    main()
