"""The history's side of a backup or restore: `python -m errata_gateway.history.transfer ...`.

It runs in a gateway's pod. Each row is one line, `[TABLE, ROW]`, so that SQLite and PostgreSQL take
each other's. The line `null` ends them.
"""

import base64
import os
import sys
import time
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import IO

import orjson
import sqlalchemy as sa
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from pydantic import BaseModel, TypeAdapter
from sqlalchemy.exc import SQLAlchemyError

from errata_gateway.history import erasures, tables
from errata_gateway.history.access_log import note
from errata_gateway.history.causes import cause_of
from errata_gateway.history.database import Database, Json
from errata_gateway.history.merging import NUMBERED, Merge

_END = b"null\n"
_AT_ONCE = 50
_MOST_LINE_BYTES = 2**27
# Parent tables come first. The console's sessions are not backed up.
_TABLES = {
    table.name: table for table in tables.metadata.sorted_tables if table is not tables.sessions
}


class Origin(BaseModel):
    """A backup's RepairRequest and, if the backup has it, the conversation that it came from."""

    uid: str
    made: float
    sender: str
    completion: str
    created: float | None = None
    owner: str | None = None
    request_id: str | None = None
    users: list[str] = []


def dump(database: Database, stream: IO[bytes]) -> None:
    """Writes every row to the stream.

    It does not migrate the database first, because a server of an older release may be using it.
    """
    with database.engine.connect() as connection:
        # One transaction reads all the tables as they are at one moment.
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        schema = sa.inspect(connection)
        if schema.has_table("errata_version"):
            version = connection.scalar(sa.text("SELECT version_num FROM errata_version"))
            ScriptDirectory(Path(__file__).with_name("migrations")).get_revision(version)
        for name, table in _TABLES.items():
            if not schema.has_table(name):
                continue
            present = {column["name"] for column in schema.get_columns(name)}
            columns = (column for column in table.c if column.name in present)
            query = sa.select(*columns).order_by(*table.primary_key)
            for row in connection.execute(query.execution_options(yield_per=_AT_ONCE)).mappings():
                values = {str(column): value for column, value in row.items()}
                stream.write(orjson.dumps([name, values], default=_as_text) + b"\n")
    stream.write(_END)


def _as_text(value: bytes) -> str:
    return base64.b64encode(value).decode()


def has_restored(connection: sa.Connection, backup: str) -> bool:
    entry = tables.accesses.c
    noted = sa.exists().where(entry.subject == backup, entry.action == "restore")
    return bool(connection.scalar(sa.select(noted)))


def load(database: Database, backup: str, stream: IO[bytes]) -> None:
    """Adds a backup's rows to what the history has, all of them or none."""
    with database.change() as connection:
        if connection.dialect.name != "sqlite":
            names = ", ".join(table.name for table in NUMBERED)
            connection.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
        if has_restored(connection, backup):
            raise ValueError("Another restore has loaded the history meanwhile. Run this again.")
        merge = Merge(database, connection)
        for name, rows in groupby(_rows(stream), itemgetter(0)):
            while some := [row for _, row in islice(rows, _AT_ONCE)]:
                merge.add(_TABLES[name], some)
        merge.finish()
        connection.execute(note("errata", "restore", backup))
    database.forget_journal()


def erased(database: Database, origins: list[Origin]) -> list[str]:
    """Returns the UIDs of a backup's requests that an erasure has deleted, or would have.

    It records them as erased, too.
    """
    with database.change() as connection:
        taking = sa.select(tables.erasures).where(~tables.erasures.c.keep_repairs)
        rows = connection.execute(taking).mappings().all()
        record = erasures.Record(rows)
        deleted = {row["digest"] for row in rows if row["field"] == erasures.REPAIR}
        found = [
            origin.uid
            for origin in origins
            if erasures.digest(origin.uid) in deleted
            or record.covers(origin.made, completion="", request_id=None, owner=origin.sender)
            or record.covers(
                origin.created or origin.made,
                completion=origin.completion,
                request_id=origin.request_id,
                owner=origin.owner or origin.sender,
                users=origin.users,
            )
        ]
        for uid in found:
            if erasures.digest(uid) not in deleted:
                row = erasures.row(time.time(), erasures.REPAIR, uid)
                connection.execute(sa.insert(tables.erasures).values(row))
    return found


def _rows(stream: IO[bytes]) -> Iterator[tuple[str, Json]]:
    while (line := stream.readline(_MOST_LINE_BYTES)) != _END:
        if not line.endswith(b"\n"):
            raise ValueError(
                "The history's rows ended early, so none were loaded. Run the restore again."
            )
        name, row = orjson.loads(line)
        if name not in _TABLES or not row.keys() <= {*_TABLES[name].c.keys()}:
            raise ValueError("The history was written by a newer release.")
        if name == tables.texts.name and row["reply"] is not None:
            row["reply"] = base64.b64decode(row["reply"])
        yield name, row


def main(url: str, arguments: list[str]) -> None:
    # Standard input is read even with the history off, or the sender would meet a closed pipe.
    origins = sys.stdin.buffer.readline() if arguments == ["erased"] else b""
    if url == "off":
        print("off")
        return
    database = Database(url, days=1, most_entries=1)  # Nothing expires here.
    if arguments != ["dump"]:
        database.migrate()
    match arguments:
        case ["dump"]:
            dump(database, sys.stdout.buffer)
        case ["vacancy", backup]:
            with database.engine.connect() as connection:
                print("restored" if has_restored(connection, backup) else "pending")
        case ["erased"]:
            found = erased(database, TypeAdapter(list[Origin]).validate_json(origins))
            print(orjson.dumps(found).decode())
        case ["load", backup]:
            load(database, backup, sys.stdin.buffer)
            print("restored")
        case _:
            raise ValueError("Give dump, erased, vacancy BACKUP or load BACKUP.")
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
