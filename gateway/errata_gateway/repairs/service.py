"""The one way by which the API, the console, feedback and imports change a repair.

Every change has its caller's role checked, is in the cache when it returns, and is logged.
"""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Container, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from errata.repair import approving, edits, flags, identity, serving
from errata.repair.approving import Approval
from errata.repair.ledgers import Route
from errata.repair.needs import waits
from errata.resources import (
    COMPLETION_ANNOTATION,
    AdapterRevision,
    Metadata,
    RepairRequest,
    RepairRequestSpec,
)
from errata_gateway.history import History
from errata_gateway.history.causes import cause_of
from errata_gateway.repairs.change_log import ChangeLog
from errata_gateway.repairs.flag import Flag, flag_of
from errata_gateway.resources.cache import ModelRemover, ResourceCache, ResourceWriter
from errata_gateway.routing.standalone import leaning_of_words
from errata_gateway.routing.words.text import Reader
from errata_gateway.web.errors import HttpError, unavailable
from errata_gateway.web.keys import Caller, Role

ERRATA = Caller("errata", Role.ADMIN)
"""The caller of the changes that nobody asked for, such as removing what has expired."""

_WATCH_SECONDS = 5
_ATTEMPTS = 5

_T = TypeVar("_T")


class RepairService:
    """Makes and changes repairs. Reviewers may; undoing what has been approved needs an admin."""

    def __init__(
        self, cache: ResourceCache, writer: ResourceWriter, history: History | None, reader: Reader
    ) -> None:
        self.log = ChangeLog(history)
        self._cache = cache
        self._writer = writer
        self._history = history
        self._leaning_of = partial(leaning_of_words, reader=reader)

    def named(self, name: str) -> RepairRequest:
        if request := self._cache.requests.get(name):
            return request
        message = f"There is no repair named {name[:253]!r}. It may have been deleted."
        raise HttpError(404, "repair_not_found", message)

    def revision_named(self, name: str) -> AdapterRevision:
        if revision := self._cache.revisions.get(name):
            return revision
        message = f"There is no revision named {name[:253]!r}. Old ones are cleaned up."
        raise HttpError(404, "revision_not_found", message)

    def served(self, spec: RepairRequestSpec) -> Route | None:
        """What answers the spec's question now, whichever repair that is."""
        if (model := self._cache.models.get(spec.model)) is None:
            return None
        routes = map(self._cache.route_of, self._cache.asking(spec.model, spec.question))
        return serving.served(spec, model, filter(None, routes))

    def instead(
        self, request: RepairRequest, *, deleted: bool = False, gone: Container[str] = ()
    ) -> serving.Instead:
        """Says what answers the request's question once it is withdrawn or deleted.

        The requests that are named in `gone` count as deleted too.
        """
        cache, spec = self._cache, request.spec
        revisions = (held for held in cache.revisions.values() if held.spec.model == spec.model)
        others = [
            other for other in cache.asking(spec.model, spec.question) if other.name not in gone
        ]
        model = cache.models.get(spec.model)
        return serving.instead(request, model, revisions, others, deleted=deleted)

    async def submit(
        self,
        caller: Caller,
        spec: RepairRequestSpec,
        annotations: dict[str, str] | None = None,
        *,
        completion: str | None = None,
    ) -> tuple[RepairRequest, bool]:
        """The request for this spec, and whether it is new. Sending a spec again changes nothing.

        `completion` names the history entry that it comes from, with which it is then erased.
        Like a flag, such a request waits for approval if its question depends on who asks.
        """
        caller.require(Role.REVIEWER)
        cache = self._cache
        leaning = self._leaning_of(spec.question) if completion and not spec.context else None
        if leaning:
            spec = spec.model_copy(update={"approved": False})
        while True:
            asking = cache.asking(spec.model, spec.question)
            if held := identity.repeated(spec, asking, cache.models.get(spec.model)):
                return held, False
            name = identity.free_name(identity.stable_name(spec), cache.requests)
            request = RepairRequest(
                metadata=Metadata(name=name, annotations=annotations), spec=spec
            )
            flags.annotate(request, COMPLETION_ANNOTATION, completion)
            if leaning:
                flags.annotate(request, flags.LEANS, leaning)
            if made := await self.create(caller, request):
                return made, True

    async def create(
        self, caller: Caller, request: RepairRequest, action: str = "create repair"
    ) -> RepairRequest | None:
        """Creates the request.

        Returns None if another writer has just made one of that name, which the cache then holds.
        """
        if request.spec.approved or not flags.completion_of(request):
            caller.require(Role.REVIEWER)
        try:
            created = await _written(self._writer.create_repair(request))
        except HttpError as refusal:
            if refusal.status != 409:
                raise
            await self._until_replaced(request.name, None)
            return None
        self._remember(created, None)
        await self.log.record(caller.name, action, created.name)
        return created

    async def approve(self, caller: Caller, name: str, given: Approval) -> RepairRequest:
        caller.require(Role.REVIEWER)
        held = self.named(name)
        conversation = None
        if given.keep_context and not held.spec.context:
            conversation = await self._conversation_of(held)
        model = self._cache.models.get(held.spec.model)

        def change(request: RepairRequest) -> None:
            approving.approve(request, given, model, conversation, self._leaning_of)

        # The approval is for this version only, since the approver cannot have read a later one.
        version = held.metadata.resource_version if given.version is None else given.version
        return await self.change(caller, name, "approve repair", change, version)

    async def _conversation_of(self, request: RepairRequest) -> Flag:
        completion, found = flags.completion_of(request), None
        if completion and self._history:
            await self._history.catch_up()
            found = await self._history.query(lambda db: db.entries({"id": completion}, limit=1))
        flag = flag_of(found[0], None, None, approved=False) if found else None
        if not isinstance(flag, Flag):
            message = "Its conversation is not in the history, so it cannot be kept. Reword it."
            raise HttpError(400, "needs_context", message, "keepContext")
        return flag

    async def edit(
        self, caller: Caller, name: str, changes: Mapping[str, Any], version: str | None = None
    ) -> RepairRequest:
        """Sets fields of the spec, by their names in JSON. A value of None clears its field."""
        change = partial(approving.edit, changes=changes, leaning_of=self._leaning_of)
        return await self.change(caller, name, "edit repair", change, version)

    async def add_wording(self, caller: Caller, name: str, question: str) -> RepairRequest:
        def change(request: RepairRequest) -> None:
            edits.add_wording(request, question)
            cache, model = self._cache, request.spec.model
            served = filter(cache.route_of, cache.asking(model, question))
            edits.require_unclaimed(request, question, served, cache.models.get(model))

        return await self.change(caller, name, "add wording", change)

    async def bar_question(self, caller: Caller, name: str, question: str) -> RepairRequest:
        change = partial(edits.bar_question, question=question)
        return await self.change(caller, name, "bar question", change)

    async def withdraw(
        self, caller: Caller, name: str, version: str | None = None
    ) -> RepairRequest:
        caller.require(Role.ADMIN)
        change = partial(edits.respecify, changes={"withdrawn": True})
        return await self.change(caller, name, "withdraw repair", change, version)

    async def decline(self, caller: Caller, name: str, version: str | None = None) -> RepairRequest:
        """Sets a waiting request aside. It can be restored until it is removed."""
        return await self.change(caller, name, "decline repair", edits.decline, version)

    async def restore(self, caller: Caller, name: str) -> RepairRequest:
        """Brings back what was declined, withdrawn or has expired.

        What was superseded, or rolled back with its revision, comes back as a new request.
        """
        if again := edits.anew(self.named(name)):
            caller.require(Role.ADMIN)
            return (await self.submit(caller, *again))[0]
        return await self.change(caller, name, "restore repair", edits.restore)

    async def change(
        self,
        caller: Caller,
        name: str,
        action: str,
        change: Callable[[RepairRequest], None],
        version: str | None = None,
    ) -> RepairRequest:
        """Writes what `change` does to a copy of the request.

        Without a version, it is done again to a request that someone else has just written.
        """
        caller.require(Role.REVIEWER)
        for _ in range(_ATTEMPTS):
            held = self.named(name)
            if version not in (None, held.metadata.resource_version):
                break
            try:
                change(changed := held.model_copy(deep=True))
            except edits.Refusal as refusal:
                status = 409 if refusal.conflict else 400
                raise HttpError(status, refusal.code, str(refusal), refusal.param) from None
            if changed == held:
                return held
            self.require_role(caller, held, changed)
            edits.complete(held, changed)
            try:
                written = await _written(self._writer.update_repair(changed))
            except HttpError as refusal:
                if refusal.status != 409:
                    raise
                await self._until_replaced(name, held)
                continue
            self._remember(written, held)
            fields = ", ".join(edits.changed_fields(held.spec, written.spec)) or "annotations"
            await self.log.record(caller.name, action, name, fields)
            return written
        raise _changed(name)

    def require_role(self, caller: Caller, held: RepairRequest, changed: RepairRequest) -> None:
        """Requires an admin if the change undoes or revives a repair that has been approved."""
        if _undoes_or_revives(held.spec, changed.spec) and self._is_approved(held):
            caller.require(Role.ADMIN)

    def _is_approved(self, request: RepairRequest) -> bool:
        """Whether the request is approved, or waits after an edit with its old answer served."""
        undecided = waits(request) or not request.spec.approved
        return not undecided or self._cache.route_of(request) is not None

    async def delete(self, caller: Caller, name: str, version: str | None = None) -> None:
        caller.require(Role.REVIEWER)
        held = self.named(name)
        if version not in (None, held.metadata.resource_version):
            raise _changed(name)
        fruitless = held.phase and held.phase.unsuccessful and held.answer is None
        if self._cache.route_of(held) or (self._is_approved(held) and not fruitless):
            caller.require(Role.ADMIN)
        only_unchanged = caller.role < Role.ADMIN or version is not None
        await self._delete(caller, held, "delete repair", only_unchanged)

    async def discard(self, actor: str, request: RepairRequest, action: str) -> None:
        """Deletes a flag on Errata's own account, unless someone has just changed it."""
        await self._delete(Caller(actor, Role.ADMIN), request, action, True)

    async def _delete(
        self, caller: Caller, request: RepairRequest, action: str, only_unchanged: bool
    ) -> None:
        await _written(self._writer.delete_repair(request, only_unchanged=only_unchanged))
        held = self._cache.requests.get(request.name)
        if held and held.metadata.uid == request.metadata.uid:
            self._cache.drop(held)
        await self.log.record(caller.name, action, request.name)

    async def withdraw_revision(self, caller: Caller, name: str) -> AdapterRevision:
        caller.require(Role.ADMIN)
        revision = self.revision_named(name)
        await _written(self._writer.withdraw(name))
        latest = self._cache.revisions.get(name)
        withdrawn = (latest or revision).model_copy(deep=True)
        withdrawn.metadata.generation += not withdrawn.spec.withdrawn
        withdrawn.spec.withdrawn = True
        if latest:
            self._cache.put(withdrawn)
        await self.log.record(caller.name, "withdraw revision", name)
        return withdrawn

    async def delete_model(self, caller: Caller, name: str, *, cascade: bool = False) -> None:
        """Deletes a model with its repairs and revisions.

        If it has repairs, `cascade` must be set.
        """
        caller.require(Role.ADMIN)
        model = self._cache.model_named(name)
        if not isinstance(self._writer, ModelRemover):
            message = f"On a cluster, use `kubectl delete modelsource {name}`."
            raise HttpError(409, "use_kubectl", message)
        count = sum(request.spec.model == name for request in self._cache.requests.values())
        if count and not cascade:
            message = (
                f"Deleting the model {name} also deletes its repairs, of which it has {count:,}. "
                "Export them if you want them, and then confirm with `cascade=true`."
            )
            raise HttpError(409, "model_has_repairs", message, "cascade")
        await _written(self._writer.delete_model(model))
        await self.log.record(caller.name, "delete model", name, f"repairs: {count}")

    def _remember(self, written: RepairRequest, read: RepairRequest | None) -> None:
        """Puts a written request into the cache, unless the watch has brought one since it was
        read.

        In a cluster, the watch would otherwise bring the change only after the caller's next
        request. Whatever it has brought already is at least as new.
        """
        if self._cache.requests.get(written.name) is read:
            self._cache.put(written)

    async def _until_replaced(self, name: str, read: RepairRequest | None) -> None:
        """Waits for the watch to bring what another writer has done."""
        for _ in range(_WATCH_SECONDS * 20):
            if self._cache.requests.get(name) is not read:
                return
            await asyncio.sleep(0.05)
        message = f"This gateway has not seen the latest change to the repair {name} yet."
        raise unavailable("gateway_behind", message)


def _undoes_or_revives(before: RepairRequestSpec, after: RepairRequestSpec) -> bool:
    now = datetime.now(UTC)
    sooner = after.expires is not None and not (before.expires and before.expires <= after.expires)
    switched = before.switched_off(now) != after.switched_off(now)
    unapproved = before.approved and not after.approved
    return sooner or switched or unapproved or before.withdrawn != after.withdrawn


def _changed(name: str) -> HttpError:
    message = f"The repair {name} has changed since it was read. Read it again."
    return HttpError(409, "repair_changed", message, "version")


async def _written(write: Awaitable[_T]) -> _T:
    """Awaits a write, and turns a failure of local mode's file into a 503 that gives the cause."""
    try:
        return await write
    except (sqlite3.Error, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else cause_of(error)
        message = f"Nothing was changed, because the resources cannot be written: {cause}."
        raise unavailable("write_failed", message) from error
