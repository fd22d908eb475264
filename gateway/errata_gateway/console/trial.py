"""The box to try a question. It is routed as a client's is, but never scored, queued or kept."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from errata.resources import ModelSource, is_blank
from errata.resources.common import Question
from errata.scopes import Decision
from errata_gateway.chat import checked_reply, completion
from errata_gateway.console.visit import Reviewer, Visit
from errata_gateway.protocols import conversation, replies
from errata_gateway.protocols.replies import Choice, Transcript
from errata_gateway.resources.engines import BaseChanged
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError, unavailable

router = APIRouter()


class _Trial(BaseModel):
    model: str
    question: Question
    system: Annotated[str, Field(max_length=16_000)]
    thinking: Literal["", "on", "off"]

    def body(self, model: ModelSource) -> dict[str, Any]:
        turns = {"system": self.system, "user": self.question}
        messages = [{"role": role, "content": t} for role, t in turns.items() if not is_blank(t)]
        body = {"model": model.name, "messages": messages, "temperature": 0}
        if self.thinking:
            body["chat_template_kwargs"] = {"enable_thinking": self.thinking == "on"}
        return conversation.for_engine(body, model)


@router.get("/try")
async def show(visit: Reviewer) -> Response:
    given = {}
    if repair := visit.services.cache.requests.get(visit.query.get("repair", "")):
        await visit.log("read repair", repair.name)
        thinking = {None: "", True: "on", False: "off"}[repair.spec.thinking]
        given = {"model": repair.spec.model, "text": repair.spec.question, "thinking": thinking}
    return visit.page("try.html", given=given)


@router.post("/try")
async def ask(visit: Reviewer) -> Response:
    try:
        decision, transcript = await _tried(visit)
    except HttpError as refusal:
        return visit.page("try.html", refusal.status, given=visit.form, problem=str(refusal))
    choice = transcript.choices.get(0, Choice())
    return visit.page("try.html", given=visit.form, decision=decision, choice=choice)


async def _tried(visit: Visit) -> tuple[Decision, Transcript]:
    fields = {name: visit.form.get(name, "") for name in ("model", "system", "thinking")}
    trial = bodies.validate(_Trial, fields | {"question": visit.form.get("text", "")})
    model = visit.model_named(trial.model)
    if model.status.base is None:
        raise unavailable("model_not_ready", f"The model {model.name} is not ready.")
    visit.console.trials.spend(visit.caller.name)
    await visit.log("try", model.name)
    try:
        with visit.services.memory.hold(0):
            return await _answer(visit.services, model, trial.body(model))
    except BaseChanged:
        raise unavailable("base_changed", "The model's base has just changed. Ask again.") from None


async def _answer(
    services: Services, model: ModelSource, body: dict[str, Any]
) -> tuple[Decision, Transcript]:
    outcome = await completion.try_repair(services, model, body)
    if isinstance(outcome, checked_reply.Checked):
        return outcome.decision, outcome.transcript
    async with services.engines.chat(body, None, model.fingerprint) as upstream:
        await replies.whole(upstream, transcript := Transcript())
    return outcome, transcript
