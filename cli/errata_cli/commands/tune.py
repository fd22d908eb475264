"""`errata dataset` and `errata tune`: reviewers' decisions as files, and as a new base."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from errata.resources.reasons import Reason
from errata_cli.exits import explained
from errata_cli.options import LOCAL_URL, Url

if TYPE_CHECKING:
    from openai import OpenAI

    from errata.resources import ModelSourceStatus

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
    from errata_cli import dataset_files

    with _connected(url, key, model) as gateway:
        dataset_files.require_free(output)
        name, decisions = gateway.model, fetch(gateway.get, gateway.model)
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
    given = {name: value for name, value in settings.items() if value is not None}
    with _connected(url, key, model) as gateway:
        run = gateway.change("start", **given)
        typer.echo(f"Started round {run}. It goes on without this command.")
        if wait:
            _follow(gateway, run, "AwaitingApproval")


@app.command()
def status(key: Key, url: Url = LOCAL_URL, model: Name = None) -> None:
    """Show the latest round, and how its base compares with the one before."""
    from errata_cli.tune_report import report

    with _connected(url, key, model) as gateway:
        typer.echo(report(gateway.status()))


@app.command()
def approve(
    fingerprint: Annotated[str, typer.Argument(help="As `errata tune status` shows it.")],
    key: Key,
    url: Url = LOCAL_URL,
    model: Name = None,
    wait: Annotated[bool, typer.Option(help="Follow it until clients get it.")] = True,
) -> None:
    """Let the tuned base take over."""
    with _connected(url, key, model) as gateway:
        run = gateway.change("approve", fingerprint=fingerprint)
        typer.echo("Approved.")
        if wait and run:
            _follow(gateway, run, "Promoted")


@app.command()
def cancel(key: Key, url: Url = LOCAL_URL, model: Name = None) -> None:
    """Call off a round or an undo, or decline a tuned base."""
    with _connected(url, key, model) as gateway:
        gateway.change("cancel")
    typer.echo("Clients go on getting the base that they get now.")


@app.command()
def undo(key: Key, url: Url = LOCAL_URL, model: Name = None) -> None:
    """Go back to the base before the last tuning. The tuned one is then deleted."""
    with _connected(url, key, model) as gateway:
        gateway.change("undo")
    typer.echo("The earlier base takes over once the repairs are retrained on it.")


def _follow(gateway: "_Gateway", run: str, goal: str) -> None:
    from errata_cli.tune_report import report

    shown, seen = None, False
    while True:
        now = gateway.status()
        if now.tuning and now.tuning.run == run:
            if now.tuning.phase == goal or not now.tuning.phase.open:
                typer.echo(report(now))
                raise typer.Exit(now.tuning.phase != goal)
            if now.tuning.message != shown and now.tuning.reason != Reason.APPROVAL_REQUIRED:
                typer.echo(f"{now.tuning.phase}: {(shown := now.tuning.message)}")
            seen = True
        elif seen:
            raise ValueError("another round has taken its place")
        time.sleep(1)


class _Gateway:
    def __init__(self, client: "OpenAI", model: str) -> None:
        self._client, self.model = client, model
        self._tuning = f"/models/{quote(model, safe='')}/tuning"

    def get(self, path: str) -> Any:
        return self._client.get(path, cast_to=object)

    def status(self) -> "ModelSourceStatus":
        from errata.resources import ModelSourceStatus

        return ModelSourceStatus.model_validate(self.get(self._tuning)["status"])

    def change(self, verb: str, **body: object) -> str:
        """Returns the run that the spec then names."""
        # Not retried: a second undo would go back further.
        once = self._client.with_options(max_retries=0)
        changed: Any = once.post(f"{self._tuning}/{verb}", body=body, cast_to=object)
        return str(changed["spec"].get("run", ""))


@contextmanager
def _connected(url: str, key: str, model: str | None) -> Iterator[_Gateway]:
    from errata_cli.client import connect, only_model

    with explained(ValueError, OSError), connect(url, key) as client:
        yield _Gateway(client, model or only_model(client))
