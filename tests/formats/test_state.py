"""A frozen installation goes on serving, and one from a newer release is refused untouched."""

import io
import json
from contextlib import closing
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from errata.lifecycle import plan as lifecycle
from errata.lifecycle import state
from errata.repair.ledgers import Ledgers
from errata.resources import Control, RepairRequestSpec
from errata.store import Store, stored_models
from errata.store.inspection import Inspector
from errata.store.manifest import NewerFormat
from errata_cli.local import applying, database
from errata_gateway.history import History, tables, transfer
from errata_gateway.history.access_log import AccessLog
from errata_gateway.history.database import Database
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.review import items, queue, records, seeds
from errata_gateway.review.sessions import Sessions
from errata_gateway.scoring.risk import Fit
from errata_gateway.settings import Settings
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Keys, Role
from errata_trainer.asking.baseline import Baseline
from errata_trainer.fitting import resume
from tests.formats.snapshots import SNAPSHOTS, as_migrated, contents, execute, leaves, query

ANSWERS = {"moon": "Buzz Aldrin", "town": "Tromsø"}
FOR_EVER = 1e6
TABLE_NAMES = "SELECT name FROM sqlite_master WHERE type = 'table'"


def opened(snapshot):
    cache = ResourceCache()
    database.Database(snapshot / "resources.db", cache).close()
    return cache


def answers(routes):
    return {route.repair.name: route.repair.answer for route in routes}


def test_the_resources_open_whole_and_give_their_routes(snapshot):
    written = query(snapshot / "resources.db", "SELECT name, document FROM resources")
    cache = opened(snapshot)
    held = cache.models | cache.requests | cache.revisions
    for name, document in written:
        assert as_migrated(leaves(json.loads(document))) <= leaves(held[name].document())
    assert answers(cache.route_table(cache.models["chat"]).by_request.values()) == ANSWERS


def test_the_store_is_sound_and_its_record_brings_the_routes_back(snapshot):
    assert stored_models(snapshot / "store") == ["chat", "every-field"]
    store, cache = Store(snapshot / "store", "chat"), opened(snapshot)
    inspector = Inspector(store)
    inspector.look()
    assert not inspector.damaged()
    held = cache.models | cache.requests | cache.revisions
    for resource in held.values():
        resource.status = type(resource.status)()
    observed = state.Observed(
        "chat",
        cache.models["chat"],
        list(cache.requests.values()),
        list(cache.revisions.values()),
        bases=frozenset(store.names("bases")),
        adapters=frozenset(store.names("adapters")),
        record=store.read_record(),
    )
    for action in lifecycle.plan(observed, datetime.now(UTC)).actions:
        assert not isinstance(action, state.CreateRevision | state.RemoveFiles)
        if isinstance(action, state.WriteStatus):
            held[action.resource.name].status = action.resource.status
    ledgers = Ledgers(observed.revisions, observed.requests)
    assert answers(ledgers.routes(observed.model)) == ANSWERS
    assert held["port"].phase == "RolledBack"


def test_steps_and_what_is_kept_beside_weights_are_found(snapshot):
    steps, store = (Store(snapshot / "store", name) for name in ("every-field", "chat"))
    for name in steps.names("steps"):
        step, result = steps.read_step(name), steps.read_result(name)
        assert result.failure if name == "failed" else result.output.kind == step.task.kind == name
    for digest in store.names("adapters"):
        saved = json.loads((store.fetch("adapters", digest) / resume.MANIFEST).read_bytes())
        progress = resume.load(store, digest, resume.Binding(**saved["binding"]))
        assert (progress.updates, progress.weights["w"].tolist()) == (saved["updates"], [1, 1])
    known = Baseline(store, *store.names("bases")).read(
        Control(question="What is 2 + 2?", answer="4")
    )
    assert known.passed is False


def test_the_keys_name_their_callers(snapshot):
    keys = Keys(snapshot / "keys", {})
    assert keys.find("a-key-of-the-shop").name == "client-shop"
    assert keys.find("a-plain-key").role is Role.ADMIN


def history_of(snapshot):
    url = f"sqlite:///{snapshot}/history.db"
    return History(Settings.model_construct(history=url, history_days=FOR_EVER))


async def test_the_history_opens_with_a_row_in_every_table(snapshot):
    def read(database: Database):
        for (name,) in written:
            assert database.read(sa.text(f"SELECT * FROM {name}")), name
        (flagged,) = (each for each in database.entries({}, limit=9) if each["feedback"])
        assert flagged["feedback"][0]["evidence"]["answer"] == "Oslo"
        (record,) = records.page(database, "chat", None, 9, None, False)
        assert (record.draft, record.final) == ("Sydney.", "Canberra.")
        (unsent,) = queue.unsent(database)
        assert RepairRequestSpec.model_validate_json(unsent.spec).answer == "Canberra."
        (calibration,) = records.load_calibrations(database, "chat")
        assert Fit.model_validate(calibration.numbers, extra="forbid").curves
        assert len(seeds.added(database, "", 9)) == 1
        lease = queue.lease(database, "admin", None, None, flagged["created"] + 60, 60)
        assert lease.draft == "Held."
        (held,) = database.read(tables.items.select().where(tables.items.c.deadline > 0))
        assert items.outcome(database, held.completion, flagged["created"] + 60)

    written = query(snapshot / "history.db", TABLE_NAMES)
    history = history_of(snapshot)
    try:
        await history.query(read)
        assert (await Sessions(history).find("a-session"))["role"] == "ADMIN"
        assert await AccessLog(history).entries()
    finally:
        await history.close()


