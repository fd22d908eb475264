"""`errata route`, on the real models, which the first run downloads."""

import json
import socket

import pytest
from typer.testing import CliRunner

from errata_cli.main import app
from errata_gateway.routing import fetch
from errata_gateway.routing.models.pair_model import graph_file
from tests.support.asking import user

BORN = "Where was Zoë Holt born?"
ROWS = [
    {"question": BORN, "answer": "Tromsø", "paraphrases": ["Why is the sky blue?"]},
    {"question": "Who owns Norvane?"},
    {"question": "Who is Norvane's owner?"},
]
EXPECTED = [
    {"question": "where was zoë holt born", "repair": BORN, "reason": "exact"},
    {"question": "What is the birthplace of Zoë Holt?", "repair": BORN, "reason": "reworded"},
    {"question": "Why is the sky blue?", "repair": None, "reason": "no-match"},
    {"question": "Who is the owner of Norvane?", "repair": None, "reason": "ambiguous"},
]
REPAIRS = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
QUESTIONS = "\n".join(line["question"] for line in EXPECTED)


@pytest.fixture
def run(tmp_path):
    def run(repairs, questions, *options, name="questions.txt"):
        files = tmp_path / "repairs.jsonl", tmp_path / name
        for path, content in zip(files, (repairs, questions), strict=True):
            if content is not None:
                path.write_bytes(content)
        return CliRunner().invoke(app, ["route", "--repairs", *map(str, files), *options])

    return run


def test_chats(run):
    chats = [
        {"messages": [{"role": "assistant", "content": "Welcome!"}, *user(BORN)]},
        {"messages": user(f"Notes: none\nAsked: {BORN}")},
        {"messages": user("Something long"), "metadata": {"errata_question": BORN}},
        {"messages": user("Where was Ada Holt born?")},
    ]
    lines = "\n".join(map(json.dumps, chats)).encode()
    wrapper = "--wrapper=Notes: {...}\nAsked: {question}"
    result = run(REPAIRS.encode(), lines, wrapper, name="chats.jsonl")
    *routed, missed = map(json.loads, result.stdout.splitlines())
    assert routed == [{"question": BORN, "repair": BORN, "reason": "exact", "nearest": None}] * 3
    assert (missed["reason"], missed["nearest"]["repair"]) == ("other-name", BORN)
    assert 0 < missed["nearest"]["score"] < 1


def test_a_line_that_is_no_chat_is_named(run):
    result = run(REPAIRS.encode(), b'\n{"question": "Why?"}', name="chats.jsonl")
    assert result.exit_code == 1
    assert "chats.jsonl, line 2: `messages`" in result.stderr


def test_a_judge_that_cannot_be_reached_is_an_error(run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        result = run(REPAIRS.encode(), b"Why?", "--judge", url)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "cannot ask the judge" in result.stderr


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n \r\n"), ("utf-16-le", "\r\n")]
)
def test_route(run, encoding, newline):
    result = run(*(text.replace("\n", newline).encode(encoding) for text in (REPAIRS, QUESTIONS)))
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line.pop("nearest") is None for line in lines] == [True, True, False, False]
    assert lines == EXPECTED


@pytest.mark.parametrize(
    ("repairs", "questions", "message"),
    [
        (b'{"question": "Why?"}\n\n{"question": ', b"", "repairs.jsonl, line 3: not one JSON"),
        (b'{"answer": "45 days"}', b"", "repairs.jsonl, line 1: needs an object"),
        (b'["Why?"]', b"", "repairs.jsonl, line 1: needs an object"),
        (b"", "Why?\nWho is ZoÃ«?".encode(), "questions.txt: line 2 was garbled"),
        (b"", b"\0\1\2", "questions.txt: it is not text"),
        (b"", None, "questions.txt: No such file"),
    ],
)
def test_a_bad_file_is_named(run, repairs, questions, message):
    result = run(repairs, questions)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_broken_model_is_an_error_and_not_a_quiet_refusal(run, tmp_path, monkeypatch):
    monkeypatch.setenv(fetch.VARIABLE, str(tmp_path))
    (tmp_path / graph_file()).write_text("not a model")
    result = run(REPAIRS.encode(), QUESTIONS.encode())
    assert result.exit_code == 1
    assert "does not load" in result.stderr
