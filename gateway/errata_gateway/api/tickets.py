"""`/v1/tickets` and `/v1/risk`: what became of a held answer, and how well risk is calibrated."""

from fastapi import Request, Response

from errata_gateway.api.guards import Api
from errata_gateway.chat import delivery, review_headers
from errata_gateway.protocols.events import Failure
from errata_gateway.protocols.shapes import ChatCompletion
from errata_gateway.scoring.calibrations import Standing
from errata_gateway.services import Services
from errata_gateway.web.replies import Listing

_MOST_WAIT_SECONDS = 60


def add(api: Api, services: Services) -> None:
    @api.client.get(
        "/v1/tickets/{ticket}",
        response_model=ChatCompletion,
        responses={202: {"model": ChatCompletion}},
    )
    async def collect_ticket(request: Request, ticket: str) -> Response:
        """What became of a held answer."""
        seconds = min(review_headers.preferred_wait(request.headers) or 0, _MOST_WAIT_SECONDS)
        outcome = await services.holds.collect(ticket, request.state.caller.name, seconds)
        delivered = delivery.of(outcome)
        if isinstance(delivered.content, Failure):
            raise delivered.content.error
        headers = {"x-errata-weights": outcome.weights, "cache-control": "no-store"}
        body = delivered.content.as_json()
        return Response(body, delivered.status, delivered.headers | headers, "application/json")

    @api.reviewer.get("/v1/risk")
    async def list_standings() -> Listing[Standing]:
        """Whether each model's risk is calibrated."""
        models = [model for _, model in sorted(services.cache.models.items()) if model.spec.review]
        found = [
            standing
            for model in models
            for standing in services.scorer.calibrations.standings(model)
        ]
        return Listing(data=found)
