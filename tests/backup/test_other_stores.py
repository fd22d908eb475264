"""What runs in the pods, on S3 and PostgreSQL."""

import os
import subprocess
import sys

import sqlalchemy as sa

from errata.store import URL_VARIABLE
from errata_cli.connect import state
from errata_gateway.history import tables, transfer
from errata_gateway.history.database import Database
from tests.postgres.conftest import history_url, postgres, server
from tests.support import backups
from tests.support.backups import served_from, stored, succeeds
from tests.support.services import seaweed

__all__ = ["history_url", "postgres", "server"]


def test_a_directory_goes_to_a_bucket_and_back(tmp_path, monkeypatch):
    first = backups.write_state(backups.eventful_world(), tmp_path / "first")
    second, third = tmp_path / "second", tmp_path / "third"
    succeeds("backup", tmp_path / "one", "--state", first, "--no-history")
    (data := tmp_path / "seaweed").mkdir()
    with seaweed.Seaweed(data) as s3, monkeypatch.context() as patch:
        seaweed.create_bucket(s3.endpoint, "errata")
        files = dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
        more = {URL_VARIABLE: "s3://errata/prefix", "no_proxy": "127.0.0.1"}
        for name, value in (seaweed.variables(s3.endpoint) | files | more).items():
            patch.setenv(name, value)
        patch.setattr(state, "URL_VARIABLE", "UNUSED")  # Local mode would keep to its directory.
        succeeds("restore", tmp_path / "one", "--state", second)
        succeeds("backup", tmp_path / "two", "--state", second, "--no-history")
        assert not stored(second / "store"), "a copy stays in the pod"
    succeeds("restore", tmp_path / "two", "--state", third)
    assert served_from(third) == served_from(first)
    assert stored(third / "store") == stored(first / "store")


def in_gateway(url, *arguments, send=b""):
    command = [sys.executable, "-m", transfer.__name__, *arguments]
    env = os.environ | {"ERRATA_HISTORY": url}
    return subprocess.run(command, input=send, capture_output=True, env=env, timeout=120)


def test_a_history_goes_from_sqlite_to_postgresql_whole_or_not_at_all(world, history_url, tmp_path):
    world.repair("a", "Q?", "A")
    backups.write_history(url := f"sqlite:///{tmp_path}/history.db", world.requests["a"])
    dumped = in_gateway(url, "dump").stdout
    cut = in_gateway(history_url, "load", "one", send=dumped.removesuffix(b"null\n"))
    assert (cut.returncode, cut.stderr) == (
        1,
        b"The history's rows ended early, so none were loaded. Run the restore again.\n",
    )
    assert in_gateway(history_url, "load", "one", send=dumped).stdout == b"restored\n"

    added = {*in_gateway(history_url, "dump").stdout.splitlines()} ^ {*dumped.splitlines()}
    # The access log tells of the restore.
    assert {line.split(b",")[0] for line in added} == {b'["errata_accesses"'}
    database = Database(history_url, 1, 1)
    with database.engine.connect() as connection:
        assert transfer.has_restored(connection, "one")
        assert not transfer.has_restored(connection, "another")
        sequence = sa.func.pg_get_serial_sequence(tables.completions.name, "number")
        assert connection.scalar(sa.select(sa.func.nextval(sequence))) == 8
    database.engine.dispose()
