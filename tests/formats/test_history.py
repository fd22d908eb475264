"""The frozen histories give their usage, users and erasures, also after an upgrade."""

from contextlib import contextmanager

from errata_gateway.history import erasures
from errata_gateway.history.database import Database
from errata_gateway.repairs import usage_lists, usage_queries
from errata_gateway.review.erasure.search import search
from errata_gateway.review.values import Search
from tests.formats.snapshots import SNAPSHOTS, execute


@contextmanager
def opened(sample, tmp_path):
    (directory,) = (snapshot for snapshot in SNAPSHOTS if snapshot.name == sample)
    execute(tmp_path / "history.db", (directory / "history.sql").read_text(encoding="utf-8"))
    database = Database(f"sqlite:///{tmp_path}/history.db", days=1e6, most_entries=9)
    try:
        database.migrate()
        yield database
    finally:
        database.engine.dispose()


def flagged(database):
    found = usage_lists.flagged(database, usage_lists.Repairs([], (), {}), None)
    return [(row.question, row.count, row.notes) for row in found]


def test_the_flags_of_version_1_are_listed_and_its_entries_are_found(tmp_path):
    with opened("first", tmp_path) as database:
        assert not usage_queries.name_flags(database)
        assert flagged(database) == [("What is the capital of Norway?", 1, ["It is Oslo."])]
        (found,) = search(database, Search(text="australia")).data
        assert (found.question, found.user) == ("What is the capital of Australia?", None)


def test_version_2_gives_its_usage_users_and_erasures(tmp_path):
    with opened("usage", tmp_path) as database:
        assert usage_queries.read_hits(database, ["uid-0"])["uid-0"].hits == 1
        (near,) = usage_queries.match_groups(database, "uid-0", routed=False)
        assert "Mars" in usage_queries.usual_match(database, near, routed=False)["question"]
        assert flagged(database) == [("What is the capital of Norway?", 1, ["It is Oslo."])]
        assert [entry["user"] for entry in database.entries({}, limit=9, user="s-1")] == ["sam"]
        with database.engine.connect() as connection:
            record = erasures.Record.read(connection)
    named = {"completion": "a", "request_id": None, "users": [erasures.digest("eve")]}
    assert [record.covers(0, owner=key, **named) for key in ("client-other", "client")] == [
        True,
        False,
    ]
