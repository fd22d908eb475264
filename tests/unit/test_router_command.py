"""`errata route` and the real ONNX model, which the first run downloads."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from errata_cli.main import app
from errata_gateway.routing import Checker, fetch
from errata_gateway.routing.entailment import Entailment

BORN = "Where was Zoë Holt born?"
ROWS = [
    {"question": BORN, "answer": "Tromsø", "paraphrases": ["Where is Zoë Holt from?"]},
    {"question": "Who owns Norvane?"},
    {"question": "Who is Norvane's owner?"},
]
EXPECTED = [
    {"question": "where was zoë holt born", "repair": BORN, "reason": "exact"},
    {"question": "What is the birthplace of Zoë Holt?", "repair": BORN, "reason": "reworded"},
    {"question": "Where is Zoë Holt from?", "repair": None, "reason": "no-match"},
    {"question": "Who is the owner of Norvane?", "repair": None, "reason": "ambiguous"},
]
REPAIRS = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
QUESTIONS = "\n".join(line["question"] for line in EXPECTED)


@pytest.fixture(scope="module")
def model():
    return Entailment(fetch.ensure())


def test_running_the_model_records_no_telemetry(tmp_path):
    code = "import sys, pathlib; from errata_gateway.routing.entailment import Entailment;"
    code += "Entailment(pathlib.Path(sys.argv[1]))('Who?', 'Who?')"
    subprocess.run([sys.executable, "-c", code, fetch.ensure()], env={"HOME": tmp_path}, check=True)
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def run(tmp_path):
    def run(repairs, questions):
        files = tmp_path / "repairs.jsonl", tmp_path / "questions.txt"
        for path, content in zip(files, (repairs, questions), strict=True):
            if content is not None:
                path.write_bytes(content)
        return CliRunner().invoke(app, ["route", "--repairs", *map(str, files)])

    return run


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Who owns Norvane?", "Who is the owner of Norvane?", None),
        ("Which port does Vexdb use?", "How many ports does Vexdb use?", "other-fact"),
        ("Who won the Harlow Cup?", "Who lost the Harlow Cup?", "other-fact"),
        ("Who owns 𓀀? " * 40, "Who owns 𓀀? " * 40, "other-fact"),
    ],
    ids=["rewording", "count", "opposite", "too-long"],
)
async def test_the_model(model, first, second, expected):
    assert await Checker(model, timeout=60).refusal(first, second) == expected


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n \r\n"), ("utf-16", "\r\n")]
)
def test_route(run, encoding, newline):
    result = run(*(text.replace("\n", newline).encode(encoding) for text in (REPAIRS, QUESTIONS)))
    assert [json.loads(line) for line in result.stdout.splitlines()] == EXPECTED


@pytest.mark.parametrize(
    ("repairs", "questions", "message"),
    [
        (b'{"question": "Why?"}\n\n{"question": ', b"", "repairs.jsonl, line 3: not one JSON"),
        (b'{"answer": "45 days"}', b"", "repairs.jsonl, line 1: needs an object"),
        (b'["Why?"]', b"", "repairs.jsonl, line 1: needs an object"),
        (b"", "Why?\nWho is Zoë?".encode("cp1252"), "questions.txt, line 2: not UTF-8"),
        (b"", "Why?".encode("utf-16-le"), "questions.txt, line 1: not text"),
        (b"", None, "questions.txt: No such file"),
    ],
)
def test_a_bad_file_is_named(run, repairs, questions, message):
    result = run(repairs, questions)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_broken_model_is_an_error_and_not_a_quiet_refusal(run, tmp_path, monkeypatch):
    monkeypatch.setenv(fetch.VARIABLE, str(tmp_path))
    (tmp_path / "model.onnx").write_text("not a model")
    result = run(REPAIRS.encode(), QUESTIONS.encode())
    assert result.exit_code == 1
    assert "does not load" in result.stderr


def test_a_download_with_another_checksum_is_not_kept(tmp_path, monkeypatch):
    (tmp_path / "served").write_text("something else")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: tmp_path / "served")
    with pytest.raises(fetch.CannotFetch, match="checksum"):
        fetch.fetch(tmp_path / "model")
    assert list((tmp_path / "model").iterdir()) == []
