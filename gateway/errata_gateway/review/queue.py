"""Leases and decisions. Every function blocks.

Whatever locks both an item and its task takes the item first, so that nothing deadlocks.
"""

import secrets
from collections.abc import Sequence

import orjson
import sqlalchemy as sa

from errata_gateway.history.access_log import note
from errata_gateway.history.database import Database, Page, Row, Select
from errata_gateway.history.questions import headline
from errata_gateway.history.tables import decisions, items, outbox, tasks, texts
from errata_gateway.history.tables import seeds as seeds_table
from errata_gateway.protocols.quotation import without_quotation
from errata_gateway.protocols.transcript import Choice
from errata_gateway.repairs.flag import Flag, flag_of
from errata_gateway.review import seeds
from errata_gateway.review.items import settle, task_id, time_out
from errata_gateway.review.values import Decision, Given, Json, Lease, Receipt, Task
from errata_gateway.route_reasons import RouteReason
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import application_of

MOST_LEASES = 100
_SKIP_SECONDS = 600
_GIVEN: dict[str, Given] = {"approve": "approved", "edit": "edited", "reject": "rejected"}
_FREE = {"reviewer": None, "token": None, "leased": None, "expires": 0}


def open_to(reviewer: str | None, model: str | None, now: float) -> sa.ColumnElement[bool]:
    """Selects the tasks that are open to a reviewer or, without one, all first reviews.

    A seeded task is left out until its time of arrival.
    """
    task = tasks.c
    unseen: sa.ColumnElement[bool] = task.first_reviewer.is_(None)
    if reviewer is not None:
        unseen |= task.first_reviewer != reviewer
    arrived = task.item.is_not(None) | (task.created <= now)
    return unseen & arrived & (sa.true() if model is None else task.model == model)


def _in_order(where: sa.ColumnElement[bool], now: float) -> tuple[Select, ...]:
    """Returns two queries: the tasks that a client waits for, by deadline, and the rest, by age."""
    query, deadline = sa.select(tasks).where(where), tasks.c.deadline
    return (
        query.where(deadline > now).order_by(deadline),
        query.where(sa.func.coalesce(deadline, 0) <= now).order_by(tasks.c.created),
    )


def listing(
    database: Database, reviewer: str, model: str | None, limit: int, now: float
) -> list[Task]:
    queries = _in_order(open_to(reviewer, model, now), now)
    rows = [row for query in queries for row in database.read(query.limit(limit))]
    rows = rows[:limit]
    for row in rows:
        if row.item is None and row.expires <= now:
            _give_seed(database, row, reviewer, now)
    # Only a few rows are fetched at a time, since a conversation can take megabytes.
    with_text = _with_text().where(tasks.c.id.in_([row.id for row in rows]))
    with database.engine.connect() as connection:
        found = connection.execute(with_text.execution_options(yield_per=8))
        listed = {row.id: _task(row, _parsed(row), now) for row in found if row.document}
    return [listed[row.id] for row in rows if row.id in listed]


def _give_seed(database: Database, task: Row, reviewer: str, now: float) -> None:
    """Chooses the seed of a seeded task that is about to be listed.

    A row without a question would give the task away. Its lease then has the same text.
    """
    with database.change() as connection:
        seed = seeds.choose(database, connection, task, reviewer)
        free = (tasks.c.id == task.id) & (tasks.c.expires <= now)
        # A reviewer whose lease has run out must not decide a text that they have not read.
        fresh = {} if seed == task.seed else _FREE
        connection.execute(sa.update(tasks).where(free).values({"seed": seed, **fresh}))


def _task(row: Row, entry: Json, now: float) -> Task:
    deadline = row.deadline if (row.deadline or 0) > now else None
    reviewer = row.reviewer if row.expires > now else None
    # The risk is rounded, since a seeded task copies that of a real one, and could be known by it.
    risk = row.risk and round(row.risk, 2)
    why = row.cause, row.rules.split(",") if row.rules else [], risk, row.calibrated
    return Task(row.id, row.model, *why, row.created, deadline, reviewer, headline(entry))


