"""Changing one repair through the API: roles, the logs, the cache, and what fails."""

import asyncio
import logging
import sqlite3
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy.exc import OperationalError

from errata.repair.approving import Approval
from errata.resources import RepairRequestSpec
from errata_gateway.history.database import Database
from errata_gateway.repairs.expiry import Expiry
from errata_gateway.repairs.service import RepairService
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Caller, Role
from tests.gateway.gateway import get, post, until
from tests.gateway.repairing import (
    act,
    create,
    delete,
    logged,
    patch,
    refused,
    served,
    settle,
)
from tests.gateway.reviewing import stored
from tests.support.asking import MOON

QUESTION, LATER = MOON["question"], "2099-01-01T00:00:00Z"


async def sweep(gateway, days):
    services = gateway.services
    expiry = Expiry(gateway.cache, services.repairs, services.history, services.settings)
    await expiry.sweep(datetime.now(UTC) + timedelta(days=days))


async def test_every_change_is_in_both_logs_by_name_and_without_its_text(gateway, caplog):
    caplog.set_level(logging.INFO, "errata_gateway")
    reviewer, admin = gateway.reviewer, gateway.admin
    name = await create(gateway, "Who is Zebedee?", "Quixote", approved=False)
    for action in ("decline", "restore", "approve"):
        await act(reviewer, name, action)
    await patch(reviewer, name, answer="Quixote II")
    await act(reviewer, name, "wordings", question="Zebedee is who?")
    await act(reviewer, name, "exclusions", question="Who was Zebedee?")
    await refused(act(reviewer, name, "withdraw"), 403)
    await act(admin, name, "withdraw")
    await delete(admin, name)
    await refused(delete(admin, "zebedee"), 404)
    await post(admin, "/revisions/chat-r1/withdraw")
    row = {"name": "row", "spec": {"model": "chat", "question": "Zebedee?", "answer": "Quixote"}}
    for _ in range(2):
        await post(reviewer, "/repairs/batch", {"rows": [row]})

    by_reviewer = ["decline repair", "restore repair", "approve repair", "edit repair"]
    expected = [
        ("admin", "create repair", name),
        *(("reviewer", action, name) for action in [*by_reviewer, "add wording", "bar question"]),
        ("admin", "withdraw repair", name),
        ("admin", "delete repair", name),
        ("admin", "withdraw revision", "chat-r1"),
        ("reviewer", "import repair", "row"),
    ]
    assert (await logged(gateway))[: len(expected)] == expected
    lines = "\n".join(caplog.messages)
    for actor, action, subject in expected:
        assert f"{actor}: {action} {subject}" in lines
    assert f"POST /v1/repairs/{name}/withdraw 403" in lines
    assert f"DELETE /v1/repairs/{name} 200" in lines
    for text in ("zebedee", "quixote", "{name}"):
        assert text not in (lines + await stored(gateway)).lower()


async def test_with_the_history_off_a_change_reaches_the_server_s_log(start, caplog):
    caplog.set_level(logging.INFO, "errata_gateway")
    async with start(history="off") as gateway:
        await act(gateway.admin, "moon", "withdraw")
    assert "admin: withdraw repair moon (withdrawn)" in caplog.messages


async def test_undoing_works_on_a_full_history_disk_and_is_logged_afterwards(gateway, monkeypatch):
    def full(_):
        raise OperationalError("", {}, sqlite3.OperationalError("database or disk is full"))

    await logged(gateway)
    with monkeypatch.context() as broken:
        broken.setattr(Database, "change", full)
        await act(gateway.admin, "moon", "withdraw")
        assert await served(gateway, QUESTION) is None
        await delete(gateway.admin, "moon")
    await until(lambda: not gateway.services.history.trouble)
    await gateway.services.repairs.log.flush()
    about_moon = [action for _, action, subject in await logged(gateway) if subject == "moon"]
    assert about_moon == ["withdraw repair", "delete repair"]


async def test_a_write_that_fails_names_its_cause_and_is_not_logged(gateway, monkeypatch):
    async def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(gateway.services.writer, "update_repair", full)
    error = await refused(act(gateway.admin, "moon", "withdraw"), 503)
    assert "No space left on device" in error["message"]
    assert await served(gateway, QUESTION) == MOON["answer"]
    assert "moon" not in str(await logged(gateway))


