"""Run one step: `python -m errata_trainer STORE MODEL STEP`."""

import argparse
import asyncio
import errno
import gc
import logging
import os
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

from errata import logs, steps
from errata.niceness import give_way
from errata.resources.reasons import Reason
from errata.steps import Failure, Output, Result, Step, StepError, Task
from errata.store import URL_VARIABLE, Store, open_store
from errata_trainer.gpu import require_gpu
from errata_trainer.space import reporting_full_disk

log = logging.getLogger("errata_trainer")


def perform(task: Task, store: Store, scratch: Path) -> Output:
    """Runs the step that a task is for."""
    # Imported late: ground and validate would wait seconds for torch, which they do not use.
    match task:
        case steps.PrepareTask():
            from errata_trainer.steps.prepare import prepare

            return prepare(task, store, scratch)
        case steps.EvidenceTask():
            from errata_trainer.steps.evidence import gather

            return asyncio.run(gather(task, store, scratch))
        case steps.GroundTask():
            from errata_trainer.steps.ground import ground

            return asyncio.run(ground(task, store))
        case steps.TrainTask():
            from errata_trainer.steps.train import train

            return train(task, store, scratch)
        case steps.ValidateTask():
            from errata_trainer.steps.validate import validate

            return asyncio.run(validate(task, store))
        case steps.TuneTask():
            from errata_trainer.steps.tune import tune

            return tune(task, store, scratch)
        case steps.CompareTask():
            from errata_trainer.steps.compare import compare

            return asyncio.run(compare(task))
        case steps.ExamTask():
            from errata_trainer.steps.exam import examine

            return asyncio.run(examine(task))


def explain(error: Exception) -> Failure:
    """Turns any exception into the failure that the step's result reports."""
    if isinstance(error, StepError):
        return error.failure
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        place = "The step's own disk" if os.environ.get(URL_VARIABLE) else "The store"
        return Failure(reason=Reason.STORE_FULL, message=f"{place} has no space left.")
    cause = f"{type(error).__name__}: {error}"[:600]
    if isinstance(error, MemoryError) or "out of memory" in str(error):
        return Failure(reason=Reason.OUT_OF_MEMORY, message=f"The step ran out of memory. {cause}")
    return Failure(reason=Reason.CRASHED, message=cause)


def run(step: Step, store: Store) -> int:
    """Runs a step, writes its result to the store, and returns the exit code."""
    scratch = store.scratch(step.name)
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)

    output = failure = None
    try:
        require_gpu()
        with reporting_full_disk(scratch):
            output = perform(step.task, store, scratch)
    except Exception as error:
        failure = explain(error)
        log.error("%s: %s", failure.reason, error, exc_info=not failure.permanent)
    # The scratch directory goes first, because writing the result may need its space.
    shutil.rmtree(scratch, ignore_errors=True)
    if store.read_step(step.name) != step:
        # Its name may belong to another step by now.
        log.warning("Step %s was removed while it ran", step.name)
        return 1
    result = Result(finished_at=datetime.now(UTC), output=output, failure=failure)
    store.write_result(step.name, result)
    log.info("Step %s %s", step.name, "failed" if failure else "finished")
    return 1 if failure else 0


def _log_fields(step: Step) -> dict[str, object]:
    """Returns the log fields that say which repairs and which revision a step concerns."""
    task = step.task
    if isinstance(task, steps.EvidenceTask):
        return {"repairs": [inquiry.name for inquiry in task.inquiries]}
    fields: dict[str, object] = {}
    if isinstance(task, steps.GroundTask | steps.ValidateTask):
        fields["repairs"] = [trial.repair.name for trial in task.trials]
    if isinstance(task, steps.TrainTask | steps.ValidateTask):
        fields["revision"] = step.name.rpartition(f"-{task.kind}")[0] or None
    return fields


def main(given: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("model")
    work = parser.add_mutually_exclusive_group(required=True)
    work.add_argument("step", nargs="?")
    work.add_argument("--protect", metavar="FINGERPRINT", help="finish preparing this base")
    parser.add_argument(
        "--ahead",
        nargs=2,
        metavar=("KIND", "FINGERPRINT"),
        help="get ready for a step of this kind on this base, and wait for its input",
    )
    arguments = parser.parse_args(given)
    logs.configure()

    with logs.about(model=arguments.model, step=arguments.step):
        try:
            store = open_store(arguments.store, arguments.model)
            if arguments.protect:
                from errata_trainer.steps.prepare import protect

                give_way()
                protect(store, arguments.protect)
                return 0
            step = store.read_step(arguments.step)
            if step is None and arguments.ahead:
                from errata_trainer.ahead import await_step

                log.info("Waiting for the step's input")
                step = await_step(store, arguments.step, *arguments.ahead)
            if step is None:
                parser.error(f"the store has no step {arguments.step}")
            with logs.about(**_log_fields(step)):
                return run(step, store)
        except StepError as error:
            # There is nowhere to write a result, so the platform reports the end of the log.
            log.error("%s: %s", error.failure.reason, error)
            return 1


def exit_now(code: int) -> NoReturn:
    """Exits at once.

    The interpreter's clean-up would take most of a second once torch is loaded.
    """
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)


if __name__ == "__main__":
    # The collector runs seldom, because importing PyTorch and Transformers makes a million objects,
    # and none of them is garbage.
    gc.set_threshold(100_000)
    exit_now(main())
