"""Reviewers' decisions, as the gateway gives them out."""

import itertools
from datetime import UTC, datetime, timedelta

from errata.dataset import Decision

START = datetime(2030, 1, 1, tzinfo=UTC)
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
_numbers = itertools.count()


def decide(asked, draft="Wrong.", final="Right.", **more):
    """Each is newer than the one before. `final` is an edit, or True or False for a verdict."""
    number = next(_numbers)
    fields = {
        "id": f"chatcmpl-{number}",
        "answered_at": START + timedelta(seconds=number),
        "messages": [{"role": "user", "content": asked}] if isinstance(asked, str) else asked,
        "draft": {"content": draft} if isinstance(draft, str) else draft,
        "decision": {True: "approve", False: "reject"}.get(final, "edit"),
        "final": final if isinstance(final, str) else None,
    }
    return Decision(**fields | more)


def calling(arguments):
    call = {"id": "call-1", "function": {"name": "weather", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def with_tools(city):
    """A conversation with list-form content and a tool's result, and a draft that calls again."""
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": f"Is it warm in {city}?"}]},
        calling(f'{{"city": "{city}"}}'),
        {"role": "tool", "tool_call_id": "call-1", "content": "21"},
    ]
    return decide(messages, calling('{"days": 2}'), "Yes.", tools=TOOLS, reasons=["style"])
