"""Human review: the queue, its decisions, and what is computed from them."""

from errata_gateway.review.reviews import Reviews
from errata_gateway.review.values import Decision, Erasure, Item, Lease, Outcome, Record

__all__ = ["Decision", "Erasure", "Item", "Lease", "Outcome", "Record", "Reviews"]
