"""How values are written on a page. Each is a filter in the templates."""

import re
import time
from datetime import UTC, datetime
from typing import Any

import orjson

from errata.repair.columns import by_heading, of_users
from errata.resources import RepairRequest

_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def count(value: float) -> str:
    return f"{value:,.0f}"


def percent(share: float | None) -> str:
    if share is None:
        return "unknown"
    return f"{share * 100:.2g}%" if abs(share) < 0.0995 else f"{share:.0%}"


def duration(seconds: float) -> str:
    """Writes a duration in its two largest units, as the countdown in review.js does."""
    left = max(0, round(seconds))
    said: list[str] = []
    for size, unit in _UNITS:
        amount, left = divmod(left, size)
        if amount or said:
            said.append(f"{amount} {unit}" if amount else "")
    return " ".join(said[:2]).strip() or "0 s"


def words(code: str) -> str:
    """Turns a code such as `wrong-fact` into a label."""
    return sentence(code.replace("-", " ").replace("_", " "))


def sentence(text: str) -> str:
    """Capitalises the first letter, and leaves the rest as it is."""
    return text[:1].upper() + text[1:]


def utc(moment: datetime | float) -> datetime:
    if isinstance(moment, datetime):
        return moment.astimezone(UTC)
    return datetime.fromtimestamp(moment, UTC)


def ago(moment: float) -> str:
    """Says how long ago a moment was, in its largest unit."""
    seconds = time.time() - moment
    return "Just now" if seconds < 60 else f"{' '.join(duration(seconds).split()[:2])} ago"


def times(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def columns(repair: RepairRequest) -> dict[str, str]:
    """Returns, by heading, the annotations that people gave a repair, such as a sheet's columns."""
    given = by_heading(of_users(repair.metadata.annotations))
    return {sentence(heading): text for heading, text in given.items()}


def spoken(message: dict[str, Any]) -> str:
    """All that a chat message says, in whatever shape a client sent it."""
    content = message.get("content")
    pieces = [*(content if isinstance(content, list) else [content]), message.get("tool_calls")]
    return "\n".join(_piece(piece) for piece in pieces if piece)


def _piece(piece: object) -> str:
    match piece:
        case str(text) | {"text": str(text)}:
            return text
        case {"type": str(kind), **rest} if not rest:
            return f"[{kind}]"
    return orjson.dumps(piece, option=orjson.OPT_INDENT_2).decode()


def web_address(text: str) -> bool:
    """Whether the text is an http or https address, and so is safe as a link."""
    return re.fullmatch(r"https?://[^\s/\\]\S*", text, re.IGNORECASE | re.ASCII) is not None
