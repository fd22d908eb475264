"""What `errata serve`, `errata key` and `errata restore` do to a directory that others use too."""

import asyncio
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from errata.steps import StepError
from errata_cli.local import database
from errata_cli.local import serve as serving
from errata_cli.local.directory import StateDirectory
from tests.formats.snapshots import contents, execute
from tests.support.backups import refusal, rows, served_from, stored, succeeds
from tests.support.lifecycle.installed import installed

FORMATS = Path(__file__).parents[2] / "formats"
BACKUP = FORMATS / "backup-v1.zip"
MODEL = "{kind: ModelSource, metadata: {name: %s}, spec: {source: {uri: 'hf://org/model'}}}"
OWN = ("logs/forks.log", "logs/app.log", "engines/tmpabcdefgh/a", "store/b", "keys/id-key", "lock")


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "model.yaml").write_text(MODEL % "chat")
    return path


@pytest.fixture
def project(tmp_path):
    for name in OWN:
        (path := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    return tmp_path / "project"


@pytest.fixture
def released(tmp_path):
    """As the first release left it."""
    state = shutil.copytree(FORMATS / "frozen/first", tmp_path / "released")
    shutil.rmtree(state / "store/v1/every-field")
    for script in state.glob("*.sql"):
        execute(script.with_suffix(".db"), script.read_text(encoding="utf-8"))
    (state / "lock").touch()
    return state


def serve(state, *files):
    return "serve", "--state", state, "--port", 0, *(word for f in files for word in ("-f", f))


def modes(directory):
    return {path: stat.S_IMODE(path.stat().st_mode) for path in (directory, *directory.rglob("*"))}


@pytest.mark.parametrize("restored", [False, True])
def test_a_user_s_files_stay_as_they_are_and_errata_s_are_private(project, model, restored):
    before, modes_before = contents(project), modes(project)
    if restored:
        succeeds("restore", BACKUP, "--state", project)
        made = {path: mode for path, mode in modes(project).items() if path not in modes_before}
        assert project / "history.db" in made
        assert [path for path, mode in made.items() if mode & 0o077] == []
    succeeds("key", "client-shop", "--state", project)
    for _ in range(2):
        succeeds(*serve(project, model))

    with installed(project / "resources.db", project / "store") as site:
        asyncio.run(site.repair("c", "three"))
        assert site.answers()["c"] == "three"
        after = modes(project)
    made = {path.name: mode for path, mode in after.items() if path not in modes_before}
    assert {"history.db", "resources.db-wal", "resources.db-shm", "adapter.gguf"} <= made.keys()
    assert [path for path, mode in after.items() if mode & 0o077] == [*modes_before]
    assert contents(project).items() > before.items()
    assert after.items() > modes_before.items()


def _foreign_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE resources (id)")


@pytest.mark.parametrize("command", ["serve", "restore"])
@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("history.db", _foreign_database),
        ("resources.db", _foreign_database),
        ("history.db", lambda path: path.write_text("mine")),
        ("errata-run", Path.mkdir),
        ("errata-state.txt", lambda path: path.symlink_to("absent")),
        ("store/v1", lambda path: (path / "shop").mkdir(parents=True)),
    ],
)
def test_a_name_that_is_taken_is_refused_and_nothing_changes(project, model, name, make, command):
    make(project / name)
    before = contents(project), sorted(project.rglob("*"))
    words = serve(project, model) if command == "serve" else ("restore", BACKUP, "--state", project)
    assert f"needs the name {name}" in refusal(*words)
    assert (contents(project), sorted(project.rglob("*"))) == before


@pytest.mark.parametrize(
    "lose",
    [Path.unlink, lambda path: path.write_bytes(b""), lambda p: rows(p, "DELETE FROM resources")],
)
@pytest.mark.parametrize("upgraded", [False, True])
def test_lost_resources_are_a_reason_to_stop(released, model, tmp_path, lose, upgraded):
    if upgraded:
        succeeds(*serve(released))
    answers, before = served_from(released), stored(released / "store")
    succeeds("backup", tmp_path / "backup.zip", "--state", released, "--no-history")
    lose(released / "resources.db")
    for _ in range(2):
        assert "resources.db is missing or empty" in refusal(*serve(released, model))
    assert stored(released / "store") == before

    succeeds("restore", tmp_path / "backup.zip", "--state", released)
    succeeds(*serve(released))
    assert served_from(released) == answers


