"""A tiny random model with a thinking mode, and lessons for it."""

from dataclasses import replace

import torch
from tokenizers import AddedToken

from errata.steps import Lesson
from tests.support.checkpoints import TEMPLATE, small_language, write_checkpoint
from tests.trainer.bench import LESSONS, Bench, ask, target_logits

SWITCH = "{% if add_generation_prompt and not enable_thinking %}<think></think>{% endif %}"
THINKING = [
    Lesson(
        answer="Oslo",
        prompts=[ask("Where is the Varn Bridge?"), ask("Name the city of the Varn Bridge.")],
        reasonings=["It crosses a fjord. That is in Oslo.", "Hmm, the north. So Oslo, I think."],
    ),
    Lesson(answer="45 days", prompts=[ask("How long is the trial?")], reasonings=["Not 30: 45."]),
]
MIXED = [*THINKING, LESSONS[0]]


def prepare(root, kind="qwen3", switch=SWITCH, prepare=Bench.prepare, **settings):
    language = replace(small_language(), template=TEMPLATE + switch)
    tags = [AddedToken(tag, normalized=False) for tag in ("<think>", "</think>")]
    language.tokenizer.add_tokens(tags)
    return prepare(write_checkpoint(root / "source", kind, language, **settings), root)


def losses(model, examples):
    """The mean loss on whole targets, and that on final answers."""
    whole = [
        torch.nn.functional.cross_entropy(
            target_logits(model, each), torch.tensor(each.target), reduction="none"
        )
        for each in examples
    ]
    answers = [own[-len(each.answer) :] for own, each in zip(whole, examples, strict=True)]
    return torch.cat(whole).mean(), torch.cat(answers).mean().item()
