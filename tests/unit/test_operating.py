"""What the operating commands work out for themselves, against the simulated lifecycle."""

import json
import subprocess
import sys
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import typer
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.lifecycle.state import Job
from errata.release import RELEASE
from errata.resources import Damage, Review, Rule
from errata.steps import Failure
from errata_cli.commands import options
from errata_cli.connect.kubectl import Kubectl, KubectlError
from errata_cli.connect.state import LocalState
from errata_cli.connect.target import Place, Snapshot
from errata_cli.doctor import resources, workloads
from errata_cli.errors import CommandError
from errata_cli.repairs import rollback
from errata_cli.weights.snapshot import ModelSnapshot
from tests.support import backups
from tests.support.lifecycle.world import World, succeed

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)


def snapshot(world):
    held = (world.model, *world.requests.values(), *world.revisions.values())
    return Snapshot(each.model_copy(deep=True) for each in held if each)


def served(world):
    return {(route.repair.question, route.repair.answer) for route in world.routes()}


def pairs(changes):
    return {(each.question, each.answer) for each in changes}


@seeded
@given(st.lists(st.tuples(st.sampled_from("++e-"), st.sampled_from("ABC")), min_size=4, max_size=8))
def test_a_rollback_does_what_it_said(moves):
    world = World()
    world.apply_model()
    for turn, (move, letter) in enumerate(moves):
        if move != "-":
            world.repair(letter.lower() + str(turn) * (move == "+"), f"{letter}?", f"answer{turn}")
            continue
        held, before = snapshot(world), served(world)
        routes = (route for route in world.routes() if route.repair.question == f"{letter}?")
        causes = (held.revisions.get(route.repair.introduced_by) for route in routes)
        named = next(causes, None) or held.models["chat"]
        if not before:
            continue
        said = rollback.plan(Place(kind="gateway"), held, named)
        world.withdraw(said.revision)
        assert [change.repair for change in said.undone] == [
            repair.name for repair in held.revisions[said.revision].introduced
        ]
        assert served(world) == before - pairs(said.undone) | pairs(said.restored)
        world.settle()
        assert pairs(said.restored) <= served(world)
        assert not pairs(said.undone) & served(world)


def test_a_model_s_rollback_passes_over_a_revision_that_only_retrained(world):
    for name in "abc":
        world.repair(name, f"{name}?", name)
    world.withdraw("chat-r1")
    world.settle()
    held = snapshot(world)
    assert not held.revisions["chat-r4"].introduced
    said = rollback.plan(Place(kind="gateway"), held, held.find("chat"))
    assert (said.revision, pairs(said.undone)) == ("chat-r3", {("c?", "c")})


def test_a_repair_whose_adapter_is_damaged_is_still_the_newest(world):
    for name in "ab":
        world.repair(name, f"{name}?", name)
    world.revisions["chat-r2"].status.damage = Damage(reason="AdapterMissing", message="Gone.")
    held = snapshot(world)
    assert len(held.routes) == 1
    assert rollback.plan(Place(kind="gateway"), held, held.find("chat")).revision == "chat-r2"


def test_a_damaged_revision_is_not_exported(world, tmp_path):
    world.repair("a", "A?", "a")
    world.revisions["chat-r1"].status.damage = Damage(reason="AdapterCorrupt", message="Changed.")
    held = ModelSnapshot(LocalState(backups.write_state(world, tmp_path)), "chat")
    for choose in (held.serving, lambda: held.exportable("chat-r1")):
        with pytest.raises(CommandError, match=r"chat-r1 is damaged \(AdapterCorrupt\)"):
            choose()


def test_a_name_of_two_kinds_is_not_guessed(world):
    world.apply("chat", "A?", "a")
    with pytest.raises(CommandError, match="model/chat or repair/chat"):
        snapshot(world).find("chat")


def test_doctor_names_a_review_rule_that_only_the_api_server_can_read(world):
    world.model.spec.review = Review(rules=[Rule(name="price", pattern=r"\Q$5\E")])
    (found,) = (each for each in resources.check(snapshot(world)) if each.level == "fault")
    assert "review rule price" in found.message


