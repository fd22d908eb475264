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
from errata_cli.bench.result import Imported, Point, Said, Share, Single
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
    fact: Fact
    outcome: Outcome
    seconds: float


class Timer:
    def __init__(self, server: Server, model: ModelSource) -> None:
        self._server = server
        self._model = model
        self._revisions: dict[str, dict[str, float]] = {}
        self._kept_controls: dict[str, bool] = {}
        self._counted: set[str] = set()
        self.ended: list[Ended] = []

    def alone(self, title: str, facts: Sequence[Fact], singles: list[Single]) -> None:
        """Adds each to `singles` as it ends."""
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

    async def _ask(self, fact: Fact) -> Said:
        async with relaying_session() as session:
            asker = asking.Asker(Endpoint(session, self._server.url, self._server.key), self._model)
            return await asker.ask(asking.question(fact), "served")

    def token_seconds(self) -> float | None:
        """The best of three replies, from the first piece to the last, so without the prompt."""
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
        """In the order of their outcomes."""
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
        for news in sending.follow(gateway, named, pause):
            seconds = round(time.monotonic() - started, 3)
            ended += [Ended(named[name], each, seconds) for name, each in news.settled.items()]
            show(len(ended), news.detail)
            if news.settled and len(ended) < len(facts):
                self._note_revisions()  # Before the lifecycle removes the old ones.
            if any(Reason.MODEL_NOT_READY in state for state in news.waiting):
                self._server.model()
        self.ended += ended
        return ended

    def _note_revisions(self) -> None:
        for each in self._server.gateway.revisions(None):
            self._revisions[each.name] = each.document()["status"].get("seconds", {})
            if verdict := each.status.verdict:
                reasons = {finding.reason for finding in verdict.findings}
                self._kept_controls[each.name] = Reason.CONTROL_BROKEN not in reasons

    def controls_kept(self) -> Share:
        """Among the candidates that `stages` has yet to count."""
        self._note_revisions()
        judged = self._kept_controls.items()
        return Share.among(kept for name, kept in judged if name not in self._counted)

    def stages(self, divisor: int = 1) -> dict[str, float]:
        """The seconds of the revisions that have been made since the last call."""
        self._note_revisions()
        totals: dict[str, float] = {}
        for name, seconds in self._revisions.items():
            for stage, taken in () if name in self._counted else seconds.items():
                totals[stage] = totals.get(stage, 0) + taken / max(divisor, 1)
        self._counted |= set(self._revisions)
        return {stage: round(taken, 3) for stage, taken in totals.items()}


def summary(ended: list[Ended]) -> Imported:
    needed = [each for each in ended if not each.outcome.already_correct]
    return Imported(
        facts=len(ended),
        seconds=ended[-1].seconds,
        seconds_per_fact=round(ended[-1].seconds / max(len(needed), 1), 3),
        accepted=Share.among(each.outcome.accepted for each in needed),
        already_correct=len(ended) - len(needed),
        outcomes=Counter(each.outcome.label for each in ended),
        failures=[
            f"{quote(each.fact.spec.question)}: {each.outcome.label}. {each.outcome.message}"
            for each in needed
            if not each.outcome.accepted
        ],
    )


def curve(ended: list[Ended]) -> list[tuple[Point, list[Fact]]]:
    """Groups of about equal size, which never part the facts that ended together."""
    points, group = [], []
    for count, each in enumerate(ended, 1):
        group.append(each.fact)
        full = len(group) >= len(ended) / _POINTS
        if count == len(ended) or (full and ended[count].seconds > each.seconds):
            points.append((Point(repairs=count, seconds=each.seconds), group))
            group = []
    return points
