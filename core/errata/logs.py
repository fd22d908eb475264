"""Logs as JSON lines or as text, with fields for what a line concerns, and never users' text."""

import copy
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from pydantic import ValidationError
from pythonjsonlogger.json import JsonFormatter

from errata.steps import StepError

LEVEL_VARIABLE = "ERRATA_LOG_LEVEL"
FORMAT_VARIABLE = "ERRATA_LOG_FORMAT"

_LEVELS = ("debug", "info", "warning", "error")
_COMPONENTS = ("cli", "gateway", "operator", "sidecar", "trainer")
# These errors' messages name files, addresses and code, and never a user's value.
_HARMLESS = (OSError, ImportError, AttributeError, MemoryError)

_fields: ContextVar[Mapping[str, object]] = ContextVar("fields", default=MappingProxyType({}))


def configure() -> None:
    """Sets up logging for the whole process. Exits if one of its variables has an unknown value."""
    level = logging.getLevelNamesMapping()[_choice(LEVEL_VARIABLE, "info", _LEVELS).upper()]
    as_json = _choice(FORMAT_VARIABLE, "json", ("json", "text")) == "json"
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if as_json else TextLines())
    # Whatever logged before this has been given Python's default, which would print everything.
    logging.root.handlers = [h for h in logging.root.handlers if type(h) is not type(handler)]
    # Below a warning, libraries log bodies, credentials, and URLs with a question in them.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler])
    for name in ("__main__", "errata", *(f"errata_{component}" for component in _COMPONENTS)):
        logging.getLogger(name).setLevel(level)
    # No line shows where it was logged, so that need not be found out for each request.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: logging.critical("Ended by %s", error, exc_info=error)


def _choice(variable: str, default: str, choices: tuple[str, ...]) -> str:
    if (value := os.environ.get(variable, "").strip().lower() or default) not in choices:
        sys.exit(f"{variable} must be one of {', '.join(choices)}.")
    return value


@contextmanager
def about(**fields: object) -> Iterator[None]:
    """Adds these fields to every line that is logged within, also in the tasks that are started."""
    token = _fields.set({**_fields.get(), **{k: v for k, v in fields.items() if v is not None}})
    try:
        yield
    finally:
        _fields.reset(token)


def cause(error: BaseException, *, expected: bool = False) -> str:
    """Describes an error in words that quote no input.

    An `expected` one keeps its message, unless it is of a kind that repeats what it was given.
    """
    # SQLAlchemy's wrapper adds the statement to the message, so the driver's own error is used.
    error = getattr(error, "orig", None) or error
    kind, text = type(error).__name__, str(error)
    if isinstance(error, StepError):
        inner = error.__cause__
        if inner is None or not str(inner):
            return text
        return text.replace(str(inner), cause(inner, expected=True))
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{kind}: {first['type']} at {'.'.join(map(str, (error.title, *first['loc'])))}"
    if isinstance(status := getattr(error, "status", None), int):
        # An engine, the API server or the gateway itself has refused something, and may quote it.
        return (
            f"{kind} {status}: {text}" if getattr(error, "loggable", False) else f"{kind} {status}"
        )
    bases = {base.__name__ for base in type(error).__mro__}
    if "OperationalError" in bases:
        # This is a database's error. If a password has an @, the driver takes the rest of it for
        # the host, and names it.
        return f"{kind}: " + re.sub(r"[^\s'\"]*@", "", text.partition("\n")[0])
    if isinstance(error, _HARMLESS) or (expected and "DatabaseError" not in bases):
        return f"{kind}: {text}" if text else kind
    return kind


def _traceback(error: BaseException, seen: set[int]) -> Iterator[str]:
    """Formats a traceback with `cause`, since Python's own would print each error's message."""
    if id(error) in seen:
        return
    seen.add(id(error))
    earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for inner in filter(None, (earlier, *getattr(error, "exceptions", ()))):
        yield from _traceback(inner, seen)
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield f"{cause(error)}\n"


def _line(record: logging.LogRecord) -> tuple[str, str | None]:
    """Returns a record's message and traceback, with every error in them made safe to log."""
    error = record.exc_info[1] if record.exc_info else None

    def shown(value: object) -> object:
        return cause(value, expected=not error) if isinstance(value, BaseException) else value

    given = record.args if isinstance(record.args, tuple) else ()
    if error is None and not any(isinstance(part, BaseException) for part in (record.msg, *given)):
        return record.getMessage(), None
    record = copy.copy(record)
    record.msg = shown(record.msg)
    if isinstance(record.args, tuple):
        record.args = tuple(map(shown, record.args))
    if error is None:
        return record.getMessage(), None
    # After its first line, asyncio prints the task with the error in it.
    return record.getMessage().partition("\n")[0], "".join(_traceback(error, set())).rstrip()


class JsonLines(JsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        message, trace = _line(record)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        traced = {"traceback": trace} if trace else {}
        # The message comes last, because a status quotes the end of a log.
        return self.jsonify_log_record({**head, **_fields.get(), **traced, "message": message})


class TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message, trace = _line(record)
        level = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        # A person needs no field that the message has.
        fields = (f" {k}={v}" for k, v in _fields.get().items() if f" {v}" not in f" {message}")
        line = f"{self.formatTime(record, '%X')} {level}{message}{''.join(fields)}"
        return f"{line}\n{trace}" if trace else line
