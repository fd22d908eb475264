"""Thinking examples, in Qwen3's own vocabulary and template."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.resources import Message
from errata_trainer.tokens.chat import MOST_TOKENS, Chat, ExampleRefusedError
from tests.support.checkpoints import TEMPLATE, small_language
from tests.trainer import upstream
from tests.trainer.bench import ask

QUESTION = ask("What is the capital of Australia?")
REASONING = "Sydney is larger.\n\nBut parliament sits in Canberra."


def chat_of(directory, language, template=None):
    language.tokenizer.save(str(directory / "tokenizer.json"))
    described = {"chat_template": template or language.template, **language.special}
    (directory / "tokenizer_config.json").write_text(json.dumps(described))
    (directory / "config.json").write_text("{}")
    return Chat(directory)


@pytest.fixture(scope="module")
def language():
    return upstream.qwen("Qwen-Qwen3-0.6B")


@pytest.fixture(scope="module")
def qwen(language, tmp_path_factory):
    return chat_of(tmp_path_factory.mktemp("qwen"), language)


@pytest.fixture
def small(tmp_path):
    """A model whose template ends a thinking prompt with `cue`, and the text of its tokens."""

    def build(cue, template=TEMPLATE):
        language = small_language()
        switch = "{% if enable_thinking and add_generation_prompt %}" + cue + "{% endif %}"
        return chat_of(tmp_path, language, template + switch), language.tokenizer.decode

    return build


def refusal(chat, answer, reasoning, messages=QUESTION):
    with pytest.raises(ExampleRefusedError) as raised:
        chat.example(messages, answer, reasoning)
    return raised.value


def test_an_example_is_the_turn_as_the_template_renders_it(qwen, language):
    example = qwen.example(QUESTION, "Canberra", f"\n{REASONING} ")
    turn = Message(role="assistant", content=f"<think>{REASONING}</think>Canberra")
    whole = language.tokenizer.encode(qwen.text([*QUESTION, turn], thinking=True).rstrip()).ids
    assert list(example.prompt + example.target) == whole
    assert list(example.prompt) == qwen.prompt(QUESTION, thinking=True) != qwen.prompt(QUESTION)
    assert language.tokenizer.decode(example.thought) == f"<think>\n{REASONING}\n</think>\n\n"
    assert example.answer == qwen.example(QUESTION, "Canberra").answer


@given(st.text(" \n.<>/a1é思"), st.text(" \n.<(a1é思"))
def test_any_reasoning_and_answer_come_back_from_their_own_tokens(qwen, language, middle, end):
    reasoning, answer = f"{middle}x{middle}", f"{end}y{end}"
    example = qwen.example(QUESTION, answer, reasoning)
    thought = f"<think>\n{reasoning.strip()}\n</think>\n\n"
    assert language.tokenizer.decode(example.thought) == thought
    assert language.tokenizer.decode(example.answer[:-1]) == answer.strip()


@pytest.mark.parametrize(
    ("answer", "reasoning", "cause"),
    [
        ("Canberra", " \n", "reasoning is empty"),
        (" ", REASONING, "answer is empty"),
        ("Canberra", f"<think>{REASONING}", "<think>"),
        ("Canberra", "It is.</THINK> Sydney", "</THINK>"),
        ("Canberra", "It is.<|im_end|>", "<|im_end|>"),
        ("</think>Canberra", REASONING, "answer holds the tag"),
    ],
)
def test_malformed_reasoning_is_refused(qwen, answer, reasoning, cause):
    refused = refusal(qwen, answer, reasoning)
    assert refused.reason == "MalformedReasoning"
    assert cause in refused.message


def test_tags_in_the_question_are_only_text(qwen):
    plain = qwen.example(QUESTION, "A tag", REASONING)
    assert qwen.example(ask("What is <think></think>"), "A tag", REASONING).target == plain.target


def test_an_example_may_take_4096_tokens_and_no_more(qwen):
    short = qwen.example(QUESTION, "Canberra", "so")
    reasoning = "so" + " so" * (MOST_TOKENS - len(short.prompt + short.target))
    longest = qwen.example(QUESTION, "Canberra", reasoning)
    assert len(longest.prompt + longest.target) == 4096
    assert refusal(qwen, "Canberra", reasoning + " so").reason == "TooLong"


@pytest.mark.parametrize(("cue", "left"), [("<think>\n", ""), ("<think>", "\n")])
def test_a_block_that_the_prompt_opens_is_not_opened_again(small, cue, left):
    chat, decode = small(cue)
    thought = chat.example(QUESTION, "Canberra", REASONING).thought
    assert decode(thought) == f"{left}{REASONING}\n</think>\n\n"


@pytest.mark.parametrize("cue", ["<think></think>", "<think>\n<think>\n", "</think>", "<think>So"])
def test_a_prompt_whose_block_is_closed_doubled_or_begun_is_refused(small, cue):
    assert refusal(small(cue)[0], "Canberra", REASONING).reason == "MalformedReasoning"


def test_a_token_that_spans_the_prompt_and_the_reasoning_is_refused(small):
    assert refusal(small("<think> ")[0], "Rome", "the capital").reason == "AmbiguousBoundary"


def test_the_template_frames_the_reasoning_and_a_token_may_not_span_the_answer(small):
    def framed(gap):
        shown = "{% if turn.reasoning_content %}<think>{{ turn.reasoning_content }}</think>"
        turn = shown + gap + "{% endif %}{{ turn.content }}"
        return small("<think>", TEMPLATE.replace("{{ turn.content }}", turn))

    chat, decode = framed("")
    assert decode(chat.example(QUESTION, "Rome", "So.").thought) == "So.</think>"
    assert refusal(framed(" ")[0], "the capital", "So.").reason == "AmbiguousBoundary"


def test_a_model_without_a_thinking_mode_is_refused(small):
    assert refusal(small("")[0], "Canberra", REASONING).reason == "CannotThink"
