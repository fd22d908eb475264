"""`errata serve -f` writes what its files have changed, and leaves the rest as people left it."""

import copy
import logging
import os
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.resources import Condition
from errata_cli.local import applying, database
from errata_gateway.resources.cache import ResourceCache
from tests.formats.snapshots import execute
from tests.support.backups import refusal, succeeds

MODEL = {"source": {"uri": "hf://org/model"}}
DESK = {"question": "Who runs the Zorb help desk?", "answer": "Tom", "approved": False}
CHANNEL = {"question": "Which Slack channel is for Zorb support?", "answer": "Use #help"}


class Project:
    def __init__(self, directory):
        self.state, self.file = directory / "state", directory / "resources.yaml"

    def write(self, model=MODEL, **repairs):
        documents = [("ModelSource", "chat", model)] if model else []
        common = {"model": "chat", "lookup": False}
        documents += [("RepairRequest", name, common | spec) for name, spec in repairs.items()]
        self.file.write_text(
            yaml.dump_all({"kind": k, "metadata": {"name": n}, "spec": s} for k, n, s in documents)
        )

    def words(self):
        return "serve", "--state", self.state, "--port", 0, "-f", self.file

    def start(self, **contents):
        if contents:
            self.write(**contents)
        succeeds(*self.words())
        return {held.name: held for held in database.read(self.state / "resources.db")}

    @contextmanager
    def opened(self):
        cache = ResourceCache()
        with closing(database.Database(self.state / "resources.db", cache)) as held:
            yield held, cache.models | cache.requests

    def edit(self, name, **fields):
        with self.opened() as (held, resources):
            spec = resources[name].spec
            edited = spec.model_validate(spec.document() | fields)
            held.apply(resources[name].model_copy(update={"spec": edited}))

    def delete(self, name):
        with self.opened() as (held, resources):
            held.delete(resources[name])

    def downgrade(self):
        """To what the first release would have left, having last started just now."""
        with self.opened() as (held, resources):
            ready = {"type": "Ready", "status": "True", "reason": "Serving", "message": ""}
            now = {"observed_generation": 1, "last_transition_time": datetime.now(UTC)}
            resources["chat"].status.conditions = [Condition(**ready, **now)]
            held.write_status(resources["chat"])
        script = "DROP TABLE applied; DROP TABLE facts; PRAGMA user_version = 1"
        execute(self.state / "resources.db", script)
        (self.state / "errata-state.txt").unlink()
        (self.state / "lock").touch()

    def dated(self, seconds):
        os.utime(self.file, (time.time() + seconds,) * 2)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.start(desk=DESK, channel=CHANNEL)
    project.edit("desk", approved=True, answer="Priya")
    return project


@pytest.mark.parametrize("between", ["nothing", "upgrade", "restore"])
def test_an_approval_and_a_deletion_outlive_restarts(project, tmp_path, between, caplog):
    caplog.set_level(logging.INFO)
    project.delete("channel")
    if between == "upgrade":
        project.downgrade()
    if between == "restore":
        succeeds("backup", tmp_path / "backup.zip", "--state", project.state, "--no-history")
        project.state = tmp_path / "restored"
        succeeds("restore", tmp_path / "backup.zip", "--state", project.state)
    for _ in range(2):
        held = project.start()
        assert held.keys() == {"chat", "desk"}
        desk = held["desk"]
        assert (desk.spec.approved, desk.spec.answer, desk.metadata.generation) == (
            True,
            "Priya",
            2,
        )
        project.dated(60)
    assert "channel stays deleted" in caplog.text
    assert not any(b"#help" in path.read_bytes() for path in project.state.glob("resources.db*"))


