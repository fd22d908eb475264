"""`/v1/feedback`."""

import time
from typing import Annotated, Literal

from fastapi import Request, Response
from pydantic import BaseModel, BeforeValidator

from errata.repair.flags import objection
from errata.resources import is_blank
from errata.resources.common import Answer, Note
from errata_gateway.api.guards import Api
from errata_gateway.history import History
from errata_gateway.history.database import Feedback
from errata_gateway.repairs.flag import Flag, flag_of
from errata_gateway.review.values import CompletionId
from errata_gateway.services import Services
from errata_gateway.web import operations
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Caller, Role
from errata_gateway.web.limits import Rate

# How long a reply waits for the Kubernetes API. The flag is stored by then.
_WAIT_SECONDS = 2


def _unless_blank(text: object) -> object:
    """Turns a blank text into None, because a form also sends the fields that were left empty."""
    if not isinstance(text, str):
        return text
    return None if is_blank(text) else text.strip()


_Status = Literal["recorded", "flagged", "queued", "unfit"]
_Optional = BeforeValidator(_unless_blank)


class Rating(BaseModel):
    completion_id: CompletionId
    rating: Literal["up", "down"]
    note: Annotated[Note | None, _Optional] = None
    answer: Annotated[Answer | None, _Optional] = None


class Rated(Rating):
    status: _Status
    repair: str | None
    message: str


def add(api: Api, services: Services) -> None:
    ratings = api.router(Role.CLIENT, rate=Rate(services.settings.feedback_per_minute, "ratings"))

    def history() -> History:
        if services.history is None:
            message = "History is turned off, and feedback with it. Use POST /v1/repairs."
            raise HttpError(404, "history_off", message)
        return services.history

    @ratings.post("/v1/feedback", response_model=Rated, responses={202: {"model": Rated}})
    async def give_feedback(request: Request, rating: Rating) -> Response:
        """Rate a completion, or flag it."""
        caller: Caller = request.state.caller
        entry = await history().find(rating.completion_id, caller.sees_only)
        flag = None
        if rating.rating == "down":
            approved = caller.role >= Role.REVIEWER
            flag = flag_of(entry, rating.answer, rating.note, approved=approved)
        own = [
            earlier["repair"] for earlier in entry["feedback"] if earlier["sender"] == caller.name
        ]
        del entry  # It can take megabytes, and many requests may wait below.
        given = Feedback(
            completion=rating.completion_id,
            sender=caller.name,
            created=time.time(),
            document=rating.model_dump_json(exclude={"completion_id"}),
            queued=flag.model_dump_json() if isinstance(flag, Flag) else None,
        )
        stored = await history().query(lambda database: database.give(given))
        if stored.queued:
            stored = await services.feedback_repairs.deliver(history(), stored, _WAIT_SECONDS)

        status: _Status
        status, message, repair = "recorded", "The rating is stored.", stored.repair
        if repair:
            status, message = "flagged", f"It went into the RepairRequest {repair}."
            made = services.cache.requests.get(repair)
            if caller.role >= Role.REVIEWER and made and not made.spec.approved:
                message += f" It waits for approval. {objection(made) or ''}".rstrip()
        elif stored.queued:
            status = "queued"
            message += " Its RepairRequest is made as soon as it can be."
        elif flag:
            status, why = "unfit", flag if isinstance(flag, str) else "refused by Kubernetes"
            message += f" This completion cannot be flagged for training: {why}."
        for earlier in own:
            if earlier != repair and earlier in services.cache.requests:
                message += f" The earlier rating's RepairRequest {earlier} remains."
        rated = Rated(**vars(rating), status=status, repair=repair, message=message)
        return operations.reply(rated, 202 if status == "queued" else 200)
