"""What the repaired model answers, beside the base and the correction in the prompt.

Questions are asked one at a time, so that each time is one reply's own.
"""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing
from statistics import mean, median

from errata import data
from errata.engines.endpoint import Endpoint, relaying_session
from errata.engines.state import EngineFiles, EngineSpec
from errata.lifecycle.requests.entries import entry
from errata.repair import scopes
from errata.repair.ledgers import Ledgers, Route
from errata.resources import AdapterRevision, Control, ModelSource, RepairRequest
from errata.resources.reasons import Reason
from errata.text import normalise
from errata_cli.bench import asking
from errata_cli.bench.asking import Ask, Asker
from errata_cli.bench.inputs import Fact
from errata_cli.bench.result import (
    Compared,
    Controls,
    Method,
    Result,
    Said,
    Scores,
    Share,
    Unseen,
)
from errata_cli.bench.server import Server
from errata_cli.local.engines import standalone
from errata_cli.output import progress
from errata_cli.route import patient_checker
from errata_gateway.routing import Router
from errata_gateway.routing.conversation import Conversation


class Judge:
    """Writes into the result as it goes."""

    def __init__(
        self, server: Server, model: ModelSource, facts: Sequence[Fact], result: Result
    ) -> None:
        self._server = server
        self._model = model
        self._result = result
        self._said: dict[tuple[Method, Ask], Said] = {}
        self._routes: dict[str, Route] = {}
        self._requests: list[RepairRequest] = []
        repaired = {normalise(fact.spec.question) for fact in facts}
        controls = (
            *model.spec.validation.controls,
            *map(Control.model_validate, data.load("controls")),
        )
        self._controls = [
            asking.control(each) for each in controls if normalise(each.question) not in repaired
        ]

    async def _each(
        self, title: str, asks: Sequence[Ask], put: Callable[[Ask], Awaitable[Said]]
    ) -> list[Said]:
        said: list[Said] = []
        with progress.showing(title, len(asks)) as show:
            for ask in asks:
                said.append(reply := await put(ask))
                self._said[reply.method, ask] = reply
                self._result.replies.append(reply)
                show(len(said), "")
        return said

    @asynccontextmanager
    async def _gateway(self) -> AsyncIterator[Asker]:
        async with relaying_session() as session:
            api = Endpoint(session, self._server.url, self._server.key)
            await api.call("GET", "/readyz")  # Returns once every rewording can be routed.
            yield Asker(api, self._model)

    async def before(self) -> None:
        """With no repair yet, the gateway gives the base. This also warms the engine up."""
        async with self._gateway() as gateway:
            await self._each("Controls", self._controls, lambda ask: gateway.ask(ask, "base"))

    async def as_served(self, imported: list[Fact], accepted: list[Fact]) -> None:
        result, revisions = self._result, self._server.held(AdapterRevision)
        self._requests = self._server.held(RepairRequest)
        routes = Ledgers(revisions, self._requests).routes(self._server.model())
        self._routes = {route.repair.name: route for route in routes}
        async with self._gateway() as gateway:

            async def put(ask: Ask) -> Said:
                return await gateway.ask(ask, "served")

            asks = list(map(asking.question, dict.fromkeys([*accepted, *imported])))
            said = await self._each("Questions", asks, put)
            result.retention = Share.among(each.strict for each in said[: len(accepted)])
            said = await self._each("Unseen wordings", asks := asking.unseen(imported), put)
            routed = Share.among(map(asking.reached_its_own, asks, said))
            result.unseen = Unseen(served=Scores.of(said), routed=routed)
            said = await self._each("Near misses", asking.near_misses(imported), put)
            result.near_misses_routed = Share.among(each.routed for each in said)
            said = await self._each("Controls", self._controls, put)

        base = [self._said["base", ask] for ask in self._controls]
        serving = {route.revision for route in routes}
        verdicts = [v for each in revisions if each.name in serving and (v := each.status.verdict)]
        findings = (finding for verdict in verdicts for finding in verdict.findings)
        result.controls = Controls(
            base=Scores.of(base).mentions,
            served=Scores.of(said).mentions,
            lost=sum(
                was.mentions and not now.mentions for was, now in zip(base, said, strict=True)
            ),
            shards=[Share(count=each.controls_passed, of=each.controls_asked) for each in verdicts],
            lost_on_shards=sum(finding.reason == Reason.CONTROL_BROKEN for finding in findings),
        )

    def scores(self, method: Method, facts: Sequence[Fact]) -> tuple[Scores, Scores]:
        """On their questions, and on their unseen wordings."""
        return (
            Scores.of(self._said[method, asking.question(fact)] for fact in facts),
            Scores.of(self._said[method, ask] for ask in asking.unseen(facts)),
        )

    async def on_the_engine(self, imported: list[Fact], sample: list[Fact]) -> None:
        """What the gateway has no way to ask. The server must have ended, to leave its memory."""
        wordings = asking.unseen([fact for fact in imported if fact.name in self._routes])
        digests = {ask: self._routes[ask.fact.name].digest for ask in wordings if ask.fact}
        async with self._engine(set(digests.values())) as engine:

            async def adapter_alone(ask: Ask) -> Said:
                return await engine.ask(ask, "adapter", digest=digests[ask])

            said = await self._each("The adapter alone", wordings, adapter_alone)
            if self._result.unseen:
                self._result.unseen.adapter_alone = Scores.of(said)
            if sample:
                await self._compare(engine, sample)

    @asynccontextmanager
    async def _engine(self, digests: set[str]) -> AsyncIterator[Asker]:
        model, key = self._model, self._server.key
        assert model.status.base is not None
        runtime = model.spec.runtime
        files = EngineFiles.of(model.status.base)
        files.all_modules = (
            runtime.traits.reserves_adapter_modules and model.spec.training.recipe == "classic"
        )
        files.adapters = sorted(digests) if runtime.restarts_to_load else []
        spec, store = EngineSpec(files=files, runtime=runtime), self._server.state / "store"
        async with (
            standalone.running(store, model.name, spec, key) as url,
            relaying_session() as session,
        ):
            yield Asker(Endpoint(session, url, key), model)

    async def _compare(self, engine: Asker, sample: list[Fact]) -> None:
        async def base(ask: Ask) -> Said:
            served = self._said["served", ask]
            if served.routed:
                return await engine.ask(ask, "base")
            return served.model_copy(update={"method": "base"})

        async def in_prompt(ask: Ask) -> Said:
            started, context = time.monotonic(), scopes.turns(ask.context)
            chat = Conversation((*context, ("user", ask.wording)), engine.thinks(ask))
            route = (await router.decide(chat)).route
            if route is None:
                return self._said["base", ask].model_copy(update={"method": "prompt"})
            said = await engine.ask(ask, "prompt", given=route.repair)
            return said.model_copy(update={"seconds": round(time.monotonic() - started, 4)})

        asks = [*map(asking.question, sample), *asking.unseen(sample)]
        self._note("served", sample, [self._said["served", ask] for ask in asks])
        self._note("base", sample, await self._each("The base", asks, base))
        with closing(patient_checker()) as checker:
            # A prompt needs no training, so it also has the corrections that were Rejected.
            router = Router(checker)
            router.update(Route(entry(self._model, each), "", 0, "") for each in self._requests)
            await router.indexed()
            self._note("prompt", sample, await self._each("In the prompt", asks, in_prompt))

    def _note(self, method: Method, sample: list[Fact], said: list[Said]) -> None:
        questions, unseen = self.scores(method, sample)
        tokens = [each.prompt_tokens for each in said if each.prompt_tokens]
        self._result.comparison[method] = Compared(
            questions=questions,
            unseen=unseen,
            prompt_tokens=round(mean(tokens), 1) if tokens else None,
            seconds=median(each.seconds for each in said),
        )