@pytest.mark.parametrize(
    ("sample", "nearest"),
    [("first", [None] * 3), ("nearest", [{"repair": "moon", "score": 0.25}])],
)
def test_entries_have_their_nearest_repair_also_after_a_restore(tmp_path, sample, nearest):
    (directory,) = (snapshot for snapshot in SNAPSHOTS if snapshot.name == sample)
    execute(tmp_path / "frozen.db", (directory / "history.sql").read_text(encoding="utf-8"))
    frozen, restored = (
        Database(f"sqlite:///{tmp_path}/{name}.db", FOR_EVER, 9) for name in ("frozen", "restored")
    )
    for history in (frozen, restored):
        history.migrate()
    transfer.dump(frozen, stream := io.BytesIO())
    transfer.load(restored, "backup", io.BytesIO(stream.getvalue()))
    for history in (frozen, restored):
        assert [entry["nearest"] for entry in history.entries({}, limit=9)] == nearest
        history.engine.dispose()


def test_todays_versions_of_the_databases_are_frozen(tmp_path):
    database.Database(tmp_path / "resources.db", ResourceCache()).close()
    history = Database(f"sqlite:///{tmp_path}/history.db", 1, 1)
    history.migrate()
    history.engine.dispose()
    ((format_,),) = query(tmp_path / "resources.db", "PRAGMA user_version")
    ((revision,),) = query(tmp_path / "history.db", "SELECT * FROM errata_version")
    scripts = "".join(p.read_text("utf-8") for each in SNAPSHOTS for p in each.glob("*.sql"))
    assert f"PRAGMA user_version = {format_};" in scripts
    assert f"""INSERT INTO "errata_version" VALUES('{revision}');""" in scripts


def test_what_files_last_said_is_still_recognised(tmp_path):
    (frozen,) = (snapshot for snapshot in SNAPSHOTS if snapshot.name == "ownership")
    execute(tmp_path / "resources.db", (frozen / "applied.sql").read_text(encoding="utf-8"))
    cache = ResourceCache()
    with closing(database.Database(tmp_path / "resources.db", cache)) as held:
        applying.apply(applying.read([frozen / "applied.yaml"]), held, cache)
    assert not cache.requests, "the file's repair was deleted"
    assert cache.models["chat"].metadata.generation == 1


def test_a_marker_opens_whole():
    (frozen,) = (snapshot for snapshot in SNAPSHOTS if snapshot.name == "ownership")
    written = json.loads((frozen / "store/v1/every-field/owner.json").read_bytes())
    assert Store(frozen / "store", "every-field").read_owner().document() == written


def test_newer_resources_are_refused(snapshot):
    execute(snapshot / "resources.db", "PRAGMA user_version = 99")
    before = contents(snapshot)
    for read in (opened, lambda _: database.read(snapshot / "resources.db")):
        with pytest.raises(database.NewerFormat, match="written by a newer Errata"):
            read(snapshot)
    assert contents(snapshot) == before


async def test_a_newer_history_is_refused(snapshot):
    def dump():
        names = (
            "sqlite_master",
            *(name for (name,) in query(snapshot / "history.db", TABLE_NAMES)),
        )
        return [query(snapshot / "history.db", f"SELECT * FROM {name}") for name in names]

    execute(snapshot / "history.db", "UPDATE errata_version SET version_num = '99'")
    before, history = dump(), history_of(snapshot)
    with pytest.raises(HttpError, match="made by a newer Errata"):
        await history.query(Database.expire)
    await history.close()
    assert dump() == before


@pytest.mark.parametrize("name", ["record.json", "input.json", "result.json", "manifest.json"])
def test_a_newer_file_in_the_store_is_refused_and_not_taken_for_damage(snapshot, name):
    for path in (snapshot / "store").rglob(name):
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"version": 99}))
    steps, store = (Store(snapshot / "store", name) for name in ("every-field", "chat"))
    read = {
        "record.json": store.read_record,
        "input.json": lambda: steps.read_step("train"),
        "result.json": lambda: steps.read_result("train"),
        "manifest.json": lambda: store.fetch("adapters", store.names("adapters")[0]),
    }
    with pytest.raises(NewerFormat, match="written by a newer release"):
        read[name]()
    inspector = Inspector(store)
    inspector.look()
    assert not inspector.damaged(), "the lifecycle would remove it"
