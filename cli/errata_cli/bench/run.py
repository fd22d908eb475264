"""The stages of a benchmark, in order."""

import asyncio
import os
import platform
import random
import re
import shlex
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import openai

from errata.engines.endpoint import FAULTS
from errata.resources import ModelSource
from errata.steps import StepError
from errata_cli import programs
from errata_cli.bench import server, timing
from errata_cli.bench.inputs import Fact
from errata_cli.bench.judging import Evaluator
from errata_cli.bench.result import Result
from errata_cli.errors import CommandError
from errata_cli.output.terminal import counted, tell

_EXPECTED = (CommandError, StepError, OSError, openai.APIError, *FAULTS)


@dataclass(frozen=True)
class Plan:
    alone: list[Fact]
    imported: list[Fact]
    after: list[Fact]
    compared: list[Fact]


def plan(facts: list[Fact], count: int | None, singles: int, sample: int) -> Plan:
    """Divides the facts: the first are imported, and the next ones are repaired alone."""
    count = count or max(len(facts) - 2 * singles, 1)
    if len(facts) < count + 2 * singles:
        raise CommandError(
            f"there are {counted(len(facts), 'good row')}, and it takes {count + 2 * singles}: "
            f"{count} to import (--facts), and {singles} alone both before and after (--singles)"
        )
    imported, rest = facts[:count], facts[count:]
    compared = random.Random(0).sample(imported, min(sample, count))
    return Plan(rest[:singles], imported, rest[singles : 2 * singles], compared)


def bench(
    model: ModelSource, work: Plan, output: Path, state: Path | None, prepared: Path | None
) -> Result:
    """Runs the benchmark and saves the result after each stage. `error` says why one failed."""
    result = Result(model=model.spec.model_dump(exclude_defaults=True), machine=_machine())

    def save() -> None:
        text = result.model_dump_json(indent=1, exclude_none=True)
        output.write_text(f"{text}\n", encoding="utf-8")

    with _scratch(state) as directory:
        if prepared:
            server.borrow_base(prepared, directory, model)
        save()  # A file that cannot be written shows now, and not in an hour.
        try:
            for _ in _stages(model, work, directory, result):
                save()
        except BaseException as error:
            result.error = "Interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
            if not isinstance(error, (KeyboardInterrupt, *_EXPECTED)):
                raise
        finally:
            save()
    return result


def _stages(model: ModelSource, work: Plan, state: Path, result: Result) -> Iterator[None]:
    """Runs the stages, and yields after each so that the result can be saved."""
    tell(f"Starting {model.spec.source.uri} on {model.spec.runtime.engine}")
    started = time.monotonic()
    with server.running(state, model) as running:
        result.start_seconds = round(time.monotonic() - started, 1)
        result.program = shlex.join(programs.command(model.spec.runtime.engine))
        model = running.model()
        timer = timing.Timer(running, model)
        evaluator = Evaluator(running, model, [*work.alone, *work.imported, *work.after], result)
        asyncio.run(evaluator.before())

        timer.alone("Alone", work.alone, result.alone)
        result.stages["alone"] = timer.stages(sum(single.served for single in result.alone))
        result.token_seconds = timer.token_seconds()
        yield
        ended = timer.together(work.imported)
        result.controls_kept = timer.controls_kept()
        result.imported, result.stages["import"] = timing.summary(ended), timer.stages()
        groups = timing.curve(ended)
        result.curve = [point for point, _ in groups]
        yield
        timer.alone("Afterwards", work.after, result.after)
        result.stages["after"] = timer.stages(sum(single.served for single in result.after))
        yield
        accepted = [end.fact for end in timer.ended if end.outcome.accepted]
        asyncio.run(evaluator.as_served(work.imported, accepted))
        for point, facts in groups:
            point.questions, point.unseen = (
                scores.strict for scores in evaluator.scores("served", facts)
            )
        yield
    asyncio.run(evaluator.on_the_engine(work.imported, work.compared))


@contextmanager
def _scratch(state: Path | None) -> Iterator[Path]:
    if state is None:
        with tempfile.TemporaryDirectory(prefix="errata-bench-") as directory:
            yield Path(directory)
        return
    if state.exists() and any(state.iterdir()):
        raise CommandError(f"{state} is not empty. To reuse its base, give it as --prepared")
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    yield state.absolute()


def _machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = found[1]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{processor}, {counted(cores or 1, 'core')}, {platform.system()}"
