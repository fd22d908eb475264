"""The box to try a question. It is routed as a client's is, but never scored, queued or kept."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from errata.resources import is_blank
from errata.resources.common import Question
from errata_gateway.chat.reply import Reply
from errata_gateway.console.visit import Reviewer, Visit
from errata_gateway.protocols.events import Failure
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.protocols.transcript import Choice
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError, unavailable

router = APIRouter()


class _Trial(BaseModel):
    model: str
    question: Question
    system: Annotated[str, Field(max_length=16_000)]
    thinking: Literal["", "on", "off"]

    def request(self) -> ChatRequest:
        turns = {"system": self.system, "user": self.question}
        messages = [{"role": role, "content": t} for role, t in turns.items() if not is_blank(t)]
        body: Json = {"model": self.model, "messages": messages, "temperature": 0}
        if self.thinking:
            body["chat_template_kwargs"] = {"enable_thinking": self.thinking == "on"}
        return ChatRequest.read(body)


@router.get("/try")
async def show(visit: Reviewer) -> Response:
    given = {}
    if repair := visit.services.cache.requests.get(visit.query.get("repair", "")):
        await visit.log("read repair", repair.name)
        thinking = {None: "", True: "on", False: "off"}[repair.spec.thinking]
        given = {"model": repair.spec.model, "text": repair.spec.question, "thinking": thinking}
    return visit.page("repairs/try.html", given=given)


@router.post("/try")
async def ask(visit: Reviewer) -> Response:
    try:
        reply = await _tried(visit)
    except HttpError as refusal:
        return visit.page(
            "repairs/try.html", refusal.status, given=visit.form, problem=str(refusal)
        )
    choice = reply.transcript.choices.get(0, Choice())
    return visit.page("repairs/try.html", given=visit.form, decision=reply.decision, choice=choice)


async def _tried(visit: Visit) -> Reply:
    fields = {name: visit.form.get(name, "") for name in ("model", "system", "thinking")}
    trial = bodies.validate(_Trial, fields | {"question": visit.form.get("text", "")})
    model = visit.model_named(trial.model)
    if model.status.base is None:
        raise unavailable("model_not_ready", f"The model {model.name} is not ready.")
    visit.console.trials.spend(visit.caller.name)
    await visit.log("try", model.name)
    with visit.services.memory.hold(0):
        reply = await visit.services.chat.answer(trial.request(), model)
    if isinstance(reply.content, Failure):
        raise reply.content.error
    return reply
