"""Extra columns, such as owner and ticket, as a RepairRequest's annotations and back."""

import re
from collections.abc import Mapping
from functools import lru_cache

from errata.resources import GROUP, digest_of
from errata_cli.rows import headings

# Kubernetes allows few characters in a key. Where a heading has others, this prefix and the key
# name a second annotation, which holds the heading as it was written.
_HEADING = f"column.{GROUP}/"
_KEY = re.compile(r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?", re.ASCII)


def of_cell(heading: str, text: str) -> dict[str, str]:
    key, heading = _key(heading)
    return {key: text} if key == heading else {key: text, _HEADING + key: heading}


@lru_cache(maxsize=1024)
def _key(heading: str) -> tuple[str, str]:
    if marked := headings.MARKED.match(heading):
        heading = heading[marked.end() :]
    if _KEY.fullmatch(heading):
        return heading, heading
    stem = "-".join(re.findall("[A-Za-z0-9]+", heading))[:50].rstrip("-") or "column"
    return f"{stem}-{digest_of(heading)}", heading


def of_users(annotations: Mapping[str, str] | None) -> dict[str, str]:
    """Leaves out those with another prefix, which belong to Errata, kubectl or another program."""
    given = (annotations or {}).items()
    return {key: text for key, text in given if text and _KEY.fullmatch(key.removeprefix(_HEADING))}


def as_cells(annotations: Mapping[str, str]) -> dict[str, str]:
    """By headings that an import turns back into the same annotations."""
    return {
        _unmistakable(annotations.get(_HEADING + key, key)): text
        for key, text in annotations.items()
        if not key.startswith(_HEADING)
    }


@lru_cache(maxsize=1024)
def _unmistakable(heading: str) -> str:
    return heading if headings.is_plain_annotation(heading) else f"{headings.ANNOTATION}: {heading}"
