"""Decisions for training, `errata dataset`, and the slow loop's API."""

import asyncio
import json
from dataclasses import replace

import openai
import pytest
from typer.testing import CliRunner

from errata.resources.tuning import Round
from errata_cli.main import app
from errata_gateway.api import decisions
from errata_gateway.review import items
from tests.gateway.gateway import get, post
from tests.gateway.reviewing import add, decide, item, lease, review
from tests.support.asking import user
from tests.support.decisions import START, TOOLS

DECISIONS, TUNING = "/models/chat/decisions", "/models/chat/tuning"
TUNED = "a" * 64


async def errata(gateway, *arguments, client=None):
    key = (client or gateway.admin).api_key
    command = [*map(str, arguments), "--url", gateway.url, "--key", key]
    result = await asyncio.to_thread(CliRunner().invoke, app, command, catch_exceptions=False)
    return result.exit_code, result.output


async def edit(gateway, question, **more):
    made = add(gateway, "Wrong.", user(question), **more)
    await review(gateway.reviewer, "edit", text="Right.", reasons=["style"])
    return made


async def refusal(call):
    with pytest.raises(openai.APIStatusError) as caught:
        await call
    return caught.value.code


def show(gateway, phase, **base):
    """Write the status of the round that the spec names, as the lifecycle does."""
    model = gateway.cache.models["chat"].model_copy(deep=True)
    run = model.spec.tuning.run or "one"
    model.status.tuning = Round(
        run=run, phase=phase, reason="So", message="So.", since=START, fingerprint=TUNED
    )
    model.status.base = model.status.base.model_copy(update=base)
    gateway.cache.put(model)


async def test_the_export_has_only_what_may_be_trained_on(gateway, tmp_path, monkeypatch):
    monkeypatch.setattr(decisions, "_PAGE", 2)
    monkeypatch.setattr(items, "SEED_DELAY", (0, 0))
    for question in ("One?", "Two?", "Three?"):
        await edit(gateway, question)
    await edit(gateway, "Forbidden then?", trainable=False)
    await edit(gateway, "Another model's?", model="other")
    await post(gateway.admin, "/review/erasures", {"completion": await edit(gateway, "Erased?")})
    add(gateway, "Wrong.", user("Disputed?"), double_share=1)
    await review(gateway.reviewer, "edit", text="Right.")
    await review(gateway.admin, "approve")
    add(gateway, "Wrong.", user("Newest?"), seed_share=1)
    decided = 0
    while leased := await lease(gateway.reviewer):
        await decide(gateway.reviewer, leased, "edit", text="Right.")
        decided += 1
    assert decided == 2

    code, output = await errata(gateway, "dataset", tmp_path / "out")
    assert (code, "Left out: reviewersDisagree 1." in output) == (0, True), output
    lines = {path.stem: path.read_text().splitlines() for path in tmp_path.glob("out/dpo/*.jsonl")}
    asked = {k: [json.loads(each)["prompt"][0]["content"] for each in v] for k, v in lines.items()}
    assert asked == {"train": ["One?", "Two?", "Three?"], "test": ["Newest?"]}
    description = json.loads((tmp_path / "out/dataset.json").read_text())
    assert (description["version"], description["answers"]) == (1, 5)

    assert "overwrites nothing" in (await errata(gateway, "dataset", tmp_path / "out"))[1]
    gateway.set_review(forbidTraining=True)
    code, output = await errata(gateway, "dataset", tmp_path / "new")
    assert (code, "forbidTraining" in output) == (1, True)
    assert await refusal(post(gateway.admin, f"{TUNING}/start")) == "training_forbidden"
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["out"]


async def test_a_streamed_tool_call_is_put_together(gateway):
    pieces = [{"index": 0, "id": "call-1", "function": {"name": "weather", "arguments": '{"a"'}}]
    pieces += [{"index": 0, "function": {"arguments": ": 1}"}}]
    made = item("")
    document = json.loads(made.entry.document) | {"tool_calls": pieces, "tools": TOOLS}
    entry = replace(made.entry, document=json.dumps(document))
    gateway.services.reviews.add(replace(made, entry=entry))
    await review(gateway.reviewer, "reject")
    (found,) = (await get(gateway.admin, DECISIONS))["data"]
    (call,) = found["draft"]["tool_calls"]
    assert call == {"id": "call-1", "function": {"name": "weather", "arguments": '{"a": 1}'}}
    assert found["tools"] == TOOLS


async def test_a_conversation_keeps_its_tools_if_both_fit(gateway, monkeypatch):
    gateway.set_review(pilot=True)
    for most in (2**20, 60):
        monkeypatch.setattr("errata_gateway.history.entry.MOST_MESSAGE_BYTES", most)
        await gateway.ask("Rain?", tools=TOOLS)
        await review(gateway.reviewer, "reject")
    found = [(e["messages"], e["tools"]) for e in (await get(gateway.admin, DECISIONS))["data"]]
    assert found == [(user("Rain?"), TOOLS), ([], [])]


async def test_the_tuning_key_opens_decisions_alone_and_only_during_a_round(start):
    async with start(tuning_key="for-steps") as gateway:
        step = gateway.client.with_options(api_key="for-steps")
        await edit(gateway, "One?")
        assert await refusal(get(step, DECISIONS)) == "not_tuning"
        show(gateway, "Training")
        assert len((await get(step, DECISIONS))["data"]) == 1
        assert (await get(step, DECISIONS, until="2001-01-01T00:00:00Z"))["data"] == []
        for path in ("/models", "/history", "/review/records", TUNING):
            assert await refusal(get(step, path)) == "invalid_api_key"
        for client in (gateway.client, gateway.reviewer):
            assert await refusal(get(client, DECISIONS)) == "admin_key_required"
        engine = gateway.client.with_options(api_key="engine-key")
        assert await refusal(get(engine, DECISIONS)) == "invalid_api_key"
        log = await get(gateway.admin, "/review/access", actor="tuning")
        assert {each["action"] for each in log["data"]} == {"read decisions"}


async def test_an_admin_starts_approves_and_undoes(gateway):
    def spec():
        return gateway.cache.models["chat"].spec.tuning

    for verb in ("start", "approve", "cancel", "undo"):
        assert await refusal(post(gateway.reviewer, f"{TUNING}/{verb}")) == "admin_key_required"
    assert "not a tuned one" in (await errata(gateway, "tune", "undo"))[1]
    assert "epochs" in (await errata(gateway, "tune", "start", "--epochs", 0))[1]
    assert (await errata(gateway, "tune", "start", "--epochs", 2, "--no-wait"))[0] == 0
    assert (bool(spec().run), spec().settings.epochs) == (True, 2)
    assert await refusal(post(gateway.admin, f"{TUNING}/start")) == "tuning_under_way"

    show(gateway, "Comparing")
    assert (await errata(gateway, "tune", "approve", TUNED))[0] == 1
    show(gateway, "AwaitingApproval")
    _, shown = await errata(gateway, "tune", "status", client=gateway.reviewer)
    assert f"errata tune approve {TUNED}" in shown
    assert (await errata(gateway, "tune", "approve", "b" * 64))[0] == 1
    assert spec().approved is None
    assert (await errata(gateway, "tune", "approve", TUNED, "--no-wait"))[0] == 0
    assert spec().approved == TUNED

    show(gateway, "Promoted", fingerprint=TUNED, tuned_from=["0" * 64, "1" * 64])
    await errata(gateway, "tune", "undo")
    assert spec().approved == "1" * 64
    await errata(gateway, "tune", "cancel")
    assert (spec().approved, spec().settings.epochs) == (TUNED, 2)
