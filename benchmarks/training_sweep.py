"""Sweep the targeted recipe's shard size, margin, rank and protection, by model.

    python benchmarks/training_sweep.py ROWS.jsonl

A row holds `question`, `answer` and `paraphrases`. Each line of the table changes one setting. The
model reads every example once, and the lines are fitted and scored on those activations: a reply is
right if each of its tokens is the likeliest. `--engine` also asks llama-server the controls.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import yaml
from rows import Fact, read
from training_quality import Shard, examine

from errata.repair import wordings
from errata.resources import Message
from errata.steps import PrepareTask
from errata.store import CHECKPOINT, Store
from errata_trainer.export import Lora, export
from errata_trainer.fitting import protected
from errata_trainer.fitting.device import best_device
from errata_trainer.fitting.network import ROWS_AT_ONCE, Network
from errata_trainer.fitting.protected import Factors
from errata_trainer.fitting.tail import Activations
from errata_trainer.fitting.targeted import fit
from errata_trainer.steps.prepare import prepare
from errata_trainer.tokens.chat import Chat, Example

SOURCES = [f"hf://HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M")]
COLUMNS = "Facts", "Learned", "Paraphrases", "Replies changed", "Rank", "Fit, CPU s", "Keep all"
_MODEL, _SIZE, _SIZES = "benchmark", 16, (8, 16, 32, 64)
# An ordinary reply counts as changed if one of its first tokens, which led by this much, loses.
_REPLY_TOKENS, _LEAD = 10, 0.5
_ORDINARY = Path(__file__).parent / "data" / "ordinary-questions.yaml"


@dataclass(frozen=True)
class Item:
    trained: list[Example]
    paraphrase: Example


def _ask(question: str) -> list[Message]:
    return [Message(role="user", content=question)]


class Sweep:
    def __init__(self, base: Path, facts: Sequence[Fact]) -> None:
        self.base, self.chat = base, Chat(base / CHECKPOINT)
        self.network = Network(base / CHECKPOINT, best_device())
        self.protection = protected.load(base, self.chat, self.network, [])
        self.items = [self._item(fact) for fact in facts]
        examples = [e for item in self.items for e in (*item.trained, item.paraphrase)]
        self.rows = self.network.read_each(examples)
        self.ordinary = self._write()

    def _item(self, fact: Fact) -> Item:
        prompts = [*wordings.lesson(fact.repair).prompts, _ask(fact.paraphrases[0])]
        *trained, paraphrase = (self.chat.example(prompt, fact.answer) for prompt in prompts)
        return Item(trained, paraphrase)

    def _write(self) -> dict[Example, torch.Tensor]:
        """The base's own replies, each with the tokens of it that lead clearly."""
        questions = yaml.safe_load(_ORDINARY.read_bytes())
        model, leading = (
            self.network.architecture.loader.from_pretrained(self.base / CHECKPOINT),
            {},
        )
        for prompt in (self.chat.prompt(_ask(question)) for question in questions):
            ids = torch.tensor([prompt])
            written = model.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                do_sample=False,
                max_new_tokens=_REPLY_TOKENS,
                eos_token_id=self.chat.end,
            )
            leading[Example(tuple(prompt), tuple(written[0, len(prompt) :].tolist()))] = ids
        self.rows |= self.network.read_each(list(leading))
        for example in leading:
            logits, tokens = self.network.logits(self.rows[example]).topk(2)
            same = tokens[:, 0] == self.network.labels([example])[0]
            leading[example] = same & (logits[:, 0] - logits[:, 1] > _LEAD)
        return leading

    def settings(self) -> Iterator[tuple[str, Factors, dict[str, Any]]]:
        default = protected.factorise(self.protection)
        for margin in 2, 6:
            yield f"Margin {margin}", default, {"margin": margin}
        for rank in 32, 255:
            yield f"Rank {rank}", default, {"rank": rank}
        for strength in 1, 200:
            yield f"Protection {strength}", protected.factorise(self.protection, strength), {}
        yield "Only the short replies", self.short(), {}
        plain = torch.eye(len(default.steering), device=self.network.device)
        yield "No steering", replace(default, steering=plain), {}

    def short(self) -> Factors:
        rows = sum(len(example.target) for example in self._protected())
        return protected.factorise(replace(self.protection, inputs=self.protection.inputs[:rows]))

    def _protected(self) -> list[Example]:
        return [self.chat.example(_ask(q), reply) for q, reply in protected.prompts().items()]

    def line(
        self, shards: list[list[Item]], factors: Factors, **options: Any
    ) -> tuple[list[object], list[Lora]]:
        scores, loras = [], []
        for items in shards:
            trained, started = [e for item in items for e in item.trained], time.process_time()
            targets = self.network.labels(trained)[0]
            fitted = fit(self.network, self._joined(trained), targets, factors, **options)
            seconds, (lora,) = time.process_time() - started, fitted.loras.values()
            rows = self._joined(self._scored(items))
            outputs = rows.outputs + rows.inputs @ lora.a.T @ lora.b.T
            scores.append([*self._score(items, replace(rows, outputs=outputs)), lora.rank, seconds])
            loras.append(lora)
        return _cells(sum(map(len, shards)), scores), loras

    def _joined(self, examples: Sequence[Example]) -> Activations:
        return Activations.join([self.rows[example] for example in examples])

    def _scored(self, items: list[Item]) -> list[Example]:
        return [*(i.trained[0] for i in items), *(i.paraphrase for i in items), *self.ordinary]

    def _score(self, items: list[Item], adapted: Activations) -> list[int]:
        """How many questions and paraphrases are right, and how many ordinary replies changed."""
        examples, count = self._scored(items), len(items)
        likeliest = [self.network.logits(rows).argmax(1) for rows in adapted.split(ROWS_AT_ONCE)]
        lost = torch.cat(likeliest) != self.network.labels(examples)[0]
        own = lost.split([len(example.target) for example in examples])
        right = [not each.any() for each in own[: 2 * count]]
        ordinary = zip(own[2 * count :], self.ordinary.values(), strict=True)
        changed = sum(bool((each & leading).any()) for each, leading in ordinary)
        return [sum(right[:count]), sum(right[count:]), changed]


