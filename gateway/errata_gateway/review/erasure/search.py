"""Finding the conversations to erase, in the history and in review. Every function blocks."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass

import orjson
import sqlalchemy as sa

from errata.text import composed
from errata_gateway.history import erasures, questions
from errata_gateway.history.database import Database, Row, Select
from errata_gateway.history.tables import completions, feedback, item_users, items, texts
from errata_gateway.review.values import Conversation, Found, Json, Search

SECONDS = 0.6
"""How long a search for text may run. No index holds the text, so the search then returns a cursor
from which to go on."""

_WINDOW = 10_000
_SOURCES = ("entries", "items")
_SAID = ("messages", "answer", "reasoning", "tool_calls", "other_choices", "question")


@dataclass(frozen=True)
class _Source:
    number: sa.Column[int]
    query: Select
    """Selects `number`, `completion` and `document`, with every filter applied."""


def search(database: Database, wanted: Search) -> Found:
    """Finds conversations, the newest first: history entries, then items that outlived theirs."""
    deadline, found = time.monotonic() + SECONDS, list[Conversation]()
    words = _folded(wanted.text or "").split()
    first, _, cursor = (wanted.after or f"{_SOURCES[0]}:").partition(":")
    sources = {"entries": _entries(database, wanted), "items": _items(database, wanted)}
    for name in _SOURCES[_SOURCES.index(first) :]:
        before = int(cursor) if cursor and name == first else None
        with closing(_walk(database, sources[name], before, bool(words))) as steps:
            for number, row in steps:
                if row and _says(database, row, words):
                    if len(found) == wanted.limit:
                        return Found(found, f"{name}:{number + 1}")
                    found.append(_conversation(row))
                if words and time.monotonic() > deadline:
                    return Found(found, f"{name}:{number}")
    return Found(found, None)


def _walk(
    database: Database, source: _Source, before: int | None, in_windows: bool
) -> Generator[tuple[int, Row | None]]:
    """Yields each row that passes the filters, and also the number that each window ended at."""
    ends = (sa.select(end(source.number)).scalar_subquery() for end in (sa.func.min, sa.func.max))
    ((lowest, highest),) = database.read(sa.select(*ends))
    if highest is None:
        return
    top = highest + 1 if before is None else min(before, highest + 1)
    while top > lowest:
        bottom = top - _WINDOW if in_windows else lowest
        query = source.query.where(source.number >= bottom, source.number < top)
        streamed = query.execution_options(stream_results=True, max_row_buffer=8)
        with database.engine.connect() as connection, connection.execute(streamed) as rows:
            for row in rows:
                yield row.number, row
        if (top := bottom) > lowest:
            yield top, None


def _entries(database: Database, wanted: Search) -> _Source:
    named = {"id": wanted.completion, "owner": wanted.owner}
    equal = {column: value for column, value in named.items() if value}
    query = database.numbers(equal, since=wanted.since, until=wanted.until, user=wanted.user)
    entry, rated = completions.c, feedback.c.completion == completions.c.id
    for word in (wanted.text or "").split():
        in_feedback = sa.exists().where(rated, _may_hold(database, feedback.c.document, word))
        query = query.where(_may_hold(database, entry.document, word) | in_feedback)
    return _Source(entry.number, query.add_columns(entry.id.label("completion"), entry.document))


def _items(database: Database, wanted: Search) -> _Source:
    item = items.c
    in_history = sa.exists().where(completions.c.id == item.completion, database.current())
    query = sa.select(item.number, item.completion, texts.c.document).join_from(items, texts)
    query = query.where(~in_history).order_by(item.number.desc())
    for column, value in ((item.completion, wanted.completion), (item.owner, wanted.owner)):
        query = query.where(column == value) if value else query
    if wanted.since is not None:
        query = query.where(item.created + 0 >= wanted.since)
    if wanted.until is not None:
        query = query.where(item.created + 0 < wanted.until)
    if wanted.user:
        query = query.where(item_of_user(wanted.user))
    for word in (wanted.text or "").split():
        query = query.where(_may_hold(database, texts.c.document, word))
    return _Source(item.number, query)


def item_of_user(user: str) -> sa.ColumnElement[bool]:
    theirs = item_users.c.digest == erasures.digest(user)
    return items.c.number.in_(sa.select(item_users.c.item).where(theirs))


def _may_hold(database: Database, document: sa.Column[str], word: str) -> sa.ColumnElement[bool]:
    """Returns a quick test for documents that may hold the word. It lets some others through.

    SQLite knows the case of ASCII only, and an accent can be stored in two ways, so the word is
    compared up to its first letter that is not ASCII.
    """
    pattern = ""
    for character in orjson.dumps(composed(word)).decode()[1:-1]:
        if not character.isascii() and character.lower() != character.upper():
            break
        pattern += f"/{character}" if character in "/%_" else character
    compare = document.like if database.engine.dialect.name == "sqlite" else document.ilike
    return compare(f"%{pattern}%", escape="/")


def _says(database: Database, row: Row, words: list[str]) -> bool:
    """Whether every word is in what was said, or in a note or an answer that was sent about it."""
    if not words:
        return True
    entry = orjson.loads(row.document)
    said = _folded("\n".join(_texts([entry.get(name) for name in _SAID])))
    if not (missing := [word for word in words if word not in said]):
        return True
    given = sa.select(feedback.c.document).where(feedback.c.completion == row.completion)
    ratings = [orjson.loads(rating.document) for rating in database.read(given)]
    noted = _folded("\n".join(_texts([[rating["note"], rating["answer"]] for rating in ratings])))
    return all(word in noted for word in missing)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part)
    elif isinstance(value, dict):
        yield from _texts([part for name, part in value.items() if name not in ("role", "type")])


def _folded(text: str) -> str:
    return composed(text).casefold()


def _conversation(row: Row) -> Conversation:
    entry: Json = orjson.loads(row.document)
    return Conversation(
        completion=row.completion,
        created=entry["created"],
        owner=entry["owner"],
        model=entry["model"],
        user=entry.get("user") or entry.get("safety_identifier"),
        question=questions.headline(entry),
        answer=questions.excerpt(entry["answer"]),
    )