def _with_text() -> Select:
    document = sa.func.coalesce(texts.c.document, seeds_table.c.document).label("document")
    joined = tasks.outerjoin(texts, texts.c.item == tasks.c.item)
    return sa.select(tasks, document).select_from(joined.outerjoin(seeds_table))


def _parsed(task: Row) -> Json:
    """Parses a task's entry, and gives it the task's model, since a seed can stand in for any."""
    return dict(orjson.loads(task.document), model=task.model)


def _entry(connection: sa.Connection, task: Row) -> Json:
    return _parsed(connection.execute(_with_text().where(tasks.c.id == task.id)).one())


def repair_of(entry: Json, answer: str | None, *, approved: bool = True) -> Flag | str:
    """Returns the flag from which an edit's repair is made, or the reason why there can be none."""
    if entry.get("store") is False:
        return "not-stored"
    return flag_of(entry, answer, None, approved=approved)


def _lease(task: Row, entry: Json, now: float) -> Lease:
    spec = repair_of(entry, None)
    shown = vars(_task(task, entry, now))
    if task.rules and entry.get("seed_rules"):
        shown["rules"] = entry["seed_rules"]
    return Lease(
        **shown,
        token=task.token,
        leased=task.leased,
        expires=task.expires,
        messages=entry["messages"],
        draft=entry["answer"],
        reasoning=entry["reasoning"],
        tool_calls=entry["tool_calls"],
        other_drafts=[_whole(Choice(**choice)) for choice in entry["other_choices"]],
        unfit=spec if isinstance(spec, str) else None,
        application=application_of(entry.get("owner", "")),
    )


def _whole(choice: Choice) -> str:
    """Writes a choice with its reasoning and tool calls, since an approval releases all of them."""
    reasoning = choice.reasoning and f"Reasoning: {choice.reasoning}"
    calls = (f"Tool call: {call}" for call in choice.calls())
    return "\n\n".join(filter(None, (reasoning, choice.answer, *calls)))


def _subject(connection: sa.Connection, task: Row) -> str:
    """Names the task and its completion for the access log, which only admins read."""
    completion = connection.scalar(sa.select(items.c.completion).where(items.c.number == task.item))
    return f"{task.id} {completion or 'seed'}"


def _extend(connection: sa.Connection, task: str, values: Json, now: float) -> Lease:
    update = sa.update(tasks).where(tasks.c.id == task).values(values)
    row = connection.execute(update.returning(tasks)).one()
    return _lease(row, _entry(connection, row), now)


def lease(
    database: Database,
    reviewer: str,
    model: str | None,
    wanted: str | None,
    now: float,
    seconds: float,
) -> Lease | None:
    task = tasks.c
    free = open_to(reviewer, model, now) & (task.expires <= now)
    if wanted is None:
        free &= task.skipper.is_distinct_from(reviewer) | (task.skipped <= now - _SKIP_SECONDS)
    else:
        free &= task.id == wanted
    with database.change() as connection:
        held = sa.select(sa.func.count()).where(task.reviewer == reviewer, task.expires > now)
        if connection.execute(held).scalar_one() >= MOST_LEASES:
            message = f"A reviewer can have {MOST_LEASES} leases. Decide or release some."
            raise HttpError(429, "too_many_leases", message)
        for query in _in_order(free, now):
            first = query.limit(1).with_for_update(skip_locked=True)
            if row := connection.execute(first).first():
                seed = None if row.item else seeds.choose(database, connection, row, reviewer)
                taken = {"reviewer": reviewer, "token": secrets.token_hex(16), "seed": seed}
                times = {"leased": now, "expires": now + seconds}
                connection.execute(note(reviewer, "lease", _subject(connection, row)))
                return _extend(connection, row.id, taken | times, now)
    return None


