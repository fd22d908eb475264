"""The two commands on state directories, and what they make of a file that is not right."""

import hashlib
import json
import shutil
import stat
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

import pytest
from filelock import FileLock
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.resources import ModelSource
from errata_cli.backup import archive
from errata_cli.connect import cluster
from errata_cli.connect.kubectl import KubectlError
from errata_cli.connect.state import LocalState
from errata_cli.errors import CommandError
from errata_cli.local import database
from errata_gateway.resources.cache import ResourceCache
from tests.formats.snapshots import leaves
from tests.support import backups
from tests.support.backups import PHASES, refusal, rows, served, served_from, stored, succeeds

FIRST_RELEASE = Path(__file__).parents[2] / "formats" / "backup-v1.zip"


@pytest.fixture
def state(world, tmp_path):
    world.repair("a", "Q?", "one")
    return backups.write_state(world, tmp_path / "state")


def test_the_first_format_is_restored_and_backed_up_again(tmp_path):
    state, file = tmp_path / "state", tmp_path / "backup"
    assert "history and the reviews are restored" in succeeds(
        "restore", FIRST_RELEASE, "--state", state
    )
    requests = [r for r in database.read(state / "resources.db") if r.kind == "RepairRequest"]
    assert {each.name: each.phase for each in requests} == PHASES
    answers = {name: answer for name, (_, answer, *_) in served_from(state).items()}
    assert answers == {"kept": "Noted", "edited": "second", "new": "newer"}
    files = stored(state / "store")
    assert all(
        f"v1/chat/adapters/{d}/adapter.gguf" in files for *_, d in served_from(state).values()
    )
    assert rows(state / "history.db", "SELECT item, reply FROM errata_review_texts") == [
        (3, b"\x00\xff")
    ]
    assert not rows(state / "history.db", "SELECT * FROM errata_sessions")
    assert "restored before" in succeeds("restore", FIRST_RELEASE, "--state", state, "--no-history")

    assert "not encrypted" in succeeds("backup", file, "--state", state)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with archive.reading(file) as again, archive.reading(FIRST_RELEASE) as first:
        assert served(again.models[0].resources) == served_from(state)
        assert again.index.models["chat"].parcels == first.index.models["chat"].parcels
        kept = [leaves(json.loads(line)) for line in again.history()]
        for line in first.history():
            assert any(leaves(json.loads(line)) <= row for row in kept)


def test_a_history_that_is_not_in_the_directory_is_said_to_be_missing(state, tmp_path):
    assert "  the history and the reviews" in succeeds(
        "backup", tmp_path / "file", "--state", state
    )
    assert not (state / "history.db").exists()


def test_nothing_is_overwritten(state, tmp_path):
    (file := tmp_path / "backup").write_text("mine")
    assert "--force" in refusal("backup", file, "--state", state)
    assert file.read_text() == "mine"
    before = served_from(state), stored(state / "store")
    assert "ModelSource chat exists" in refusal("restore", FIRST_RELEASE, "--state", state)
    with FileLock(state / "lock"):
        assert "Stop it first" in refusal("restore", FIRST_RELEASE, "--state", state)
    assert (served_from(state), stored(state / "store")) == before


def test_a_promotion_during_a_backup_is_followed(world, state, tmp_path, monkeypatch):
    read = LocalState.resources

    def overtaken(site, **how):
        monkeypatch.setattr(LocalState, "resources", read)
        found = read(site, **how)
        del world.requests["a"]
        world.repair("a", "Q?", "two")
        shutil.rmtree(state)
        backups.write_state(world, state)
        return found

    monkeypatch.setattr(LocalState, "resources", overtaken)
    said = succeeds("backup", tmp_path / "backup", "--state", state, "--no-history", "--no-bases")
    assert "the base of chat" in said
    with archive.reading(tmp_path / "backup") as opened:
        assert served(opened.models[0].resources)["a"][1] == "two"
        assert {
            each.directory.name for each in opened.index.models["chat"].parcels
        } == world.adapters


@pytest.mark.parametrize(
    ("area", "harm", "cause"),
    [
        (
            "bases",
            lambda path: (path / "model.gguf").write_text("hf://org/modem"),
            "does not match",
        ),
        ("adapters", shutil.rmtree, "the store does not hold"),
    ],
)
def test_a_damaged_store_leaves_the_earlier_backup(state, tmp_path, area, harm, cause):
    (file := tmp_path / "backup").write_text("earlier")
    harm(*(state / "store/v1/chat" / area).iterdir())
    assert cause in refusal("backup", file, "--state", state, "--no-history", "--force")
    assert file.read_text() == "earlier"
    assert sorted(each.name for each in tmp_path.iterdir()) == ["backup", "state"]


def test_local_resources_are_restored_all_or_none(world, tmp_path):
    held = database.Database(tmp_path / "resources.db", ResourceCache())
    with closing(held), pytest.raises(AttributeError):
        held.restore([world.model, None])
    assert not database.read(tmp_path / "resources.db")


def _parcel(index):
    return index["models"]["chat"]["parcels"][0]


