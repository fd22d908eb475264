"""From decisions to examples: one for each answer, without what would teach the wrong thing."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from errata.dataset import messages
from errata.dataset.decisions import Decision, Kind
from errata.dataset.messages import Unusable, said
from errata.engines.endpoint import Json
from errata.text import normalise


@dataclass(frozen=True)
class Example:
    """One reviewed answer, in a form that can be trained on."""

    id: str
    answered_at: datetime
    decision: Kind
    prompt: list[Json]
    tools: list[Json]
    good: Json | None
    """The reply that a reviewer wrote or approved."""
    bad: Json | None
    """The reply that a reviewer replaced or rejected."""
    reasons: tuple[str, ...]

    @cached_property
    def asked(self) -> str:
        """A key that is the same for the same conversation, apart from case and spacing."""
        turns = [(turn["role"], normalise(said(turn))) for turn in self.prompt]
        return json.dumps([turns, self.tools], sort_keys=True)


class Summary:
    """Counts, by cause, the answers that were left out or whose decision was changed."""

    def __init__(self) -> None:
        self.left_out: Counter[str] = Counter()
        self.changed: Counter[str] = Counter()


def read(decisions: Iterable[Decision], tokens: Sequence[str], summary: Summary) -> list[Example]:
    """Turns decisions into examples, oldest first, and counts those that are unusable."""
    by_answer = defaultdict(list)
    for decision in decisions:
        by_answer[decision.id].append(decision)
    examples = []
    for reviews in by_answer.values():
        changes: set[str] = set()
        try:
            example = _agreed([_example(review, changes) for review in reviews], changes)
            if reviews[0].truncated:
                example = _of_truncated(example, changes)
            parts = example.prompt, example.tools, example.good, example.bad
            if messages.spells_control(parts, tokens):
                raise Unusable("controlTokens")
        except Unusable as cause:
            summary.left_out[str(cause)] += 1
        else:
            summary.changed.update(changes)
            examples.append(example)
    return sorted(examples, key=lambda example: (example.answered_at, example.id))


def _example(decision: Decision, changes: set[str]) -> Example:
    prompt, kind = messages.conversation(decision.messages), decision.decision
    final = {"role": "assistant", "content": (decision.final or "").replace("\r\n", "\n").strip()}
    try:
        draft: Json | None = messages.turn(decision.draft | {"role": "assistant"})
    except Unusable:
        draft = None  # Such as a tool call that was cut short. A reviewer's text is still good.
    if kind == "edit" and draft and said(final) == said(draft):
        kind = "approve"
        changes.add("editChangedNothing")
    good = {"approve": draft, "edit": final, "reject": None}[kind]
    bad = None if kind == "approve" else draft
    if (good is None and bad is None) or (good and not said(good)):
        raise Unusable("malformed")
    reasons = tuple(sorted(set(decision.reasons)))
    return Example(
        decision.id, decision.answered_at, kind, prompt, decision.tools, good, bad, reasons
    )


def _agreed(reviews: list[Example], changes: set[str]) -> Example:
    """Merges an answer's reviews into what all of its reviewers agree on."""
    first = _with_reasons(reviews[0], reviews)
    if len({_verdict(review) for review in reviews}) == 1:
        return first
    if any(review.bad is None for review in reviews):
        raise Unusable("reviewersDisagree")
    changes.add("correctionsDiffer")
    return replace(first, decision="reject", good=None)


def _of_truncated(example: Example, changes: set[str]) -> Example:
    """Keeps a draft that hit its token limit only if it was edited.

    Such a draft has no proper end, and may have had no other fault.
    """
    if example.decision != "edit" or example.good is None:
        raise Unusable("truncated")
    if example.bad and said(example.good).startswith(said(example.bad)):
        changes.add("editOnlyFinished")
        return replace(example, bad=None)
    return example


def distinct(examples: list[Example], summary: Summary) -> list[Example]:
    """Keeps the newest of examples that say the same, and none whose reply is both good and bad."""
    good = {(example.asked, said(example.good)) for example in examples if example.good}
    bad = {(example.asked, said(example.bad)) for example in examples if example.bad}
    alike = defaultdict(list)
    for example in examples:
        replies = [(example.asked, said(reply)) for reply in (example.good, example.bad) if reply]
        if any(reply in good and reply in bad for reply in replies):
            summary.left_out["contradicted"] += 1
        else:
            alike[example.asked, _verdict(example)].append(example)
    summary.left_out["duplicate"] += sum(len(same) - 1 for same in alike.values())
    kept = (_with_reasons(same[-1], same) for same in alike.values())
    return sorted(kept, key=lambda example: (example.answered_at, example.id))


def _verdict(example: Example) -> tuple[str | None, ...]:
    return tuple(said(reply) if reply else None for reply in (example.good, example.bad))


def _with_reasons(example: Example, others: list[Example]) -> Example:
    return replace(example, reasons=tuple(sorted({r for other in others for r in other.reasons})))
