"""How a typed handler becomes an operation of the API."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic_core import to_json

from errata.resources.common import Resource
from errata_gateway.web import bodies, description
from errata_gateway.web.keys import Role
from errata_gateway.web.limits import MemoryBudget

Admit = Callable[[Request], Awaitable[None]]


def router(role: Role | None, admit: Admit | None, memory: MemoryBudget) -> APIRouter:
    """A router whose operations need this role, which `admit` checks.

    A handler's name is its operation id, and its docstring's first line is the summary. It may
    take `request`, path parameters, one `Annotated[Model, Query()]` and one model as its body.
    FastAPI describes these, but does not read them: it would read a body of any size before the
    key is checked, convert between types, and ignore unknown fields.
    """

    class Operation(APIRoute):
        def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
            summary, _, more = (inspect.getdoc(endpoint) or "").partition("\n\n")
            options |= {"operation_id": endpoint.__name__, "summary": summary.removesuffix(".")}
            options["responses"] = description.errors(path) | (options.get("responses") or {})
            super().__init__(path, endpoint, **options)
            self.description, self.openapi_extra = more, dict(self.openapi_extra or {})
            if role:
                self.openapi_extra |= {"security": [{"key": []}], "x-role": role.name.lower()}
            if self.body_field:
                fields = _model(self.body_field).model_fields.values()
                # No body is the same as an empty object.
                required = any(field.is_required() for field in fields)
                self.openapi_extra["requestBody"] = {"required": required}

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            takes = self.dependant
            assert not takes.dependencies, "An operation cannot have dependencies."

            async def handle(request: Request) -> Response:
                if admit:
                    await admit(request)
                arguments = {
                    path.name: request.path_params[path.name] for path in takes.path_params
                }
                if takes.request_param_name:
                    arguments[takes.request_param_name] = request
                for field in takes.query_params:
                    arguments[field.name] = bodies.query(_model(field), request)
                for field in takes.body_params:
                    arguments[field.name] = await bodies.read_model(_model(field), request, memory)
                result = await self.endpoint(**arguments)
                if isinstance(result, Response):
                    return result
                return reply(result, self.status_code or 200)

            return handle

    return APIRouter(route_class=Operation)


def reply(result: object, status: int) -> Response:
    """A resource leaves out its empty fields, as in Kubernetes."""
    body = to_json(result, exclude_none=isinstance(result, Resource), inf_nan_mode="null")
    return Response(body, status, media_type="application/json")


def _model(field: Any) -> type[BaseModel]:
    model: type[BaseModel] = field.field_info.annotation
    return model