def leased(database: Database, reviewer: str, task: str | None, now: float) -> Page[Lease]:
    own = _with_text().where(tasks.c.reviewer == reviewer, tasks.c.expires > now)
    query = own.order_by(tasks.c.leased) if task is None else own.where(tasks.c.id == task)
    return database.page(query, MOST_LEASES, lambda row: _lease(row, _parsed(row), now))


def _locked_task(connection: sa.Connection, reviewer: str, task: str, token: str) -> Row:
    """Locks and returns the task, or raises if this lease no longer has it.

    A lease that has run out is good until someone else takes the task.
    """
    row = connection.execute(sa.select(tasks).where(tasks.c.id == task).with_for_update()).first()
    if row and (row.reviewer, row.token) == (reviewer, token):
        return row
    if row:
        raise HttpError(
            409, "lease_lost", "This lease was released, or ran out and was taken over."
        )
    if connection.scalar(sa.select(decisions.c.number).where(decisions.c.task == task)):
        raise HttpError(409, "already_decided", "This task already has a decision, which stands.")
    raise HttpError(404, "task_not_found", f"There is no task {task}. It may have been erased.")


def renew(
    database: Database, reviewer: str, task: str, token: str, now: float, seconds: float
) -> Lease:
    with database.change() as connection:
        _locked_task(connection, reviewer, task, token)
        return _extend(connection, task, {"expires": now + seconds}, now)


def release(
    database: Database, reviewer: str, task: str, token: str, skip: bool, now: float
) -> None:
    own = (tasks.c.id == task) & (tasks.c.reviewer == reviewer) & (tasks.c.token == token)
    skipped = {"skipper": reviewer, "skipped": now} if skip else {}
    database.write(sa.update(tasks).where(own).values({**_FREE, **skipped}))


def decide(
    database: Database, reviewer: str, task: str, token: str, decision: Decision, now: float
) -> Receipt:
    """Stores a decision and its effects in one transaction. Repeating it gives the same receipt."""
    its_item = sa.select(tasks.c.item).where(tasks.c.id == task).scalar_subquery()
    with database.change() as connection:
        locked = sa.select(items).where(items.c.number == its_item).with_for_update()
        item = connection.execute(locked).first()
        try:
            row = _locked_task(connection, reviewer, task, token)
        except HttpError:
            if receipt := _repeated(connection, reviewer, task, token, decision):
                return receipt
            raise
        entry = _entry(connection, row)
        _check(entry, decision)
        first = None
        if row.first_reviewer is not None:
            first = connection.execute(
                sa.select(decisions).where(decisions.c.item == row.item)
            ).one()
        spent = max(0.0, now - row.leased)
        seconds = spent if decision.seconds is None else min(spent, decision.seconds)
        late = row.deadline is not None and row.deadline <= now
        stored = {
            **{"task": task, "token": token, "item": row.item, "seed": row.seed},
            **{"created": now, "model": row.model, "reviewer": reviewer, "seconds": seconds},
            "verdict": decision.verdict,
            "first_verdict": first.verdict if first else None,
            "reasons": ",".join(decision.reasons),
            "document": _document(decision, seeded=item is None, late=late),
        }
        connection.execute(sa.insert(decisions), stored)
        connection.execute(sa.delete(tasks).where(tasks.c.id == task))
        connection.execute(note(reviewer, decision.verdict, _subject(connection, row)))
        if item and first:
            _apply_second_review(connection, item, row, first, decision, entry, now)
        elif item:
            _apply_first_review(connection, item, row, decision, now)
        if item and decision.repair:
            _ask_for_repair(connection, task, entry, decision, first)
    return Receipt(task, decision.verdict, seconds, decision.repair, late)


def _document(decision: Decision, *, seeded: bool, late: bool) -> str:
    """Returns the decision's JSON to store.

    An edit of a seed is not kept, as it may quote a conversation that is later erased.
    """
    kept = decision.model_dump(include={"repair"} if seeded else {"text", "repair", "answer"})
    return orjson.dumps(kept | ({"late": True} if late else {})).decode()


