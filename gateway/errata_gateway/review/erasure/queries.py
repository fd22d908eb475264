"""The queries of an erasure. Every function blocks."""

import time
from collections.abc import Collection, Mapping
from itertools import islice

import orjson
import sqlalchemy as sa

from errata.repair.scopes import serves
from errata.resources import RepairRequest
from errata.text import same_answer, same_question
from errata_gateway.history import erasures, tables
from errata_gateway.history.access_log import ERASE, note
from errata_gateway.history.database import Database, Feedback, of_user
from errata_gateway.history.questions import question_of
from errata_gateway.history.tables import completions, decisions, feedback, items, outbox, texts
from errata_gateway.repairs.flag import flag_of
from errata_gateway.review import queue
from errata_gateway.review.erasure.search import item_of_user
from errata_gateway.review.retention import AT_ONCE, delete_some
from errata_gateway.review.values import Erasure, Json
from errata_gateway.routing.standalone import question_in
from errata_gateway.web.keys import application_of

Condition = sa.ColumnElement[bool]


def _named(erasure: Erasure) -> tuple[Condition, Condition]:
    """Returns the conditions that select the erasure's history entries, and its review items."""
    entry, item = completions.c, items.c
    if erasure.ids:
        return entry.id.in_(erasure.ids), item.completion.in_(erasure.ids)
    if erasure.request_id:
        reviewed = item.request_id == erasure.request_id
        its_entry = entry.id.in_(sa.select(item.completion).where(reviewed))
        return (entry.request_id == erasure.request_id) | its_entry, reviewed
    owned = entry.owner == erasure.owner, item.owner == erasure.owner
    if not erasure.user:
        return owned
    theirs = of_user(erasure.user), item_of_user(erasure.user)
    return (theirs[0] & owned[0], theirs[1] & owned[1]) if erasure.owner else theirs


def begin(database: Database, actor: str, erasure: Erasure) -> int:
    """Records the erasure, before anything is deleted. Returns its number in the access log."""
    named = [("completion", completion) for completion in set(erasure.ids)]
    if erasure.request_id:
        named = [("request_id", erasure.request_id)]
    elif erasure.user:
        named = [("user", erasure.user)]
    elif erasure.owner:
        named = [("owner", erasure.owner)]
    now, within = time.time(), (erasure.user and erasure.owner) or ""
    rows = [
        erasures.row(now, *name, owner=within, keep_repairs=erasure.keep_repairs) for name in named
    ]
    with database.change() as connection:
        connection.execute(database.insert(tables.erasures).on_conflict_do_nothing(), rows)
        logged = note(actor, ERASE, erasure.for_log(), "unfinished")
        return int(connection.execute(logged.returning(tables.accesses.c.number)).scalar_one())


def finish(database: Database, logged: int, detail: str) -> None:
    its_entry = tables.accesses.c.number == logged
    database.write(sa.update(tables.accesses).where(its_entry).values(detail=detail))
    database.forget_evidence()
    database.forget_journal()


def count(database: Database, erasure: Erasure) -> tuple[int, int]:
    """How many entries and items it covers."""
    entries, reviewed = (
        sa.select(sa.func.count()).select_from(table).where(named).scalar_subquery()
        for table, named in zip((completions, items), _named(erasure), strict=True)
    )
    ((entry_count, item_count),) = database.read(sa.select(entries, reviewed))
    return entry_count, item_count


def among(database: Database, erasure: Erasure, candidates: Collection[str]) -> set[str]:
    """Which of these completions it covers."""
    found, rest = set(erasure.ids) & set(candidates), iter(candidates)
    while not erasure.ids and (some := list(islice(rest, AT_ONCE))):
        for key, named in zip((completions.c.id, items.c.completion), _named(erasure), strict=True):
            found |= {row[0] for row in database.read(sa.select(key).where(named, key.in_(some)))}
    return found


def record_repairs(database: Database, requests: Collection[RepairRequest]) -> None:
    now = time.time()
    if rows := [erasures.row(now, erasures.REPAIR, request.metadata.uid) for request in requests]:
        database.write(database.insert(tables.erasures).on_conflict_do_nothing(), rows)


