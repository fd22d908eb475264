"""The frozen files, as earlier code wrote them.

Once released, a snapshot is never edited. A new field or version gets a directory beside it.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

SNAPSHOTS = sorted(each for each in Path(__file__).with_name("frozen").iterdir() if each.is_dir())
# The others hold only the files of the formats that gained a field.
INSTALLATIONS = [snapshot for snapshot in SNAPSHOTS if (snapshot / "resources.sql").exists()]


def execute(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def query(database, text):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(text).fetchall()


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def as_migrated(found):
    """Leaves of a request, with the first release's notes where they stand now."""
    notes = {
        *("evidenceFor", "lookups", "groundedFor", "wrongWith", "groundSeconds", "batchLimit"),
        *("newShard", "ledgerGeneration", "inheritedFor", "undoneThrough", "basis"),
    }
    moved = {("status", note): ("status", "scheduling", note) for note in notes}
    return {(moved.get(path, path), value) for path, value in found}


def leaves(value, path=()):
    """Each value that is set, with the way to it."""
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {leaf for key, each in pairs for leaf in leaves(each, (*path, key))}
    return set() if value is None else {(path, value)}
