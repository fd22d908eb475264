"""The lifecycle: a pure function from what was observed, and the time, to what should be done.

Start with `plan.py`. The lifecycle keeps nothing between calls, so a crash after any action leaves
a state that the next call carries on from.

These terms are used throughout:

- A *pass* is one call of `plan` for one model.
- A *shard* is a group of repairs that share one adapter. A *revision* is one version of a shard,
  and its *ledger* lists the repairs in it, one *entry* for each.
- A *candidate* is a revision that is being trained, loaded or validated. It is *promoted* when it
  becomes its shard's active revision.
- A *step* is one attempt at a piece of *work*, such as training a candidate. It runs as a Job or a
  process, and exchanges files with the lifecycle through the store.
- *Grounding* asks the served model a request's question before anything is trained.
- A *bulk* request is one of many, as from an import. Any other is *urgent*, and goes first. Each
  kind waits in a *lane* of its own.
- A *trial* is a new repair with the wordings that a step is to ask.
- A *stall* is a failure that only a person can mend.
- The *record* is a file in the store that repeats the statuses, in case the resources lose theirs.
- Shards and requests are *asleep* when they are settled, and a pass is not shown them.
- During a change of base, the *outgoing* base serves until its *successor* takes over. The repairs
  that it serves are *carried* to the successor, by training them again.
"""