def erase_feedback(database: Database, erasure: Erasure) -> None:
    """Deletes the ratings, and the evidence that was found in their notes.

    Evidence quotes the first flag of its request, so it goes with that one.
    """
    erased: Condition = sa.exists().where(
        completions.c.id == feedback.c.completion, _named(erasure)[0]
    )
    if erasure.whole_owner:
        erased |= feedback.c.sender == erasure.owner
    other = feedback.alias("other")
    earlier = (other.c.request == feedback.c.request) & (other.c.created < feedback.c.created)
    first_flags = sa.select(feedback.c.request).where(erased, ~sa.exists().where(earlier))
    with database.change() as connection:
        evidence = tables.evidence
        connection.execute(sa.delete(evidence).where(evidence.c.request.in_(first_flags)))
        connection.execute(sa.delete(feedback).where(erased))


def erase_some(database: Database, erasure: Erasure) -> tuple[int, int]:
    """Deletes one batch, with all that refers to it. Returns how many entries and items went."""
    entries, reviewed = _named(erasure)
    if erased := delete_some(database, completions.c.number, entries):
        return erased, 0
    return 0, delete_some(database, items.c.number, reviewed)


def requeue_flags(database: Database, removed: Mapping[str, RepairRequest]) -> list[Feedback]:
    """Queues again, from their own entries, the flags that had joined an erased request.

    `removed` holds by UID the requests that have just gone. The others are from earlier erasures,
    which may have been interrupted.
    """
    record = tables.erasures.c
    gone = {
        row[0]
        for row in database.read(sa.select(record.digest).where(record.field == erasures.REPAIR))
    }
    joined = sa.select(feedback.c.request).where(feedback.c.request.is_not(None)).distinct()
    queued = []
    for (uid,) in database.read(joined) if gone else ():
        if erasures.digest(uid) in gone:
            queued += _requeue_flags_of(database, uid, removed.get(uid))
    return queued


def _requeue_flags_of(
    database: Database, uid: str, request: RepairRequest | None
) -> list[Feedback]:
    its_flags, queued = feedback.c.request == uid, []
    for given in database.read(sa.select(feedback).where(its_flags).order_by(feedback.c.created)):
        rating, spec = orjson.loads(given.document), None
        for entry in database.entries({"id": given.completion}, limit=1):
            approved = _stays_approved(request, entry, rating["answer"])
            flag = flag_of(entry, rating["answer"], rating["note"], approved=approved)
            spec = None if isinstance(flag, str) else flag.model_dump_json()
        own = (feedback.c.completion == given.completion) & (feedback.c.sender == given.sender)
        again = sa.update(feedback).values(queued=spec, repair=None, request=None)
        if database.write(again.where(own, its_flags)) and spec:
            queued.append(
                Feedback(given.completion, given.sender, given.created, given.document, spec)
            )
    return queued


def requeue_edits(database: Database, removed: Mapping[str, RepairRequest]) -> None:
    """Queues again the reviewers' edits that had joined an erased request.

    A decision knows its request by name, and not by UID.
    """
    for request in removed.values():
        joined = decisions.c.repair == request.name
        query = sa.select(decisions.c.task, decisions.c.document, texts.c.document.label("entry"))
        query = query.join_from(decisions, texts, texts.c.item == decisions.c.item).where(joined)
        with database.change() as connection:
            for row in connection.execute(query).all():
                entry, decided = orjson.loads(row.entry), orjson.loads(row.document)
                answer = queue.repair_answer(entry, decided["answer"] or decided["text"])
                approved = _stays_approved(request, entry, answer)
                if not isinstance(flag := queue.repair_of(entry, answer, approved=approved), str):
                    waiting = {"task": row.task, "spec": flag.model_dump_json()}
                    connection.execute(database.insert(outbox).on_conflict_do_nothing(), waiting)
            connection.execute(sa.update(decisions).where(joined).values(repair=None))


def _stays_approved(request: RepairRequest | None, entry: Json, answer: str | None) -> bool:
    """Whether the flag says just what had been approved, so that nobody need read it again."""
    if request is None or not (answer and request.answer and request.spec.approved):
        return False
    spec, phase = request.spec, request.phase
    if spec.withdrawn or spec.expires or (phase and phase.retired):
        return False
    # The new request must not reach anyone whom the approver had left out.
    if spec.context or not serves(spec.applications, application_of(entry["owner"])):
        return False
    question = question_in(question_of(entry) or "")
    return same_question(question, spec.question) and same_answer(answer, request.answer)
