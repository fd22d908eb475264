"""The judge: a frozen base model that is asked whether two questions ask the same."""

from errata.judging.choice import judge_of

__all__ = ["judge_of"]
