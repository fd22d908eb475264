"""`errata export-model`: repaired weights as files that need no Errata."""

from errata_cli.weights.combined import all_repairs
from errata_cli.weights.revision import one_revision

__all__ = ["all_repairs", "one_revision"]
