"""A round of tuning, as a person reads it before approving."""

from collections.abc import Iterator

from errata.resources import ModelSourceStatus
from errata.resources.tuning import Comparison, Round, TuningPhase
from errata_cli.output.terminal import printable


def report(status: ModelSourceStatus) -> str:
    repeats = status.tuning and status.tuning.message in (status.message or "")
    lines = [] if repeats else [f"Model: {status.reason}. {status.message}"]
    if base := status.base:
        tuned = ", tuned" if base.tuned_from else ""
        lines.append(f"Serving: {base.uri}{tuned} ({base.fingerprint})")
    lines += _round(status.tuning) if status.tuning else ["No round so far."]
    return printable("\n".join(lines))  # A broken control is quoted in the model's own words.


def _round(round_: Round) -> Iterator[str]:
    yield f"Round {round_.run}: {round_.phase} ({round_.reason}). {round_.message}"
    if figures := round_.training:
        left_out = ", ".join(f"{cause} {count}" for cause, count in figures.left_out.items())
        yield (
            f"Trained on {figures.pairs} pairs for {figures.seconds:.0f} s, to a loss of "
            f"{figures.final_loss}. Left out: {left_out or 'none'}."
        )
    if round_.comparison:
        yield from _comparison(round_.comparison)
    if round_.repairs_kept is not None:
        yield f"Repairs kept: all {round_.repairs_kept}."
    if round_.phase is TuningPhase.AWAITING_APPROVAL:
        yield f"To serve it: errata tune approve {round_.fingerprint}"


def _comparison(result: Comparison) -> Iterator[str]:
    width = max(len(tally.name) for tally in (*result.decisions, *result.reasons)) + 12
    for heading, tallies in (("Decision", result.decisions), ("Reason code", result.reasons)):
        if tallies:
            yield f"\n{heading:<{width}}prompts  better  worse  before  after"
        for t in tallies:
            counts = f"{t.prompts:>7}{t.better:>8}{t.worse:>7}"
            yield f"{t.name:<{width}}{counts}{t.before:>8.2f}{t.after:>7.2f}"
    yield f"\nChance of so many gains from a base that is no better: {result.chance:.2g}."
    if result.refused:
        yield f"The engine would not take {result.refused} held-out prompts."
    yield f"Controls kept: {result.controls_kept} of {result.controls}."
