"""The lifecycle: a pure function from what was observed, and the time, to what should be done.

It keeps nothing between calls, so a crash after any action leaves a state that the next call
carries on from.
"""

from datetime import datetime

from errata.lifecycle import (
    base,
    batching,
    candidate,
    cleanup,
    evidence,
    grounding,
    lanes,
    loading,
    requests,
    shards,
    status,
    tuning,
)
from errata.lifecycle.draft import Draft
from errata.lifecycle.state import Observed, Plan


def plan(observed: Observed, now: datetime) -> Plan:
    draft = Draft(observed, now)
    model = draft.model
    if model:
        base.prepare(draft, model)
    shards.settle(draft)
    shards.report(draft)
    candidate.advance(draft)
    shards.report(draft)
    requests.begin(draft)
    working = model is not None and model.prepared and not model.spec.suspend
    working &= not tuning.compares(draft)
    if model and working:
        evidence.gather(draft, model)
    requests.settle(draft)
    if model and working:
        lanes.mark_crowd(draft, model)
        for bulk in (False, True):
            if not grounding.ground(draft, model, bulk=bulk):
                batching.propose(draft, model, bulk=bulk)
    loading.load(draft)
    cleanup.clean(draft)
    if model:
        tuning.take_over(draft, model)
        base.report(draft, model)
    return Plan([*status.writes(draft), *draft.actions], draft.wake_at)
