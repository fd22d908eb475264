"""`/v1/models/{name}/tuning`: rounds of tuning the base, for those without kubectl."""

import secrets
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

from errata.resources import Digest, Model, ModelSource, ModelSourceStatus
from errata.resources.tuning import Tuning, TuningPhase, TuningSettings
from errata_gateway.api.guards import Api
from errata_gateway.services import Services
from errata_gateway.web.errors import HttpError

_PATH = "/v1/models/{name}/tuning"


class TuningApproval(Model):
    fingerprint: Digest


class TuningState(BaseModel):
    spec: Tuning
    status: ModelSourceStatus = Field(description="Its base, tuning, reason and message.")


def require_trainable(model: ModelSource) -> None:
    if model.review.forbid_training:
        message = f"The model {model.name} has spec.review.forbidTraining set."
        raise HttpError(403, "training_forbidden", message)


def add(api: Api, services: Services) -> None:
    """Adds the routes.

    Reviewers may read; a change needs an admin, as it can alter every answer.
    """
    find = services.cache.model_named

    async def change(model: ModelSource, **fields: object) -> dict[str, Any]:
        tuning = model.spec.tuning.model_copy(update=fields)
        await services.writer.tune(model, tuning)
        return _shown(model, tuning)

    @api.reviewer.get(_PATH, response_model=TuningState)
    async def get_tuning(name: str) -> dict[str, Any]:
        """How tuning stands."""
        return _shown(find(name), find(name).spec.tuning)

    @api.admin.post(f"{_PATH}/start", response_model=TuningState)
    async def start_tuning(name: str, settings: TuningSettings) -> dict[str, Any]:
        """Start a round."""
        model = find(name)
        require_trainable(model)
        if _is_open(model) or model.status.successor:
            message = "A round or a change of base is under way. Wait for it, or cancel it."
            raise HttpError(409, "tuning_under_way", message)
        kept = model.spec.tuning.settings
        settings = kept.model_copy(update=settings.model_dump(exclude_unset=True, by_alias=False))
        run = f"{datetime.now(UTC):%Y%m%d}-{secrets.token_hex(3)}"
        return await change(model, run=run, approved=_served(model), settings=settings)

    @api.admin.post(f"{_PATH}/approve", response_model=TuningState)
    async def approve_tuning(name: str, given: TuningApproval) -> dict[str, Any]:
        """Serve the tuned base."""
        model = find(name)
        round_ = model.status.tuning
        waits = round_ and round_.phase is TuningPhase.AWAITING_APPROVAL and _is_open(model)
        offered = round_.fingerprint if round_ and waits else None
        # The fingerprint that is already approved passes too, so that a client can retry.
        if given.fingerprint not in (offered, model.spec.tuning.approved):
            instead = f"{offered} does" if offered else "No tuned base does"
            message = f"That fingerprint does not await approval. {instead}."
            raise HttpError(409, "not_awaiting_approval", message, "fingerprint")
        return await change(model, approved=given.fingerprint)

    @api.admin.post(f"{_PATH}/cancel", response_model=TuningState)
    async def cancel_tuning(name: str) -> dict[str, Any]:
        """Call a round off.

        It also calls an undo off, and clears an approval that names nothing.
        """
        return await change(find(name), run=None, approved=_served(find(name)))

    @api.admin.post(f"{_PATH}/undo", response_model=TuningState)
    async def undo_tuning(name: str) -> dict[str, Any]:
        """Return to the base from before the last tuning."""
        base = find(name).status.base
        if base is None or not base.tuned_from:
            raise HttpError(409, "not_tuned", f"The base of {name} is not a tuned one.")
        earlier = base.tuned_from[-1] if len(base.tuned_from) > 1 else None
        return await change(find(name), run=None, approved=earlier)


def _is_open(model: ModelSource) -> bool:
    """Whether a round is under way, or has been asked for and the operator has yet to see it."""
    run, round_ = model.spec.tuning.run, model.status.tuning
    return run is not None and (round_ is None or round_.run != run or round_.phase.open)


def _served(model: ModelSource) -> str | None:
    base = model.status.base
    return base.fingerprint if base and base.tuned_from else None


def _shown(model: ModelSource, tuning: Tuning) -> dict[str, Any]:
    status = {"base", "tuning", "reason", "message"}
    return {
        "spec": tuning.document(),
        "status": model.status.model_dump(mode="json", include=status, exclude_none=True),
    }
