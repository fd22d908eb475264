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
def key(
    name: Annotated[str, typer.Argument(help="client, reviewer or admin; or as in client-shop.")],
    state: Annotated[Path, typer.Option(help="The server's state directory.")] = Path(".errata"),
    replace: Annotated[bool, typer.Option("--replace", help="Revoke its earlier keys.")] = False,
) -> None:
    """Make a key for `errata serve`, which takes it without a restart. It is shown only once."""
    from errata_cli import keys

    try:
        typer.echo(keys.make(state, name, replace=replace))
    except (ValueError, OSError) as error:
        typer.echo(f"errata: {error}", err=True)
        raise typer.Exit(1) from error


@app.command()
def chat(
    api_key: Annotated[str, typer.Option("--key", envvar="ERRATA_API_KEY", help="Any key.")],
    url: Annotated[str, typer.Option(envvar="ERRATA_URL", help="The gateway.")] = (
        "http://127.0.0.1:8080"
    ),
    model: Annotated[str | None, typer.Option(help="Needed if there are several.")] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt.")] = None,
) -> None:
    """Talk to a model through the gateway, and flag its wrong answers."""
    import openai

    from errata_cli.chat import Chat, explain

    base_url = f"{url.rstrip('/').removesuffix('/v1')}/v1"
    try:
        with openai.OpenAI(base_url=base_url, api_key=api_key) as client:
            Chat(client, model, system).run()
    except (openai.APIError, ValueError) as error:
        cause = explain(error) if isinstance(error, openai.APIError) else error
        typer.echo(f"errata: {cause}", err=True)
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
