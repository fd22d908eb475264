"""The reasoning that a thinking repair is trained with. The base drafts it from the evidence."""

import re
from collections.abc import Sequence
from importlib.resources import files
from itertools import product
from typing import Any

import yaml

from errata.repair import acceptance, wordings
from errata.repair.acceptance import Reply
from errata.resources import Repair, Thought
from errata.resources.reasons import Reason
from errata.steps import Failure, GroundTask
from errata.text import case_differs, quote
from errata_trainer.asking import Asker
from errata_trainer.tokens.chat import MOST_TOKENS, ExampleRefusedError, TemplateRefusedError
from errata_trainer.tokens.vocabulary import Vocabulary

# A request's thoughts are kept in its status and in a ledger, which must both fit in etcd.
MOST_BYTES = 200_000
# Thinking models can loop when they are greedy. The second try has Qwen3's own settings.
_TRIES: Sequence[dict[str, Any]] = ({}, {"temperature": 0.6, "top_p": 0.95, "seed": 1})
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z])")
PROMPT: str = yaml.safe_load(files(__package__).joinpath("drafts.yaml").read_bytes())["prompt"]


def prompt(evidence: str, wording: str, vocabulary: Vocabulary) -> str:
    """Builds the prompt that asks for a draft. The evidence stands on one line, as plain text."""
    return PROMPT.format(evidence=vocabulary.as_text(" ".join(evidence.split())), wording=wording)


def obstacle(asker: Asker, task: GroundTask, repair: Repair) -> Failure | None:
    """Returns why no reasoning, however short, could be trained for this repair, if that is so."""
    shortest = (Thought(wording=wording, reasoning="Yes.") for wording in repair.scope)
    return next(
        filter(None, (_refusal(asker, task, repair, thought) for thought in shortest)), None
    )


async def draft(asker: Asker, task: GroundTask, repair: Repair) -> list[Thought] | Failure:
    """Drafts the reasoning for a repair's wordings, in the order of `wordings.prompts`.

    A wording of the scope that gets none borrows another's. If it cannot, the whole draft fails.
    """
    asked = wordings.prompts(repair)
    drafted = [await _draft(asker, task, repair, system, wording) for system, wording in asked]
    own = [result for result in drafted if isinstance(result, Thought)]
    thoughts = []
    for (system, wording), found in zip(asked, drafted, strict=True):
        if isinstance(found, Thought):
            thoughts.append(found)
        elif _in_scope(repair, system, wording):
            borrowed = (Thought(wording=wording, reasoning=thought.reasoning) for thought in own)
            fitting = next((b for b in borrowed if not _refusal(asker, task, repair, b)), None)
            if fitting is None:
                return found
            thoughts.append(fitting)
    return thoughts


def _in_scope(repair: Repair, system: str | None, wording: str) -> bool:
    return system is None and wording in repair.scope


async def _draft(
    asker: Asker, task: GroundTask, repair: Repair, system: str | None, wording: str
) -> Thought | Failure:
    question = prompt(repair.evidence or repair.answer, wording, asker.chat.vocabulary)
    messages = wordings.conversation(repair, question, system)
    try:
        room = min(asker.room_to_think(messages, task), MOST_TOKENS)
    except TemplateRefusedError as error:
        message = f"The model's chat template refuses these messages: {error}"
        return Failure(reason=Reason.CONTEXT_REFUSED, message=message)
    if room <= len(asker.chat.vocabulary.encode_answer(repair.answer)):
        message = (
            "With the evidence in the prompt, the ModelSource's spec.runtime.contextSize of "
            f"{task.context_size} leaves no room to think."
        )
        return Failure(reason=Reason.TOO_LONG, message=message)

    # A model that loops uses up a whole reply's tokens, so a wording that training can do without
    # gets only one try.
    for sampling in _TRIES if _in_scope(repair, system, wording) else _TRIES[:1]:
        reply = await asker.ask(messages, None, room, thinking=True, **sampling)
        thought = Thought(system=system, wording=wording, reasoning=reply.reasoning.strip())
        failure = _miss(repair, wording, reply, room) or _refusal(asker, task, repair, thought)
        if failure is None:
            return thought
    assert failure is not None
    return failure


def _miss(repair: Repair, wording: str, reply: Reply, room: int) -> Failure | None:
    """Returns why a drafted reply does not reason its way to the answer, or None if it does."""
    # Only the reasoning is kept, so the formatting of the answer after it does not matter.
    sentences = _SENTENCE_END.split(repair.evidence or "")
    conclusions = [repair.answer, *(s for s in sentences if acceptance.mentions(s, repair.answer))]
    concluded = any(
        acceptance.resembles(said, conclusion, thinking=True)
        for said, conclusion in product((reply, acceptance.unadorned(reply)), conclusions)
    )
    outcome = acceptance.outcome(reply, thinking=True)
    if concluded:
        # Clients read the reasoning, which must not tell them 5 MW where the answer is 5 mW.
        if not case_differs(reply.reasoning, repair.answer):
            return None
        outcome = "reasoned with one of the answer's symbols in another case"
    advice = (
        "Give plainer evidence or a shorter answer, or repair it with thinking off."
        if reply.finished
        else f"It had {room} tokens; see the ModelSource's spec.runtime.maxTokens and contextSize."
    )
    return Failure(
        reason=Reason.NO_DRAFT,
        message=f"For no wording did the base reason from the evidence to {quote(repair.answer)}. "
        f"Asked {quote(wording)}, it {outcome}. {advice}",
    )


def _refusal(asker: Asker, task: GroundTask, repair: Repair, thought: Thought) -> Failure | None:
    """Returns why this thought could not be trained, validated or stored, if that is so."""
    messages = wordings.conversation(repair, thought.wording, thought.system)
    try:
        length = len(asker.chat.example(messages, repair.answer, thought.reasoning).target)
    except ExampleRefusedError as error:
        return Failure(reason=error.reason, message=error.message)
    if length > (room := asker.room_to_think(messages, task)):
        message = (
            f"Reasoning and answer take at least {length} tokens, and the ModelSource's "
            f"spec.runtime.maxTokens and contextSize leave {room}."
        )
        return Failure(reason=Reason.TOO_LONG, message=message)
    count, size = len(wordings.prompts(repair)), len(thought.model_dump_json().encode())
    if size * count > MOST_BYTES:
        message = (
            f"A wording with its reasoning takes {size:,} bytes, and the {count} wordings share "
            f"{MOST_BYTES:,}. Give fewer paraphrases."
        )
        return Failure(reason=Reason.TOO_LONG, message=message)
    return None
