"""The two commands' flags. Every `--help` imports this, so it stays light."""

import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from errata_cli.options import Context, Kubeconfig, Namespace

if TYPE_CHECKING:
    from errata_cli.backup.site import Site

State = Annotated[
    Path | None,
    typer.Option(
        help="Local mode's state directory, instead of a cluster.", rich_help_panel="Where"
    ),
]
History = Annotated[bool, typer.Option(help="With the conversations, feedback and reviews.")]


def backup(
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

    with _explained(), _site(state, namespace, context, kubeconfig, changed=False) as site:
        typer.echo(printable(save(site, file, overwrite=force, bases=bases, history=history)))


def restore(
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

    with (
        _explained(),
        archive.reading(file) as opened,
        _site(state, namespace, context, kubeconfig, changed=True) as site,
    ):
        typer.echo(printable(restoring.restore(site, opened, history=history)))


def _site(
    state: Path | None,
    namespace: str | None,
    context: str | None,
    kubeconfig: Path | None,
    *,
    changed: bool,
) -> AbstractContextManager["Site"]:
    from errata_cli.backup.cluster import Cluster
    from errata_cli.backup.errors import BackupError
    from errata_cli.kubectl import Kubectl

    if state is None:
        return nullcontext(Cluster(Kubectl(namespace, context, kubeconfig)))
    if namespace or context or kubeconfig:
        raise typer.BadParameter("--state does not go with --namespace, --context or --kubeconfig.")
    try:
        from errata_cli.backup.state import source, target
    except ModuleNotFoundError as error:
        raise BackupError("--state needs local mode: install errata-operator[local].") from error
    return target(state) if changed else source(state)


@contextmanager
def _explained() -> Iterator[None]:
    from errata.steps import StepError
    from errata_cli.backup.errors import BackupError
    from errata_cli.kubectl import KubectlError
    from errata_cli.terminal import tell

    # So that this too removes what has been written.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (BackupError, KubectlError, StepError, OSError) as error:
        tell(f"errata: {error}")
        raise typer.Exit(1) from error
    finally:
        signal.signal(signal.SIGTERM, before)
