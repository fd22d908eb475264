"""Turns what the sources said into the `Evidence` of a request's status, cut to fit there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from errata.resources import Evidence, Outcome, Reading
from errata.resources.reasons import Reason
from errata.text import quote

MOST_READINGS, MOST_ERRORS = 12, 10
_QUOTE, _EXCERPT, _SOURCE, _ERROR, _MESSAGE = 1200, 600, 500, 400, 1000


@dataclass
class Findings:
    """What one inquiry has turned up so far."""

    kind: Literal["note", "document", "web"]
    query: str | None = None
    readings: list[Reading] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def found(self, reading: Reading) -> Evidence:
        return self._evidence(Outcome.FOUND, None, None, reading)

    def uncertain(self, reading: Reading, why: str = "the readers are not sure") -> Evidence:
        return doubted(self.found(reading), why)

    def conflicting(self, one: Reading, other: Reading) -> Evidence:
        first, second = (f"{_source(x.source)} says {quote(x.answer or '')}" for x in (one, other))
        message = f"The sources disagree: {first}, and {second}. Set spec.answer to the right one."
        return self.not_found(Reason.EVIDENCE_CONFLICT, message)

    def not_found(self, reason: str, message: str) -> Evidence:
        return self._evidence(Outcome.NOT_FOUND, reason, message)

    def inconclusive(self, reason: str, message: str) -> Evidence:
        return self._evidence(Outcome.INCONCLUSIVE, reason, message)

    def _evidence(
        self, outcome: Outcome, reason: str | None, message: str | None, best: Reading | None = None
    ) -> Evidence:
        telling = sorted(
            self.readings, key=lambda reading: (not reading.sure, reading.answer is None)
        )
        return Evidence(
            kind=self.kind,
            outcome=outcome,
            reason=reason,
            message=message and _clip(message, _MESSAGE),
            answer=best.answer if best else None,
            quote=_clip(best.quote or "", _QUOTE, best.answer) if best else None,
            source=_clip(best.source, _SOURCE) if best else None,
            query=self.query,
            readings=[_bounded(reading) for reading in telling[:MOST_READINGS]],
            errors=_errors(self.errors),
        )


def doubted(evidence: Evidence, why: str) -> Evidence:
    """Returns the same evidence marked as uncertain, so that a person confirms the answer."""
    message = f"The proposed answer is from {_source(evidence.source or '')}, but {why}."
    changes = {"outcome": Outcome.UNCERTAIN, "reason": Reason.ANSWER_UNCERTAIN, "message": message}
    return evidence.model_copy(update=changes)


def _source(source: str) -> str:
    return "the note" if source == "note" else _clip(source, 200)


def _errors(errors: Sequence[str]) -> list[str]:
    if len(errors) > MOST_ERRORS:
        more = len(errors) - MOST_ERRORS + 1
        errors = [*errors[: MOST_ERRORS - 1], f"There are {more:,} more, in the step's log."]
    return [_clip(error, _ERROR) for error in errors]


def _bounded(reading: Reading) -> Reading:
    centre = reading.quote if len(reading.quote or "") < _EXCERPT else reading.answer
    return Reading(
        source=_clip(reading.source, _SOURCE),
        excerpt=reading.excerpt and _clip(reading.excerpt, _EXCERPT, centre),
        quote=reading.quote and _clip(reading.quote, _EXCERPT, reading.answer),
        answer=reading.answer,
        sure=reading.sure,
    )


def _clip(text: str, limit: int, around: str | None = None) -> str:
    """Cuts a text to the limit, keeping the part `around` in the middle."""
    # A file's name can hold bytes that are not valid text, which JSON cannot carry.
    text = text.encode(errors="replace").decode()
    if len(text) <= limit:
        return text
    room, around = limit - 2, around or ""
    start = text.find(around) - max(room - len(around), 0) // 2
    start = max(min(start, len(text) - room), 0)
    end = start + room
    before = "\u2026" if start > 0 else ""
    after = "\u2026" if end < len(text) else ""
    return before + text[start:end] + after
