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
    damage,
    evidence,
    examination,
    grounding,
    lanes,
    loading,
    outage,
    requests,
    shards,
    status,
    tuning,
)
from errata.lifecycle.draft import Draft
from errata.lifecycle.state import Observed, Plan


def plan(observed: Observed, now: datetime) -> Plan:
    draft = Draft(observed, now)
    model, trouble = draft.model, observed.trouble
    if trouble and observed.unread:
        return Plan(outage.unread(draft, trouble))
    damage.remove(draft)
    if model:
        base.prepare(draft, model)
    shards.settle(draft)
    damage.mark(draft)
    shards.report(draft)
    candidate.advance(draft)
    damage.dissolve(draft)
    shards.report(draft)
    requests.begin(draft)
    working = model is not None and model.prepared and not model.spec.suspend
    working &= not (tuning.compares(draft) or draft.base_lost or trouble)
    if model and working:
        evidence.gather(draft, model)
    requests.settle(draft)
    if model and working:
        lanes.mark_crowd(draft, model)
        for bulk in (False, True):
            if not grounding.ground(draft, model, bulk=bulk):
                batching.propose(draft, model, bulk=bulk)
    if model:
        examination.examine(draft, model)
    loading.load(draft)
    cleanup.clean(draft)
    if model:
        tuning.take_over(draft, model)
        base.report(draft, model)
        examination.report(draft, model)
    actions = [*status.writes(draft), *draft.actions]
    return Plan(outage.without_writes(actions, trouble) if trouble else actions, draft.wake_at)
