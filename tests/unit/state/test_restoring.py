"""`errata backup` and `errata restore` on a state directory that has a past."""

import time

from errata.control.ownership import Installation
from errata.resources import COMPLETION_ANNOTATION
from errata.resources.record import Owner
from errata.store import Store
from errata_gateway.history import erasures, tables
from errata_gateway.history.database import Database
from tests.formats.snapshots import SNAPSHOTS, execute
from tests.support import backups
from tests.support.backups import refusal, rows, served_from, stored, succeeds
from tests.support.lifecycle.installed import installed


def erase(state, **row):
    state.mkdir(exist_ok=True)
    history = Database(f"sqlite:///{state}/history.db", 1, 1)
    history.migrate()
    history.write(tables.erasures.insert().values(erasures.row(5e9, **row)))
    history.engine.dispose()


async def test_a_repair_from_an_erased_conversation_is_left_out_and_purged(world, tmp_path):
    world.repair("plain", "Plain?", "one")
    world.repair("flagged", "Flagged?", "Order 7")
    world.requests["flagged"].metadata.annotations = {COMPLETION_ANNOTATION: "chat-1"}
    source, target = backups.write_state(world, tmp_path / "source"), tmp_path / "target"
    backups.write_history(f"sqlite:///{source}/history.db", world.requests["flagged"])
    rows(source / "history.db", "UPDATE errata_completions SET request_id = 'req-1'")
    succeeds("backup", tmp_path / "file", "--state", source)

    erase(target, field="request_id", value="req-1")
    assert "erased since: 1 repair" in succeeds("restore", tmp_path / "file", "--state", target)
    assert served_from(target).keys() == {"plain"}
    for table in ("completions", "feedback", "evidence"):
        assert not rows(target / "history.db", f"SELECT * FROM errata_{table}")
    with installed(target / "resources.db", target / "store") as site:
        await site.settle()
        assert site.answers() == {"plain": "one"}
        assert not any("Order 7" in held.model_dump_json() for held in site.everything())
    assert not any(b"Order 7" in content for content in stored(target / "store").values())

    erase(kept := tmp_path / "kept", field="request_id", value="req-1", keep_repairs=True)
    succeeds("restore", tmp_path / "file", "--state", kept)
    assert served_from(kept).keys() == {"plain", "flagged"}


def test_a_backup_leaves_an_older_history_as_it_is_and_carries_its_erasures(world, tmp_path):
    source, target = backups.write_state(world, tmp_path / "source"), tmp_path / "target"
    (first,) = (snapshot for snapshot in SNAPSHOTS if snapshot.name == "first")
    execute(source / "history.db", (first / "history.sql").read_text(encoding="utf-8"))
    logged = f"""(99, {time.time()}, 'admin', 'erase', '{{"owner": "client-gone"}}')"""
    rows(source / "history.db", f"INSERT INTO errata_accesses VALUES {logged}")
    succeeds("backup", tmp_path / "file", "--state", source)
    assert rows(source / "history.db", "SELECT * FROM errata_version") == [("1",)]

    succeeds("restore", tmp_path / "file", "--state", target)
    entries = "SELECT id, document FROM errata_completions ORDER BY number"
    assert rows(target / "history.db", entries) == rows(source / "history.db", entries)
    digests = rows(target / "history.db", "SELECT digest FROM errata_erasures")
    assert (erasures.digest("client-gone"),) in digests


async def test_a_restore_over_newer_files_keeps_them(tmp_path):
    (state := tmp_path / "state").mkdir()
    with installed(
        state / "resources.db", state / "store", Installation("old", "local mode")
    ) as old:
        await old.add_model()
        await old.repair("a", "one")
        succeeds("backup", tmp_path / "file", "--state", state)
        await old.repair("b", "two")
    before = stored(state / "store")
    (state / "resources.db").unlink()
    succeeds("restore", tmp_path / "file", "--state", state)
    with installed(state / "resources.db", state / "store") as site:
        await site.settle()
        assert (site.answers(), site.steps) == ({"a": "one"}, [])
        assert "1 in adapters/" in site.home.unexplained["chat"]
    assert stored(state / "store") == before


def test_a_restore_does_not_write_into_another_installation_s_store(world, tmp_path):
    source, target = backups.write_state(world, tmp_path / "source"), tmp_path / "target"
    succeeds("backup", tmp_path / "file", "--state", source)
    store = Store(target / "store", "chat")
    store.write_owner(owner := Owner(installation="other", place="namespace other"))
    assert "namespace other" in refusal("restore", tmp_path / "file", "--state", target)
    assert (store.read_owner(), store.names("bases")) == (owner, [])
