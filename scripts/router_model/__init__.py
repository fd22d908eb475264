"""Reproduces the learned files in gateway/errata_gateway/routing/data. See README.md."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "gateway/errata_gateway/routing/data"