def test_doctor_tells_stalled_and_stuck_from_under_way():
    def faults():
        return [each.message for each in resources.check(snapshot(world)) if each.level == "fault"]

    def start(ago, perform):
        started = World()
        started.now, started.perform = datetime.now(UTC) - ago, perform
        started.apply_model()
        started.apply("a", "A?", "a")
        started.settle(until=lambda: started.started("train"))
        started.reconcile()
        return started

    def hang(step):
        return Job() if step.task.kind == "train" else succeed(step)

    world = start(timedelta(minutes=5), hang)
    assert faults() == []
    world = start(timedelta(hours=2), hang)
    assert "a has been under way" in faults()[0]
    world.apply("b", "B?", "b")
    assert "b has no status" in faults()[1]
    world = start(timedelta(0), lambda _: Failure(reason="HubRefused", message="No such repo."))
    assert "chat is stalled (HubRefused)" in faults()[0]


def test_doctor_asks_each_gateway_about_its_database_and_lets_an_unused_claim_wait(monkeypatch):
    def found(check):
        return [(f.level, f.message) for f in workloads.pods(Kubectl("ns")) if f.check == check]

    def item(name, status, **spec):
        labels = {"app.kubernetes.io/name": "errata", "app.kubernetes.io/component": "gateway"}
        return {"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status}

    def run(_, verb, what, path, *__, **___):
        if what != "--raw":
            return json.dumps({"items": items[what]}).encode()
        if (state := states[path]) is None:
            raise KubectlError("Forbidden")
        return json.dumps({"status": "ok", "history": state}).encode()

    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    items = {
        "pods": [item("a", ready), item("b", ready), item("starting", {"phase": "Pending"})],
        "persistentvolumeclaims": [item("data", {"phase": "Pending"})],
    }
    a, b = (f"/api/v1/namespaces/ns/pods/{name}:8080/proxy/readyz" for name in "ab")
    monkeypatch.setattr(Kubectl, "run", run)
    states = {a: "ok", b: "ok"}
    assert found("history") == [("ok", "Its database works.")]
    states[b] = "its disk is full"
    assert found("history") == [("fault", "The gateway cannot use its database: its disk is full.")]
    states[a] = None
    assert [level for level, _ in found("history")] == ["skipped"]

    assert found("claims") == [("ok", "pvc/data is Pending, and no pod uses it yet.")]
    items["pods"][2]["spec"]["volumes"] = [{"persistentVolumeClaim": {"claimName": "data"}}]
    assert found("claims") == [("fault", "pvc/data is Pending, not Bound.")]


@seeded
@given(
    st.integers(0, 99), st.integers(0, 99), st.integers(0, 99), st.text("019.hms -e", max_size=6)
)
def test_durations(hours, minutes, seconds, junk):
    assert options.seconds(f"{hours}h{minutes}m{seconds}s") == hours * 3600 + minutes * 60 + seconds
    assert options.seconds(str(seconds)) == seconds
    with pytest.raises(typer.BadParameter):
        options.seconds(f"{junk}x")


@seeded
@given(st.integers(1, 999), st.integers(0, 23), st.text("0129-:T+Zdhw /", max_size=12))
def test_an_expiry_is_a_later_time_or_is_refused(days, hours, junk):
    now = datetime(2027, 1, 2, tzinfo=UTC)
    then = now + timedelta(days=days, hours=hours)
    for text in (f"{days}d{hours}h", f"{then:%Y-%m-%d %H:%M}", f"{then:%Y-%m-%dt%H:%M:%Sz}"):
        assert options.expiry(text, now) == then.isoformat()
    assert options.expiry("2027-03-01T01:00:00+01:00", now) == options.expiry("2027-03-01", now)
    for text in ("30", "20270301", "0d", "2027-02-30", "999999999w", f"{junk}?"):
        with pytest.raises(typer.BadParameter):
            options.expiry(text, now)


@pytest.mark.parametrize("name", ["repair", "restore"])
def test_help_is_light_and_named_as_it_was_run(name):
    code = "from errata_cli.main import app; app(prog_name='kubectl-errata')"
    command = [sys.executable, "-X", "importtime", "-c", code, name, "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert f"kubectl errata {name}" in result.stdout
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "openai", "aiohttp", "errata.resources", "errata_gateway"}


def test_the_package_and_the_chart_have_the_code_s_release():
    assert tomllib.loads(Path("pyproject.toml").read_text())["project"]["version"] == RELEASE
    assert yaml.safe_load(Path("charts/errata/Chart.yaml").read_text())["appVersion"] == RELEASE
