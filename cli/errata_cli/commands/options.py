"""The flags that several commands share. Every `--help` imports this, so it stays light."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from errata_cli.commands import completion
from errata_cli.defaults import LOCAL_URL
from errata_cli.output.terminal import Form

_WHERE = "Where"
_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}


def seconds(text: str) -> float:
    """Parses a duration as kubectl takes it, or a bare number of seconds."""
    part = r"(\d{1,9}(?:\.\d+)?)([wdhms]|\Z)"
    if not re.fullmatch(f"(?:{part})+", text):
        raise typer.BadParameter("give it as in 90s, 10m or 1h30m.")
    return sum(float(number) * _UNITS.get(unit, 1) for number, unit in re.findall(part, text))


def expiry(text: str, now: datetime | None = None) -> str | None:
    """Turns a time, a date or a duration into an RFC 3339 time, and "never" into None.

    A time without a zone is in UTC, as in an import.
    """
    text, now = text.strip().lower(), now or datetime.now(UTC)
    if text == "never":
        return None
    try:
        if re.match(r"\d{4}-\d\d-\d\d", text):
            moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        elif re.fullmatch(r"(\d+[wdhms])+", text):
            moment = now.replace(microsecond=0) + timedelta(seconds=seconds(text))
        else:
            raise ValueError(text)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError, typer.BadParameter):
        message = "give it as in 2027-03-01, 2027-03-01T17:00:00+01:00, 30d, 12h or never."
        raise typer.BadParameter(message, param_hint="--expires") from None
    if moment <= now:
        message = f"{moment:%Y-%m-%d %H:%M} UTC has passed. `errata rollback` ends a repair now."
        raise typer.BadParameter(message, param_hint="--expires")
    return moment.isoformat()


def applications(given: Iterable[str]) -> list[str]:
    """Collects the names from each --application, which may hold several with commas between."""
    names = list(dict.fromkeys(name.strip() for flag in given for name in flag.split(",")))
    if "" in names:
        raise typer.BadParameter("it is empty.", param_hint="--application")
    return names


def _path(text: str) -> Path:
    if not str(text).strip():  # Path would take it for the working directory.
        raise typer.BadParameter("it is empty.")
    return Path(text)


Output = Annotated[Form, typer.Option("--output", "-o", help="What goes to standard output.")]
Timeout = Annotated[
    float | None,
    typer.Option(
        parser=seconds, metavar="DURATION", help="Stop waiting after, say, 90s or 10m. 0: never."
    ),
]
Url = Annotated[str, typer.Option(envvar="ERRATA_URL", help="The gateway.")]

Namespace = Annotated[
    str | None,
    typer.Option(
        "--namespace",
        "-n",
        help="The cluster's namespace.",
        rich_help_panel=_WHERE,
        autocompletion=completion.namespaces,
    ),
]
Context = Annotated[
    str | None,
    typer.Option(
        "--context",
        help="A kubeconfig context.",
        rich_help_panel=_WHERE,
        autocompletion=completion.contexts,
    ),
]
Kubeconfig = Annotated[
    Path | None,
    typer.Option(
        "--kubeconfig",
        parser=_path,
        metavar="FILE",
        help="A kubeconfig file.",
        rich_help_panel=_WHERE,
    ),
]
State = Annotated[
    Path | None,
    typer.Option(
        "--state",
        parser=_path,
        metavar="DIR",
        help="Local mode's state directory, instead of a cluster.",
        rich_help_panel=_WHERE,
    ),
]
# These two have no `envvar`, because `choose` must tell a flag from a variable.
GatewayUrl = Annotated[
    str | None,
    typer.Option(
        "--url", help=f"A gateway. Default: ERRATA_URL, or {LOCAL_URL}", rich_help_panel=_WHERE
    ),
]
GatewayKey = Annotated[
    str | None,
    typer.Option(
        "--key", help="The gateway's key. Default: ERRATA_API_KEY", rich_help_panel=_WHERE
    ),
]
