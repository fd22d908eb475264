"""Reviewers' decisions as training data, for `errata dataset` and the tune and compare steps."""

from errata.dataset.decisions import Decision, Page, fetch
from errata.dataset.examples import Example
from errata.dataset.rows import FORMATS, rows
from errata.dataset.slices import Dataset, build

__all__ = ["FORMATS", "Dataset", "Decision", "Example", "Page", "build", "fetch", "rows"]
