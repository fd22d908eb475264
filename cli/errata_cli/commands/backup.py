"""`errata backup` and `errata restore`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from errata_cli.commands.options import Context, Kubeconfig, Namespace, State
from errata_cli.errors import CommandError
from errata_cli.output.exits import explained, interrupted_by_signals

if TYPE_CHECKING:
    from errata_cli.backup.installation import Installation
    from errata_cli.connect.cluster import Cluster

History = Annotated[bool, typer.Option(help="With the conversations, feedback and reviews.")]


def backup(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="The file to write.", metavar="FILE")],
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    state: State = None,
    bases: Annotated[
        bool, typer.Option(help="With the bases that their source could give again.")
    ] = True,
    history: History = True,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Save every model, with its repairs, adapters, bases and history. Serving goes on."""
    from errata_cli.backup.saving import save
    from errata_cli.output.terminal import printable

    with _explained(), _installation(_place(ctx), writes=False) as installation:
        typer.echo(
            printable(save(installation, file, overwrite=force, bases=bases, history=history))
        )


def restore(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="What `errata backup` wrote.", metavar="FILE")],
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    state: State = None,
    history: History = True,
) -> None:
    """Bring a backup's models back, without retraining. If it is interrupted, run it again."""
    from errata_cli.backup import archive, restoring
    from errata_cli.output.terminal import printable

    with _explained():
        place = _place(ctx)
        with archive.reading(file) as opened, _installation(place, writes=True) as installation:
            typer.echo(printable(restoring.restore(installation, opened, history=history)))


def _place(ctx: typer.Context) -> "Cluster | Path":
    from errata_cli.connect import choice
    from errata_cli.output.terminal import tell

    place = choice.named_place(ctx) or choice.only_place()
    tell(f"Using {f'the directory {place}' if isinstance(place, Path) else place.place}.")
    return place


@contextmanager
def _installation(place: "Cluster | Path", *, writes: bool) -> Iterator["Installation"]:
    from errata_cli.backup.cluster import ClusterInstallation

    if not isinstance(place, Path):
        yield ClusterInstallation(place)
        return
    try:
        from errata_cli.backup.state import for_backup, for_restore
    except ModuleNotFoundError as error:
        raise CommandError(
            "A state directory needs errata-operator[local]. For a cluster, give -n or --context."
        ) from error
    with (for_restore if writes else for_backup)(place) as installation:
        yield installation


@contextmanager
def _explained() -> Iterator[None]:
    from errata.steps import StepError
    from errata_cli.connect.target import USER_ERRORS

    with interrupted_by_signals(), explained(*USER_ERRORS, StepError, OSError):
        yield
