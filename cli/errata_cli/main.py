"""The `errata` command."""

import logging
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def errata() -> None:
    """Correct a self-hosted language model, one wrong answer at a time."""


@app.command()
def serve(
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", "-f", help="ModelSources and RepairRequests to create or update."),
    ] = None,
    more_files: Annotated[list[Path] | None, typer.Argument(hidden=True)] = None,
    state: Annotated[Path, typer.Option(help="Where resources, models and adapters are kept.")] = (
        Path(".errata")
    ),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The gateway's port.")] = 8080,
) -> None:
    """Serve and repair models on this machine, on loopback, with no cluster.

    ERRATA_API_KEY sets the admin key; without it one is made and shown.
    """
    from errata_cli import serve as local

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    try:
        local.serve([*(files or ()), *(more_files or ())], state, port)
    except local.CannotServe as error:
        typer.echo(f"errata: {error}", err=True)
        raise typer.Exit(1) from error


@app.command()
def route(
    questions: Annotated[Path, typer.Argument(help="A text file with one question per line.")],
    repairs: Annotated[
        Path, typer.Option(help="JSON lines. Each row's `question` is taken as an accepted repair.")
    ],
) -> None:
    """Show which repair each question would get, and why. It needs no engine."""
    from errata_cli import route as routing

    try:
        routing.route(repairs, questions)
    except routing.CannotRoute as error:
        typer.echo(f"errata: {error}", err=True)
        raise typer.Exit(1) from error
