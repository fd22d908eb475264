"""The ground step, which checks each request against the engine before it is trained.

It records what the model answers now, skips the requests that cannot or need not be trained, and
drafts the reasoning for those that think. Where the model has a judge, it also widens the scopes of
the requests that go on to be trained.
"""

import calendar
import re
import unicodedata
from os.path import commonprefix

from errata.engines.endpoint import EngineError
from errata.engines.sidecar import NOT_READY
from errata.repair import wordings
from errata.resources import Repair
from errata.resources.reasons import Reason
from errata.steps import Failure, Grounded, Grounding, GroundTask, Trial
from errata.store import Store
from errata.text import THINK_TAGS, final_answer, quote
from errata_trainer.asking import Asker, connect, drafts, own_replies, together
from errata_trainer.asking.judge import widen_all
from errata_trainer.asking.served import ServedWording, shown
from errata_trainer.tokens.chat import TemplateRefusedError
from errata_trainer.tokens.vocabulary import Vocabulary

_SHOWN_CHARACTERS = 400
# Validation adds a few words to the question, and training a system prompt.
_MARGIN_TOKENS = 48
# The parts of a date, which are ignored when prompts are compared. Ollama's template holds the day
# on which the base was prepared, and any engine's clock may be in another time zone.
_NAMES = [*calendar.month_name, *calendar.day_name, *calendar.month_abbr, *calendar.day_abbr]
_DATE_PART = re.compile(rf"\d+|\b(?:{'|'.join(filter(None, _NAMES))})\b")


async def ground(task: GroundTask, store: Store) -> Grounded:
    errors: list[EngineError] = []

    async def attempt(trial: Trial) -> Grounding:
        try:
            return await _ground(asker, task, trial)
        except EngineError as error:
            if error.status == NOT_READY:
                raise  # It is restarting, as for an urgent candidate, so the step is tried again.
            errors.append(error)
            skip = Failure(reason=Reason.ENGINE_ERROR, message=f"The engine refused it: {error}")
            return Grounding(name=trial.repair.name, skip=skip)

    async with connect(task.engines, store, task.fingerprint, at_once=task.at_once) as asker:
        groundings = await together(map(attempt, task.trials))
        if len(errors) == len(groundings):
            raise errors[0]  # The fault may be the engine's, so the step is tried again.
        if any(grounding.thoughts for grounding in groundings):
            await own_replies.write_once(asker, task, store)
    await _widen(task, groundings)
    return Grounded(groundings=groundings)


async def _widen(task: GroundTask, groundings: list[Grounding]) -> None:
    """Has the judge widen the scopes of the repairs.

    One that was widened before keeps what it has.
    """
    new = [
        (trial.repair.question, grounding)
        for trial, grounding in zip(task.trials, groundings, strict=True)
        if not (grounding.skip or trial.repair.rewordings or trial.repair.near_misses)
    ]
    if task.judge and new:
        widenings = await widen_all(task.judge, [question for question, _ in new])
        for (_, grounding), found in zip(new, widenings, strict=True):
            grounding.rewordings, grounding.near_misses = found.rewordings, found.near_misses


async def _ground(asker: Asker, task: GroundTask, trial: Trial) -> Grounding:
    repair = trial.repair
    if obstacle := await _obstacle(asker, task, repair):
        return Grounding(name=repair.name, skip=obstacle)

    question = ServedWording(asker, task, repair, trial.asks[0])
    reply, right = await question.examine(trusted=not trial.needed)
    grounding = Grounding(
        name=repair.name, before=shown(reply, repair)[:_SHOWN_CHARACTERS], passed=right
    )
    if not repair.thinking and (reply.reasoning.strip() or THINK_TAGS[0] in reply.text):
        message = "The model reasons with thinking off, which its chat template does not show."
        grounding.skip = Failure(reason=Reason.ALWAYS_THINKS, message=message)
    elif right and not await _asks_for_more(asker, task, trial):
        message = f"The model already answers {quote(reply.text)}"
        grounding.skip = Failure(reason=Reason.ALREADY_CORRECT, message=message)
    elif repair.thinking:
        match await drafts.draft(asker, task, repair):
            case Failure() as failure:
                grounding.skip = failure
            case thoughts:
                grounding.thoughts = thoughts
    return grounding


