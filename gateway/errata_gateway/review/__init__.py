"""Human review: the queue, its decisions, and what is computed from them."""

from errata_gateway.review.reviews import Reviews
from errata_gateway.review.values import REASONS, Decision, Erasure, Item, Lease, Outcome, Record

__all__ = ["REASONS", "Decision", "Erasure", "Item", "Lease", "Outcome", "Record", "Reviews"]
