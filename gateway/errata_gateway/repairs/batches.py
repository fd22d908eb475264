"""Importing many repairs at once, so that sending the same rows again changes nothing."""

import asyncio
from collections.abc import Collection
from functools import partial
from typing import Literal

from errata.repair import edits, flags, identity, imported
from errata.repair.identity import TURN, says_the_same, turn_of
from errata.repair.rows import Row
from errata.resources import (
    BULK_LABELS,
    Metadata,
    Model,
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
    apart_from,
)
from errata.text import quote, same_answer
from errata_gateway.repairs.forecast import Forecast, Skip
from errata_gateway.repairs.service import RepairService
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Caller

_AT_ONCE = 50
_ACTION = "import repair"


class Served(Model):
    """What answers a row's question now. Both are null if the base does."""

    repair: str | None
    answer: str | None


class RowResult(Model):
    """What became of one row of an import."""

    change: Literal["created", "updated", "unchanged", "refused"]
    name: str | None = None
    message: str | None = None
    """Why it was refused."""
    served: Served | None = None
    """What answers the question now. It is given in a dry run, if it is not the row's answer."""
    skipped: Skip | None = None
    """Why the request would end as Skipped. It is given in a dry run, if it would."""


def _has_all_of(request: RepairRequest, spec: RepairRequestSpec) -> bool:
    """Whether the request already says all that the row does.

    A row that would approve a client's proposal matches it only if the proposal has no wording
    beyond the row's, so that the row approves nothing that its author has not seen.
    """
    approves = spec.approved and not request.spec.approved
    extra = approves and apart_from(identity.wordings(request), [spec.question, *spec.paraphrases])
    return says_the_same(request, spec) and identity.covers(request, spec) and not extra


def _in_force(request: RepairRequest) -> bool:
    accepted = request.phase is RepairPhase.ACCEPTED and not identity.switched_off(request)
    return accepted or identity.under_way(request)


def holder(row: Row, held: list[RepairRequest]) -> RepairRequest | None:
    """Finds, among the requests for a row's question, the one that already says what the row does.

    That request stands however it ended, so that a file never undoes what was decided since. Only a
    later import of another answer makes the row a change again.
    """
    spec = row.spec
    if spec.approved:
        # A row is its author's own word, whatever became of a client's proposal.
        held = [
            request
            for request in held
            if not (flags.leaning(request) or flags.is_declined(request))
        ]
    same = [
        request
        for request in held
        if _has_all_of(request, spec) or imported.came_from(request, spec)
    ]
    last = max(map(turn_of, same), default=0)
    overtaken = any(
        turn_of(other) > last and _in_force(other) and not says_the_same(other, spec)
        for other in held
    )
    if overtaken and spec.approved and not spec.withdrawn:
        return None
    return max(
        same,
        key=lambda request: (
            request.name == row.name,
            request.spec.approved,
            identity.standing(request),
        ),
        default=None,
    )


def _apply(row: Row, request: RepairRequest) -> None:
    """Applies a row to the request that says the same. None of its changes needs training again."""
    spec, ended = row.spec, identity.in_vain(request) or (request.phase and request.phase.finished)
    if spec.approved and not request.spec.approved and not ended and says_the_same(request, spec):
        lookup = request.spec.lookup if spec.lookup is None else spec.lookup
        answer = spec.answer or request.spec.answer
        edits.respecify(request, {"approved": True, "answer": answer, "lookup": lookup})
    imported.apply_end(request, spec)
    for key, text in row.annotations.items():
        if (flags.annotation(request, key) or "") != text:
            flags.annotate(request, key, text)


