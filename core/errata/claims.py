"""What a request says is right, and when a new one only says it again."""

import hashlib
import json
from collections.abc import Sequence

from errata import scopes
from errata.approval import waits
from errata.resources import GROUP, Model, RepairRequest, RepairRequestSpec
from errata.resources.common import Name
from errata.text import composed

MOST_ROWS = 1000
# Counts the imports of one question. Creation times are only exact to a second.
TURN = f"{GROUP}/import"


class Row(Model):
    name: Name | None = None
    spec: RepairRequestSpec

    @property
    def stable_name(self) -> str:
        """The same for every answer, except that several proposals can wait side by side."""
        spec = self.spec
        asked = scopes.key(spec.question, scopes.turns(spec.context), False)
        identity = asked, spec.thinking, None if spec.approved else claim(spec)
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        return self.name or f"{spec.model}-{digest[:16]}"


def claim(spec: RepairRequestSpec) -> list[list[str]]:
    """What a spec says is right: its answer or, without one, where that is to be found."""
    if spec.answer is not None:
        return [_lines(spec.answer)]
    return [[], _lines(spec.note or ""), *(_lines(each.text) for each in spec.documents)]


def _lines(text: str) -> list[str]:
    """Saving a file can change its line ends, and how its accents are stored."""
    return composed(text).strip().splitlines()


def turn_of(request: RepairRequest) -> int:
    turn = (request.metadata.annotations or {}).get(TURN, "")
    return int(turn) if turn.isdecimal() and len(turn) < 20 else 0


def contested(spec: RepairRequestSpec, asking: Sequence[RepairRequest]) -> bool:
    """Whether one of its question's requests may be on its way with another answer."""
    return any(
        not (waits(each) or (each.phase and each.phase.finished)) and not _agrees(each, spec)
        for each in asking
    )


def _agrees(request: RepairRequest, spec: RepairRequestSpec) -> bool:
    """Whether it has the spec's answer, or looks for one in the same places."""
    if spec.answer is not None:
        return request.answer == spec.answer.strip()
    held = request.spec
    return (held.answer, held.note, held.documents) == (None, spec.note, spec.documents)


def repeated(spec: RepairRequestSpec, asking: Sequence[RepairRequest]) -> RepairRequest | None:
    """Of its question's requests, the one that is this very spec and has not ended in vain."""
    if contested(spec, asking):
        return None
    return next((each for each in asking if each.spec == spec and _stands(each)), None)


def _stands(request: RepairRequest) -> bool:
    phase = request.phase
    in_vain = phase is not None and (phase.retired or phase.unsuccessful)
    return not in_vain or request.status.reason == "AlreadyCorrect"
