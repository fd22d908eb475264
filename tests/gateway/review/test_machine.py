"""The queue against a model of it, under any order of actions and any passing of time."""

import time
from dataclasses import dataclass, field

import pytest
import sqlalchemy as sa
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    multiple,
    rule,
    run_state_machine_as_test,
)

from errata_gateway.history import tables
from errata_gateway.history.database import Database
from errata_gateway.review import Decision, items, queue, records
from errata_gateway.web.errors import HttpError
from tests.gateway.reviewing import item

LEASE, LIMIT = 100, 250
GIVEN = {"approve": "approved", "edit": "edited", "reject": "rejected"}
REVIEWERS = st.sampled_from(["reviewer-a", "reviewer-b"])


@dataclass
class Expected:
    completion: str
    created: float
    given: str
    fail_open: bool
    reviews: int
    deadline: float = 0
    token: str | None = None
    expires: float = 0
    decisions: list = field(default_factory=list)
    """Of (reviewer, token, verdict)."""

    def is_free(self, reviewer, now):
        seen = any(each[0] == reviewer for each in self.decisions)
        return len(self.decisions) < self.reviews and not seen and self.expires <= now

    def rank(self, now):
        urgent = self.deadline > now and not self.decisions
        return (0, self.deadline) if urgent else (1, self.created)


class Queue(RuleBasedStateMachine):
    leases = Bundle("leases")
    database = None

    def __init__(self):
        super().__init__()
        self.now, self.expected = time.time(), {}
        with self.database.change() as connection:
            for table in (tables.items, tables.completions):
                connection.execute(sa.delete(table))

    @rule(held=st.booleans(), fail_open=st.booleans(), twice=st.booleans())
    def arrive(self, held, fail_open, twice):
        self.now += 1
        draft = f"Draft {len(self.expected)}"
        made = item(draft, created=self.now, double_share=int(twice))
        for _ in range(2):
            if held:
                items.hold(self.database, made, b"", self.now + LIMIT, fail_open, 100)
            else:
                items.add(self.database, [made], 100)
        given, deadline = ("waiting", self.now + LIMIT) if held else ("released", 0)
        self.expected[draft] = Expected(
            made.entry.id, self.now, given, fail_open, 1 + twice, deadline
        )

    @rule(seconds=st.sampled_from([60, 200]))
    def wait(self, seconds):
        self.now += seconds

    @rule(target=leases, reviewer=REVIEWERS)
    def lease(self, reviewer):
        free = [each for each in self.expected.values() if each.is_free(reviewer, self.now)]
        lease = queue.lease(self.database, reviewer, None, None, self.now, LEASE)
        assert bool(lease) == bool(free)
        if not lease:
            return multiple()
        expected = self.expected[lease.draft]
        assert expected is min(free, key=lambda each: each.rank(self.now))
        expected.token, expected.expires = lease.token, self.now + LEASE
        return lease

    @rule(lease=leases, keep=st.booleans())
    def renew_or_release(self, lease, keep):
        expected, own = self.expected[lease.draft], (lease.reviewer, lease.id, lease.token)
        if not keep:
            queue.release(self.database, *own, False, self.now)
            if expected.token == lease.token:
                expected.token, expected.expires = None, 0
        elif expected.token == lease.token:
            expected.expires = queue.renew(self.database, *own, self.now, LEASE).expires
        else:
            with pytest.raises(HttpError):
                queue.renew(self.database, *own, self.now, LEASE)

    @rule(
        lease=leases, verdict=st.sampled_from(list(GIVEN)), seconds=st.sampled_from([0, 0, LIMIT])
    )
    def decide(self, lease, verdict, seconds):
        self.now += seconds
        expected, made = self.expected[lease.draft], (lease.reviewer, lease.token, verdict)
        decision = Decision(verdict=verdict, text="Edit" if verdict == "edit" else None)
        arguments = self.database, lease.reviewer, lease.id, lease.token, decision, self.now
        if expected.token == lease.token:
            expected.decisions.append(made)
            expected.token, expected.expires = None, 0
            if expected.given == "waiting" and self.now < expected.deadline:
                expected.given = GIVEN[verdict]
        if made in expected.decisions:
            assert queue.decide(*arguments).verdict == verdict
        else:
            with pytest.raises(HttpError):
                queue.decide(*arguments)

    @invariant()
    def clients_and_records_agree_with_the_model(self):
        entries = {each["id"]: each for each in self.database.entries({}, limit=100)}
        for draft, expected in self.expected.items():
            if not expected.deadline:
                continue
            due = expected.given == "waiting" and expected.deadline <= self.now
            if due:
                expected.given = "released" if expected.fail_open else "expired"
            text = {"approved": draft, "released": draft, "edited": "Edit"}.get(expected.given)
            outcome = items.outcome(self.database, expected.completion, self.now)
            assert (outcome.given, outcome.text) == (expected.given, text)
            assert due or (draft in str(entries[expected.completion])) == (text == draft)
        found = records.page(self.database, None, None, 100, None, False)
        assert sorted((each.draft, each.verdict) for each in found) == sorted(
            (draft, each.decisions[0][2]) for draft, each in self.expected.items() if each.decisions
        )


def test_the_queue_follows_its_model(history_url, monkeypatch):
    database = Database(history_url, days=30, most_entries=100)
    database.migrate()
    monkeypatch.setattr(Queue, "database", database)
    try:
        run_state_machine_as_test(Queue, settings=settings(max_examples=12, stateful_step_count=40))
    finally:
        database.engine.dispose()
