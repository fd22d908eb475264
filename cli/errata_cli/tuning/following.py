"""Following a round of tuning until it has ended or needs a person."""

import time

import typer

from errata.resources.reasons import Reason
from errata_cli.connect.gateway import Gateway
from errata_cli.errors import CommandError
from errata_cli.tuning.report import report


def follow(gateway: Gateway, model: str, run: str, goal: str) -> bool:
    """Prints the round's progress and then its report. Returns whether it reached phase `goal`."""
    last_message, seen = None, False
    while True:
        status = gateway.tuning_status(model)
        if (round_ := status.tuning) and round_.run == run:
            if round_.phase == goal or not round_.phase.open:
                typer.echo(report(status))
                return round_.phase == goal
            if round_.message != last_message and round_.reason != Reason.APPROVAL_REQUIRED:
                last_message = round_.message
                typer.echo(f"{round_.phase}: {round_.message}")
            seen = True
        elif seen:
            raise CommandError("another round has taken its place")
        time.sleep(1)
