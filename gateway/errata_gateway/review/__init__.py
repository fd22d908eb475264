"""Human review: the queue, its decisions, and what is computed from them.

Start with `values.py`, which defines the terms: an *item* is an answer chosen for review, a *task*
is one review that is yet to be done, and a *seed* is a known-bad answer that tests the reviewers.
The rest of the gateway calls `Reviews` in `reviews.py`, which runs the blocking queries of
`items.py`, `queue.py` and their neighbours on the history's threads.
"""

from errata_gateway.review.reviews import Reviews
from errata_gateway.review.values import Decision, Erasure, Item, Lease, Outcome, Record

__all__ = ["Decision", "Erasure", "Item", "Lease", "Outcome", "Record", "Reviews"]
