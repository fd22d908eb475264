"""`errata import` and `errata export` against the real gateway."""

import asyncio
import json

import openai
import pytest
from typer.testing import CliRunner

from errata.repair.rows import MOST_ROWS, Row
from errata.resources import Metadata, RepairRequest, RepairRequestSpec
from errata_cli.connect.gateway import Gateway
from errata_cli.main import app
from errata_cli.rows import exporting, sending
from errata_gateway.repairs.batches import BatchImport
from errata_gateway.repairs.service import RepairService
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.keys import Caller, Role
from tests.gateway.gateway import FOUND, get, post, until
from tests.support.asking import MOON


async def errata(gateway, *arguments, text=None, key=None):
    options = ["--url", gateway.url, "--key", key or gateway.reviewer.api_key]
    return await asyncio.to_thread(
        CliRunner().invoke, app, [*map(str, arguments), *options], text, catch_exceptions=False
    )


async def send(gateway, answer="Her", name=None, **more):
    row = {"name": name, "spec": {"model": "chat", "question": "Who?", "answer": answer} | more}
    (receipt,) = (await post(gateway.reviewer, "/repairs/batch", {"rows": [row]}))["data"]
    return receipt["change"], receipt.get("name") or receipt["message"]


def made(gateway):
    return [each for each in gateway.cache.requests.values() if each.name != "moon"]


async def test_an_import_names_bad_rows_waits_and_can_be_run_again(gateway):
    text = f"question,answer\n{MOON['question']},{MOON['answer']}\nA?,a\nB?,\nC?,c\n"
    dry = await errata(gateway, "import", "-", "--dry-run", text=text)
    assert "2 new, 0 updated, 1 unchanged, 1 bad" in dry.stdout
    assert not made(gateway)

    importing = asyncio.create_task(errata(gateway, "import", "-", text=text))
    await until(lambda: len(made(gateway)) == 2)
    first, second = made(gateway)
    gateway.report(first.name, "Rejected", "NotLearned")
    gateway.report(second.name, "Skipped", "AlreadyCorrect")
    result = await importing
    assert result.exit_code == 1
    assert "stdin, line 4: it has no answer" in result.stderr
    assert f"stdin, line 3: {first.name} is Rejected (NotLearned)" in result.stderr
    assert "1 Accepted" in result.stdout

    before = made(gateway)
    again = await errata(gateway, "import", "-", text=text.replace("A?,a\nB?,\n", ""))
    assert (again.exit_code, made(gateway)) == (0, before)
    assert "0 new, 0 updated, 2 unchanged, 0 bad" in again.stdout


async def test_it_need_not_wait_and_a_client_s_key_will_not_do(gateway):
    command, text = ("import", "-", "--no-wait"), "question,answer\nA?,a\n"
    refused = await errata(gateway, *command, text=text, key=gateway.client.api_key)
    assert (refused.exit_code, made(gateway)) == (1, [])
    result = await errata(gateway, *command, text=text)
    assert result.exit_code == 0
    assert "1 Pending" in result.stdout


@pytest.mark.parametrize("phase", ["Rejected", "Skipped", "Failed", "Superseded", "RolledBack"])
async def test_a_row_does_not_revive_a_repair_that_has_ended(gateway, phase):
    _, name = await send(gateway)
    gateway.report(name, phase)
    await post(gateway.reviewer, "/repairs", {"model": "chat", "question": "Who?", "answer": "Me"})
    assert await send(gateway, question="who") == ("unchanged", name)


async def test_a_change_makes_a_newer_request_and_so_does_changing_it_back(gateway):
    names = []
    for answer, more in ("Her", {}), ("Him", {}), ("Her", {}), ("Her", {"paraphrases": ["Whom?"]}):
        change, name = await send(gateway, answer, **more)
        assert change == ("updated" if names else "created")
        if names:
            gateway.report(names[-1], "Superseded")
        gateway.report(name, "Accepted")
        assert await send(gateway, answer, **more) == ("unchanged", name)
        names.append(name)
    assert len(set(names)) == len(made(gateway)) == 4


async def test_a_row_with_a_new_exclusion_makes_a_newer_request(gateway):
    _, first = await send(gateway, exclusions=["Why?"])
    gateway.report(first, "Accepted")
    assert await send(gateway) == await send(gateway, exclusions=["why"]) == ("unchanged", first)
    assert (await send(gateway, exclusions=["How?"]))[0] == "updated"
    assert sorted(request.spec.exclusions for request in made(gateway)) == [["How?"], ["Why?"]]


async def test_an_export_has_the_answer_that_is_on_its_way(gateway):
    for answer in ("Her", "Him"):
        await send(gateway, answer)
    assert [each.answer for each in exporting.current(made(gateway))] == ["Him"]


async def test_a_proposal_waits_until_a_row_approves_it(gateway):
    _, name = await send(gateway, approved=False)
    assert await send(gateway, approved=False) == ("unchanged", name)
    assert not gateway.cache.requests[name].spec.approved
    assert await send(gateway) == ("updated", name)
    assert await send(gateway, approved=False) == ("unchanged", name)
    assert gateway.cache.requests[name].spec.approved


