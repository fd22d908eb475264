"""The ground step: find out what is served now, and which requests cannot or need not train."""

from errata import judge, wordings
from errata.llama_cpp import EngineError
from errata.resources import Repair
from errata.scopes import situational
from errata.steps import Failure, Grounded, Grounding, GroundTask, Trial
from errata.text import quote
from errata_trainer.asking import Asker, connect

# Enough of a reply to show what was wrong, and to hold a sentence that restates the question.
_SHOWN_TOKENS, _SHOWN_CHARACTERS = 40, 400
# Validation adds a few words to the question, and training a system prompt.
_MARGIN_TOKENS = 48


async def ground(task: GroundTask) -> Grounded:
    async with connect(task.engines) as asker:
        groundings, errors = [], []
        for trial in task.trials:
            try:
                groundings.append(await _ground(asker, task, trial))
            except EngineError as error:
                errors.append(error)
                skip = Failure(reason="EngineError", message=f"The engine refused it: {error}")
                groundings.append(Grounding(name=trial.repair.name, skip=skip))
        if len(errors) == len(groundings):
            raise errors[0]  # The fault may be the engine's, so the step is tried again.
        return Grounded(groundings=groundings)


async def _ground(asker: Asker, task: GroundTask, trial: Trial) -> Grounding:
    repair = trial.repair
    if obstacle := await _obstacle(asker, task, repair):
        return Grounding(name=repair.name, skip=obstacle)

    flagged, *others = trial.asks
    room = max(await asker.room_for(repair.answer), _SHOWN_TOKENS)
    reply = await asker.ask(wordings.conversation(repair, flagged.wording), flagged.served_by, room)
    grounding = Grounding(name=repair.name, before=reply.text[:_SHOWN_CHARACTERS])
    if not judge.already_right(reply, repair.question, repair.answer):
        return grounding
    if flagged.served_by and reply.text.strip() != repair.answer:
        return grounding  # It changes a repair's case or punctuation: 5 mW is not 5 MW.
    if flagged.served_by and any(ask.served_by != flagged.served_by for ask in others):
        return grounding  # It adds paraphrases to a question that is repaired already.
    message = f"The model already answers {quote(reply.text)}"
    grounding.skip = Failure(reason="AlreadyCorrect", message=message)
    return grounding


async def _obstacle(asker: Asker, task: GroundTask, repair: Repair) -> Failure | None:
    engine = asker.engine
    if repair.thinking:
        return Failure(
            reason="ThinkingUnsupported",
            message="Only answers given with thinking off can be repaired. Set spec.thinking to "
            "false, and have clients or the ModelSource's spec.runtime.thinking turn it off.",
        )
    for wording in () if repair.context else repair.scope:
        if leaning := situational(wording):
            return Failure(
                reason="NeedsContext",
                message=f'{quote(wording)} leans on "{min(leaning)}", so its answer can differ '
                "between applications. Put the application's system prompt in spec.context, or "
                "name what the question is about.",
            )
    for text in (*repair.scope, repair.answer, *(message.content for message in repair.context)):
        if await engine.tokenize(text) != await engine.tokenize(text, special=True):
            return Failure(
                reason="ControlToken",
                message=f"{quote(text)} spells one of the model's control tokens, which the "
                "engine would not read as text. Take it out.",
            )
    try:
        prompts = [await engine.render(wordings.conversation(repair, w)) for w in repair.scope]
    except EngineError as error:
        if error.status not in (400, 500):
            raise
        message = f"The model's chat template refuses these messages: {error}"
        return Failure(reason="ContextRefused", message=message)

    if (length := len(await engine.tokenize(repair.answer)) + 1) > task.max_tokens:
        return Failure(
            reason="TooLong",
            message=f"The answer takes {length} tokens, and the ModelSource's "
            f"spec.runtime.maxTokens allows {task.max_tokens}.",
        )
    needed = max(map(len, prompts)) + await asker.room_for(repair.answer) + _MARGIN_TOKENS
    if needed > task.context_size:
        return Failure(
            reason="TooLong",
            message=f"Validating it takes {needed} tokens, and the ModelSource's "
            f"spec.runtime.contextSize allows {task.context_size}.",
        )
    return None
