"""Decisions as data: records, labels and calibrations. Every function blocks."""

import orjson
import sqlalchemy as sa

from errata_gateway.history.database import Database, Page, Row
from errata_gateway.history.tables import calibrations, decisions, items, texts
from errata_gateway.review.values import Calibration, Label, Record

_FROM_ITEM = (
    *("completion", "request_id", "owner", "model", "version", "weights", "cause"),
    *("probability", "risk", "created", "given", "trainable", "disputed"),
)
_FROM_DECISION = ("number", "verdict", "reviewer", "seconds")


def page(
    database: Database,
    model: str | None,
    after: int | None,
    limit: int,
    since: float | None,
    newest_first: bool,
) -> Page[Record]:
    first, second = decisions, decisions.alias("second")
    again = (second.c.item == first.c.item) & second.c.first_verdict.is_not(None)
    columns = (
        *(items.c[name] for name in _FROM_ITEM),
        *(first.c[name] for name in (*_FROM_DECISION, "reasons", "document")),
        first.c.created.label("decided"),
        texts.c.document.label("entry"),
        second.c.reviewer.label("second_reviewer"),
        second.c.verdict.label("second_verdict"),
        sa.func.coalesce(first.c.repair, second.c.repair).label("repair"),
    )
    order = first.c.number.desc() if newest_first else first.c.number
    # The page is chosen first, and expressions keep that on the primary key, with no sort.
    chosen = sa.select(first.c.number).where(
        first.c.first_verdict.is_(None), first.c.seed.is_(None) == sa.true()
    )
    if model is not None:
        chosen = chosen.where(first.c.model.concat("") == model)
    if since is not None:
        chosen = chosen.where(first.c.created + 0 >= since)
    if after is not None:
        chosen = chosen.where(first.c.number < after if newest_first else first.c.number > after)
    query = (
        sa.select(*columns)
        .select_from(first.join(items).join(texts).outerjoin(second, again))
        .where(first.c.number.in_(chosen.order_by(order).limit(limit + 1).correlate(None)))
    )
    return database.page(query.order_by(order), limit, _record)


def _record(row: Row) -> Record:
    entry = orjson.loads(row.entry)
    same = (*_FROM_ITEM, *_FROM_DECISION, "decided", "second_reviewer", "second_verdict", "repair")
    return Record(
        **{name: getattr(row, name) for name in same},
        route_repair=entry["repair"],
        route_reason=entry["reason"],
        messages=entry["messages"],
        thinking=entry["thinking"]["effective"],
        draft=entry["answer"],
        reasoning=entry["reasoning"],
        unfit=entry["unfit"],
        final=entry["answer"] if row.verdict == "approve" else orjson.loads(row.document)["text"],
        reasons=row.reasons.split(",") if row.reasons else [],
    )


def labels(database: Database, model: str, version: str | None, limit: int) -> list[Label]:
    item = items.c
    chosen = sa.select(item.number).where(item.model == model, item.wrong.is_not(None))
    if version is not None:
        chosen = chosen.where(item.version == version)
    chosen = chosen.order_by(item.number.desc()).limit(limit).correlate(None)
    query = sa.select(item.version, item.created, item.features, item.risk, item.cause)
    query = query.add_columns(item.probability, item.wrong).where(item.number.in_(chosen))
    rows = database.read(query.order_by(item.number.desc()))
    return [Label(row[0], row[1], orjson.loads(row[2]), *row[3:]) for row in rows]


def label_counts(database: Database, model: str) -> dict[str, int]:
    query = sa.select(items.c.version, sa.func.count(items.c.wrong)).where(items.c.model == model)
    return {version: n for version, n in database.read(query.group_by(items.c.version)) if n}


def save_calibration(database: Database, calibration: Calibration) -> None:
    fit = {"created": calibration.created, "document": orjson.dumps(calibration.numbers).decode()}
    key = {"model": calibration.model, "version": calibration.version}
    insert = database.insert(calibrations).values(key | fit)
    database.write(insert.on_conflict_do_update(index_elements=list(key), set_=fit))


def load_calibrations(database: Database, model: str | None) -> list[Calibration]:
    query = sa.select(calibrations).order_by(calibrations.c.created.desc())
    if model is not None:
        query = query.where(calibrations.c.model == model)
    rows = database.read(query)
    return [
        Calibration(row.model, row.version, row.created, orjson.loads(row.document)) for row in rows
    ]
