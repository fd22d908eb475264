"""`errata status`, `describe`, `history` and `doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from errata_cli.commands import completion
from errata_cli.commands.options import (
    Context,
    GatewayKey,
    GatewayUrl,
    Kubeconfig,
    Namespace,
    Output,
)
from errata_cli.defaults import LOCAL_STATE

if TYPE_CHECKING:
    from errata.resources import AnyResource
    from errata_cli.connect.target import Target

_MOST_REPAIRS = 20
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
    from errata_cli.connect import choice
    from errata_cli.connect.cluster import Cluster
    from errata_cli.connect.target import choose_model
    from errata_cli.output import layout
    from errata_cli.repairs import pages, usage, views

    with choice.using(ctx) as target:
        known = target.models()
        only = choose_model(known, model).name if model else None
        found = target.overview(only, None if everything or output != "text" else _MOST_REPAIRS)
        usage.add_hits(choice.gateway_of(ctx, target), found.repairs, only)
    models = [views.model_row(one, found) for one in known if only in (None, one.name)]
    report = views.Status(target=target.place, models=models, repairs=found.repairs)
    layout.emit(output, report, pages.status(report))
    if (
        isinstance(target, Cluster)
        and not known
        and (hint := choice.other_namespaces_hint(target.kubectl))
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
    """Show a repair's evidence, verdict and use, and what answers now; or a revision or model."""
    from errata_cli.connect import choice

    with choice.using(ctx) as target:
        _describe(ctx, output, target, target.find(what, name))


def _describe(ctx: typer.Context, form: Output, target: "Target", found: "AnyResource") -> None:
    from errata.resources import AdapterRevision, RepairRequest
    from errata_cli.connect import choice
    from errata_cli.output import layout
    from errata_cli.repairs import pages, usage, views

    if isinstance(found, RepairRequest):
        tried = target.revision(found.status.revision) if found.status.revision else None
        repair = views.of_repair(target.place, found, tried)
        repair.serving = target.serving(found)
        usage.add_use(choice.gateway_of(ctx, target), repair)
        layout.emit(form, repair, pages.repair(repair))
    elif isinstance(found, AdapterRevision):
        revision = views.of_revision(target, found)
        layout.emit(form, revision, pages.revision(revision))
    else:
        model = views.of_model(target, found)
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
    from errata_cli.connect import choice
    from errata_cli.connect.target import choose_model
    from errata_cli.output import layout
    from errata_cli.repairs import pages, views

    with choice.using(ctx) as target:
        name = choose_model(target.models(), model).name
        if revision:
            _describe(ctx, output, target, target.find(f"rev/{name}-r{revision}"))
        else:
            report = views.history(target.place, target.revisions(name), name)
            layout.emit(output, report, pages.history(report.revisions))


def doctor(
    ctx: typer.Context,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[hf://OWNER/REPO[/FILE.gguf]]",
            help="A model to look at instead: whether it can be repaired, and what it needs.",
        ),
    ] = None,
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
    from errata_cli.output import layout

    report = checkup.of_source(source) if source else checkup.run(ctx, state)
    layout.emit(output, report, findings.page(report))
    raise typer.Exit(0 if report.healthy else 1)
