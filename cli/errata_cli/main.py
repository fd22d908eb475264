"""The `errata` command, which is also `kubectl errata`."""

from typing import Annotated

import typer

from errata.release import RELEASE
from errata_cli import options
from errata_cli.commands import gateway, inspecting, local, repairing, tune
from errata_cli.completion import completion
from errata_cli.root import Root

_LOOK = "Look"
_CHANGE = "Repair and undo"
_GATEWAY = "Through a gateway"
_LOCAL = "On this machine"

app = typer.Typer(
    cls=Root,
    no_args_is_help=True,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (inspecting.status, inspecting.describe, inspecting.history, inspecting.doctor):
    app.command(rich_help_panel=_LOOK)(command)
for command in (repairing.repair, repairing.approve, repairing.rollback):
    app.command(rich_help_panel=_CHANGE)(command)
app.command(rich_help_panel=_GATEWAY)(gateway.chat)
app.command("import", rich_help_panel=_GATEWAY)(gateway.import_repairs)
app.command("export", rich_help_panel=_GATEWAY)(gateway.export_repairs)
app.command(rich_help_panel=_GATEWAY)(tune.dataset)
app.add_typer(tune.app, name="tune", rich_help_panel=_GATEWAY)
for command in (local.serve, local.key, local.export_model, local.bench, local.route, completion):
    app.command(rich_help_panel=_LOCAL)(command)


def _show_release(asked: bool) -> None:
    if asked:
        typer.echo(f"errata {RELEASE}")
        raise typer.Exit


@app.callback()
def errata(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_release, is_eager=True, help="Show the release."),
    ] = False,
    # Only for help and completion. Root hands these on to the command.
    output: options.Output = "text",
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    url: options.GatewayUrl = None,
    key: options.GatewayKey = None,
) -> None:
    """Correct a self-hosted language model, one wrong answer at a time.

    `kubectl errata` works on the current context. So does `errata`, unless ERRATA_URL or
    ERRATA_API_KEY is set: then it works on that gateway, or on `errata serve`. Flags win.
    """
