"""A benchmark's result as tables."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table

from errata_cli.bench.result import Method, Result, Scores, Single, typical
from errata_cli.output.terminal import counted, printable

_STAGES = ("ground", "train", "load", "validate")
_WHEN = {"alone": "One repair alone", "import": "The import, summed", "after": "One afterwards"}
_METHODS: dict[Method, str] = {"base": "Base", "prompt": "In the prompt", "served": "Errata"}


def show(result: Result) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    tables = (
        (("Measure", "Result"), _figures(result)),
        (("Seconds", *_STAGES), _stages(result)),
        (("On a sample", *(_METHODS[method] for method in _compared(result))), _comparison(result)),
    )
    for headings, rows in tables:
        table = Table(*headings, box=box.MARKDOWN)
        for row in rows:
            table.add_row(*row)
        if table.rows:
            console.print(table)
    for failure in result.imported.failures if result.imported else ():
        print(printable(failure))


def _time(singles: list[Single]) -> str:
    if (seconds := typical(singles)) is None:
        return f"none served: {', '.join(single.outcome for single in singles)}"
    return f"{seconds:.2f} s, the median of {sum(single.served for single in singles)}"


def _both(scores: Scores) -> str:
    return f"{scores.strict}; mentioned in {scores.mentions.count}"


def _figures(result: Result) -> Iterator[tuple[str, str]]:
    if result.start_seconds:
        yield "Start, until the engine took requests", f"{result.start_seconds:.1f} s"
    if result.alone:
        yield "One repair, to the served answer", _time(result.alone)
    if result.token_seconds and (seconds := typical(result.alone)):
        yield (
            "The same, in generated tokens",
            f"{seconds / result.token_seconds:.0f}",
        )
    if imported := result.imported:
        took = f"{imported.seconds:.1f} s, {imported.seconds_per_fact:.2f} s a fact"
        yield f"Import of {counted(imported.facts, 'fact')}", took
        yield "Already correct", str(imported.already_correct)
        yield "Accepted, of the others", str(imported.accepted)
    if result.controls_kept:
        yield "Its candidates that kept every control", str(result.controls_kept)
    if result.after:
        yield "One more repair afterwards", _time(result.after)
    if result.retention:
        yield "Accepted, and right at the end", str(result.retention)
    if unseen := result.unseen:
        yield "Unseen wordings routed", str(unseen.routed)
        yield "Unseen wordings right as served", _both(unseen.served)
        if unseen.adapter_alone:
            yield "Unseen wordings right on the adapter alone", _both(unseen.adapter_alone)
    if result.near_misses_routed:
        yield "Near misses routed", str(result.near_misses_routed)
    if controls := result.controls:
        base = f"the base had {controls.base.count}"
        yield "Controls right as served", f"{controls.served}; {base}; {controls.lost} lost"
        if controls.shards:
            worst = min(controls.shards, key=lambda shard: shard.ratio or 0)
            title = f"Controls on the worst of {counted(len(controls.shards), 'shard')}"
            yield title, f"{worst}; {controls.lost_on_shards} lost"


def _stages(result: Result) -> Iterator[tuple[str, ...]]:
    for when, seconds in result.stages.items():
        if seconds:
            yield _WHEN[when], *(f"{seconds.get(stage, 0):.2f}" for stage in _STAGES)


def _compared(result: Result) -> list[Method]:
    return [method for method in _METHODS if method in result.comparison]


def _comparison(result: Result) -> Iterator[tuple[str, ...]]:
    if not (methods := [result.comparison[method] for method in _compared(result)]):
        return
    yield "Questions, strict", *(str(compared.questions.strict) for compared in methods)
    yield "Questions, mentioned", *(str(compared.questions.mentions) for compared in methods)
    yield "Unseen wordings, strict", *(str(compared.unseen.strict) for compared in methods)
    yield "Unseen wordings, mentioned", *(str(compared.unseen.mentions) for compared in methods)
    yield (
        "Prompt tokens, mean",
        *(str(compared.prompt_tokens or "not reported") for compared in methods),
    )
    yield "Seconds a reply, median", *(f"{compared.seconds:.2f}" for compared in methods)