class BatchImport:
    """Imports the rows of one API call."""

    def __init__(
        self, service: RepairService, cache: ResourceCache, caller: Caller, rows: list[Row]
    ) -> None:
        self._service = service
        self._cache = cache
        self._caller = caller
        self._rows = rows
        self._named: Collection[str] = {row.name for row in rows if row.name}

    async def apply(self) -> list[RowResult]:
        """Imports the rows, and returns what became of each. Raises if nothing can be written."""
        results: list[RowResult] = []
        for start in range(0, len(self._rows), _AT_ONCE):
            results += await asyncio.gather(
                *map(self._apply_row, self._rows[start : start + _AT_ONCE])
            )
        return results

    async def dry_run(self) -> list[RowResult]:
        """Returns what would become of each row, and changes nothing."""
        forecast, results = Forecast(self._cache, self._service), []
        for number, row in enumerate(self._rows):
            try:
                results.append(self._dry_run_row(row, forecast))
            except (HttpError, edits.Refusal) as refusal:
                results.append(RowResult(change="refused", message=str(refusal)))
            if number % _AT_ONCE == 0:
                await asyncio.sleep(0)  # Chats share this event loop.
        return results

    async def _apply_row(self, row: Row) -> RowResult:
        service = self._service
        try:
            while True:
                held = self._held(row)
                if same := holder(row, held):
                    change = partial(_apply, row)
                    after = await service.change(self._caller, same.name, _ACTION, change)
                    return _kept(same, after)
                if made := await service.create(self._caller, self._new(row, held), _ACTION):
                    return _made(made, held)
        except HttpError as refusal:
            if refusal.status >= 500:
                raise
            return RowResult(change="refused", message=str(refusal))

    def _dry_run_row(self, row: Row, forecast: Forecast) -> RowResult:
        held = self._held(row)
        if same := holder(row, held):
            _apply(row, after := same.model_copy(deep=True))
            self._service.require_role(self._caller, same, after)
            result = _kept(same, after)
            result.skipped = forecast.for_held(same, after)
        else:
            result = _made(self._new(row, held), held)
            result.skipped = forecast.for_new(row.spec)
        route, answer = self._service.served(row.spec), row.spec.answer
        if route and not (answer and same_answer(route.repair.answer, answer)):
            result.served = Served(repair=route.repair.name, answer=route.repair.answer)
        elif same and not route and identity.in_vain(same) and not row.spec.withdrawn:
            result.served = Served(repair=None, answer=None)
        return result

    def _held(self, row: Row) -> list[RepairRequest]:
        """The requests for the row's question."""
        spec = row.spec
        if (model := self._cache.models.get(spec.model)) is None:
            raise HttpError(404, "model_not_found", f"There is no model {spec.model!r}.")
        held = identity.same_question(spec, self._cache.asking(spec.model, spec.question), model)
        # An export can have a row for a repair that was undone beside one for its successor.
        return [
            request
            for request in held
            if request.name == row.name or request.name not in self._named
        ]

    def _new(self, row: Row, held: list[RepairRequest]) -> RepairRequest:
        requests, model = self._cache.requests, self._cache.models[row.spec.model]
        taken = requests.get(row.name or "")
        if taken and not identity.same_question(row.spec, [taken], model):
            message = (
                f"The name {taken.name} belongs to {taken.spec.model}'s repair of "
                f"{quote(taken.spec.question)}. Delete that one, or choose another name."
            )
            raise HttpError(409, "name_taken", message)
        name = identity.free_name(row.stable_name, requests)
        turn = {TURN: str(1 + max(map(turn_of, held), default=0))}
        metadata = Metadata(name=name, labels=BULK_LABELS, annotations=turn)
        request = RepairRequest(metadata=metadata, spec=row.spec.model_copy())
        _apply(row, request)
        return request


def _kept(before: RepairRequest, after: RepairRequest) -> RowResult:
    return RowResult(change="unchanged" if before == after else "updated", name=before.name)


def _made(request: RepairRequest, held: list[RepairRequest]) -> RowResult:
    replaces = any(other.spec.approved for other in held)
    return RowResult(change="updated" if replaces else "created", name=request.name)
