"""`backup` and `restore`. `choice` reads the flags that say where."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from errata_cli.exits import explained, interrupted_by_signals
from errata_cli.options import Context, Kubeconfig, Namespace, State

if TYPE_CHECKING:
    from errata_cli.backup.site import Site
    from errata_cli.kubectl import Kubectl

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
    from errata_cli.terminal import printable

    with _explained(), _site(_place(ctx), writes=False) as site:
        typer.echo(printable(save(site, file, overwrite=force, bases=bases, history=history)))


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
    from errata_cli.terminal import printable

    with _explained():
        place = _place(ctx)
        with archive.reading(file) as opened, _site(place, writes=True) as site:
            typer.echo(printable(restoring.restore(site, opened, history=history)))


def _place(ctx: typer.Context) -> "Kubectl | Path":
    from errata_cli.operate import choice, cluster
    from errata_cli.terminal import tell

    place = choice.named_place(ctx) or choice.only_place()
    name = f"the directory {place}" if isinstance(place, Path) else cluster.Cluster(place).place
    tell(f"Using {name}.")
    return place


@contextmanager
def _site(place: "Kubectl | Path", *, writes: bool) -> Iterator["Site"]:
    from errata_cli.backup.cluster import Cluster
    from errata_cli.backup.errors import BackupError

    if not isinstance(place, Path):
        yield Cluster(place)
        return
    try:
        from errata_cli.backup.state import source, target
    except ModuleNotFoundError as error:
        raise BackupError(
            "A state directory needs errata-operator[local]. For a cluster, give -n or --context."
        ) from error
    with (target if writes else source)(place) as site:
        yield site


@contextmanager
def _explained() -> Iterator[None]:
    from errata.steps import StepError
    from errata_cli.backup.errors import BackupError
    from errata_cli.operate.target import TROUBLES

    with interrupted_by_signals(), explained(*TROUBLES, BackupError, StepError, OSError):
        yield