def _rename(mapping, name):
    mapping[name] = mapping.pop(next(iter(mapping)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda index: index.update(version=2), "newer Errata (format 2)"),
        (lambda index: _rename(index["models"], "../chat"), "lower-case letters"),
        (lambda index: _parcel(index)["directory"].update(name=".."), "directory.name"),
        (lambda index: _parcel(index)["directory"].update(area="steps"), "directory.area"),
        (lambda index: _rename(_parcel(index)["manifest"]["files"], "../x"), "inside the"),
        (lambda index: _rename(_parcel(index)["manifest"]["files"], "/x"), "inside the"),
        (lambda index: _rename(_parcel(index)["manifest"]["files"], "x"), "no item named"),
        (lambda index: index["history"].update(sha256="0" * 64), "does not match"),
        (lambda index: index["models"]["chat"]["resources"].update(sha256="0" * 64), "not match"),
    ],
)
def test_a_file_that_is_not_right_is_refused_before_anything_changes(tmp_path, change, cause):
    with ZipFile(FIRST_RELEASE) as good, ZipFile(tmp_path / "backup", "w") as bad:
        change(index := json.loads(good.read("backup.json")))
        for name in good.namelist():
            bad.writestr(name, json.dumps(index) if name == "backup.json" else good.read(name))
    assert cause in refusal("restore", tmp_path / "backup", "--state", tmp_path / "state")
    assert not (tmp_path / "state").exists()


def zipped_again(path, change, method=0):
    with ZipFile(FIRST_RELEASE) as good, ZipFile(path, "w", method) as other:
        change(members := {name: good.read(name) for name in reversed(good.namelist())})
        for name, content in members.items():
            other.writestr(name, content)
    return path


def test_another_program_may_zip_it_again(tmp_path):
    more = {"models/": b"", "__MACOSX/._backup.json": b"x", "../outside": b"x"}
    file = zipped_again(tmp_path / "backup", lambda members: members.update(more), ZIP_LZMA)
    succeeds("restore", file, "--state", tmp_path / "state")
    assert len(served_from(tmp_path / "state")) == 3
    assert sorted(each.name for each in tmp_path.iterdir()) == ["backup", "state"]

    content = bytearray(file.read_bytes())
    content[content.index(b"backup.json") + len("backup.json") + 4] = 0xFF  # LZMA's own settings.
    file.write_bytes(content)
    assert "damaged" in refusal("restore", file, "--state", tmp_path / "other")


@pytest.mark.parametrize(
    ("edit", "with_digest", "cause"),
    [
        (lambda text: text + b"more", False, "does not match its size"),
        (lambda text: text.removesuffix(b"null\n"), True, "has no end"),
        (lambda text: text + text, True, "is damaged"),
        (lambda text: b'["errata_feedback", \n' + text, True, "is damaged"),
        (lambda text: b'["errata_evidence", {"request": []}]\n' + text, True, "1.request"),
    ],
)
def test_an_edited_history_is_refused_before_anything_changes(tmp_path, edit, with_digest, cause):
    def change(members):
        text = members["history.jsonl"] = edit(members["history.jsonl"])
        if with_digest:
            entry = {"sha256": hashlib.sha256(text).hexdigest(), "size": len(text)}
            index = json.loads(members["backup.json"]) | {"history": entry}
            members["backup.json"] = json.dumps(index)

    file = zipped_again(tmp_path / "backup", change)
    assert cause in refusal("restore", file, "--state", tmp_path / "state")
    assert not (tmp_path / "state").exists()


def test_what_a_restore_would_refuse_does_not_replace_a_backup(state, tmp_path, monkeypatch):
    (file := tmp_path / "backup").write_text("earlier")
    monkeypatch.setattr(archive.Writer, "finish", lambda *_: None)
    assert "The new backup" in refusal("backup", file, "--state", state, "--no-history", "--force")
    assert file.read_text() == "earlier"


def test_a_newer_release_s_field_is_not_left_out_unnoticed(world):
    item = world.model.document()
    item["metadata"]["managedFields"] = []
    assert cluster.parse(ModelSource, item, exact=True) == world.model
    item["spec"]["runtime"]["novelty"] = True
    with pytest.raises(KubectlError, match=r"spec\.runtime\.novelty"):
        cluster.parse(ModelSource, item, exact=True)


def test_resources_past_the_limit_are_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MOST_JSON_BYTES", 5000)
    assert "resources.json is larger" in refusal("restore", FIRST_RELEASE, "--state", tmp_path)


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.integers(0, 255))
def test_a_changed_or_cut_file_is_refused_or_reads_the_same(tmp_path, place, flipped):
    content = bytearray(FIRST_RELEASE.read_bytes())
    place %= len(content)
    content[place] ^= flipped
    (tmp_path / "backup").write_bytes(content if flipped % 4 else content[:place])
    with archive.reading(FIRST_RELEASE) as good:
        try:
            with archive.reading(tmp_path / "backup") as read:
                assert (read.index, read.models) == (good.index, good.models)
        except CommandError as error:
            assert str(tmp_path / "backup") in str(error)  # noqa: PT017 - either outcome is right