async def _asks_for_more(asker: Asker, task: GroundTask, trial: Trial) -> bool:
    """Whether a request needs training although its question gets the right answer."""
    repair, (question, *paraphrases) = trial.repair, trial.asks
    # Exclusions act only once this request has taken the older one's place.
    if question.served_by and repair.replaces is not None and repair.exclusions:
        return True
    if any(ask.served_by != question.served_by for ask in paraphrases):
        return True
    for ask in paraphrases:
        _, right = await ServedWording(asker, task, repair, ask).examine()
        if not right:
            return True
    return False


async def _obstacle(asker: Asker, task: GroundTask, repair: Repair) -> Failure | None:
    """Returns why a repair cannot be trained or validated on this model, if that is so."""
    chat, vocabulary = asker.chat, asker.chat.vocabulary
    for place, turn in enumerate(repair.context):
        if turn.role == "assistant" and not (final_answer(turn.content) or "").strip():
            return Failure(
                reason=Reason.MALFORMED_HISTORY,
                message=f"spec.context[{place}] is an assistant's turn with unbalanced think tags "
                "or no final answer. Put only the answer that it gave there.",
            )
    for text in (*repair.scope, repair.answer, *(message.content for message in repair.context)):
        if vocabulary.controls.intersection(vocabulary.encode_prompt(text)):
            return Failure(
                reason=Reason.CONTROL_TOKEN,
                message=f"{quote(text)} spells one of the model's control tokens, which the "
                "engine would not read as text. Take it out.",
            )
    if unwritable := _unwritable(vocabulary, repair.answer):
        return Failure(
            reason=Reason.UNSPELLABLE_ANSWER,
            message=f"The answer holds {unwritable}, so it could not be served to the letter. "
            "Write it without that.",
        )
    conversations = [wordings.conversation(repair, wording) for wording in repair.scope]
    try:
        prompts = [chat.prompt(messages, thinking=repair.thinking) for messages in conversations]
    except TemplateRefusedError as error:
        message = f"The model's chat template refuses these messages: {error}"
        return Failure(reason=Reason.CONTEXT_REFUSED, message=message)

    if (length := len(vocabulary.encode_answer(repair.answer)) + 1) > task.max_tokens:
        return Failure(
            reason=Reason.TOO_LONG,
            message=f"The answer takes {length} tokens, and the ModelSource's "
            f"spec.runtime.maxTokens allows {task.max_tokens}.",
        )
    needed = max(map(len, prompts)) + asker.room_for(repair.answer) + _MARGIN_TOKENS
    if needed > task.context_size:
        return Failure(
            reason=Reason.TOO_LONG,
            message=f"Validating it takes {needed} tokens, and the ModelSource's "
            f"spec.runtime.contextSize allows {task.context_size}.",
        )
    if repair.thinking and (hopeless := drafts.obstacle(asker, task, repair)):
        return hopeless
    return await _mismatch(asker, repair)


def _unwritable(vocabulary: Vocabulary, answer: str) -> str | None:
    """Names the first part of an answer that would not reach a client as it is written."""
    for character in dict.fromkeys(answer):
        if not vocabulary.can_write(character):
            name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
            return f"the character {name}, which this model cannot write"
    tags = (tag for tag in THINK_TAGS if tag in answer)
    return next(
        (f"the tag {tag}, which engines and clients read as reasoning" for tag in tags), None
    )


async def _mismatch(asker: Asker, repair: Repair) -> Failure | None:
    """Returns a failure if the engine renders another prompt than training would.

    An adapter that is trained on one prompt and served with another holds only by luck.
    """
    messages = wordings.conversation(repair, repair.question)
    rendered = await asker.engine.render(messages, thinking=repair.thinking)
    if rendered is None:
        return None
    served = rendered.removeprefix(asker.chat.start)
    trained = asker.chat.text(messages, thinking=repair.thinking)
    if asker.chat.template.prints_date:
        served, trained = (_DATE_PART.sub("#", text) for text in (served, trained))
    if served == trained:
        return None
    same = len(commonprefix([served, trained]))  # noqa: RUF071 - these are not paths
    return Failure(
        reason=Reason.PROMPT_MISMATCH,
        message=f"The engine's prompt is not the one that would be trained. After {same} "
        f"characters it has {served[same:][:80]!r}, where the checkpoint's chat template has "
        f"{trained[same:][:80]!r}. Look at any template or system prompt in the ModelSource's "
        "spec.runtime, and at this request's spec.context.",
    )
