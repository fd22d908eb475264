"""Decides when a Rejected, Skipped or Failed request is tried again."""

from collections import defaultdict
from functools import cached_property

from errata.lifecycle.requests.entries import entry
from errata.lifecycle.working import WorkingState
from errata.repair.scopes import Key, scope_keys
from errata.resources import RepairPhase, RepairRequest, digest_of
from errata.resources.reasons import Reason


class RetryKeys:
    """Computes digests of what requests' outcomes depended on, such as the base and its settings.

    An unsuccessful request keeps its key in its status, and is tried again when the key changes.
    """

    def __init__(self, state: WorkingState) -> None:
        self._state = state

    def of(self, request: RepairRequest) -> str:
        model = self._state.model
        if model and request.answer is None:
            return digest_of(self._settings, model.spec.evidence)
        if model is None or request.phase is not RepairPhase.SKIPPED:
            return self._settings
        if request.status.reason == Reason.SHARD_LIMIT:
            return digest_of(self._settings, self._served)
        wordings = scope_keys(entry(model, request))
        covering = {version for wording in wordings for version in self._covering.get(wording, ())}
        return digest_of(self._settings, sorted(covering))

    @cached_property
    def _settings(self) -> str:
        state = self._state
        if state.model is None:
            return ""
        runtime, validation = state.model.spec.runtime, state.model.spec.validation
        limits = runtime.context_size, runtime.max_tokens, runtime.thinking
        engine = runtime.args, runtime.ollama, runtime.image
        return digest_of(state.fingerprint, state.retry_basis, limits, engine, validation)

    @cached_property
    def _served(self) -> int:
        return len(self._state.routes())

    @cached_property
    def _covering(self) -> dict[Key, set[tuple[str, int]]]:
        """For each wording, the versions of the requests whose repairs have it.

        A request that was rolled back still counts, so that a duplicate does not bring it back.
        """
        state, covering = self._state, defaultdict(set)
        repairs = [route.repair for route in state.routes()]
        for request in state.requests:
            if state.model and request.phase is RepairPhase.ROLLED_BACK:
                repairs.append(entry(state.model, request))
        for repair in repairs:
            for wording in scope_keys(repair):
                covering[wording].add((repair.request.uid, repair.request.generation))
        return covering
