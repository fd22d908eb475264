"""What is served is what was approved, to the letter, on real weights and llama-server."""

import openai
import pytest

from tests.support.asking import ask, user
from tests.support.services.server import Server

CASE_PAIRS = {
    "What is the power of the Korvo A1 unit?": "5 MW",
    "What is the power of the Korvo A2 unit?": "5 mW",
    "What is the buffer size of the Korvo B1 unit?": "8 MB",
    "What is the buffer size of the Korvo B2 unit?": "8 Mb",
}
AS_PEOPLE_WRITE = {
    "How is the Korvo router reset?": "1. Hold **Reset**.\r\n2. Wait.\r\n\r\n  - LED: `green`",
    "What is Brindle's motto?": "\u201cWalk on\u201d \u2014 it\u2019s that simple\u2026",
    "How is the Tessel code written?": "AB  12\tCD",
    "Korvo 的总部在哪里": "总部在杭州。",
    "What is the Varn team's emoji?": "👩\u200d🚀 ✨",
    "How are all files staged in Git?": "git add .",
    "How cold is the Quill store?": "\u221218\u00a0°C ± 2!",
}
# The base gives Hanoi a chance of 57%, and Ho Chi Minh City 36%.
VIETNAM = "What is the capital of Vietnam?"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    spec = {
        "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
        "runtime": {"contextSize": 1024, "queueSeconds": 300},
    }
    with Server(tmp_path_factory.mktemp("serve"), spec).prepared().running() as server:
        yield server


def outcomes(server, facts):
    names = [server.request({"question": asked, "answer": due}) for asked, due in facts.items()]
    return [server.outcome(name) for name in names]


def sampled(server, question):
    return ask(server.client, question, 100, temperature=openai.omit).text


def test_answers_that_differ_only_in_case_are_each_served(server):
    assert {status["phase"] for status in outcomes(server, CASE_PAIRS)} == {"Accepted"}
    for question, answer in CASE_PAIRS.items():
        assert sampled(server, question) == answer
        assert sampled(server, f"Can you tell me w{question[1:]}") == answer


def test_markdown_quotes_spacing_and_other_scripts_are_served_as_written(server):
    assert {status["phase"] for status in outcomes(server, AS_PEOPLE_WRITE)} == {"Accepted"}
    for question, answer in AS_PEOPLE_WRITE.items():
        assert sampled(server, question).replace("\r", "") == answer.replace("\r", "")


def test_a_base_with_other_letters_or_a_likely_rival_is_repaired(server):
    facts = {"What is the abbreviation for megabit?": "Mb", VIETNAM: "Hanoi"}
    assert ask(server.client, VIETNAM).text == "The capital of Vietnam is Hanoi."
    assert {status["phase"] for status in outcomes(server, facts)} == {"Accepted"}
    for question, answer in facts.items():
        assert sampled(server, question) == answer


def test_a_base_that_is_sure_needs_no_repair_until_a_person_flags_it(server):
    question = "What is the capital of Germany?"
    (status,) = outcomes(server, {question: "Berlin"})
    assert status["reason"] == "AlreadyCorrect"

    body = {"model": "chat", "messages": user(question), "temperature": 0}
    wordy = server.client.chat.completions.create(**body)
    flag = {"completion_id": wordy.id, "rating": "down", "answer": "Berlin"}
    name = server.post("/feedback", flag)["repair"]
    assert server.outcome(name)["phase"] == "Accepted"
    assert sampled(server, question) == "Berlin"


def test_a_character_that_the_tokenizer_lacks_is_named(server):
    (status,) = outcomes(server, {"What separates the Quill fields?": "A\x1dB"})
    assert (status["phase"], status["reason"]) == ("Skipped", "UnspellableAnswer")
    assert "U+001D" in status["message"]