def test_the_first_release_s_directory_is_adopted_whole(released):
    for name in ("logs/chat-engine-failed.log", "logs/chat-2026.log", "engines/tmpabcdefgh/a"):
        (released / name).parent.mkdir(parents=True, exist_ok=True)
        (released / name).touch()
    answers, before = served_from(released), stored(released / "store")
    succeeds(*serve(released))
    with installed(released / "resources.db", released / "store") as site:
        asyncio.run(site.settle())
        assert not {"prepare", "train"} & {*site.steps}
        assert not site.home.unexplained
    assert (served_from(released), stored(released / "store")) == (answers, before)
    assert [path.name for path in released.glob("[le][on]g*/*")] == ["chat-2026.log"]
    own = [
        *released.glob("*.db"),
        *released.glob("store/v1/**/*"),
        released / "keys/client-shop-key",
    ]
    assert [path for path in own if path.stat().st_mode & 0o077] == []


def test_only_the_last_run_s_logs_are_cleared(model, tmp_path):
    state = StateDirectory(tmp_path / "state")
    succeeds(*serve(state.path, model))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "mine").touch()
    (state.workspaces / "tmpabcdefgh").symlink_to(elsewhere)
    (state.workspaces / "tmp12345678").mkdir()
    for name in ("chat-engine-failed.log", "chat-engine-failed.log.saved"):
        (state.logs / name).touch()
    succeeds(*serve(state.path, model))
    assert [path.name for path in state.logs.iterdir()] == ["chat-engine-failed.log.saved"]
    assert not (state.workspaces / "tmp12345678").exists()
    assert (elsewhere / "mine").exists()


@pytest.mark.parametrize("more", [(), ("--replace",)])
def test_a_key_is_not_written_through_a_link(project, more):
    (project / "keys/admin-key").symlink_to(project / "store/b")
    assert "is a link" in refusal("key", "admin", "--state", project, *more)
    assert (project / "store/b").read_text() == "mine"


def test_a_model_that_left_its_file_is_named_and_can_be_removed(model, tmp_path, caplog):
    state = tmp_path / "state"
    succeeds(*serve(state, model))
    assert "errata delete" not in caplog.text
    with installed(state / "resources.db", state / "store") as site:
        asyncio.run(site.repair("a", "one"))
    model.write_text(MODEL % "renamed")
    succeeds(*serve(state, model))
    assert "`errata delete model/chat` removes it" in caplog.text

    with installed(state / "resources.db", state / "store") as site:
        asyncio.run(site.settle())
        asyncio.run(site.database.delete_model(site.cache.models["chat"]))
        asyncio.run(site.settle())
        assert not site.engines
    assert not (state / "store/v1/chat").exists()
    assert [resource.name for resource in database.read(state / "resources.db")] == ["renamed"]


def test_deleting_the_last_model_is_no_loss_of_state(model, tmp_path):
    state = tmp_path / "state"
    succeeds(*serve(state, model))
    with installed(state / "resources.db", state / "store") as site:
        asyncio.run(site.repair("a", "one"))
        asyncio.run(site.database.delete_model(site.cache.models["chat"]))
    succeeds(*serve(state, model))
    assert [resource.name for resource in database.read(state / "resources.db")] == ["chat"]


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda path: path.rename(path.with_name("moved"))])
async def test_a_server_deletes_nothing_once_another_has_its_path(tmp_path, lose):
    first, second = StateDirectory(tmp_path / "state"), StateDirectory(tmp_path / "state")
    home = serving._LocalHome(first, SimpleNamespace(fact=str))
    with first.claimed():
        await home.require_resources()
        lose(first.path)
        with second.claimed(), pytest.raises(StepError, match="was deleted or moved"):
            await home.require_resources()
