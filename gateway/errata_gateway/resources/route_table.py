"""One model's routes, brought up to date shard by shard.

A change therefore costs the same however many repairs there are.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

from errata.repair.ledgers import Ledgers, Route, concerned, dropped, exclusions
from errata.repair.scopes import Key, key, turns
from errata.resources import ActiveRevision, AdapterRevision, ModelSource, RepairRequest
from errata.text import exact

_NEVER = datetime.max.replace(tzinfo=UTC)


class RouteTable:
    """The repairs that one model serves. `notice` marks what changed, and `refresh` applies it."""

    def __init__(self) -> None:
        self.by_request: dict[str, Route] = {}
        """The route that serves each request, by the request's UID."""
        self.pending_answers: dict[Key, dict[str, tuple[str, list[str]]]] = defaultdict(dict)
        """For each wording, and by UID, the answer and applications of approved requests that are
        not being served yet."""
        self.version = 0
        """Counts the changes to `by_request`."""
        self.noticed = 0
        """Counts the changes to the model's requests and revisions."""
        self._requests: dict[str, RepairRequest] = {}
        self._withdrawn: dict[str, AdapterRevision] = {}
        self._model: ModelSource | None = None
        self._active: dict[int, ActiveRevision] = {}
        self._routes: dict[int, dict[str, Route]] = defaultdict(dict)
        self._shards_of: dict[str, set[int]] = defaultdict(set)
        self._uids_in: dict[int, set[str]] = {}
        self._wordings: dict[str, set[Key]] = {}
        self._stale_shards: set[int] = set()
        self._stale_requests: set[str] = set()
        self._now = datetime.now(UTC)
        self._expiries: dict[str, datetime] = {}
        self._next_expiry = _NEVER

    def notice(self, resource: RepairRequest | AdapterRevision, *, gone: bool) -> None:
        self.noticed += 1
        if isinstance(resource, RepairRequest):
            uid = resource.metadata.uid
            self._requests[uid] = resource
            self._reconsider(uid)
            self._expiries.pop(uid, None)
            if gone:
                del self._requests[uid]
            elif expires := resource.spec.expires:
                self._expiries[uid] = expires
                self._next_expiry = min(self._next_expiry, expires)
            return
        self._stale_shards.add(resource.spec.shard)
        if self._withdrawn.pop(resource.name, None) or resource.spec.withdrawn:
            # After a change of base, what it introduced may be in any shard.
            for repair in resource.spec.repairs:
                self._stale_shards |= self._shards_of.get(repair.request.uid, set())
        if resource.spec.withdrawn and not gone:
            self._withdrawn[resource.name] = resource

    def refresh(
        self,
        model: ModelSource,
        revisions: Mapping[str, AdapterRevision],
        now: datetime | None = None,
    ) -> None:
        # A clock that is set back must not revive what has expired.
        self._now = max(self._now, now or datetime.now(UTC))
        if self._next_expiry <= self._now:
            self._expire()
        if model is not self._model:
            self._follow(model)
        if not (self._stale_shards or self._stale_requests):
            return
        shards, self._stale_shards = self._stale_shards, set()
        fresh = {shard: self._routes_of(shard, model, revisions) for shard in shards}
        changed = {shard: new for shard, new in fresh.items() if new != self._routes[shard]}
        before = (self._routes[shard] for shard in changed)
        moved = {uid for routes in (*before, *changed.values()) for uid in routes}
        self._routes |= changed
        for uid in moved:
            # A rollback may revive a request's old entry beside its new one.
            held = filter(None, (self._routes[s].get(uid) for s in self._shards_of.get(uid, ())))
            if route := max(held, key=lambda route: route.repair.request.generation, default=None):
                self.by_request[uid] = route
            else:
                del self.by_request[uid]
        self._stale_requests |= moved
        self.version += bool(changed)
        while self._stale_requests:
            self._update_pending_answers(self._stale_requests.pop(), model)

    def exclusions(self, route: Route) -> list[str]:
        """The questions that must not reach a route. An edit of its request counts at once."""
        request = self._requests.get(route.repair.request.uid)
        return [*exclusions(route.repair, request), *dropped(route.repair, request)]

    def _reconsider(self, uid: str) -> None:
        self._stale_requests.add(uid)
        self._stale_shards |= self._shards_of.get(uid, set())

    def _expire(self) -> None:
        for uid in [uid for uid, expires in self._expiries.items() if expires <= self._now]:
            del self._expiries[uid]
            self._reconsider(uid)
        self._next_expiry = min(self._expiries.values(), default=_NEVER)

    def _follow(self, model: ModelSource) -> None:
        before, held = self._model, self._active
        self._model = model
        self._active = {active.shard: active for active in model.status.active_revisions or ()}
        shards = held.keys() | self._active.keys()
        if before and (before.spec, before.status.base) == (model.spec, model.status.base):
            shards = {shard for shard in shards if held.get(shard) != self._active.get(shard)}
        else:
            self._stale_requests |= self._requests.keys()
        self._stale_shards |= shards

    def _routes_of(
        self, shard: int, model: ModelSource, revisions: Mapping[str, AdapterRevision]
    ) -> dict[str, Route]:
        for uid in self._uids_in.pop(shard, ()):
            self._shards_of[uid].remove(shard)
            if not self._shards_of[uid]:
                del self._shards_of[uid]
        if (active := self._active.get(shard)) is None:
            return {}
        held = [*filter(None, map(revisions.get, (active.revision, active.previous or "")))]
        uids = concerned(held, self._requests)
        self._uids_in[shard] = uids
        for uid in uids:
            self._shards_of[uid].add(shard)
        requests = filter(None, map(self._requests.get, uids))
        ledgers = Ledgers((*held, *self._withdrawn.values()), requests, self._now)
        return {route.repair.request.uid: route for route in ledgers.routes(model, [active])}

    def _update_pending_answers(self, uid: str, model: ModelSource) -> None:
        for asked in self._wordings.pop(uid, ()):
            del self.pending_answers[asked][uid]
            if not self.pending_answers[asked]:
                del self.pending_answers[asked]
        request, route = self._requests.get(uid), self.by_request.get(uid)
        if request is None or not request.spec.approved or request.spec.switched_off(self._now):
            return
        served = route and route.repair.request == request.version
        if not (served or (request.phase and request.phase.retired)):
            spec, mode = request.spec, model.thinks(request.spec.thinking)
            wordings = (spec.question, *spec.paraphrases)
            self._wordings[uid] = {key(wording, turns(spec.context), mode) for wording in wordings}
            for asked in self._wordings[uid]:
                self.pending_answers[asked][uid] = exact(request.answer or ""), spec.applications
