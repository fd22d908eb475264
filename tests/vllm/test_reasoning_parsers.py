"""vLLM renders real templates as the trainer does, and the chosen parser reads a trained reply."""

import json
import shutil
import subprocess
from itertools import product
from pathlib import Path

from errata_trainer.tokens.template import frames
from tests.trainer.templates import ANSWER, CASES, CONVERSATIONS, QUESTION, REASONING
from tests.trainer.tokens.test_examples import chat_of

# vLLM uses no template for it, but a library that downloads its vocabulary.
HARMONY = "gpt-oss"


def test_prompts_and_replies_are_the_trained_ones(tmp_path):
    asked, expected = {}, {}
    for name in CASES.keys() - {HARMONY}:
        case, language = CASES[name], CASES[name].language()
        (directory := tmp_path / name).mkdir()
        chat = chat_of(directory, language)
        conversations = list(product(CONVERSATIONS, case.modes))
        modes = case.modes if case.parser else ()
        examples = [chat.example(QUESTION, ANSWER, REASONING if on else None) for on in modes]
        asked[name] = {
            "tokenizer": str(directory / "tokenizer.json"),
            "settings": {"chat_template": language.template, **language.special},
            "parser": case.parser,
            "conversations": [([m.document() for m in turns], on) for turns, on in conversations],
            "replies": [
                (language.tokenizer.decode(example.target[:-1], skip_special_tokens=False), on)
                for example, on in zip(examples, modes, strict=True)
            ],
        }
        expected[name] = {
            "prompts": [chat.start + chat.text(turns, thinking=on) for turns, on in conversations],
            "replies": [[REASONING * on, ANSWER] for on in modes],
        }
    python = Path(shutil.which("vllm")).with_name("python")
    done = subprocess.run(
        [python, Path(__file__).with_name("read_reasoning.py")],
        input=json.dumps(asked),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    read = json.loads(done.stdout.splitlines()[-1])
    wrong = [
        (name, wanted, found)
        for name, part in product(expected, ("prompts", "replies"))
        for wanted, found in zip(expected[name][part], read["found"][name][part], strict=True)
        if wanted != found
    ]
    assert not wrong, "\n".join(map(repr, wrong))
    assert {frame.parser for frame in frames()} <= set(read["known"])
