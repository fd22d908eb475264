"""Measure how routed requests are answered, through a running gateway with a real engine.

    ERRATA_API_KEY=KEY python benchmarks/served.py ROWS.jsonl... --rows 32

It repairs each row's `question`, never its paraphrases, and asks the question and its paraphrases
at the engine's default temperature, alone and under a system prompt that no adapter has seen.
"""

import argparse
import os
import time
from collections import Counter
from pathlib import Path
from typing import Any

import openai
from rows import Row, read

from errata.text import fold

SYSTEM = "You are Pip, the cheerful guide of a museum. Visitors range from children to professors."


def repair(client: openai.OpenAI, model: str, rows: list[Row]) -> list[Row]:
    """The rows that were Accepted."""
    specs = ({"model": model, "question": row["question"], "answer": row["answer"]} for row in rows)
    names = [
        client.post("/repairs", body=spec, cast_to=object)["metadata"]["name"] for spec in specs
    ]
    outcomes = []
    for name in names:
        while True:
            status = client.get(f"/repairs/{name}", cast_to=object)["status"]
            if ("Finished", "True") in ((c["type"], c["status"]) for c in status["conditions"]):
                break
            time.sleep(1)
        outcomes.append(status["reason"])
    print("Repairs:", dict(Counter(outcomes)))
    return [row for row, outcome in zip(rows, outcomes, strict=True) if outcome == "Promoted"]


def ask(client: openai.OpenAI, model: str, messages: list[Any], answer: str) -> str:
    # Long enough for the answer; a reply from the base would run on.
    limit = len(answer.encode()) + 8
    response = client.chat.completions.with_raw_response.create(
        model=model, messages=messages, max_tokens=limit
    )
    reason = response.headers["x-errata-reason"]
    if response.headers["x-errata-weights"] == "base":
        return "left to the base" if reason in ("wrong-reply", "adapter-not-loaded") else "unrouted"
    if fold(response.parse().choices[0].message.content or "") != fold(answer):
        return "wrong"
    return "right"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=32, help="from each file")
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--url", default="http://127.0.0.1:8080")
    parser.add_argument("--model", default="chat")
    options = parser.parse_args()
    client = openai.OpenAI(base_url=f"{options.url}/v1", api_key=os.environ["ERRATA_API_KEY"])
    rows = [row for path in options.files for row in read(path)[options.skip :][: options.rows]]
    rows, total = repair(client, options.model, rows), Counter[str]()
    for kind in ("question", "paraphrases"):
        for opening in ([], [{"role": "system", "content": SYSTEM}]):
            outcomes = Counter(
                ask(
                    client, options.model, [*opening, {"role": "user", "content": q}], row["answer"]
                )
                for row in rows
                for q in ([row[kind]] if kind == "question" else row[kind])
            )
            print(f"{kind}{', system prompt' if opening else ''}: {dict(outcomes)}")
            total += outcomes
    routed = total.total() - total["unrouted"]
    print(f"Routed {routed}: {total['right'] / routed:.1%} right")


if __name__ == "__main__":
    main()
