"""Check the targets for a repair's speed and a bulk import's accuracy, and draw them.

    python benchmarks/speed.py wikibigedit.jsonl
    python benchmarks/speed.py --saved speed.json

It runs `errata bench`, and then times Adaptible's trainer on the facts that were repaired alone,
from the same checkpoint. The exit status is 1 if a target is missed.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import peer
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from errata.store import CHECKPOINT, Store
from errata_cli.bench import inputs, report, run
from errata_cli.bench.result import Result, Share, typical
from errata_cli.errors import CommandError

_FACTS = 1000
_PLOT = Path(__file__).parents[1] / "benchmarks" / "performance.svg"


@dataclass(frozen=True)
class Target:
    what: str
    wanted: str
    figure: str
    met: bool | None
    """None if it was not measured."""


def measure(options: argparse.Namespace) -> None:
    """The saved file is `errata bench`'s, with `peerSeconds` added."""
    model = inputs.model(options.model, None)
    facts = inputs.facts(options.rows, model.name)[options.skip :]
    work = run.plan(facts, options.facts, options.singles, options.sample)
    with tempfile.TemporaryDirectory() as directory:
        state = options.state or Path(directory)
        result = run.bench(model, work, options.json, state, options.prepared)
        store, times = Store(state.absolute() / "store", model.name), []
        if (base := store.read_record().base) and result.error != "Interrupted":
            checkpoint = store.path("bases", base.fingerprint) / CHECKPOINT
            for fact in work.alone[: options.peer_facts]:
                print(f"Timing Adaptible {peer.VERSION} on {fact.spec.question!r}", flush=True)
                times.append(round(peer.seconds(checkpoint, fact.spec.question, fact.answer), 2))
    saved = result.document() | {"peerSeconds": times}
    options.json.write_text(json.dumps(saved, indent=1), encoding="utf-8")


def _ratio(what: str, ours: float | None, other: float | None, most: float) -> Target:
    if ours is None or other is None:
        return Target(what, f"at most {most}", "", None)
    figure = f"{ours / other:.3f} ({ours:.2f} s / {other:.2f} s)"
    return Target(what, f"at most {most}", figure, ours / other <= most)


def _share(what: str, share: Share | None, least: float) -> Target:
    met = None if share is None or share.ratio is None else share.ratio >= least
    return Target(what, "all" if least == 1 else f"at least {least:.0%}", str(share or ""), met)


def targets(result: Result, peer_seconds: float | None) -> Iterator[Target]:
    alone, imported, controls = typical(result.alone), result.imported, result.controls
    yield _ratio("One repair, against the peer", alone, peer_seconds, 0.12)
    tokens = alone / result.token_seconds if alone and result.token_seconds else None
    figure, met = (f"{tokens:.0f}", tokens <= 150) if tokens else ("", None)
    yield Target("One repair, in tokens of the engine's generation", "at most 150", figure, met)

    yield _share("Accepted", imported and imported.accepted, 0.99)
    yield _share("Still right at the end", result.retention, 1)
    yield _share("Unseen wordings as served", result.unseen and result.unseen.served.strict, 0.75)
    lost = controls and controls.lost + controls.lost_on_shards
    yield Target("Controls lost", "none", "" if lost is None else str(lost), controls and not lost)

    kept = result.controls_kept
    yield _share("Candidates of the import that kept every control", kept, 1 - 1 / 30)

    each = imported and imported.seconds_per_fact
    either = _ratio("", each, alone, 0.25), _ratio("", each, peer_seconds, 1 / 20)
    known = [one.met for one in either if one.met is not None]
    yield Target(
        "Time per fact, against one alone; against the peer",
        "at most 0.25, or below 0.05",
        "; ".join(one.figure or "not measured" for one in either),
        any(known) if known else None,
    )

    yield _ratio("One more repair, against those before", typical(result.after), alone, 1.5)
    first, more = (
        next((one.seconds for one in singles if one.served), None)
        for singles in (result.alone, result.after)
    )
    yield _ratio("The very next, against the very first", more, first, 1.5)


def draw(result: Result, path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    cost, accuracy = figure.subplots(1, 2)
    held, curve = len(result.alone), result.curve
    counts = [held + point.repairs for point in curve]
    cost.plot(
        counts,
        [point.seconds / point.repairs for point in curve],
        "o-",
        label="Per fact, in the import so far",
    )
    singles = [*enumerate(result.alone, 1), *enumerate(result.after, counts[-1] + 1)]
    if served := [(count, one.seconds) for count, one in singles if one.served]:
        cost.plot(*zip(*served, strict=True), "s", label="One repair alone")
    cost.set(title="Cost", ylabel="Seconds")
    cost.set_ylim(0, cost.get_ylim()[1] * 1.3)

    for label, style, shares in (
        ("Imported questions", "o-", [point.questions for point in curve]),
        ("Unseen wordings", "^--", [point.unseen for point in curve]),
    ):
        known = [(n, s.ratio) for n, s in zip(counts, shares, strict=True) if s and s.of]
        accuracy.plot([n for n, _ in known], [ratio for _, ratio in known], style, label=label)
    accuracy.set(title="Accuracy at the end, by group", ylim=(0, 1.05))
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))

    for axes in (cost, accuracy):
        axes.set(xlabel="Repairs", xlim=(0, (counts[-1] + len(result.after)) * 1.04))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        axes.legend()
    name = result.model["source"]["uri"].rstrip("/").rpartition("/")[2]
    figure.suptitle(f"{name}; {result.machine}", fontsize="medium", parse_math=False)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("rows", type=Path, nargs="?")
    add("--saved", type=Path, help="report on this JSON instead of measuring")
    add("--model", default="hf://HuggingFaceTB/SmolLM2-360M-Instruct", help="or a ModelSource file")
    add("--facts", type=int, default=_FACTS)
    add("--skip", type=int, default=0, help="leave out this many rows at the start")
    add("--singles", type=int, default=3)
    add("--sample", type=int, default=32, help="facts to compare with the base and the prompt")
    add("--peer-facts", type=int, default=1, help="how many of the singles the peer trains")
    add("--state", type=Path, help="a new directory to work in, which is then kept")
    add("--prepared", type=Path, help="a state directory whose prepared base is reused")
    add("--json", type=Path, default=Path("speed.json"))
    add("--plot", type=Path, default=_PLOT)
    options = parser.parse_args()
    if (options.rows is None) == (options.saved is None):
        parser.error("give either a file of rows or --saved")
    if options.rows:
        try:
            measure(options)
        except CommandError as error:
            raise SystemExit(str(error)) from error

    saved = json.loads((options.saved or options.json).read_bytes())
    result, times = Result.model_validate(saved), saved.get("peerSeconds")
    report.show(result)
    found = list(targets(result, statistics.median(times) if times else None))
    print("| Measure | Target | Figure | |\n|---|---|---|---|")
    for each in found:
        verdict = {True: "met", False: "**missed**", None: "not measured"}[each.met]
        print(f"| {each.what} | {each.wanted} | {each.figure} | {verdict} |")
    if result.imported and result.imported.facts != _FACTS:
        print(f"\nThe targets are for {_FACTS} facts, and this run had {result.imported.facts}.")
    if result.curve:
        draw(result, options.plot)
        print(f"\nDrew {options.plot}")
    if result.error is not None:
        raise SystemExit(f"The benchmark stopped early: {result.error}")
    raise SystemExit(0 if all(each.met for each in found) else 1)


if __name__ == "__main__":
    main()
