"""What `errata serve` remembers of the files that it was given. A backup carries it too."""

from typing import Any

from errata.resources import Model


class Applied(Model):
    """What a file last said of one resource."""

    file: str
    digests: dict[str, Any]
