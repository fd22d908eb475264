"""Keeps the lifecycle away from files in the store that are not this installation's own.

`ownership.py` decides whose they are. This module keeps the marker that records the decision.
"""

import logging
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from errata.control import ownership
from errata.control.ownership import Installation
from errata.control.store_watch import StoreWatch
from errata.lifecycle import state
from errata.lifecycle.state import Action, Observed
from errata.resources.record import Owner
from errata.steps import StepError
from errata.store import Area
from errata.store.directory import LAYOUT

log = logging.getLogger(__name__)

_STORE_ACTIONS = (
    *(state.WriteRecord, state.StartStep, state.FailStep, state.YieldGpu),
    *(state.RemoveFiles, state.ForgetModel),
)


class Home:
    """The installation that the reconciler works for. The operator extends it for a cluster."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.unexplained: dict[str, str] = {}
        """By a model's name, a sentence about the files that no resource explains."""

    async def require_resources(self) -> None:
        """Raises StepError while the resources' namespace or CRDs are being deleted."""

    async def report(self, model: str, finding: str | None) -> None:
        """Records and logs that a model has unexplained files or, given None, that it has none."""
        if finding is None:
            del self.unexplained[model]
        else:
            self.unexplained[model] = finding
            log.warning("%s", finding)


class Custody:
    """Guards one model's files: it screens each observation, and each plan's actions."""

    def __init__(self, home: Home, watch: StoreWatch, model: str) -> None:
        self._home, self._watch, self._model = home, watch, model
        self._owner: Owner | None = None
        """The marker that the last pass claimed. A store that is full may not hold it yet."""
        self._stored: Owner | None = None
        self._in_doubt = False

    @property
    def owns(self) -> bool:
        return self._owner is not None

    def keeps(self, area: Area, name: str) -> bool:
        """Whether a directory must stay, because it cannot be shown to be ours."""
        if self._owner is None or ownership.is_foreign(self._model, area, name):
            return True
        return f"{area}/{name}" in self._owner.kept

    async def screen(self, observed: Observed) -> Observed:
        """Claims the model's files if they are ours, and returns what the lifecycle may see."""
        if observed.store_unreadable:
            return observed
        stored = self._watch.marker
        marker = self._owner if self._owner and stored in (None, self._stored) else stored
        owner = ownership.claim(marker, observed, self._home.installation, watched=self.owns)
        if self._in_doubt or (owner and marker and owner.witness != marker.witness):
            await self._require_resources()
        self._owner, self._stored = owner, stored
        if owner is None:
            await self._report(ownership.directories(observed), stored)
            return ownership.disowned(observed, stored)
        if owner != stored and not observed.store_failure:
            await self._write(owner)
        kept = {*owner.kept, *ownership.foreign_directories(observed)}
        await self._report(kept, None)
        return ownership.without(observed, kept)

    async def permitted(self, actions: list[Action]) -> list[Action]:
        """Returns the actions that may be applied. Files that are not ours are never touched."""
        if not self.owns:
            return [action for action in actions if not isinstance(action, _STORE_ACTIONS)]
        if any(map(_cannot_be_undone, actions)):
            await self._require_resources()
        return actions

    async def _require_resources(self) -> None:
        try:
            await self._home.require_resources()
        except StepError:
            # Resources that vanish from now on were not deleted by choice, so their files must stay
            # until ownership has been shown again.
            self._owner, self._in_doubt = None, True
            raise
        self._in_doubt = False

    async def _write(self, owner: Owner) -> None:
        with suppress(StepError):  # The next pass reports the store's trouble.
            await self._watch.write(lambda store: store.write_owner(owner))
            self._stored = owner

    async def _report(self, kept: Collection[str], marker: Owner | None) -> None:
        finding = None
        if kept:
            finding = _finding(self._model, kept)
            if marker and marker.installation not in (None, self._home.installation.id):
                finding += f" They were made by another installation ({marker.place})."
        if finding != self._home.unexplained.get(self._model):
            await self._home.report(self._model, finding)


def _cannot_be_undone(action: Action) -> bool:
    if isinstance(action, state.RemoveFiles):
        return action.area != "steps"
    return isinstance(action, state.ForgetModel | state.DeleteRevision)


def _finding(model: str, kept: Collection[str]) -> str:
    counts = Counter(name.partition("/")[0] for name in kept)
    where = ", ".join(f"{count} in {area}/" for area, count in sorted(counts.items()))
    return (
        f"No resource explains some files under {LAYOUT}/{model} in the store, so they are kept: "
        f"{where}, such as {min(kept)[:100]}."
    )
