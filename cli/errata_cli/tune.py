"""`errata dataset` and `errata tune`: reviewers' decisions as files, and as a new base."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

if TYPE_CHECKING:
    from errata.endpoint import Endpoint
    from errata.resources import ModelSourceStatus

_T = TypeVar("_T")
_LOCAL = "http://127.0.0.1:8080"
Key = Annotated[str, typer.Option("--key", envvar="ERRATA_API_KEY", help="An admin's key.")]
Url = Annotated[str, typer.Option(envvar="ERRATA_URL", help="The gateway.")]
Name = Annotated[str | None, typer.Option("--model", help="Needed if there are several.")]

app = typer.Typer(
    no_args_is_help=True, help="Tune a model's base on reviewers' edits. It changes every answer."
)


def dataset(
    output: Annotated[Path, typer.Argument(help="A new directory.")],
    key: Key,
    url: Url = _LOCAL,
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

    async def named(gateway: "Endpoint", name: str) -> tuple[str, Any]:
        return name, await fetch(gateway, name)

    try:
        dataset_files.require_free(output)
        name, decisions = _with_gateway(url, key, model, named)
        typer.echo(dataset_files.write(output, name, decisions, held_out_percent, max_approved))
    except (dataset_files.CannotWrite, OSError) as error:
        _fail(error)


@app.command()
def start(
    key: Key,
    url: Url = _LOCAL,
    model: Name = None,
    held_out_percent: int | None = None,
    min_held_out: int | None = None,
    max_pairs: int | None = None,
    epochs: int | None = None,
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
        "learningRate": learning_rate,
        "rank": rank,
        "beta": beta,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    run = _call(url, key, model, "start", given)["spec"]["run"]
    typer.echo(f"Started round {run}. It goes on without this command.")
    if wait:
        _follow(url, key, model, run, "AwaitingApproval")


@app.command()
def status(key: Key, url: Url = _LOCAL, model: Name = None) -> None:
    """Show the latest round, and how its base compares with the one before."""
    from errata_cli.tune_report import report

    typer.echo(report(_status(url, key, model)))


@app.command()
def approve(
    fingerprint: Annotated[str, typer.Argument(help="As `errata tune status` shows it.")],
    key: Key,
    url: Url = _LOCAL,
    model: Name = None,
    wait: Annotated[bool, typer.Option(help="Follow it until clients get it.")] = True,
) -> None:
    """Let the tuned base take over."""
    run = _call(url, key, model, "approve", {"fingerprint": fingerprint})["spec"].get("run")
    typer.echo("Approved.")
    if wait and run:
        _follow(url, key, model, run, "Promoted")


@app.command()
def cancel(key: Key, url: Url = _LOCAL, model: Name = None) -> None:
    """Call off a round or an undo, or decline a tuned base."""
    _call(url, key, model, "cancel", {})
    typer.echo("Clients go on getting the base that they get now.")


@app.command()
def undo(key: Key, url: Url = _LOCAL, model: Name = None) -> None:
    """Go back to the base before the last tuning. The tuned one is then deleted."""
    _call(url, key, model, "undo", {})
    typer.echo("The earlier base takes over once the repairs are retrained on it.")


def _follow(url: str, key: str, model: str | None, run: str, goal: str) -> None:
    from errata_cli.tune_report import report

    shown, seen = None, False
    while True:
        now = _status(url, key, model)
        if now.tuning and now.tuning.run == run:
            if now.tuning.phase == goal or not now.tuning.phase.open:
                typer.echo(report(now))
                raise typer.Exit(now.tuning.phase != goal)
            if now.tuning.message != shown and now.tuning.reason != "ApprovalRequired":
                typer.echo(f"{now.tuning.phase}: {(shown := now.tuning.message)}")
            seen = True
        elif seen:
            _fail("another round has taken its place")
        time.sleep(1)


def _status(url: str, key: str, model: str | None) -> "ModelSourceStatus":
    from errata.resources import ModelSourceStatus

    return ModelSourceStatus.model_validate(_call(url, key, model)["status"])


def _call(
    url: str, key: str, model: str | None, verb: str = "", body: dict[str, Any] | None = None
) -> Any:
    from urllib.parse import quote

    def ask(gateway: "Endpoint", name: str) -> Awaitable[Any]:
        path = f"/v1/models/{quote(name, safe='')}/tuning"
        return gateway.call("POST", f"{path}/{verb}", body) if verb else gateway.call("GET", path)

    return _with_gateway(url, key, model, ask)


def _with_gateway(
    url: str, key: str, model: str | None, work: Callable[["Endpoint", str], Awaitable[_T]]
) -> _T:
    import aiohttp

    from errata.endpoint import Endpoint, EngineError

    async def run() -> _T:
        async with aiohttp.ClientSession() as session:
            gateway = Endpoint(session, url.rstrip("/").removesuffix("/v1"), key)
            listed = {"data": [{"id": model}]} if model else await gateway.call("GET", "/v1/models")
            if len(names := [each["id"] for each in listed["data"]]) != 1:
                raise EngineError(
                    400, f"choose a model with --model; there are: {', '.join(names) or 'none'}"
                )
            return await work(gateway, names[0])

    try:
        return asyncio.run(run())
    except EngineError as error:
        _fail(error)
    except (aiohttp.ClientError, TimeoutError):
        _fail(f"cannot reach {url}")
    except (LookupError, TypeError, ValueError):
        _fail(f"{url} does not answer as Errata's gateway does")


def _fail(cause: object) -> NoReturn:
    typer.echo(f"errata: {cause}", err=True)
    raise typer.Exit(1)
