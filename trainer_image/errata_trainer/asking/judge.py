"""A step's connection to the judge, which may be another model's engine, and widening with it."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from errata.engines.endpoint import EngineError, Json
from errata.engines.sidecar import Client
from errata.engines.state import KEY_VARIABLE
from errata.judging import Ask, Widening, widen, widening
from errata.resources.reasons import Reason
from errata.steps import Judge, StepError
from errata_trainer.asking.asker import open_session


@asynccontextmanager
async def connect_judge(urls: list[str], fingerprint: str) -> AsyncIterator[Ask]:
    """Connects to the judge.

    One replica is used until it fails, since it caches the prompt's start.
    """
    key = os.environ.get(KEY_VARIABLE, "")
    async with open_session() as session:
        replicas = [Client(session, url, key) for url in urls]

        async def ask(body: Json) -> Json:
            try:
                return await replicas[0].judge(body, fingerprint, step=True)
            except (aiohttp.ClientError, TimeoutError) as error:
                if len(replicas) == 1:
                    message = f"The engine did not answer: {error}"
                    raise StepError(Reason.ENGINE_UNREACHABLE, message) from error
                del replicas[0]
                return await ask(body)
            except EngineError as error:
                raise StepError(
                    Reason.ENGINE_ERROR, f"The engine refused a question: {error}"
                ) from error

        yield ask


async def widen_all(judge: Judge, questions: list[str]) -> list[Widening]:
    """Has the judge widen each question's scope, in order. Once time is up, the rest are empty."""
    deadline, widenings = time.monotonic() + judge.seconds, []
    async with connect_judge(judge.engines, judge.fingerprint) as ask:
        for question in questions:
            left = min(widening.SECONDS, deadline - time.monotonic())
            widenings.append(
                await widen(ask, judge.exam, question, left) if left > 0 else Widening()
            )
    return widenings
