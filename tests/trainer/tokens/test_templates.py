"""Real chat templates on one tiny random model: the trainer's reading against llama-server's."""

from datetime import datetime
from itertools import islice, product

import pytest

from errata.engines import llama_cpp
from errata.engines.sidecar import reply_of
from errata.repair.acceptance import Reply
from errata.steps import Lesson
from errata_trainer.fitting import protected
from errata_trainer.steps import train
from tests.support.checkpoints import write_checkpoint
from tests.trainer.bench import Bench
from tests.trainer.serving import serve
from tests.trainer.templates import ALWAYS, ANSWER, CASES, CONVERSATIONS, NEVER, QUESTION, REASONING


@pytest.mark.parametrize("name", CASES)
def test_the_engine_renders_the_trained_prompt_and_parses_the_trained_reply(
    name, tmp_path, monkeypatch
):
    case, few = CASES[name], dict(islice(protected.prompts().items(), 4))
    source = write_checkpoint(
        tmp_path / "source", "llama", case.language(), max_position_embeddings=2048
    )
    monkeypatch.setattr(protected, "prompts", few.copy)
    monkeypatch.setattr(protected, "replies", few.copy)
    bench = Bench.prepare(source, tmp_path)
    base, chat = bench.base, bench.chat()
    assert (base.can_think, base.always_thinks) == (case.modes != NEVER, case.modes == ALWAYS)
    assert (base.reasoning_format, chat.template.prints_date) == (case.parser, case.dated)
    assert chat.vocabulary.text(chat.end) == case.end

    lessons = [
        Lesson(answer=ANSWER, prompts=[QUESTION], reasonings=[REASONING] * thinking)
        for thinking in case.modes
    ]
    # To random weights another date is another prompt. test_real_weights.py changes the day.
    monkeypatch.setattr(train, "TRAINING_DAYS", (datetime.now().astimezone().date(),))
    with serve(bench, [bench.train(lessons).adapter.digest], context=2048) as engine:

        def call(path, messages, thinking, **more):
            options = {"enable_thinking": thinking} | llama_cpp.AS_TRAINED
            turns = [message.document() for message in messages]
            return engine.call(path, {"messages": turns, "chat_template_kwargs": options} | more)

        for messages, thinking in product(CONVERSATIONS, case.modes):
            text = call("/apply-template", messages, thinking)["prompt"]
            assert text.removeprefix(chat.start) == chat.text(messages, thinking=thinking)
            ids = engine.call("/tokenize", {"content": text, "add_special": True})["tokens"]
            assert ids == chat.prompt(messages, thinking=thinking)
        for thinking in case.modes:
            greedy = {"lora": llama_cpp.selection(0), "temperature": 0, "max_tokens": 64}
            (choice,) = call("/v1/chat/completions", QUESTION, thinking, **greedy)["choices"]
            reply = reply_of(choice)
            tidy = Reply(reply.text.strip(), reply.finished, reply.reasoning.strip())
            assert tidy == Reply(ANSWER, True, REASONING * thinking)
