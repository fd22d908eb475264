"""Making the repairs, alone and in one import, and timing them."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from errata.engines.endpoint import Endpoint, relaying_session
from errata.resources import ModelSource
from errata.resources.reasons import Reason
from errata.text import quote
from errata_cli.bench import asking
from errata_cli.bench.inputs import Fact
from errata_cli.bench.result import Imported, JudgedReply, Point, Share, Single
from errata_cli.bench.server import Server
from errata_cli.errors import CommandError
from errata_cli.output import progress
from errata_cli.rows import sending
from errata_cli.rows.sending import Outcome

_ALONE_PAUSE, _IMPORT_PAUSE = 0.05, 0.5
_POINTS = 8
_STORY, _STORY_TOKENS = "Write a long story about a dragon.", 64


@dataclass(frozen=True)
class Ended:
    """A fact's outcome, and how many seconds after its request it came."""

    fact: Fact
    outcome: Outcome
    seconds: float


class Timer:
    """Makes repairs on the server, and collects how long they and their stages take."""

    def __init__(self, server: Server, model: ModelSource) -> None:
        self._server = server
        self._model = model
        self._revisions: dict[str, dict[str, float]] = {}
        self._kept_controls: dict[str, bool] = {}
        self._counted: set[str] = set()
        self.ended: list[Ended] = []

    def alone(self, title: str, facts: Sequence[Fact], singles: list[Single]) -> None:
        """Repairs the facts one at a time, and adds each to `singles` as it ends."""
        with progress.showing(title, len(facts)) as show:
            for fact in facts:
                started = time.monotonic()
                (ended,) = self._repair(
                    [fact], _ALONE_PAUSE, lambda _, rest: show(len(singles), rest)
                )
                said = asyncio.run(self._ask(fact))
                seconds = round(time.monotonic() - started, 3)
                served = ended.outcome.accepted and said.strict and said.repair == fact.name
                singles.append(Single(outcome=ended.outcome.label, seconds=seconds, served=served))
            show(len(facts), "")

    async def _ask(self, fact: Fact) -> JudgedReply:
        async with relaying_session() as session:
            asker = asking.Asker(Endpoint(session, self._server.url, self._server.key), self._model)
            return await asker.ask(asking.question(fact), "served")

    def token_seconds(self) -> float | None:
        """Times one generated token, as the best of three replies and without the prompt."""
        rates = []
        for _ in range(3):
            stream = self._server.chat_client.chat.completions.create(
                model=self._model.name,
                messages=[{"role": "user", "content": _STORY}],
                temperature=0,
                max_tokens=_STORY_TOKENS,
                stream=True,
                stream_options={"include_usage": True},
            )
            times, tokens = [], 0
            for chunk in stream:
                times.append(time.monotonic())
                tokens = chunk.usage.completion_tokens if chunk.usage else tokens
            if tokens > 1:
                rates.append(round((times[-1] - times[0]) / (tokens - 1), 5))
        return min(rates, default=None)

    def together(self, facts: Sequence[Fact]) -> list[Ended]:
        """Imports the facts at once, and returns them in the order of their outcomes."""
        with progress.showing("Import", len(facts)) as show:
            return self._repair(facts, _IMPORT_PAUSE, show)

    def _repair(
        self, facts: Sequence[Fact], pause: float, show: Callable[[int, str], None]
    ) -> list[Ended]:
        gateway, started, ended = self._server.gateway, time.monotonic(), list[Ended]()
        named = {fact.name: fact for fact in facts}
        for receipt in sending.send(gateway, (fact.row for fact in facts)):
            if receipt.name not in named:
                raise CommandError(receipt.message or "two rows ask the same question")
        for update in sending.follow(gateway, named, pause):
            seconds = round(time.monotonic() - started, 3)
            ended += [
                Ended(named[name], outcome, seconds) for name, outcome in update.settled.items()
            ]
            show(len(ended), update.detail)
            if update.settled and len(ended) < len(facts):
                self._note_revisions()  # Before the lifecycle removes the old ones.
            if any(Reason.MODEL_NOT_READY in state for state in update.waiting):
                self._server.model()
        self.ended += ended
        return ended

    def _note_revisions(self) -> None:
        for revision in self._server.gateway.revisions(None):
            self._revisions[revision.name] = revision.document()["status"].get("seconds", {})
            if verdict := revision.status.verdict:
                reasons = {finding.reason for finding in verdict.findings}
                self._kept_controls[revision.name] = Reason.CONTROL_BROKEN not in reasons

    def controls_kept(self) -> Share:
        """Counts the candidates that kept every control, among those `stages` has yet to count."""
        self._note_revisions()
        judged = self._kept_controls.items()
        return Share.among(kept for name, kept in judged if name not in self._counted)

    def stages(self, divisor: int = 1) -> dict[str, float]:
        """Sums the seconds by stage for the revisions that were made since the last call."""
        self._note_revisions()
        totals: dict[str, float] = {}
        for name, seconds in self._revisions.items():
            for stage, taken in () if name in self._counted else seconds.items():
                totals[stage] = totals.get(stage, 0) + taken / max(divisor, 1)
        self._counted |= set(self._revisions)
        return {stage: round(taken, 3) for stage, taken in totals.items()}


def summary(ended: list[Ended]) -> Imported:
    needed = [end for end in ended if not end.outcome.already_correct]
    return Imported(
        facts=len(ended),
        seconds=ended[-1].seconds,
        seconds_per_fact=round(ended[-1].seconds / max(len(needed), 1), 3),
        accepted=Share.among(end.outcome.accepted for end in needed),
        already_correct=len(ended) - len(needed),
        outcomes=Counter(end.outcome.label for end in ended),
        failures=[
            f"{quote(end.fact.spec.question)}: {end.outcome.label}. {end.outcome.message}"
            for end in needed
            if not end.outcome.accepted
        ],
    )


def curve(ended: list[Ended]) -> list[tuple[Point, list[Fact]]]:
    """Divides the facts into groups of about equal size, never parting two that ended together."""
    points, group = [], []
    for count, end in enumerate(ended, 1):
        group.append(end.fact)
        full = len(group) >= len(ended) / _POINTS
        if count == len(ended) or (full and ended[count].seconds > end.seconds):
            points.append((Point(repairs=count, seconds=end.seconds), group))
            group = []
    return points
