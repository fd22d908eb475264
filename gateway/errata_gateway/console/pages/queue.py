"""The queue, and one item at a time. Opening a page never takes a lease; only a form does."""

import time

from fastapi import APIRouter, Response

from errata.resources import Review, is_blank
from errata_gateway.console.visit import HOME, Reviewer, Visit
from errata_gateway.review import Decision
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError

router = APIRouter()

_HEAD = 15
_VERDICTS = {"approve": "approve", "edit": "edit", "repair": "edit", "reject": "reject"}


async def _go_to_next_item(
    visit: Visit, done: str | None, task: str | None = None, client: str | None = None
) -> Response:
    """Leases the next item and goes to it.

    `done` is the action just taken, and `client` says whether its client was still waiting.
    """
    model = visit.model_filter
    try:
        lease = await visit.reviews.lease(visit.caller.name, model, task)
    except HttpError:
        if not done:
            raise
        lease = None  # The decision stands, and must not look as if it had failed.
    if lease:
        return visit.go(f"{HOME}/{lease.id}", model=model, done=done, client=client)
    return visit.go(HOME, model=model, done=done or ("taken" if task else "empty"), client=client)


@router.get("/queue")
async def show_queue(visit: Reviewer) -> Response:
    name, model = visit.caller.name, visit.model_filter
    tasks = await visit.reviews.tasks(name, model, _HEAD)
    backlog = await visit.reviews.backlog(model, name)
    if tasks:
        await visit.log_reading("list queue", " ".join(sorted(task.id[-8:] for task in tasks)))
    return visit.page("review/queue.html", tasks=tasks, backlog=backlog, now=time.time())


@router.post("/queue")
async def take(visit: Reviewer) -> Response:
    return await _go_to_next_item(visit, None, visit.form.get("task") or None)


@router.get("/queue/{task}")
async def show_item(visit: Reviewer, task: str) -> Response:
    if not (found := await visit.reviews.leased(visit.caller.name, task)):
        return visit.page("review/lost.html", task=task)
    (lease,) = found
    await visit.log("read item", lease.id)
    model, now = visit.services.cache.models.get(lease.model), time.time()
    renewal = min(visit.services.settings.review_lease_seconds, lease.expires - now) / 3
    return visit.page(
        "review/item.html",
        lease=lease,
        reasons=dict.fromkeys((model.review if model else Review()).reason_codes),
        renew_seconds=max(1, round(renewal)),
        now=now,
    )


@router.post("/queue/{task}/renew")
async def renew(visit: Reviewer, task: str) -> dict[str, float]:
    lease = await visit.reviews.renew(visit.caller.name, task, visit.form.get("token", ""))
    return {"expires": lease.expires}


@router.post("/queue/{task}")
async def decide(visit: Reviewer, task: str) -> Response:
    name, token, action = visit.caller.name, visit.form.get("token", ""), visit.form.get("action")
    client = "waiting" if "held" in visit.form else None
    if action in ("skip", "stop"):
        await visit.reviews.release(name, task, token, skip=action == "skip")
    elif (await visit.reviews.decide(name, task, token, _decision(visit))).late:
        client = "late"
    if action == "stop":
        return visit.go(HOME, model=visit.model_filter)
    return await _go_to_next_item(visit, action, client=client)


def _decision(visit: Visit) -> Decision:
    form = visit.form
    verdict, repair = _VERDICTS.get(form.get("action", "")), form.get("action") == "repair"
    reasons = [] if verdict == "approve" else form.getlist("reasons")
    if verdict in ("edit", "reject") and not reasons:
        message = "Choose what is wrong with the draft, and send it again."
        raise HttpError(400, "reason_required", message, "reasons")
    if verdict == "edit" and is_blank(form.get("text", "")):
        raise HttpError(400, "invalid_value", "Write what the answer should be, or reject it.")
    fact = form.get("answer", "")
    return bodies.validate(
        Decision,
        {
            "verdict": verdict,
            "text": form["text"].strip() if verdict == "edit" else None,
            "reasons": reasons,
            "seconds": form.get("seconds") or None,
            "repair": repair,
            "answer": fact if repair and not is_blank(fact) else None,
        },
    )
