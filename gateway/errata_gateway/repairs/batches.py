"""Taking many repairs at once, so that sending the same ones again changes nothing."""

import asyncio
from typing import Literal

from errata import scopes
from errata.claims import TURN, Row, claim, turn_of
from errata.resources import (
    BULK_LABELS,
    Metadata,
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
    apart_from,
    digest_of,
)
from errata.text import normalise, quote
from errata_gateway.resources.cache import ResourceCache, ResourceWriter
from errata_gateway.web.errors import HttpError, unavailable

_AT_ONCE = 50
_WATCH_SECONDS = 5

Change = Literal["created", "updated", "unchanged"]
_Placed = tuple[Change, str]


def _agrees(request: RepairRequest, spec: RepairRequestSpec) -> bool:
    """An answer that was found, or that a reviewer gave, is no reason to start again."""
    answer = request.answer if spec.answer else None
    return claim(request.spec.model_copy(update={"answer": answer})) == claim(spec)


def _covers(request: RepairRequest, spec: RepairRequestSpec) -> bool:
    """A row approves a proposal only if that would add no wording of its own."""
    barred = [*request.spec.exclusions, *(request.status.inherited_exclusions or ())]
    if apart_from(spec.exclusions, barred):
        return False
    held = (spec.question, *request.spec.paraphrases, *(request.status.inherited or ()))
    has, wanted = (set(map(normalise, each)) for each in (held, (spec.question, *spec.paraphrases)))
    return wanted == has if spec.approved and not request.spec.approved else wanted <= has


def _under_way(request: RepairRequest) -> bool:
    return request.spec.approved and not (request.phase and request.phase.finished)


def _standing(request: RepairRequest) -> tuple[bool, bool, bool, int]:
    accepted = request.phase is RepairPhase.ACCEPTED
    return _under_way(request), accepted, request.spec.approved, turn_of(request)


def holder(spec: RepairRequestSpec, held: list[RepairRequest]) -> RepairRequest | None:
    """Of the requests for its question, the one that already says what a row does.

    However that one ended, it stands, so that a file never undoes what was decided since. Only a
    later import of another answer makes the row a change again.
    """
    same = [each for each in held if _agrees(each, spec) and _covers(each, spec)]
    last = max(map(turn_of, same), default=0)
    overtaken = spec.approved and any(
        turn_of(each) > last
        and not _agrees(each, spec)
        and (_under_way(each) or each.phase is RepairPhase.ACCEPTED)
        for each in held
    )
    return None if overtaken else max(same, key=_standing, default=None)


class Batches:
    def __init__(self, cache: ResourceCache, writer: ResourceWriter) -> None:
        self._cache = cache
        self._writer = writer

    async def take(self, rows: list[Row], *, dry_run: bool) -> list[_Placed | HttpError]:
        """What became of each row. Raises if the resources cannot be written at all."""
        results: list[_Placed | HttpError] = []
        for start in range(0, len(rows), _AT_ONCE):
            placing = (self._try(row, dry_run) for row in rows[start : start + _AT_ONCE])
            results += await asyncio.gather(*placing)
        return results

    async def _try(self, row: Row, dry_run: bool) -> _Placed | HttpError:
        try:
            return await self._place(row, dry_run)
        except HttpError as refusal:
            if refusal.status >= 500:
                raise
            return refusal

    def _question(self, spec: RepairRequestSpec) -> tuple[str, scopes.Key]:
        model = self._cache.models.get(spec.model)
        thinks = model.spec.runtime.thinking if model and spec.thinking is None else spec.thinking
        return spec.model, scopes.key(spec.question, scopes.turns(spec.context), bool(thinks))

    async def _place(self, row: Row, dry_run: bool) -> _Placed:
        spec, asked = row.spec, self._question(row.spec)
        if spec.model not in self._cache.models:
            raise HttpError(404, "model_not_found", f"There is no model {spec.model!r}.")
        while True:
            similar = self._cache.asking(spec.model, spec.question)
            held = [each for each in similar if self._question(each.spec) == asked]
            if same := holder(spec, held):
                return await self._keep(same, spec, dry_run)
            request = self._new(row, held)
            change: Change = "updated" if any(each.spec.approved for each in held) else "created"
            if dry_run or await self._create(request):
                return change, request.name

    async def _keep(
        self, request: RepairRequest, spec: RepairRequestSpec, dry_run: bool
    ) -> _Placed:
        ended = request.phase and request.phase.finished
        if request.spec.approved or not spec.approved or ended:
            return "unchanged", request.name
        if not dry_run:
            request = await self._writer.approve(
                request, spec.answer or request.spec.answer, spec.lookup
            )
            if not self._cache.requests.get(request.name, request).spec.approved:
                self._cache.put(request)
        return "updated", request.name

    def _new(self, row: Row, held: list[RepairRequest]) -> RepairRequest:
        """Every replica chooses the same name, so that only one of them can make the request."""
        name = row.stable_name
        taken = self._cache.requests.get(name)
        if row.name and taken and self._question(taken.spec) != self._question(row.spec):
            message = (
                f"The name {name} belongs to {taken.spec.model}'s repair of "
                f"{quote(taken.spec.question)}. Delete that one, or choose another name."
            )
            raise HttpError(409, "name_taken", message)
        while name in self._cache.requests:
            name = f"{row.stable_name[:240].rstrip('.-')}-{digest_of(name)}"
        turn = {TURN: str(1 + max(map(turn_of, held), default=0))}
        metadata = Metadata(name=name, labels=BULK_LABELS, annotations=turn)
        return RepairRequest(metadata=metadata, spec=row.spec)

    async def _create(self, request: RepairRequest) -> bool:
        """False if another has made one of that name, which the cache then holds."""
        cache = self._cache
        try:
            created = await self._writer.create_repair(request)
        except HttpError as refusal:
            if refusal.status != 409:
                raise
            for _ in range(_WATCH_SECONDS * 20):
                if request.name in cache.requests:
                    return False
                await asyncio.sleep(0.05)
            message = f"This gateway has not seen the repair {request.name} yet."
            raise unavailable("gateway_behind", message) from refusal
        if request.name not in cache.requests:
            cache.put(created)
        return True
