"""Moved to `errata.repair.identity` and `errata.repair.rows`."""

from errata.repair.identity import TURN, claim, repeated, turn_of
from errata.repair.rows import MOST_ROWS, Row

__all__ = ["MOST_ROWS", "TURN", "Row", "claim", "repeated", "turn_of"]
