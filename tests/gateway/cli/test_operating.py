"""status, repair, describe, approve, rollback, history and doctor, against the real gateway."""

import asyncio
import json
import os
import shutil
import signal
import socket
import sys

import pytest
import yaml
from typer.testing import CliRunner

from errata.resources import Pod
from errata_cli import defaults
from errata_cli.main import app
from errata_cli.output import terminal
from errata_cli.repairs import following
from errata_gateway.history import History
from tests.gateway.gateway import FOUND, get, until
from tests.support.asking import MOON
from tests.support.lifecycle.world import HARMFUL
from tests.support.suites import looking_after

ASK = ("repair", "Who?", "--answer", "Her")
# As in an install without extras.
LIGHT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
heavy = "errata_gateway errata_trainer fastapi filelock kubernetes numpy orjson torch uvloop"
class Missing:
    def find_spec(self, name, *_):
        if name in heavy.split():
            raise ModuleNotFoundError(name=name.removeprefix("errata_"))
sys.meta_path.insert(0, Missing())
from errata_cli.main import app
for each in ("status", "history", "doctor", "describe moon", "rollback chat --dry-run", "serve"):
    assert (app(each.split(), standalone_mode=False) or 0) == (each == "serve")
assert app(["approve", "moon"], standalone_mode=False) == 0
assert not app(["export"], standalone_mode=False)
app()
"""


@pytest.fixture(autouse=True)
def at_the_default_address(gateway, monkeypatch, tmp_path):
    monkeypatch.setattr(defaults, "LOCAL_URL", gateway.url)
    monkeypatch.setitem(following._PAUSE, "gateway", 0.02)
    monkeypatch.setenv("ERRATA_API_KEY", gateway.admin.api_key)
    monkeypatch.delenv("ERRATA_URL", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))


async def errata(*arguments, text=None):
    invoke = CliRunner().invoke
    return await asyncio.to_thread(
        invoke, app, [*map(str, arguments)], text, catch_exceptions=False
    )


async def parsed(*arguments):
    result = await errata(*arguments, "-o", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def made(gateway):
    return [each for each in gateway.cache.requests.values() if each.name != "moon"]


async def proposed(*more):
    return (await parsed("repair", "Who?", "--propose", "--no-wait", *more))["name"]


async def test_status_describe_and_history_show_a_repair(gateway):
    result = await errata("status")
    assert result.stderr == f"Using the gateway at {gateway.url}.\n"
    rows = [line.split() for line in result.stdout.splitlines()]
    assert rows[1][:5] == ["chat", "llama.cpp", "1/1", "Serving", "1"]
    assert rows[4][:5] == ["moon", "chat", "Accepted", "Promoted", "chat-r1"]

    repair = await parsed("describe", "moon")
    assert (repair["before"], repair["after"]) == ("Wrong.", MOON["answer"])
    assert (repair["evidence"]["kind"], repair["verdict"]["accepted"]) == ("answer", True)
    for spelling in (["repair", "moon"], ["repairrequest.errata.dev/moon"]):
        assert yaml.safe_load((await errata("-oyaml", "describe", *spelling)).stdout) == repair
    assert "Before:     Wrong." in (await errata("history", "--revision", 1)).stdout
    assert "Ready=True" in (await errata("describe", "chat")).stdout
    (revision,) = (await parsed("history", "modelsource/chat"))["revisions"]
    assert revision["introduced"] == [{"repair": "moon", **MOON}]


async def test_a_reviewer_sees_a_model_without_what_may_be_secret(gateway):
    model = gateway.cache.models["chat"]
    model.spec.runtime.args = ["--api-key=hush"]
    model.spec.steps.train = Pod(env=[{"name": "TOKEN", "value": "hush"}])
    model.metadata.annotations = {"last-applied": "hush"}
    assert "hush" not in str(await get(gateway.reviewer, "/modelsources"))
    refused = await errata("status", "--key", gateway.client.api_key)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert "reviewer role" in refused.stderr


@pytest.mark.parametrize(
    ("phase", "reason", "code", "again"),
    [
        ("Skipped", "AlreadyCorrect", 0, False),
        ("Rejected", "NotLearned", 3, True),
        ("Skipped", "NeedsContext", 4, True),
        ("Failed", "Crashed", 5, True),
        ("AwaitingApproval", "AnswerUncertain", 6, False),
        ("RolledBack", "RevisionWithdrawn", 7, True),
        ("Expired", "Expired", 7, True),
    ],
)
async def test_the_exit_code_says_the_outcome(gateway, phase, reason, code, again):
    running = asyncio.create_task(errata(*ASK, "-o", "json"))
    await until(lambda: made(gateway))
    gateway.report(made(gateway)[0].name, phase, reason)
    result = await running
    assert (result.exit_code, json.loads(result.stdout)["reason"]) == (code, reason)
    await errata(*ASK, "--no-wait")
    assert len(made(gateway)) == 1 + again


async def test_a_timeout_or_ctrl_c_loses_nothing_even_in_a_light_install(gateway):
    late = await errata(*ASK, "--timeout", "0.1s", "-o", "json")
    assert (late.exit_code, json.loads(late.stdout)["phase"]) == (124, "Pending")
    (request,) = made(gateway)
    gateway.report(request.name, "Training", "Queued")

    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", LIGHT, *ASK),
        env=os.environ | {"ERRATA_URL": gateway.url},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    said = await child.stderr.readuntil(b"Training (Queued)")
    child.send_signal(signal.SIGINT)
    shown, _ = await asyncio.wait_for(child.communicate(), 60)
    assert (child.returncode, len(made(gateway))) == (130, 1)
    assert b"`serve` needs the local extra" in said
    assert request.name.encode() in shown

    done = await errata("repair", MOON["question"], "-a", MOON["answer"])
    assert (done.exit_code, len(made(gateway))) == (0, 1)
    assert f"After:        {MOON['answer']}" in done.stdout


async def test_a_document_is_read_as_it_was_saved(gateway, tmp_path):
    (file := tmp_path / "staff.md").write_text("Zoë\r\nleads.\r\n", "utf-16", newline="")
    await proposed("-d", file, "-p", "Which?", "--system", "Be brief.", "--no-lookup")
    spec = made(gateway)[0].spec
    assert spec.documents[0].document() == {"name": "staff.md", "text": "Zoë\nleads.\n"}
    assert (spec.paraphrases, spec.context[0].content, spec.lookup) == (
        ["Which?"],
        "Be brief.",
        False,
    )


async def test_bad_input_changes_nothing(gateway):
    for arguments, code, complaint in [
        (("repair", " "), 1, "question: must not be blank"),
        (("repair", "Who\udcff?"), 1, "not UTF-8"),
        (("repair", "Who?", "--answer", ""), 1, "answer: must not be blank"),
        (("repair", "Who?", "--note", ""), 2, "--note is empty"),
        ((*ASK, "--model", "chta"), 1, "There are: chat"),
        ((*ASK, "-d", "absent.txt"), 1, "absent.txt: No such file"),
        ((*ASK, "--timeout", "soon"), 2, "as in 90s"),
        ((*ASK, "-n", ""), 2, "--namespace is empty"),
        (("-n", "errata", *ASK, "--key", "k"), 2, "do not go with"),
        (("-n", "errata", *ASK), 1, "kubectl is not on PATH"),
        (("-n", "errata", "--", *ASK), 1, "kubectl is not on PATH"),
        (("-n", "errata", "import", "-"), 2, "No such option"),
        ((*ASK, "--expires", "1/3/2040"), 2, "as in 2027-03-01"),
        ((*ASK, "--expires", "2020-01-01"), 2, "has passed"),
        ((*ASK, "--application", "My Shop"), 1, "applications.0"),
        (("describe", "moon?limit=1"), 1, "There is no"),
        (("matches", "--review"), 2, "needs a terminal"),
        (("describe", "pod/moon"), 1, "not a kind"),
        (("rollback", "chat-r9"), 1, "no model, repair or revision named"),
        (("approve", "moon", "--answer", "Him"), 1, "does not wait for approval"),
    ]:
        result = await errata(*arguments)
        assert (result.exit_code, result.stdout, made(gateway)) == (code, "", []), arguments
        assert complaint in result.stderr


async def test_users_text_stays_text(gateway):
    text = "[bold]A[/x]\x1b]0;title\x07\x9b2J\u202e\nVerdict:      passed"
    name = await proposed("--answer", text, "-p", text)
    gateway.report(name, "AwaitingApproval", text, **FOUND | {"quote": text})
    for command in (["status"], ["describe", name], ["doctor"], ["approve", name]):
        for form in ("text", "json", "yaml"):
            shown = (await errata(*command, "-o", form)).output
            assert not set(shown) & set("\x1b\x07\x9b\u202e")
            assert "\nVerdict:" not in shown
    assert "[bold]A[/x]" in (await errata("describe", name)).stdout


async def test_approval_keeps_found_evidence_and_needs_an_uncertain_answer_spelt_out(gateway):
    name = await proposed("--note", "It is Her.")
    gateway.report(name, "AwaitingApproval", "AnswerUncertain", **FOUND | {"outcome": "Uncertain"})
    assert '"Her" is uncertain' in (await errata("approve", name)).stderr
    gateway.report(name, "AwaitingApproval", "ApprovalRequired", **FOUND)
    result = await errata("approve", name, "--answer", "Her")
    assert "To train:     Her" in result.stderr
    spec = made(gateway)[0].spec
    assert (result.exit_code, spec.approved, spec.answer) == (0, True, None)
    assert "approved already" in (await errata("approve", name)).stderr


async def test_only_what_was_shown_is_approved(gateway, monkeypatch):
    name = await proposed("--note", "It is Her.")
    version = made(gateway)[0].metadata.resource_version
    gateway.report(name, "AwaitingApproval", "ApprovalRequired", **FOUND)
    assert "has changed" in (await errata("approve", name, "--resource-version", version)).stderr

    async def change():
        gateway.report(name, "AwaitingApproval", "ApprovalRequired", **FOUND | {"answer": "Him"})

    loop = asyncio.get_running_loop()
    meanwhile = lambda *_, **__: asyncio.run_coroutine_threadsafe(change(), loop).result()  # noqa: E731
    monkeypatch.setattr(terminal, "confirm", meanwhile)
    assert "has changed" in (await errata("approve", name)).stderr
    assert not made(gateway)[0].spec.approved


async def test_a_rollback_says_what_else_it_undoes_and_takes_an_admin(gateway, world):
    world.apply("a", "A?", "a")
    world.repair("b", "B?", "b")
    world.repair("bad", "C?", HARMFUL)
    gateway.show(world)

    def withdrawn():
        return [name for name, each in gateway.cache.revisions.items() if each.spec.withdrawn]

    preview = (await errata("rollback", "chat-r2", "--dry-run")).stdout
    assert ("b: B? -> b" in preview, "moon" in preview) == (True, False)
    assert "never served" in (await errata("rollback", "chat-r3")).stderr
    assert "admin" in (await errata("rollback", "chat", "--key", gateway.reviewer.api_key)).stderr
    assert (await parsed("rollback", "chat", "--dry-run"))["revision"] == "chat-r2"
    assert not withdrawn()
    for _ in range(2):
        assert (await parsed("rollback", "chat-r2", "--yes"))["withdrawn"]
        assert withdrawn() == ["chat-r2"]


@pytest.mark.parametrize("scenario", looking_after.SCENARIOS)
async def test_looking_after_a_repair(gateway, world, monkeypatch, scenario):
    looking_after.fill(world)
    gateway.show(world)
    await asyncio.to_thread(scenario, looking_after.Command(monkeypatch))


async def test_a_model_is_deleted_only_with_its_repairs_confirmed(gateway):
    assert "has 1 repair, which would go" in (await errata("delete", "model/chat")).stderr
    assert list(gateway.cache.models) == ["chat"]
    deleted = await parsed("delete", "model", "chat", "--cascade")
    assert (deleted["models"], gateway.cache.models) == ([{"model": "chat", "repairs": 1}], {})


async def test_hits_and_near_matches_are_shown_and_a_match_is_accepted(gateway, monkeypatch):
    near = "Who was the first person to walk on the Moon?"
    for question in (MOON["question"], MOON["question"], near):
        await gateway.ask(question)
    async with asyncio.timeout(20):
        while (shown := await parsed("describe", "moon"))["hits"] < 2 or not shown["nearMatches"]:
            await asyncio.sleep(0.1)
    assert (shown["hits"], shown["nearMatches"][0]["question"]) == (2, near)
    assert (await parsed("status"))["repairs"][0]["hits"] == 2
    assert near in (await errata("matches")).stdout

    monkeypatch.setattr(terminal, "attended", lambda: True)
    await errata("matches", "moon", "--review", text="x\n\n")
    assert gateway.cache.requests["moon"].spec.paraphrases == []
    await errata("matches", "moon", "--review", text="a\n")
    assert gateway.cache.requests["moon"].spec.paraphrases == [near]
    assert (await parsed("matches"))["matches"] == []


async def test_a_flag_is_listed_and_can_keep_its_conversation(gateway):
    turns = [("user", "I bought the blue kettle."), ("assistant", "Good."), ("user", "Is it safe?")]
    messages = [{"role": role, "content": text} for role, text in turns]
    completion, _ = await gateway.ask("", messages=messages)
    name = (await gateway.flag(completion, answer="Yes."))["repair"]
    (flagged,) = (await parsed("flagged"))["questions"]
    assert (flagged["question"], flagged["waiting"]) == ("Is it safe?", [name])
    assert "Proposed:     Yes." in (await errata("flagged")).stdout
    assert "--keep-context" in (await errata("approve", name)).stderr
    assert "after the very same" in (await errata("approve", name, "--keep-context")).stderr
    spec = gateway.cache.requests[name].spec
    assert (spec.approved, len(spec.context)) == (True, 2)


async def test_doctor_finds_a_wrong_key_no_server_a_broken_engine_and_a_full_disk(
    gateway, tmp_path, monkeypatch
):
    async def faults(*more):
        result = await errata("doctor", "-o", "json", *more)
        found = {
            f["check"]: f for f in json.loads(result.stdout)["findings"] if f["level"] == "fault"
        }
        assert result.exit_code == bool(found)
        assert all(each["fix"] for each in found.values())
        return found

    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=2**33))
    assert await faults() == {}
    with monkeypatch.context() as patched:
        full = property(lambda _: "it is full", lambda *_: None)
        patched.setattr(History, "trouble", full, raising=False)
        assert "cannot use its database: it is full" in (await faults())["history"]["message"]
    assert list(await faults("--key", "wrong")) == ["key"]
    monkeypatch.delenv("ERRATA_API_KEY")
    assert "needs a key" in (await faults())["key"]["message"]

    (tmp_path / "llama-server").write_text("#!/bin/sh\necho no libggml >&2; exit 1")
    (tmp_path / "llama-server").chmod(0o755)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        found = await faults("--url", f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert list(found) == ["server", "engine", "disk"]
    assert "no libggml" in found["engine"]["message"]
