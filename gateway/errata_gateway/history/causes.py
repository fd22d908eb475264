"""Why the database cannot be used, in words that anyone may read.

A driver's own message names the host and the user, so it goes only to the log.
"""

from alembic.util import CommandError

SILENT = "it does not answer"
UPGRADING = "its tables are being upgraded"

_FULL, _READ_ONLY, _DAMAGED = "its disk is full", "it is read-only", "it is damaged"
_LOGIN = "it refuses the gateway's user or password"
_CROWDED = "it has too many connections"
# The causes, by the start of SQLite's name for the error, or of PostgreSQL's SQLSTATE.
_CODES = {
    "SQLITE_FULL": _FULL,
    "SQLITE_IOERR": "its disk is full or failing",
    "SQLITE_READONLY": _READ_ONLY,
    "SQLITE_CANTOPEN": "its file cannot be opened",
    "SQLITE_BUSY": "it is locked",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "53100": _FULL,
    "25006": _READ_ONLY,
    "42501": "the gateway's user lacks a permission",
    "57P": "it is stopping or starting",
    "XX": _DAMAGED,
}
# libpq gives no code for a connection that fails, so those causes are found by its words.
_WORDS = {
    "timeout expired": SILENT,
    "authentication failed": _LOGIN,
    "no password supplied": _LOGIN,
    "pg_hba.conf": _LOGIN,
    "does not exist": "its database, user or tables do not exist",
    "too many": _CROWDED,
    "slots are reserved": _CROWDED,
    "system is": _CODES["57P"],
    "resolve host": "its host name cannot be resolved",
    "certificate": "its TLS certificate is not accepted",
    "connection": "it cannot be reached",
}


def cause_of(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return SILENT
    if isinstance(error, CommandError):
        return "its tables were made by a newer Errata"
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
    causes = [cause for start, cause in _CODES.items() if code.startswith(start)]
    causes += [cause for words, cause in _WORDS.items() if words in str(error).lower()]
    return causes[0] if causes else f"a query failed with {code or type(error).__name__}"
