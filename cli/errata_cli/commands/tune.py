"""`errata dataset` and `errata tune`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from errata_cli.commands.options import Url
from errata_cli.defaults import LOCAL_URL
from errata_cli.output.exits import explained

if TYPE_CHECKING:
    from errata_cli.connect.gateway import Gateway

Key = Annotated[str, typer.Option("--key", envvar="ERRATA_API_KEY", help="An admin's key.")]
Name = Annotated[str | None, typer.Option("--model", help="Needed if there are several.")]

app = typer.Typer(
    no_args_is_help=True, help="Tune a model's base on reviewers' edits. It changes every answer."
)


def dataset(
    output: Annotated[Path, typer.Argument(help="A new directory.")],
    key: Key,
    url: Url = LOCAL_URL,
    model: Name = None,
    held_out_percent: Annotated[
        int, typer.Option(min=0, max=90, help="The newest part, which is kept out of training.")
    ] = 20,
    max_approved: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="The most answers in each slice that were only approved. "
            "Default: as many as were edited or rejected.",
        ),
    ] = None,
) -> None:
    """Write reviewers' decisions as DPO, SFT and KTO rows for TRL, with an evaluation slice."""
    from errata.dataset import fetch
    from errata_cli.tuning import dataset_files

    with _connected(url, key, model) as (gateway, name):
        dataset_files.require_free(output)
        decisions = fetch(gateway.get_json, name)
        typer.echo(dataset_files.write(output, name, decisions, held_out_percent, max_approved))


@app.command()
def start(
    key: Key,
    url: Url = LOCAL_URL,
    model: Name = None,
    held_out_percent: int | None = None,
    min_held_out: int | None = None,
    max_pairs: int | None = None,
    epochs: int | None = None,
    min_updates: int | None = None,
    learning_rate: float | None = None,
    rank: int | None = None,
    beta: float | None = None,
    wait: Annotated[bool, typer.Option(help="Follow it until it has ended or needs you.")] = True,
) -> None:
    """Start a round. The options are those of spec.tuning.settings, and stay set."""
    settings = {
        "heldOutPercent": held_out_percent,
        "minHeldOut": min_held_out,
        "maxPairs": max_pairs,
        "epochs": epochs,
        "minUpdates": min_updates,
        "learningRate": learning_rate,
        "rank": rank,
        "beta": beta,
    }
    given = {field: value for field, value in settings.items() if value is not None}
    with _connected(url, key, model) as (gateway, name):
        run = gateway.change_tuning(name, "start", **given)
        typer.echo(f"Started round {run}. It goes on without this command.")
        if wait:
            _follow(gateway, name, run, "AwaitingApproval")


@app.command()
def status(key: Key, url: Url = LOCAL_URL, model: Name = None) -> None:
    """Show the latest round, and how its base compares with the one before."""
    from errata_cli.tuning.report import report

    with _connected(url, key, model) as (gateway, name):
        typer.echo(report(gateway.tuning_status(name)))


@app.command()
def approve(
    fingerprint: Annotated[str, typer.Argument(help="As `errata tune status` shows it.")],
    key: Key,
    url: Url = LOCAL_URL,
    model: Name = None,
    wait: Annotated[bool, typer.Option(help="Follow it until clients get it.")] = True,
) -> None:
    """Let the tuned base take over."""
    with _connected(url, key, model) as (gateway, name):
        run = gateway.change_tuning(name, "approve", fingerprint=fingerprint)
        typer.echo("Approved.")
        if wait and run:
            _follow(gateway, name, run, "Promoted")


@app.command()
def cancel(key: Key, url: Url = LOCAL_URL, model: Name = None) -> None:
    """Call off a round or an undo, or decline a tuned base."""
    with _connected(url, key, model) as (gateway, name):
        gateway.change_tuning(name, "cancel")
    typer.echo("Clients go on getting the base that they get now.")


@app.command()
def undo(key: Key, url: Url = LOCAL_URL, model: Name = None) -> None:
    """Go back to the base before the last tuning. The tuned one is then deleted."""
    with _connected(url, key, model) as (gateway, name):
        gateway.change_tuning(name, "undo")
    typer.echo("The earlier base takes over once the repairs are retrained on it.")


def _follow(gateway: "Gateway", model: str, run: str, goal: str) -> None:
    from errata_cli.tuning.following import follow

    raise typer.Exit(0 if follow(gateway, model, run, goal) else 1)


@contextmanager
def _connected(url: str, key: str, model: str | None) -> Iterator[tuple["Gateway", str]]:
    """Yields the gateway, and the name of the model to work on."""
    from errata_cli.connect.gateway import Gateway

    with explained(ValueError, OSError), Gateway.patient(url, key) as gateway:
        yield gateway, model or gateway.only_model()
