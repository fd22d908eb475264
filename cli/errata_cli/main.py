"""The `errata` command, which is also `kubectl errata`."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from errata.release import RELEASE
from errata_cli.commands import (
    backup,
    changing,
    example,
    gateway,
    inspecting,
    local,
    options,
    repairing,
    tune,
    usage,
)
from errata_cli.commands.completion import completion
from errata_cli.root import Root

_GATEWAY = "Through a gateway"
_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Look": [
        *(inspecting.status, inspecting.describe, inspecting.history),
        *(usage.matches, usage.flagged, inspecting.doctor),
    ],
    "Repair and undo": [
        *(repairing.repair, repairing.approve, repairing.decline),
        *(changing.edit, changing.rollback, changing.reinstate, changing.delete),
    ],
    "Back up": [backup.backup, backup.restore],
    _GATEWAY: [gateway.chat, gateway.import_, gateway.export, tune.dataset],
    "On this machine": [
        example.example,
        *(local.serve, local.key, local.export_model, local.bench, local.route),
        completion,
    ],
}

app = typer.Typer(
    cls=Root,
    no_args_is_help=True,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for group, commands in _GROUPS.items():
    for command in commands:
        app.command(command.__name__.strip("_").replace("_", "-"), rich_help_panel=group)(command)
app.add_typer(tune.app, name="tune", rich_help_panel=_GATEWAY)


def _show_release(asked: bool) -> None:
    if asked:
        typer.echo(f"errata {RELEASE}")
        raise typer.Exit


@app.callback()
def errata(
    ctx: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_release, is_eager=True, help="Show the release."),
    ] = False,
    # These are declared here only for help and completion. `Root` hands them to the command.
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
    if ctx.invoked_subcommand != "serve":
        # Reading thousands of resources leaves no garbage, but would set off many collections.
        ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(100_000)
