"""What a process logs, and what it never does."""

import json
import logging
import os
import subprocess
import sys

import pytest
import sqlalchemy as sa

from errata import logs
from errata.engines.endpoint import EngineError
from errata.kubernetes.api import ApiError
from errata.resources import RepairRequestSpec
from errata.steps import StepError
from errata.store import Store
from errata_gateway.web.errors import HttpError
from errata_trainer import __main__ as trainer

SECRET = "canary-5be1"
log = logging.getLogger("errata.test")


def invalid():
    RepairRequestSpec.model_validate({"model": "chat", "question": [SECRET]})


def bad_statement():
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        connection.execute(sa.text("SELECT * FROM absent WHERE text = :text"), {"text": SECRET})


def refused_step():
    try:
        raise EngineError(500, SECRET)
    except EngineError as error:
        raise StepError("EngineError", f"The engine refused a question: {error}") from error


def raising(error):
    def fail():
        raise error

    return fail


def lines(caplog, formatter, fail):
    caplog.handler.setFormatter(formatter)
    with logs.about(model="chat", repair=None):
        try:
            fail()
        except Exception as error:
            log.error("Expected: %r", error)
            log.error("Unexpected: %s", error, exc_info=True)
    return caplog.text


@pytest.mark.parametrize("formatter", [logs.JsonLines(), logs.TextLines()])
@pytest.mark.parametrize(
    ("fail", "shown"),
    [
        (invalid, "string_type at RepairRequestSpec.question"),
        (bad_statement, "no such table: absent"),
        (refused_step, "The engine refused a question: EngineError 500"),
        (raising(ApiError(422, SECRET)), "ApiError 422"),
        (raising(HttpError(400, "invalid_value", SECRET)), "HttpError 400"),
        (raising(ApiError(403, "jobs is forbidden")), "jobs is forbidden"),
        (raising(OSError(28, "No space left on device")), "No space left on device"),
    ],
)
def test_an_error_is_named_without_the_input_that_it_quotes(caplog, formatter, fail, shown):
    text = lines(caplog, formatter, fail)
    assert SECRET not in text
    assert text.count(shown) >= 3
    assert "chat" in text


def test_a_step_that_crashes_logs_what_it_worked_on_and_leaves_the_rest_to_status(
    world, tmp_path, caplog, monkeypatch
):
    world.repair("moon", SECRET, SECRET)
    started = (each.step for each in world.done if hasattr(each, "step"))
    step = next(each for each in started if each.task.kind == "validate")
    (store := Store(tmp_path, "chat")).write_step(step)
    monkeypatch.setattr(trainer, "perform", lambda task, *_: int(task.trials[0].repair.answer))
    monkeypatch.setattr(logs, "configure", lambda: caplog.handler.setFormatter(logs.JsonLines()))
    assert trainer.main([str(tmp_path), "chat", step.name]) == 1
    line = json.loads(caplog.text.splitlines()[0])
    about = {"model": "chat", "step": step.name, "revision": "chat-r1", "repairs": ["moon"]}
    assert (about | {"message": "Crashed: ValueError"}).items() <= line.items()
    assert SECRET not in caplog.text
    assert SECRET in store.read_result(step.name).failure.message


CRASH = """
import asyncio, logging, os, warnings
from errata import logs
secret = os.environ["SECRET"]
logging.warning("Before")
logs.configure()
logging.getLogger("botocore").info(secret)
with logs.about(step="chat-r1-train-1"):
    logging.getLogger("errata_trainer").debug("Two\\nlines")
warnings.warn("Old")
async def fail():
    {}[secret]
async def main():
    asyncio.create_task(fail())
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(fail())
asyncio.run(main())
"""


def run(code, **variables):
    environment = os.environ | {"SECRET": SECRET} | variables
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True).stderr


def test_a_process_logs_only_json_and_no_values_even_as_it_crashes():
    text = run(CRASH, ERRATA_LOG_LEVEL="DEBUG")
    assert SECRET not in text
    own, warning, *crashes = map(json.loads, text.splitlines()[1:])
    del own["time"]
    said = {"level": "debug", "logger": "errata_trainer", "message": "Two\nlines"}
    assert own == said | {"step": "chat-r1-train-1"}
    assert "Old" in warning["message"]
    assert len(crashes) == 2
    assert all("in fail\nKeyError" in each["traceback"] for each in crashes)


def test_a_level_that_means_nothing_is_refused():
    assert "ERRATA_LOG_LEVEL must be one of debug" in run(CRASH, ERRATA_LOG_LEVEL="loud")
