"""`/v1/models/{name}/tuning`: the slow loop, for those without kubectl."""

import secrets
from datetime import UTC, datetime
from typing import Any, TypeVar

from fastapi import APIRouter, Request

from errata.resources import Digest, Model, ModelSource
from errata.resources.tuning import Tuning, TuningPhase, TuningSettings
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Role

_M = TypeVar("_M", bound=Model)


class TuningApproval(Model):
    fingerprint: Digest


def require_trainable(model: ModelSource) -> None:
    if model.review.forbid_training:
        message = f"The model {model.name} has spec.review.forbidTraining set."
        raise HttpError(403, "training_forbidden", message)


def router(services: Services) -> APIRouter:
    """Reviewers may look. A change takes an admin, since it can change every answer."""
    routes = APIRouter(prefix="/v1/models/{name}/tuning")
    find = services.cache.model_named

    async def admins_body(kind: type[_M], request: Request) -> _M:
        request.state.caller.require(Role.ADMIN)
        return await bodies.given(kind, request, services.memory)

    async def change(model: ModelSource, **fields: object) -> dict[str, Any]:
        tuning = model.spec.tuning.model_copy(update=fields)
        await services.writer.tune(model, tuning)
        return _shown(model, tuning)

    @routes.get("")
    async def show(name: str) -> dict[str, Any]:
        return _shown(find(name), find(name).spec.tuning)

    @routes.post("/start")
    async def start(request: Request, name: str) -> dict[str, Any]:
        settings, model = await admins_body(TuningSettings, request), find(name)
        require_trainable(model)
        if _is_open(model) or model.status.successor:
            message = "A round or a change of base is under way. Wait for it, or cancel it."
            raise HttpError(409, "tuning_under_way", message)
        kept = model.spec.tuning.settings
        settings = kept.model_copy(update=settings.model_dump(exclude_unset=True, by_alias=False))
        run = f"{datetime.now(UTC):%Y%m%d}-{secrets.token_hex(3)}"
        return await change(model, run=run, approved=_served(model), settings=settings)

    @routes.post("/approve")
    async def approve(request: Request, name: str) -> dict[str, Any]:
        given, model = await admins_body(TuningApproval, request), find(name)
        round_ = model.status.tuning
        waits = round_ and round_.phase is TuningPhase.AWAITING_APPROVAL and _is_open(model)
        offered = round_.fingerprint if round_ and waits else None
        # Clients retry.
        if given.fingerprint not in (offered, model.spec.tuning.approved):
            instead = f"{offered} does" if offered else "No tuned base does"
            message = f"That fingerprint does not await approval. {instead}."
            raise HttpError(409, "not_awaiting_approval", message, "fingerprint")
        return await change(model, approved=given.fingerprint)

    @routes.post("/cancel")
    async def cancel(request: Request, name: str) -> dict[str, Any]:
        """It also calls an undo off, and clears an approval that names nothing."""
        request.state.caller.require(Role.ADMIN)
        return await change(find(name), run=None, approved=_served(find(name)))

    @routes.post("/undo")
    async def undo(request: Request, name: str) -> dict[str, Any]:
        request.state.caller.require(Role.ADMIN)
        base = find(name).status.base
        if base is None or not base.tuned_from:
            raise HttpError(409, "not_tuned", f"The base of {name} is not a tuned one.")
        earlier = base.tuned_from[-1] if len(base.tuned_from) > 1 else None
        return await change(find(name), run=None, approved=earlier)

    return routes


def _is_open(model: ModelSource) -> bool:
    """Also if the operator has not seen the run yet."""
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