async def test_withdrawing_acts_at_once_and_says_what_answers_instead(gateway, world):
    newer = await create(gateway, QUESTION, "Conrad")
    settle(gateway, world)
    narrow = await create(gateway, QUESTION, "Bean", applications=["shop"])
    settle(gateway, world)
    assert await served(gateway, QUESTION, "shop") == "Bean"

    for name, kind, answer in (narrow, "other", "Conrad"), (newer, "earlier", MOON["answer"]):
        foreseen = gateway.services.repairs.instead(gateway.cache.requests[name])
        instead = (await act(gateway.admin, name, "withdraw"))["instead"]
        assert (instead["kind"], instead["answer"]) == (kind, answer)
        assert instead == foreseen.model_dump()
        meanwhile = None if "trained again" in instead["message"] else answer
        assert await served(gateway, QUESTION, "shop") == meanwhile
        settle(gateway, world)
        assert await served(gateway, QUESTION, "shop") == answer

    assert (await act(gateway.admin, "moon", "withdraw"))["instead"]["kind"] == "base"
    assert await served(gateway, QUESTION) is None
    settle(gateway, world)
    await act(gateway.admin, "moon", "restore")
    settle(gateway, world)
    assert await served(gateway, QUESTION) == MOON["answer"]


async def test_deleting_brings_no_earlier_answer_back_but_restoring_does(gateway, world):
    newer = await create(gateway, QUESTION, "Conrad")
    settle(gateway, world)
    await refused(act(gateway.reviewer, "moon", "wordings", question="Who came second?"), 409)
    assert (await delete(gateway.admin, newer))["instead"]["kind"] == "base"
    settle(gateway, world)
    assert await served(gateway, QUESTION) is None
    await refused(act(gateway.reviewer, "moon", "restore"), 403)
    await act(gateway.admin, "moon", "restore")
    settle(gateway, world)
    assert await served(gateway, QUESTION) == MOON["answer"]


async def test_an_edit_sets_and_clears_fields_and_keeps_the_rest(gateway):
    name = await create(gateway, note="See the wiki.", paraphrases=["Whom?"])
    read = gateway.cache.requests[name].metadata.resource_version
    spec = (await patch(gateway.admin, name, note=None, expires=LATER, version=read))["spec"]
    assert (spec.get("note"), spec["expires"], spec["paraphrases"]) == (None, LATER, ["Whom?"])
    error = await refused(patch(gateway.admin, name, answer="Him", version=read), 409)
    assert error["code"] == "repair_changed"
    assert "expires" not in (await patch(gateway.admin, name, expires=None))["spec"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model": "other"}, "cannot be changed"),
        ({"question": None}, "question"),
        ({"answer": " "}, "blank"),
        ({"anwser": "Him"}, "no such field"),
        ({"expires": "2099"}, "time with a zone"),
        ({"withdrawn": "yes"}, "withdrawn"),
        ({"exclusions": [QUESTION]}, "must differ"),
    ],
)
async def test_a_bad_edit_names_its_fault_and_changes_nothing(gateway, changes, cause):
    before = gateway.cache.requests["moon"]
    assert cause in (await refused(patch(gateway.admin, "moon", **changes), 400))["message"]
    assert gateway.cache.requests["moon"] is before


async def test_a_reviewer_cannot_undo_or_revive_an_approved_repair_by_any_route(gateway):
    reviewer = gateway.reviewer
    for changes in (
        {"withdrawn": True},
        {"expires": LATER},
        {"approved": False},
    ):
        await refused(patch(reviewer, "moon", **changes), 403)
    await refused(act(reviewer, "moon", "decline"), 409)
    await refused(delete(reviewer, "moon"), 403)
    row = {"spec": {"model": "chat", **MOON, "withdrawn": True}}
    assert (
        "admin" in (await post(reviewer, "/repairs/batch", {"rows": [row]}))["data"][0]["message"]
    )
    await patch(gateway.admin, "moon", approved=False)
    await refused(act(reviewer, "moon", "decline"), 403)
    assert await served(gateway, QUESTION) == MOON["answer"]

    await act(reviewer, "moon", "approve")
    await act(gateway.admin, "moon", "withdraw")
    await refused(act(reviewer, "moon", "restore"), 403)
    await refused(patch(reviewer, "moon", approved=False), 403)


async def test_a_question_is_a_wording_or_is_barred_but_never_both(gateway, world):
    other, reviewer = "Who stepped out after Armstrong?", gateway.reviewer
    for _ in range(2):
        spec = (await act(reviewer, "moon", "wordings", question=other))["spec"]
    assert spec["paraphrases"] == [other]
    settle(gateway, world)
    assert await served(gateway, other) == MOON["answer"]
    spec = (await act(reviewer, "moon", "exclusions", question=other.lower()))["spec"]
    assert (spec["paraphrases"], spec["exclusions"]) == ([], [other.lower()])
    assert await served(gateway, other) is None
    await refused(act(reviewer, "moon", "exclusions", question=QUESTION), 400)


