"""Work that goes on beside the requests, and that no fault may end."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)


async def repeat(work: Callable[[], Awaitable[None]], seconds: float) -> None:
    """Runs `work` for ever, with a pause between runs. A failure is logged, and never ends it."""
    while True:
        try:
            await work()
        except HttpError:  # What refused has logged why.
            await asyncio.sleep(1)
        except Exception:
            log.exception("%s failed; chat goes on", work.__qualname__)
            await asyncio.sleep(1)
        await asyncio.sleep(seconds)
