"""The page to try a question. It is routed as a client's is, but never scored, queued or kept."""

from fastapi import APIRouter, Response
from starlette.datastructures import QueryParams

from errata.repair import scopes
from errata.resources import is_blank
from errata_gateway.chat.reply import Reply
from errata_gateway.console import repair_form, states
from errata_gateway.console.pages.editing import new_form
from errata_gateway.console.repair_form import FormValues, Turn
from errata_gateway.console.visit import Reviewer, Visit
from errata_gateway.protocols.events import Failure
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.protocols.transcript import Choice
from errata_gateway.web.errors import HttpError, unavailable

router = APIRouter()

_MOST_MESSAGES, _MOST_CHARACTERS = 32, 32_000
_ROLES = "system", "user", "assistant"


def _trial(form: QueryParams) -> FormValues:
    """Reads the form as the start of a repair, so that a wrong answer can be corrected at once."""
    earlier = [Turn(role=role, content=text) for role, text in form.multi_items() if role in _ROLES]
    trial = FormValues.model_validate(
        {name: form.get(name, "") for name in ("model", "thinking", "said")}
    )
    trial.question = form.get("text", "").strip()
    trial.applications = [name for name in form.getlist("application")[:1] if name]
    trial.earlier = [message for message in earlier if not is_blank(message.content)]
    return trial


def _page(visit: Visit, trial: FormValues, status: int = 200, **values: object) -> Response:
    return visit.page("repairs/try.html", status, trial=trial, **values)


@router.get("/try")
async def show(visit: Reviewer) -> Response:
    trial = FormValues()
    if repair := visit.services.cache.requests.get(visit.query.get("repair", "")):
        await visit.log("read repair", repair.name)
        spec = repair.spec
        trial = FormValues(model=spec.model, question=spec.question)
        trial.earlier = [Turn(role=turn.role, content=turn.content) for turn in spec.context]
        trial.applications = list(scopes.audience(spec.applications)[:1])
        trial.thinking = {None: "", True: "on", False: "off"}[spec.thinking]
    return _page(visit, trial)


@router.post("/try")
async def act(visit: Reviewer) -> Response:
    trial, action = _trial(visit.form), visit.form.get("action")
    if action == "correct":
        return new_form(visit, trial)
    if action == "add":
        trial.earlier += [Turn(role="user", content=""), Turn(role="assistant", content="")]
        return _page(visit, trial)
    if action == "continue":
        trial.earlier += [
            Turn(role="user", content=trial.question),
            Turn(role="assistant", content=trial.said),
        ]
        trial.question = ""
        return _page(visit, trial)
    try:
        reply = await _ask_model(visit, trial)
    except HttpError as refusal:
        return _page(visit, trial, refusal.status, problem=str(refusal))
    choice, decision = reply.transcript.choices.get(0, Choice()), reply.decision
    why = states.of_route(decision.reason)
    return _page(visit, trial, decision=decision, choice=choice, why=why)


def _request(trial: FormValues, thinking: bool | None) -> ChatRequest:
    if is_blank(trial.question):
        raise HttpError(400, "invalid_value", "Type a question.")
    messages = [*trial.earlier, Turn(role="user", content=trial.question)]
    size = sum(len(message.content) for message in messages)
    if len(trial.earlier) > _MOST_MESSAGES or size > _MOST_CHARACTERS:
        limits = f"{_MOST_MESSAGES} earlier messages and {_MOST_CHARACTERS:,} characters"
        raise HttpError(400, "invalid_value", f"A conversation here can have {limits}.")
    turns = [message.model_dump() for message in messages]
    body: Json = {"model": trial.model, "messages": turns, "temperature": 0}
    if thinking is not None:
        body["chat_template_kwargs"] = {"enable_thinking": thinking}
    return ChatRequest.read(body)


async def _ask_model(visit: Visit, trial: FormValues) -> Reply:
    model = visit.services.cache.model_named(trial.model)
    request = _request(trial, repair_form.thinking(visit.form))
    if model.status.base is None:
        raise unavailable("model_not_ready", f"The model {model.name} is not ready.")
    visit.console.trials.spend(visit.caller.name)
    await visit.log("try", model.name)
    application = next(iter(trial.applications), None)
    with visit.services.memory.hold(0):
        reply = await visit.services.chat.answer(request, model, application=application)
    if isinstance(reply.content, Failure):
        raise reply.content.error
    return reply
