"""Extra columns, such as owner and ticket, as a RepairRequest's annotations and back."""

import re
from collections.abc import Mapping
from functools import lru_cache

from errata.repair.columns import HEADING, KEY, by_heading
from errata.resources import digest_of
from errata_cli.rows import headings


def of_cell(heading: str, text: str) -> dict[str, str]:
    """Returns the annotations that keep one extra cell, and its heading if that is no valid key."""
    key, heading = _key(heading)
    return {key: text} if key == heading else {key: text, HEADING + key: heading}


@lru_cache(maxsize=1024)
def _key(heading: str) -> tuple[str, str]:
    if marked := headings.MARKED.match(heading):
        heading = heading[marked.end() :]
    if KEY.fullmatch(heading):
        return heading, heading
    stem = "-".join(re.findall("[A-Za-z0-9]+", heading))[:50].rstrip("-") or "column"
    return f"{stem}-{digest_of(heading)}", heading


def as_cells(annotations: Mapping[str, str]) -> dict[str, str]:
    """Turns annotations into cells, with headings that an import reads as the same annotations."""
    return {_unmistakable(name): text for name, text in by_heading(annotations).items()}


@lru_cache(maxsize=1024)
def _unmistakable(heading: str) -> str:
    return heading if headings.is_plain_annotation(heading) else f"{headings.ANNOTATION}: {heading}"
