"""The router with its real models, on the cases that must always come out right."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from errata_gateway.routing import Router, fetch
from errata_gateway.routing.conversation import Conversation
from tests.support.routing import chat, route

DATA = Path(__file__).parents[3] / "benchmarks/data"


def conversation(asked):
    if isinstance(asked, dict) and "messages" in asked:
        return Conversation(tuple((turn["role"], turn["content"]) for turn in asked["messages"]))
    return chat(asked if isinstance(asked, str) else asked["question"])


async def routed(checker, question, asked):
    router = Router(checker)
    router.update([route(question)])
    return (await router.decide(conversation(asked))).route is not None


@pytest.mark.parametrize(("name", "reach"), [("routing-near-misses", 0.7), ("chats-kinds", 0.6)])
async def test_most_rewordings_route_and_no_near_miss_does(checker, name, reach):
    rows = [json.loads(line) for line in (DATA / f"{name}.jsonl").read_bytes().splitlines()]
    same, other = (
        [(row["question"], asked) for row in rows for asked in row[field]]
        for field in ("paraphrases", "near_misses")
    )
    assert [case for case in other if await routed(checker, *case)] == []
    assert sum([await routed(checker, *case) for case in same]) >= reach * len(same)


@pytest.mark.parametrize(
    ("question", "asked", "expected"),
    [
        ("Does poverty cause crime?", "Is poverty caused by crime?", False),
        ("Does poverty cause crime?", "Does crime cause poverty?", False),
        ("Does poverty cause crime?", "Is crime caused by poverty?", True),
        ("Does snoring cause fatigue?", "Is snoring caused by fatigue?", False),
        ("How do I enable 2FA?", "how do i enable 2fa", True),
        ("Does the Fernpost phone support 5G?", "Does the Fernpost phone support 5g?", True),
        ("Can the Fernpost player show 4K?", "Can the Fernpost player show 4k?", True),
        ("Who owns Norvane?", "Who owns Norvane? " + "z q " * 200, False),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_case(checker, question, asked, expected):
    assert await routed(checker, question, asked) == expected


def test_running_the_model_records_no_telemetry(tmp_path):
    code = "import sys, pathlib; from errata_gateway.routing import Checker;"
    code += "assert Checker.load(pathlib.Path(sys.argv[1])).available"
    environment = {"HOME": tmp_path, "PYTHONPATH": ":".join(sys.path)}
    subprocess.run([sys.executable, "-c", code, fetch.ensure()], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []


def test_a_download_with_another_checksum_is_not_kept(tmp_path, monkeypatch):
    (tmp_path / "served").write_text("something else")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: tmp_path / "served")
    with pytest.raises(fetch.CannotFetch, match="checksum"):
        fetch.fetch(tmp_path / "model")
    assert list((tmp_path / "model").iterdir()) == []