def _cells(facts: int, scores: list[list[float]]) -> list[object]:
    learned, paraphrases, *rest = torch.tensor(scores).sum(dim=0).tolist()
    changed, rank, seconds = (total / len(scores) for total in rest)
    return [facts, int(learned), int(paraphrases), f"{changed:.1f}", round(rank), f"{seconds:.1f}"]


def _print(label: str, cells: Sequence[object]) -> None:
    padded = [label, *cells, *[""] * (len(COLUMNS) - len(cells))]
    print("|", " | ".join(map(str, padded)), "|", flush=True)


def measure(source: str, root: Path, scratch: Path, arguments: argparse.Namespace) -> None:
    store, rows = Store(root, _MODEL), read(arguments.rows)[arguments.skip :][: arguments.facts]
    fingerprint = prepare(PrepareTask(uri=source), store, scratch).base.fingerprint
    facts = [Fact(row["question"], row["answer"], row["paraphrases"]) for row in rows]
    sweep = Sweep(store.path("bases", fingerprint), facts)

    def shards(size: int) -> list[list[Item]]:
        starts = range(0, len(facts) - size + 1, size)
        return [sweep.items[start : start + size] for start in starts]

    def kept(loras: list[Lora]) -> str:
        served = []
        for lora in loras:
            staged, network = Path(tempfile.mkdtemp(dir=scratch)), sweep.network
            adapter = export({network.module: lora}, network.architecture, fingerprint, staged)
            store.publish(staged, "adapters", adapter.digest)
            served.append(Shard("the sweep", [], adapter.digest))
        results = asyncio.run(examine(root, _MODEL, fingerprint, served))
        return f"{sum(all(result['Controls kept']) for result in results)}/{len(results)}"

    print()
    _print(source.rpartition("/")[2], COLUMNS)
    print("|---" * (len(COLUMNS) + 1) + "|")
    default, few = protected.factorise(sweep.protection), shards(_SIZE)[: arguments.shards]
    for size in (size for size in _SIZES if size <= len(facts)):
        cells, loras = sweep.line(shards(size), default)
        _print(f"Shards of {size}", [*cells, kept(loras)] if arguments.engine else cells)
    _print(f"Defaults, in shards of {_SIZE}", sweep.line(few, default)[0])
    for label, factors, options in sweep.settings():
        _print(label, sweep.line(few, factors, **options)[0])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("rows", type=Path)
    add("--sources", nargs="+", default=SOURCES)
    add("--store", type=Path, help="keep the prepared bases here, for the next run")
    add("--skip", type=int, default=1200, help="leave out this many rows at the start")
    add("--facts", type=int, default=64)
    add("--shards", type=int, default=2, help="for each setting but the shard size")
    add(
        "--engine", action="store_true", help="count the shards of each size that keep all controls"
    )
    arguments = parser.parse_args()
    if min(arguments.facts, len(read(arguments.rows)) - arguments.skip) < _SIZE:
        parser.error(f"the sweep needs {_SIZE} rows or more")
    if arguments.store:
        arguments.store.mkdir(parents=True, exist_ok=True)
    for source in arguments.sources:
        with tempfile.TemporaryDirectory(dir=arguments.store) as directory:
            scratch = Path(directory).resolve()
            measure(source, (arguments.store or scratch).resolve(), scratch, arguments)


if __name__ == "__main__":
    main()
