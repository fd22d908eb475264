"""The train step: teach a shard's lessons to one adapter, and export it."""

import math
import time
from collections import defaultdict
from datetime import date
from itertools import zip_longest
from pathlib import Path

import torch

from errata.resources import Message, TrainingFigures, digest_of
from errata.resources.reasons import Reason
from errata.steps import Lesson, StepError, Trained, TrainTask
from errata.store import CHECKPOINT, Store
from errata_trainer.export import export
from errata_trainer.fitting import activation_cache, protected, resume, thinking_fit
from errata_trainer.fitting.device import best_device
from errata_trainer.fitting.network import Network
from errata_trainer.fitting.tail import Activations
from errata_trainer.fitting.targeted import fit
from errata_trainer.tokens.chat import Chat, Example, ExampleRefusedError, TemplateRefusedError
from errata_trainer.tokens.template import TRAINING_DAYS


def train(task: TrainTask, store: Store, scratch: Path) -> Trained:
    try:
        base = store.fetch("bases", task.fingerprint, f"{CHECKPOINT}/*", protected.FILE)
    except FileNotFoundError as error:
        message = f"The store no longer holds the prepared checkpoint {task.fingerprint[:12]}."
        raise StepError(Reason.BASE_MISSING, message, permanent=True) from error
    if not task.lessons or not all(lesson.prompts for lesson in task.lessons):
        raise StepError(Reason.NOTHING_TO_LEARN, "The task has no question to train on.")
    network, chat = Network(base / CHECKPOINT, best_device()), Chat(base / CHECKPOINT)
    limit = network.architecture.config.max_position_embeddings
    examples = _uncontested([_examples(chat, lesson, limit) for lesson in task.lessons])
    questions = [prompt[-1].content for lesson in task.lessons for prompt in lesson.prompts]
    if classical := task.recipe == "classic":
        from errata_trainer.fitting import classic  # It alone needs PEFT, which is slow to import.

    options = classic.options() if classical else [thinking_fit.options(), protected.version()]
    binding = resume.bind(task, options)
    earlier = resume.load(store, task.resume, binding) if task.resume else None
    staged = scratch / "adapter"
    staged.mkdir()

    measured = base if classical else protected.directory(store, task.fingerprint, chat, network)
    started = time.monotonic()
    if classical:
        result = classic.fit(network, examples, earlier)
    elif any(lesson.reasonings for lesson in task.lessons):
        thinking = protected.with_thinking(store, task.fingerprint, chat, network)
        protection = protected.load(measured, chat, network, questions, thinking)
        result = thinking_fit.fit(network, chat.vocabulary, examples, protection, earlier)
    else:
        found = activation_cache.read(network, examples, task, store)
        if not task.full:
            activation_cache.save(found, task, staged)
        taught = Activations.join([found[example] for example in examples])
        factors = protected.factors(measured, chat, network, questions)
        result = fit(network, taught, network.labels(examples)[0], factors)
    if not math.isfinite(result.final_loss):
        message = "The loss is not a number. The checkpoint's weights may be damaged."
        raise StepError(Reason.TRAINING_DIVERGED, message)
    progress = result.progress if result.updates < resume.MOST_UPDATES else None
    figures = TrainingFigures(
        initial_loss=result.initial_loss,
        final_loss=result.final_loss,
        updates=result.updates,
        stop_reason=result.stop_reason,
        optimizer=result.optimizer,
        seconds=round(time.monotonic() - started, 2),
        device=_describe(network.device),
        examples=len(examples),
        rank=max(lora.rank for lora in result.loras.values()),
        resumable=progress is not None,
    )

    notes = resume.save(progress, binding, staged) if progress else {}
    adapter = export(result.loras, network.architecture, task.fingerprint, staged, notes)
    store.publish(staged, "adapters", adapter.digest)
    return Trained(adapter=adapter, figures=figures)


def _examples(chat: Chat, lesson: Lesson, limit: int) -> list[Example]:
    """Tokenises a lesson's prompts.

    Only the first is essential, and the others are dropped if they do not fit: some templates
    refuse their system prompt.
    """
    if len(lesson.reasonings) not in (0, len(lesson.prompts)):
        message = "A repair that thinks needs one reasoning for each of its wordings."
        raise StepError(Reason.MALFORMED_REASONING, message)
    examples: list[Example] = []
    for prompt, reasoning, day in _on_days(chat, lesson):
        try:
            example = chat.example(prompt, lesson.answer, reasoning, day=day)
        except ExampleRefusedError as error:
            raise StepError(error.reason, error.message, permanent=True) from error
        except TemplateRefusedError as error:
            if examples:
                continue
            message = f"The model's chat template refuses a repair's conversation: {error}"
            raise StepError(Reason.TEMPLATE_REFUSED, message) from error
        length = len(example.prompt) + len(example.target)
        if length <= limit:
            examples.append(example)
        elif not examples:
            message = f"A repair takes {length} tokens, and the model holds only {limit}."
            raise StepError(Reason.TOO_LONG, message)
    return examples


def _on_days(chat: Chat, lesson: Lesson) -> list[tuple[list[Message], str | None, date]]:
    """Returns each prompt with its reasoning, and the day to print in it.

    If the template prints the date, the first prompt is taught on every training day and each other
    on one of them, so that the adapter does not come to depend on a date. The day goes by the
    prompt's text, so lessons that share a prompt still contest the same tokens.
    """
    days = TRAINING_DAYS if chat.template.prints_date else TRAINING_DAYS[:1]
    first, *others = zip_longest(lesson.prompts, lesson.reasonings)
    return [(*first, day) for day in days] + [
        (prompt, reasoning, days[int(digest_of(prompt), 16) % len(days)])
        for prompt, reasoning in others
    ]


def _uncontested(lessons: list[list[Example]]) -> list[Example]:
    """Joins the lessons' examples, and drops those that would teach one prompt two answers.

    Such a prompt stays only with the lesson that lists it earliest. It can arise because the
    templates for wordings drop words, so that "trains in Oslo" and "trains for Oslo" can share a
    wording.
    """
    claims: dict[tuple[int, ...], list[tuple[int, Example]]] = defaultdict(list)
    for examples in lessons:
        for place, example in enumerate(examples):
            claims[example.prompt].append((place, example))
    return [
        example
        for examples in lessons
        for place, example in enumerate(examples)
        if place == 0
        or all(place < other or example == rival for other, rival in claims[example.prompt])
    ]


def _describe(device: torch.device) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type