def _repeated(
    connection: sa.Connection, reviewer: str, task: str, token: str, decision: Decision
) -> Receipt | None:
    row = connection.execute(sa.select(decisions).where(decisions.c.task == task)).first()
    if row is None or (row.reviewer, row.token, row.verdict) != (reviewer, token, decision.verdict):
        return None
    late = orjson.loads(row.document).get("late", False)
    same = row.document == _document(decision, seeded=row.item is None, late=late)
    if not same or row.reasons != ",".join(decision.reasons):
        return None
    return Receipt(task, row.verdict, row.seconds, decision.repair, late)


def _answer(entry: Json, decision: Decision) -> str:
    return repair_answer(entry, decision.answer or decision.text or "")


def repair_answer(entry: Json, text: str) -> str:
    """The answer that a repair would get from a reviewer's text."""
    text = text.strip()
    if entry.get("reason") == RouteReason.QUOTED:
        return without_quotation(text, entry["answer"]).strip()
    return text


def _check(entry: Json, decision: Decision) -> None:
    if decision.verdict == "edit" and (decision.text or "").strip() == entry["answer"].strip():
        raise HttpError(400, "edit_unchanged", "The text is the draft. Approve it instead.", "text")
    if not decision.repair:
        return
    if isinstance(why := repair_of(entry, None), str):
        message = f"This conversation cannot become a repair: {why}. Save the edit without one."
        raise HttpError(400, "unfit_for_repair", message, "repair")
    if isinstance(repair_of(entry, _answer(entry, decision)), str):
        message = "The edit is too long for a repair. Give the short fact as `answer`."
        raise HttpError(400, "answer_required", message, "answer")


def _apply_first_review(
    connection: sa.Connection, item: Row, task: Row, decision: Decision, now: float
) -> None:
    wrong = decision.verdict != "approve"
    connection.execute(sa.update(items).where(items.c.number == item.number).values(wrong=wrong))
    # The policy comes first, since a waiting client may already have been told of it.
    if item.given == "waiting" and item.deadline <= now:
        time_out(connection, item, now)
    elif item.given == "waiting":
        settle(connection, item, _GIVEN[decision.verdict], decision.text)
    if item.twice:
        same = ("item", "model", "cause", "rules", "risk", "calibrated", "created")
        second = {name: getattr(task, name) for name in same} | _FREE
        connection.execute(
            sa.insert(tasks), second | {"id": task_id(), "first_reviewer": task.reviewer}
        )


def _apply_second_review(
    connection: sa.Connection,
    item: Row,
    task: Row,
    first: Row,
    decision: Decision,
    entry: Json,
    now: float,
) -> None:
    if (first.verdict == "approve") != (decision.verdict == "approve"):
        its = sa.update(items).where(items.c.number == task.item)
        connection.execute(its.values(disputed=True))
    elif decision.verdict != "approve" and item.retention != "history":
        seeds.copy(connection, task, entry, now)


def _ask_for_repair(
    connection: sa.Connection, task: str, entry: Json, decision: Decision, first: Row | None
) -> None:
    # A second reviewer does not overrule the first: such a request waits for approval.
    contested = first and (first.verdict == "approve" or orjson.loads(first.document)["repair"])
    spec = repair_of(entry, _answer(entry, decision), approved=not contested)
    assert not isinstance(spec, str)
    connection.execute(sa.insert(outbox), {"task": task, "spec": spec.model_dump_json()})


def unsent(database: Database) -> Sequence[Row]:
    """Returns some edits whose RepairRequest is yet to be made.

    Their order is random, so that those that cannot be sent yet keep no others back.
    """
    query = sa.select(outbox, decisions.c.reviewer, items.c.completion)
    query = query.select_from(outbox.join(decisions).join(items))
    return database.read(query.order_by(sa.func.random()).limit(100))


def sent(database: Database, task: str, repair: str | None) -> None:
    with database.change() as connection:
        connection.execute(
            sa.update(decisions).where(decisions.c.task == task).values(repair=repair)
        )
        connection.execute(sa.delete(outbox).where(outbox.c.task == task))
