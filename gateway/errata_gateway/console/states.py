"""The state of a repair, of a revision and of a routing decision, in a support lead's words.

The lifecycle's own messages name fields and steps, so the pages fold those away.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.resources import files

import yaml

from errata.repair.flags import is_declined
from errata.repair.ledgers import Route
from errata.repair.needs import waits
from errata.resources import AdapterRevision, RepairPhase, RepairRequest
from errata.resources.reasons import Reason


@dataclass(frozen=True)
class State:
    """A state as a page shows it: a label, its colour, and a sentence of explanation."""

    label: str
    tone: str
    sentence: str = ""
    key: str = ""


def _by_code(sentences: dict[str, list[str]]) -> dict[str, str]:
    return {code: sentence for sentence, codes in sentences.items() for code in codes}


_WORDING = yaml.safe_load(files("errata_gateway.console").joinpath("wording.yaml").read_bytes())
_REASONS, _ROUTES, _CAUTIONS = (
    _by_code(_WORDING[part]) for part in ("reasons", "routes", "cautions")
)
REPAIR_STATES = {key: replace(State(*said), key=key) for key, said in _WORDING["states"].items()}
REVISION_STATES = {
    phase: replace(State(*said), key=phase) for phase, said in _WORDING["revisions"].items()
}


def repair_key(repair: RepairRequest, route: Route | None) -> str:
    """Returns the key of a repair's state in wording.yaml, given the route that serves it now."""
    phase = repair.phase
    if is_declined(repair):
        return "declined"
    if repair.spec.switched_off(datetime.now(UTC)):
        return "undone" if repair.spec.withdrawn else "expired"
    if waits(repair):
        return "waiting"
    if route and route.repair.request == repair.version:
        return "live"
    if route:
        return "unchanged" if phase and phase.finished else "updating"
    if phase and phase.retired:
        return {RepairPhase.SUPERSEDED: "replaced", RepairPhase.EXPIRED: "expired"}.get(
            phase, "undone"
        )
    if phase and phase.unsuccessful:
        return "needless" if repair.status.reason == Reason.ALREADY_CORRECT else "stopped"
    return "preparing"


def of_repair(repair: RepairRequest, route: Route | None) -> State:
    state = REPAIR_STATES[repair_key(repair, route)]
    if not repair.phase or state.key in ("live", "undone", "expired", "declined"):
        return state
    unexplained = repair.phase.unsuccessful and state.key != "needless"
    otherwise = _WORDING["unknown_failure"] if unexplained else ""
    why = _REASONS.get(repair.status.reason or "", otherwise)
    return replace(state, sentence=f"{state.sentence} {why}".strip())


def of_revision(revision: AdapterRevision) -> State:
    # The gateway stops routing to it before the operator writes that down.
    phase = "Withdrawn" if revision.spec.withdrawn else revision.status.phase or "Pending"
    return REVISION_STATES.get(phase) or State(phase, "", key=phase)


def wording_would_help(reason: str) -> bool:
    """Whether a question went to the base only because its words were not recognised."""
    return reason in _WORDING["unrecognised"]


def caution(reason: str) -> str | None:
    return _CAUTIONS.get(reason)


def of_route(reason: str) -> str:
    return _ROUTES.get(reason, _WORDING["unknown_route"])
