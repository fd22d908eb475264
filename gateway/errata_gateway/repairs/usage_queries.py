"""The queries behind usage. Every function blocks."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import orjson
import sqlalchemy as sa

from errata_gateway.history.database import Database, Json, Row
from errata_gateway.history.questions import question_of
from errata_gateway.history.tables import completions, feedback, hits, matches
from errata_gateway.repairs.usage_questions import group
from errata_gateway.routing.standalone import question_in
from errata_gateway.web.keys import application_of

_AT_ONCE = 500
_FIRST_GROUPS = 2000
_SAMPLES = 20


@dataclass(frozen=True)
class Use:
    """How often a repair has answered, and when it last did."""

    hits: int = 0
    last_hit: float | None = None

    def plus(self, other: "Use") -> "Use":
        return Use(self.hits + other.hits, max(self.last_hit or 0, other.last_hit or 0) or None)


def add_hits(database: Database, counted: Mapping[str, Use]) -> None:
    insert = database.insert(hits)
    new, held = insert.excluded, hits.c
    later = sa.case((new.last_hit > held.last_hit, new.last_hit), else_=held.last_hit)
    sums = {"hits": held.hits + new.hits, "last_hit": later}
    # The rows are written in a fixed order, so that two gateways cannot deadlock.
    rows = [{"request": uid, **vars(counted[uid])} for uid in sorted(counted)]
    database.write(insert.on_conflict_do_update(index_elements=[held.request], set_=sums), rows)


def read_hits(database: Database, uids: Collection[str]) -> dict[str, Use]:
    """Returns the hits by UID. If many are asked for, it returns those of all repairs."""
    query = sa.select(hits)
    if len(uids) <= _AT_ONCE:
        query = query.where(hits.c.request.in_(uids))
    return {uid: Use(count, last_hit) for uid, count, last_hit in database.read(query)}


def match_groups(database: Database, uid: str | None, *, routed: bool) -> Iterator[Row]:
    """Gives `request`, `question`, `times` and `last`, the largest first, from the index alone."""
    match = matches.c
    keys = match.request, match.question
    query = sa.select(
        *keys, sa.func.count().label("times"), sa.func.max(match.created).label("last")
    )
    query = query.where(match.routed == routed, match.created > database.oldest())
    if uid is not None:
        query = query.where(match.request == uid)
    ranked = query.group_by(*keys).order_by(sa.desc("times"), sa.desc("last"))
    # Nearly every caller stops early, which spares sorting them all.
    yield from (first := database.read(ranked.limit(_FIRST_GROUPS)))
    if len(first) == _FIRST_GROUPS:
        # Counts may have changed between the two queries.
        seen = {row[:2] for row in first}
        yield from (row for row in database.read(ranked) if row[:2] not in seen)


def usual_match(database: Database, found: Row, *, routed: bool) -> Json | None:
    """Returns a recent match with the group's most common spelling, or None if all are erased."""
    match = matches.c
    query = sa.select(match.document).where(
        match.routed == routed,
        match.request == found.request,
        match.question == found.question,
        match.created > database.oldest(),
    )
    rows = database.read(query.order_by(match.created.desc()).limit(_SAMPLES))
    documents = [orjson.loads(row.document) for row in rows]
    spellings = Counter(document["question"] for document in documents)
    return max(documents, key=lambda document: spellings[document["question"]], default=None)


def name_flags(database: Database) -> bool:
    """Works out the question of some ratings that lack one. Returns whether more remain."""
    rating = feedback.c
    query = sa.select(rating.completion, rating.sender, rating.document)
    query = query.add_columns(completions.c.document.label("entry")).join_from(
        feedback, completions
    )
    page = database.page(query.where(rating.question.is_(None)), _AT_ONCE, _named)
    same = (
        column == sa.bindparam(f"its_{column.name}")
        for column in (rating.completion, rating.sender, rating.document)
    )
    if page:
        database.write(
            sa.update(feedback).where(*same).values(question=sa.bindparam("named")), page
        )
    return page.more


def _named(row: Row) -> Json:
    named = ""
    if orjson.loads(row.document)["rating"] == "down":
        entry = orjson.loads(row.entry)
        if question := question_of(entry):
            application = application_of(entry["owner"]) or ""
            named = "/".join((entry["model"], group(question_in(question)), application))
    its = {"its_completion": row.completion, "its_sender": row.sender, "its_document": row.document}
    return its | {"named": named}


def flag_counts(database: Database) -> Sequence[Row]:
    """Gives each `question`, which is MODEL/GROUP/APPLICATION, its count and its last time."""
    rating = feedback.c
    query = sa.select(rating.question, sa.func.count(), sa.func.max(rating.created))
    return database.read(query.where(rating.question > "").group_by(rating.question))


def latest_flags(database: Database, questions: Collection[str]) -> Sequence[Row]:
    """Gives each one's `completion`, `document` and `request`, and its entry's `owner`."""
    rating = feedback.c
    query = sa.select(rating.completion, rating.document, rating.request, completions.c.owner)
    query = query.join_from(feedback, completions)
    query = query.where(rating.question.in_(questions), database.current())
    return database.read(query.order_by(rating.created.desc()).limit(_SAMPLES))


def entry(database: Database, completion: str) -> Json | None:
    rows = database.read(sa.select(completions.c.document).where(completions.c.id == completion))
    return dict(orjson.loads(rows[0].document)) if rows else None