def test_a_deleted_repair_returns_once_its_file_changes_it(project):
    project.delete("channel")
    succeeds("serve", "--state", project.state, "--port", 0)
    assert "channel" not in project.start(desk=DESK | {"note": "New"}, channel=CHANNEL)
    assert "channel" in project.start(desk=DESK, channel=CHANNEL | {"answer": "Use #ask"})

    project.delete("channel")
    project.start(desk=DESK)
    assert "channel" in project.start(desk=DESK, channel=CHANNEL | {"answer": "Use #ask"})


def test_only_the_fields_that_the_file_changes_are_written(project):
    project.edit("channel", withdrawn=True, exclusions=["Which channel is for sales?"])
    more = {"paraphrases": ["Who is in charge?"]}
    held = project.start(desk=DESK | more, channel=CHANNEL | more)
    assert held["desk"].spec.paraphrases == more["paraphrases"]
    assert (held["desk"].spec.approved, held["desk"].spec.answer) == (True, "Priya")

    channel = project.start(desk=DESK, channel=CHANNEL)["channel"].spec
    assert (channel.withdrawn, len(channel.exclusions), channel.paraphrases) == (True, 1, [])


@pytest.mark.parametrize(
    ("change", "approved", "answer"),
    [
        ({"answer": "Sam"}, False, "Sam"),
        ({"answer": "Sam", "approved": True}, True, "Sam"),
        ({"question": "Who cleans the desk?"}, False, "Priya"),
        ({"question": "Who cleans the desk?", "approved": True}, False, "Priya"),
    ],
)
def test_an_approval_does_not_pass_to_what_nobody_has_seen(project, change, approved, answer):
    spec = project.start(desk=DESK | change)["desk"].spec
    assert (spec.approved, spec.answer) == (approved, answer)


@pytest.mark.parametrize("upgrade", [False, True])
def test_a_model_keeps_its_tuning_and_loses_what_its_file_drops(project, upgrade):
    project.start(model=MODEL | {"runtime": {"contextSize": 1024}, "review": {}})
    project.edit("chat", tuning={"run": "first"})
    if upgrade:
        project.downgrade()
    spec = project.start(model=MODEL | {"suspend": True})["chat"].spec
    assert (spec.runtime.context_size, spec.review, spec.suspend) == (8192, None, True)
    assert spec.tuning.run == "first"


def test_a_file_that_changes_with_the_upgrade_is_applied(project):
    project.downgrade()
    project.write(
        desk=DESK, channel=CHANNEL | {"answer": "Use #ask"}, new=DESK | {"approved": True}
    )
    project.dated(60)
    held = project.start()
    specs = {
        name: (held[name].spec.approved, held[name].spec.answer) for name in held.keys() - {"chat"}
    }
    assert specs == {"desk": (True, "Priya"), "channel": (True, "Use #ask"), "new": (True, "Tom")}


def test_a_repair_that_may_have_been_deleted_before_the_upgrade_waits_for_a_person(project):
    project.delete("channel")
    project.write(model=None, channel=CHANNEL)
    project.dated(-60)
    project.downgrade()
    for _ in range(2):
        assert not project.start()["channel"].spec.approved


def test_a_file_is_applied_whole_or_not_at_all(project):
    before = project.start()
    project.write(new=DESK, desk=DESK | {"model": "other"})
    assert "spec.model cannot be changed" in refusal(*project.words())
    assert {held.name: held for held in database.read(project.state / "resources.db")} == before


_values = st.integers(0, 2)
_trees = st.fixed_dictionaries(
    {"inner": st.dictionaries(st.sampled_from("ab"), _values)}, optional={"c": _values}
)


@settings(max_examples=200)
@given(_trees, _trees, _trees)
def test_each_field_follows_the_file_if_that_changed_it_and_else_stays(last, stated, held):
    merged = applying._merged(applying._digests(last), stated, copy.deepcopy(held))
    for pick in (
        lambda t: t.get("c"),
        lambda t: t["inner"].get("a"),
        lambda t: t["inner"].get("b"),
    ):
        assert pick(merged) == pick(held if pick(last) == pick(stated) else stated)
