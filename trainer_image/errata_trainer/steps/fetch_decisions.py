"""Getting reviewers' decisions from the gateway. They stay in the step's memory."""

import asyncio
import os
from datetime import datetime

import aiohttp

from errata import dataset
from errata.engines.endpoint import FAULTS, Endpoint, EngineError
from errata.resources.reasons import Reason
from errata.steps import GATEWAY_VARIABLE, TUNING_KEY_VARIABLE, StepError


def decisions(model: str, until: datetime) -> list[dataset.Decision]:
    url, key = (os.environ.get(name, "") for name in (GATEWAY_VARIABLE, TUNING_KEY_VARIABLE))
    if not key:
        message = "The Secret with Errata's keys has no tuning-key. Add one; restart the gateway."
        raise StepError(Reason.TUNING_KEY_MISSING, message)

    async def get(path: str) -> object:
        async with aiohttp.ClientSession() as session:
            return await Endpoint(session, f"{url}/v1", key).call("GET", path)

    try:
        return dataset.fetch(lambda path: asyncio.run(get(path)), model, until)
    except FAULTS as error:
        reason = (
            Reason.GATEWAY_REFUSED if isinstance(error, EngineError) else Reason.GATEWAY_UNREACHABLE
        )
        raise StepError(reason, f"The gateway gave no decisions: {error}") from error


def require_slice(edits: int, fewest: int) -> None:
    """Raises StepError if too few edited answers are held out to compare two bases on."""
    if edits < fewest:
        raise too_few(
            f"The held-out slice has {edits} prompts with an edited answer, and needs {fewest}."
        )


def too_few(finding: str) -> StepError:
    advice = "Review more answers, or change heldOutPercent or minHeldOut in spec.tuning.settings."
    return StepError(Reason.TOO_FEW_DECISIONS, f"{finding} {advice}")
