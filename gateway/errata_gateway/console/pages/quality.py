"""The pages of plots, of how reviewers are doing, and of how many are needed."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, ValidationError

from errata.resources import ModelSource, Review
from errata_gateway.console import figures
from errata_gateway.console.visit import Reviewer, Visit
from errata_gateway.review.estimates import MOST_REVIEWERS
from errata_gateway.review.statistics import Plan

router = APIRouter()

_DAYS = {1: "Last day", 7: "Last 7 days", 30: "Last 30 days", 90: "Last 90 days", 365: "Last year"}


def _model(visit: Visit) -> ModelSource | None:
    """Returns the one model to show, since thresholds and calibrations are each model's own."""
    models = visit.services.cache.models
    return models.get(visit.query.get("model", "")) or models.get(min(models, default=""))


@router.get("/quality")
async def show_quality(visit: Reviewer) -> Response:
    model, caller, reviews = _model(visit), visit.caller, visit.reviews
    days = next((period for period in _DAYS if str(period) == visit.query.get("days")), 30)
    name = model.name if model else None
    windows = [period for period in _DAYS if period <= days][-3:]
    found, team, backlog = await asyncio.gather(
        asyncio.gather(*(reviews.quality(name, period) for period in windows)),
        reviews.team(name, days),
        reviews.backlog(name),
    )
    quality = found[-1]
    errors = {
        _DAYS[period]: result.released_error for period, result in zip(windows, found, strict=True)
    }
    plots = [
        figures.released_error(errors),
        figures.thresholds(quality, (model.review if model else Review()).hold_threshold),
        figures.calibration(quality),
        figures.queue_age(backlog),
    ]
    people = team.seen_by(caller).reviewers
    values = {"quality": quality, "team": team, "people": people, "plots": plots}
    if model and model.spec.review:
        values["standings"] = visit.services.scorer.calibrations.standings(model)
    return visit.page("review/quality.html", 200, model=name, days=days, periods=_DAYS, **values)


class _Inputs(BaseModel):
    """The capacity form's fields, in the units that people think in. An empty one is measured."""

    answers: Annotated[float | None, Field(ge=0, le=1e9, title="Answers a day")] = None
    peak: Annotated[float | None, Field(ge=1, le=100, title="The busiest hour's share")] = None
    seconds: Annotated[float | None, Field(ge=1, le=86_400, title="Seconds a review")] = None
    limit: Annotated[float | None, Field(ge=1, le=1e8, title="The time limit")] = None
    target: Annotated[float, Field(ge=1, le=99.99, title="The share in time")] = 95


@router.get("/capacity")
async def show_capacity(visit: Reviewer) -> Response:
    model, problem = _model(visit), None
    try:
        given = _Inputs.model_validate({name: v for name, v in visit.query.items() if v.strip()})
    except ValidationError as error:
        given, fault = _Inputs(), error.errors()[0]
        problem = f"{_Inputs.model_fields[str(fault['loc'][0])].title}: {fault['msg']}."
    plan = Plan(
        answers_a_day=given.answers,
        peak_share=given.peak and given.peak / 100,
        review_seconds=given.seconds,
        limit_seconds=given.limit or (model.review if model else Review()).time_limit_seconds,
        target=given.target / 100,
    )
    name = model.name if model else None
    capacity = None if problem else await visit.reviews.capacity(plan, name)
    status = 400 if problem else 200
    values = {"capacity": capacity, "problem": problem, "most": MOST_REVIEWERS}
    return visit.page("review/capacity.html", status, model=name, **values)
