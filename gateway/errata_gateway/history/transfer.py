"""The history's side of a backup or restore: `python -m errata_gateway.history.transfer ...`.

It runs in a gateway's pod. Each row is one line, `[TABLE, ROW]`, so that SQLite and PostgreSQL take
each other's. The line `null` ends them.
"""

import base64
import os
import sys
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import IO

import orjson
import sqlalchemy as sa
from alembic.util import CommandError
from sqlalchemy.exc import SQLAlchemyError

from errata_gateway.history import tables
from errata_gateway.history.access_log import note
from errata_gateway.history.causes import cause_of
from errata_gateway.history.database import Database, Json

_END = b"null\n"
_AT_ONCE = 50
_MOST_LINE_BYTES = 2**27
# Parents first. A login is not carried over.
_TABLES = {each.name: each for each in tables.metadata.sorted_tables if each is not tables.sessions}
# Other rows refer to these, or are ordered, by number, so two histories cannot be merged.
_NUMBERED = (tables.completions, tables.items, tables.decisions)


def dump(database: Database, stream: IO[bytes]) -> None:
    with database.engine.connect() as connection:
        # All tables at one moment.
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        for name, table in _TABLES.items():
            query = sa.select(table).order_by(*table.primary_key)
            for row in connection.execute(query.execution_options(yield_per=_AT_ONCE)).mappings():
                values = {str(column): value for column, value in row.items()}
                stream.write(orjson.dumps([name, values], default=_as_text) + b"\n")
    stream.write(_END)


def _as_text(value: bytes) -> str:
    return base64.b64encode(value).decode()


def vacancy(connection: sa.Connection, backup: str) -> str:
    entry = tables.accesses.c
    if connection.scalar(
        sa.select(sa.exists().where(entry.subject == backup, entry.action == "restore"))
    ):
        return "restored"
    used = any(connection.scalar(sa.select(sa.exists().select_from(each))) for each in _NUMBERED)
    return "occupied" if used else "empty"


def load(database: Database, backup: str, stream: IO[bytes]) -> None:
    """All of it or nothing."""
    with database.change() as connection:
        postgresql = connection.dialect.name != "sqlite"
        if postgresql:
            names = ", ".join(each.name for each in _NUMBERED)
            connection.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
        if vacancy(connection, backup) != "empty":
            raise ValueError("The history has got entries meanwhile. Run this again.")
        for name, rows in groupby(_rows(stream), itemgetter(0)):
            insert = database.insert(_TABLES[name]).on_conflict_do_nothing()
            while some := [row for _, row in islice(rows, _AT_ONCE)]:
                connection.execute(insert, some)
        for table in _NUMBERED if postgresql else ():
            sequence = sa.func.pg_get_serial_sequence(table.name, "number")
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.number))))
        connection.execute(note("errata", "restore", backup))


def _rows(stream: IO[bytes]) -> Iterator[tuple[str, Json]]:
    while (line := stream.readline(_MOST_LINE_BYTES)) != _END:
        if not line.endswith(b"\n"):
            raise ValueError("The history's stream is not whole.")
        name, row = orjson.loads(line)
        if name not in _TABLES or not row.keys() <= {*_TABLES[name].c.keys()}:
            raise ValueError("The history was written by a newer release.")
        if name == tables.accesses.name:
            del row["number"]
        if name == tables.texts.name and row["reply"] is not None:
            row["reply"] = base64.b64decode(row["reply"])
        yield name, row


def main(url: str, arguments: list[str]) -> None:
    if url == "off":
        print("off")
        return
    database = Database(url, days=1, most_entries=1)  # Nothing expires here.
    database.migrate()
    match arguments:
        case ["dump"]:
            dump(database, sys.stdout.buffer)
        case ["vacancy", backup]:
            with database.engine.connect() as connection:
                print(vacancy(connection, backup))
        case ["load", backup]:
            load(database, backup, sys.stdin.buffer)
            print("restored")
        case _:
            raise ValueError("Give dump, vacancy BACKUP or load BACKUP.")
    database.engine.dispose()


if __name__ == "__main__":
    try:
        main(os.environ["ERRATA_HISTORY"], sys.argv[1:])
    except CommandError as error:
        sys.exit(f"The history database failed: {cause_of(error)}")
    except SQLAlchemyError as error:
        sys.exit(f"The history database failed: {getattr(error, 'orig', error)}")
    except ValueError as error:
        sys.exit(str(error))