async def test_a_row_that_cannot_be_taken_is_refused_alone(gateway):
    assert "belongs to chat's repair" in (await send(gateway, name="moon"))[1]
    assert await send(gateway, model="other") == ("refused", "There is no model 'other'.")
    row = {"spec": {"model": "chat", "question": "Who?"}}
    with pytest.raises(openai.BadRequestError, match="at most 1000"):
        await post(gateway.reviewer, "/repairs/batch", {"rows": [row] * (MOST_ROWS + 1)})


async def test_two_replicas_that_get_the_same_rows_make_each_once(gateway, checker):
    behind = ResourceCache()
    behind.put(gateway.cache.models["chat"])
    gateway.cache.on_request = lambda each: loop.call_later(0.1, behind.put, each)
    loop, writer = asyncio.get_running_loop(), gateway.services.writer
    rows = [Row(spec={"model": "chat", "question": f"{n % 3}?", "answer": "x"}) for n in range(6)]
    caller = Caller("admin", Role.ADMIN)
    replicas = (
        BatchImport(RepairService(cache, writer, None, checker.reader), cache, caller, rows)
        for cache in (gateway.cache, behind)
    )
    first, second = await asyncio.gather(*(replica.apply() for replica in replicas))
    assert [row.change for row in first + second].count("created") == len(made(gateway)) == 3


async def test_a_rate_limit_is_waited_out(start, monkeypatch):
    monkeypatch.setattr(sending, "MOST_ROWS", 1)
    async with start(requests_per_minute=60) as gateway:
        for _ in range(58):
            await get(gateway.reviewer, "/models")
        text = "question,answer\nA?,a\nB?,b\n"
        result = await errata(gateway, "import", "-", "--model=chat", "--no-wait", text=text)
        assert (result.exit_code, len(made(gateway))) == (0, 2)


async def test_an_export_restores_what_is_wanted_and_approves_nothing(
    gateway, start, tmp_path, monkeypatch
):
    monkeypatch.setattr("errata_cli.connect.gateway._PAGE", 2)
    context = [{"role": "system", "content": "Be brief,\r\nZoë. "}]
    held = {
        "found": ({"note": "It is Her.", "context": context}, "Accepted", FOUND),
        "flag": ({"answer": "=Him", "approved": False, "lookup": False}, "AwaitingApproval", {}),
        "undone": ({"answer": "Me"}, "RolledBack", {}),
        "kept": ({"answer": "You"}, "Accepted", {}),
        "failed": ({"answer": "Them"}, "Rejected", {}),
        "clash": ({"question": "Whom?", "answer": "Us", "paraphrases": ["Who?"]}, "Skipped", {}),
    }
    for name, (spec, phase, evidence) in held.items():
        spec = RepairRequestSpec(model="chat", **{"question": "Who?"} | spec)
        gateway.services.writer.apply(RepairRequest(metadata=Metadata(name=name), spec=spec))
        gateway.report(name, phase, **evidence)
    file = tmp_path / "repairs.csv"
    result = await errata(gateway, "export", file)
    assert "Exported 4 repairs, and left out 3" in result.stderr
    lines = (await errata(gateway, "export")).stdout.splitlines()
    assert {json.loads(line)["name"] for line in lines} == {"moon", "found", "flag", "kept"}

    again = await errata(gateway, "import", file, "--no-wait")
    assert "0 new, 0 updated, 4 unchanged, 0 bad" in again.stdout
    async with start() as fresh:
        assert (await errata(fresh, "import", file, "--no-wait")).exit_code == 0
        restored = {each.name: each.spec for each in made(fresh)}
    wanted = {name: gateway.cache.requests[name].spec for name in ("found", "flag", "kept")}
    assert restored == wanted | {"found": wanted["found"].model_copy(update={"answer": "Her"})}


async def test_repairs_and_revisions_come_in_pages(gateway):
    for resources, path in (
        (gateway.cache.requests, "/repairs"),
        (gateway.cache.revisions, "/revisions"),
    ):
        (first,) = resources.values()
        for number in range(500):
            metadata = Metadata(name=f"more-{number}", uid=f"{path}{number}")
            resources[metadata.name] = first.model_copy(update={"metadata": metadata})
        page = await get(gateway.reviewer, path)
        assert (len(page["data"]), page["has_more"]) == (500, True)
        with pytest.raises(openai.BadRequestError, match="500"):
            await get(gateway.reviewer, path, limit=501)
    with Gateway.patient(gateway.url, gateway.reviewer.api_key) as reviewer:
        listed = await asyncio.to_thread(reviewer.revisions, None)
    assert [each.name for each in listed] == sorted(gateway.cache.revisions)


async def test_a_failed_export_leaves_the_file_as_it_was(gateway, tmp_path):
    (file := tmp_path / "repairs.yaml").write_text("earlier")
    result = await errata(gateway, "export", file, "--model", "chta")
    assert (result.exit_code, file.read_text()) == (1, "earlier")
    assert "There is no model 'chta'" in result.stderr