async def test_a_wording_that_would_be_skipped_is_refused_at_once(gateway, world):
    await create(gateway, "Who was first?", "Armstrong")
    settle(gateway, world)
    for wording, status in ("Who was first?", 409), ("Who is your second?", 400):
        await refused(act(gateway.reviewer, "moon", "wordings", question=wording), status)
    assert gateway.cache.requests["moon"].spec.paraphrases == []


async def test_a_decline_can_be_undone_for_a_week_and_frees_its_sender_s_place(start):
    async with start(waiting_repairs=1) as gateway:
        first, _ = await gateway.ask("Who?")
        name = (await gateway.flag(first, answer="Her"))["repair"]
        await act(gateway.reviewer, name, "decline")
        await refused(act(gateway.reviewer, name, "approve"), 409)
        second, _ = await gateway.ask("Why?")
        kept = (await gateway.flag(second, answer="So"))["repair"]
        await act(gateway.reviewer, kept, "decline")
        await sweep(gateway, days=6)
        assert not (await act(gateway.reviewer, kept, "restore"))["spec"]["withdrawn"]
        await act(gateway.admin, "moon", "withdraw")
        await sweep(gateway, days=8)
        assert set(gateway.cache.requests) == {"moon", kept}
        assert ("errata", "remove declined repair", name) in await logged(gateway)


async def test_a_flag_that_nobody_approved_goes_when_its_entry_does(gateway):
    names = []
    for question in ("Who?", "Why?"):
        completion, _ = await gateway.ask(question)
        names.append((await gateway.flag(completion, answer="Her"))["repair"])
    await act(gateway.reviewer, names[0], "approve")
    proposal = await create(gateway, "How?", approved=False)
    await sweep(gateway, days=29)
    assert len(gateway.cache.requests) == 4
    await sweep(gateway, days=31)
    assert set(gateway.cache.requests) == {"moon", names[0], proposal}


async def test_a_waiting_flag_also_goes_when_a_full_history_drops_its_entry(start, monkeypatch):
    async with start(history_entries=2) as gateway:
        with monkeypatch.context() as earlier:
            now = datetime.now(UTC).timestamp()
            earlier.setattr("errata_gateway.history.entry.time", Clock(now - 60))
            name = (await gateway.flag((await gateway.ask("Who?"))[0]))["repair"]
        for remains in (True, False):
            await gateway.ask("Why?")
            await gateway.services.history.catch_up()
            await gateway.services.history.query(Database.expire)
            await sweep(gateway, days=0)
            assert (name in gateway.cache.requests) is remains


class Clock:
    def __init__(self, now):
        self.time = lambda: now


async def test_a_replica_that_is_behind_makes_no_duplicate_and_still_withdraws(gateway, checker):
    behind, loop = ResourceCache(), asyncio.get_running_loop()
    for resource in (gateway.cache.models["chat"], gateway.cache.requests["moon"]):
        behind.put(resource)
    gateway.cache.on_request = lambda request: loop.call_soon(behind.put, request)
    here, admin = gateway.services.repairs, Caller("admin", Role.ADMIN)
    there = RepairService(behind, gateway.services.writer, None, checker.reader)
    spec = gateway.cache.requests["moon"].spec.model_copy(update={"question": "Who?"})
    results = await asyncio.gather(*(replica.submit(admin, spec) for replica in (here, there)))
    assert [created for _, created in results] == [True, False]

    gateway.report("moon", "Accepted")
    assert (await there.withdraw(admin, "moon")).spec.withdrawn
    assert behind.requests["moon"].spec.withdrawn


async def test_an_answer_written_for_a_personal_flagged_question_waits_for_approval(gateway):
    asked = {"question": "Where is order 48213?", "answer": "In Leeds", "applications": ["shop"]}
    spec, repairs = RepairRequestSpec(model="chat", **asked), gateway.services.repairs
    admin = Caller("admin", Role.ADMIN)
    made, _ = await repairs.submit(admin, spec, completion="chatcmpl-1")
    assert not made.spec.approved
    with pytest.raises(HttpError, match="depends on who is asking"):
        await repairs.approve(admin, made.name, Approval())


async def test_a_model_with_repairs_is_deleted_only_when_that_is_confirmed(gateway):
    def remove(client, query=""):
        return client.delete(f"/models/chat{query}", cast_to=object)

    await refused(remove(gateway.reviewer, "?cascade=true"), 403)
    assert (await refused(remove(gateway.admin), 409))["code"] == "model_has_repairs"
    assert (await remove(gateway.admin, "?cascade=true"))["deleted"]
    assert (await get(gateway.admin, "/models"))["data"] == []
    assert ("admin", "delete model", "chat") in await logged(gateway)
