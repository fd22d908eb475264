"""The annotations that hold a sheet's extra columns, such as owner and ticket."""

import re
from collections.abc import Mapping

from errata.resources import GROUP

HEADING = f"column.{GROUP}/"
"""Kubernetes allows few characters in a key. Where a heading has others, this prefix and the key
name a second annotation, which holds the heading as it was written."""
KEY = re.compile(r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?", re.ASCII)


def of_users(annotations: Mapping[str, str] | None) -> dict[str, str]:
    """Returns the annotations that are columns. Other prefixes belong to Errata or other
    programs."""
    given = (annotations or {}).items()
    return {key: text for key, text in given if text and KEY.fullmatch(key.removeprefix(HEADING))}


def by_heading(annotations: Mapping[str, str]) -> dict[str, str]:
    return {
        annotations.get(HEADING + key, key): text
        for key, text in annotations.items()
        if not key.startswith(HEADING)
    }
