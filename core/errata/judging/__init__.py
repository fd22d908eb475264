"""The judge: a frozen base model that is asked whether two questions ask the same.

`errata.repair.acceptance` is something else: the checks that accept a candidate adapter.
"""

from errata.judging import exam
from errata.judging.choice import judge_of
from errata.judging.verdict import Ask, log_odds
from errata.judging.widening import Widening, widen

__all__ = ["Ask", "Widening", "exam", "judge_of", "log_odds", "widen"]
