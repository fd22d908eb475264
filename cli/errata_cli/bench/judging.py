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
from errata_cli.bench.asking import Asker, Probe
from errata_cli.bench.inputs import Fact
from errata_cli.bench.result import (
    Compared,
    Controls,
    JudgedReply,
    Method,
    Result,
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


class Evaluator:
    """Asks the benchmark's questions, and writes the scores into the result as it goes."""

    def __init__(
        self, server: Server, model: ModelSource, facts: Sequence[Fact], result: Result
    ) -> None:
        self._server = server
        self._model = model
        self._result = result
        self._said: dict[tuple[Method, Probe], JudgedReply] = {}
        self._routes: dict[str, Route] = {}
        self._requests: list[RepairRequest] = []
        repaired = {normalise(fact.spec.question) for fact in facts}
        controls = (
            *model.spec.validation.controls,
            *map(Control.model_validate, data.load("controls")),
        )
        self._controls = [
            asking.control(control)
            for control in controls
            if normalise(control.question) not in repaired
        ]

    async def _ask_all(
        self, title: str, probes: Sequence[Probe], put: Callable[[Probe], Awaitable[JudgedReply]]
    ) -> list[JudgedReply]:
        said: list[JudgedReply] = []
        with progress.showing(title, len(probes)) as show:
            for probe in probes:
                said.append(reply := await put(probe))
                self._said[reply.method, probe] = reply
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
        """Asks the base the controls, before there is any repair. This also warms the engine."""
        async with self._gateway() as gateway:
            await self._ask_all(
                "Controls", self._controls, lambda probe: gateway.ask(probe, "base")
            )

    async def as_served(self, imported: list[Fact], accepted: list[Fact]) -> None:
        """Asks the gateway the questions, the unseen wordings, the near misses and the controls."""
        result, revisions = self._result, self._server.held(AdapterRevision)
        self._requests = self._server.held(RepairRequest)
        routes = Ledgers(revisions, self._requests).routes(self._server.model())
        self._routes = {route.repair.name: route for route in routes}
        async with self._gateway() as gateway:

            async def put(probe: Probe) -> JudgedReply:
                return await gateway.ask(probe, "served")

            probes = list(map(asking.question, dict.fromkeys([*accepted, *imported])))
            said = await self._ask_all("Questions", probes, put)
            result.retention = Share.among(reply.strict for reply in said[: len(accepted)])
            said = await self._ask_all("Unseen wordings", probes := asking.unseen(imported), put)
            routed = Share.among(map(asking.reached_its_own, probes, said))
            result.unseen = Unseen(served=Scores.of(said), routed=routed)
            said = await self._ask_all("Near misses", asking.near_misses(imported), put)
            result.near_misses_routed = Share.among(reply.routed for reply in said)
            said = await self._ask_all("Controls", self._controls, put)

        base = [self._said["base", probe] for probe in self._controls]
        serving = {route.revision for route in routes}
        verdicts = [
            v
            for revision in revisions
            if revision.name in serving and (v := revision.status.verdict)
        ]
        findings = (finding for verdict in verdicts for finding in verdict.findings)
        result.controls = Controls(
            base=Scores.of(base).mentions,
            served=Scores.of(said).mentions,
            lost=sum(
                was.mentions and not now.mentions for was, now in zip(base, said, strict=True)
            ),
            shards=[
                Share(count=verdict.controls_passed, of=verdict.controls_asked)
                for verdict in verdicts
            ],
            lost_on_shards=sum(finding.reason == Reason.CONTROL_BROKEN for finding in findings),
        )

    def scores(self, method: Method, facts: Sequence[Fact]) -> tuple[Scores, Scores]:
        """Returns the scores on the facts' questions, and on their unseen wordings."""
        return (
            Scores.of(self._said[method, asking.question(fact)] for fact in facts),
            Scores.of(self._said[method, probe] for probe in asking.unseen(facts)),
        )

    async def on_the_engine(self, imported: list[Fact], sample: list[Fact]) -> None:
        """Starts an engine to ask what the gateway cannot: the adapter alone, and the comparison.

        The server must have ended, so that its memory is free.
        """
        wordings = asking.unseen([fact for fact in imported if fact.name in self._routes])
        digests = {probe: self._routes[probe.fact.name].digest for probe in wordings if probe.fact}
        async with self._engine(set(digests.values())) as engine:

            async def adapter_alone(probe: Probe) -> JudgedReply:
                return await engine.ask(probe, "adapter", digest=digests[probe])

            said = await self._ask_all("The adapter alone", wordings, adapter_alone)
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
        async def base(probe: Probe) -> JudgedReply:
            served = self._said["served", probe]
            if served.routed:
                return await engine.ask(probe, "base")
            return served.model_copy(update={"method": "base"})

        async def in_prompt(probe: Probe) -> JudgedReply:
            started, context = time.monotonic(), scopes.turns(probe.context)
            chat = Conversation((*context, ("user", probe.wording)), engine.thinks(probe))
            route = (await router.decide(chat)).route
            if route is None:
                return self._said["base", probe].model_copy(update={"method": "prompt"})
            said = await engine.ask(probe, "prompt", given=route.repair)
            return said.model_copy(update={"seconds": round(time.monotonic() - started, 4)})

        probes = [*map(asking.question, sample), *asking.unseen(sample)]
        self._record("served", sample, [self._said["served", probe] for probe in probes])
        self._record("base", sample, await self._ask_all("The base", probes, base))
        with closing(patient_checker()) as checker:
            # A prompt needs no training, so it also has the corrections that were Rejected.
            router = Router(checker)
            router.update(
                Route(entry(self._model, request), "", 0, "") for request in self._requests
            )
            await router.indexed()
            self._record("prompt", sample, await self._ask_all("In the prompt", probes, in_prompt))

    def _record(self, method: Method, sample: list[Fact], said: list[JudgedReply]) -> None:
        questions, unseen = self.scores(method, sample)
        tokens = [reply.prompt_tokens for reply in said if reply.prompt_tokens]
        self._result.comparison[method] = Compared(
            questions=questions,
            unseen=unseen,
            prompt_tokens=round(mean(tokens), 1) if tokens else None,
            seconds=median(reply.seconds for reply in said),
        )
