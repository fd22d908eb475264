"""How likely an answer is to be wrong, and whether a person looks at it."""

from errata_gateway.scoring.versions import Version, version

__all__ = ["Version", "version"]
