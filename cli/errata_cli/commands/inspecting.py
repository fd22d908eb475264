"""`status`, `describe`, `history` and `doctor`. `choose` reads their last five flags."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from errata_cli import completion
from errata_cli.options import (
    LOCAL_STATE,
    Context,
    GatewayKey,
    GatewayUrl,
    Kubeconfig,
    Namespace,
    Output,
)

if TYPE_CHECKING:
    from errata.resources import AnyResource
    from errata_cli.operate.target import Place, Snapshot

What = Annotated[
    str,
    typer.Argument(
        metavar="[KIND/]NAME",
        help="A repair, revision or model. KIND NAME does too.",
        autocompletion=completion.resources,
    ),
]
Name = Annotated[str | None, typer.Argument(hidden=True, autocompletion=completion.resources)]


def status(
    ctx: typer.Context,
    model: Annotated[
        str | None, typer.Argument(help="Only this one.", autocompletion=completion.models)
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every repair, not just 20.")] = False,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Show the models, and the repairs that wait, are under way or are new."""
    from errata_cli.operate import choice, layout, pages, views
    from errata_cli.operate.cluster import Cluster
    from errata_cli.operate.target import choose_model

    with choice.using(ctx) as target:
        snapshot = target.snapshot()
        only = choose_model(snapshot.models.values(), model).name if model else None
    report = views.status(target.place, snapshot, only)
    layout.emit(output, report, pages.status(report, everything=everything))
    if (
        isinstance(target, Cluster)
        and not snapshot.models
        and (hint := choice.elsewhere(target.kubectl))
    ):
        layout.say([hint], aside=True)


def describe(
    ctx: typer.Context,
    what: What,
    name: Name = None,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Show a repair's evidence, before and after, and verdict; or a revision, or a model."""
    from errata_cli.operate import choice

    with choice.using(ctx) as target:
        snapshot = target.snapshot()
        _describe(output, target.place, snapshot, snapshot.find(what, name))


def _describe(form: Output, place: "Place", snapshot: "Snapshot", found: "AnyResource") -> None:
    from errata.resources import AdapterRevision, RepairRequest
    from errata_cli.operate import layout, pages, views

    if isinstance(found, RepairRequest):
        repair = views.of_repair(place, found, snapshot.revisions.get(found.status.revision or ""))
        layout.emit(form, repair, pages.repair(repair))
    elif isinstance(found, AdapterRevision):
        revision = views.of_revision(place, found, snapshot)
        layout.emit(form, revision, pages.revision(revision))
    else:
        model = views.of_model(place, found, snapshot)
        layout.emit(form, model, pages.model(model))


def history(
    ctx: typer.Context,
    model: Annotated[
        str | None,
        typer.Argument(help="Needed if there are several.", autocompletion=completion.models),
    ] = None,
    revision: Annotated[
        int | None, typer.Option(min=1, help="Describe the one with this number.")
    ] = None,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """List a model's revisions, and the repairs that each brought."""
    from errata_cli.operate import choice, layout, pages, views
    from errata_cli.operate.target import choose_model

    with choice.using(ctx) as target:
        snapshot = target.snapshot()
        name = choose_model(snapshot.models.values(), model).name
        if revision:
            _describe(output, target.place, snapshot, snapshot.find(f"rev/{name}-r{revision}"))
        else:
            report = views.history(target.place, snapshot, name)
            layout.emit(output, report, pages.history(report.revisions))


def doctor(
    ctx: typer.Context,
    state: Annotated[Path, typer.Option(help="A local server's state directory.")] = LOCAL_STATE,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Look for what is wrong, and say how to fix it. The exit status is 1 on a fault."""
    from errata_cli.doctor import checkup, findings
    from errata_cli.operate import layout

    report = checkup.run(ctx, state)
    layout.emit(output, report, findings.page(report))
    raise typer.Exit(0 if report.healthy else 1)
