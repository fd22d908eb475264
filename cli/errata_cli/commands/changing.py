"""`errata edit`, `rollback`, `reinstate` and `delete`."""

from typing import Annotated

import typer

from errata_cli.commands import completion, options
from errata_cli.commands.inspecting import Name
from errata_cli.commands.options import (
    Context,
    GatewayKey,
    GatewayUrl,
    Kubeconfig,
    Namespace,
    Output,
    Timeout,
)
from errata_cli.commands.repairing import Answer, Applications, Expires, Follow, Yes
from errata_cli.output import terminal

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")]


def edit(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(help="The repair.", autocompletion=completion.repairs)],
    answer: Answer = None,
    applications: Applications = None,
    expires: Expires = None,
    paraphrases: Annotated[
        list[str] | None,
        typer.Option("--paraphrase", "-p", help="Add another wording. Repeat it for more."),
    ] = None,
    barred: Annotated[
        list[str] | None,
        typer.Option("--bar", help="Keep this question from ever reaching the repair."),
    ] = None,
    removed: Annotated[
        list[str] | None, typer.Option("--remove", help="Take a paraphrase or a bar off again.")
    ] = None,
    wait: Follow = False,
    timeout: Timeout = None,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Change a repair's answer, applications, expiry or wordings.

    A bar or an expiry acts at once. The rest is trained first, and the old answer serves meanwhile.
    """
    from errata_cli.connect import choice
    from errata_cli.connect.target import Edit, repair_named
    from errata_cli.repairs import editing, following

    fields: dict[str, object] = {}
    if answer is not None:
        fields["answer"] = answer
    if applications:
        fields["applications"] = options.applications(applications)
    if expires is not None:
        fields["expires"] = options.expiry(expires)
    wanted = Edit(fields, paraphrases or (), barred or (), removed or ())
    if wanted == Edit():
        raise typer.BadParameter(
            "give --answer, --application, --expires, --paraphrase, --bar or --remove."
        )
    with choice.using(ctx, writes=True) as target:
        edited = editing.edit(target, repair_named(target, name), wanted)
        code = following.finish(target, edited, output, wait=wait or bool(timeout), timeout=timeout)
    raise typer.Exit(code)


def rollback(
    ctx: typer.Context,
    what: Annotated[
        str,
        typer.Argument(
            metavar="[KIND/]NAME",
            help="A repair, a revision, or a model for its newest change.",
            autocompletion=completion.resources,
        ),
    ],
    name: Name = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Undo one repair, or all that a revision brought, after saying what will answer instead.

    `reinstate` brings a repair back.
    """
    from errata.resources import RepairRequest
    from errata_cli.connect import choice
    from errata_cli.output import layout
    from errata_cli.repairs.rollback import closing_message, plan, plan_repair, preview

    with choice.using(ctx, writes=not dry_run) as target:
        named = target.find(what, name)
        if isinstance(named, RepairRequest):
            report = plan_repair(target.place, named, target.serving(named))
        else:
            report = plan(target.place, target.snapshot(), named)
        if report.withdrawn:
            layout.emit(output, report, [f"{report.subject} is withdrawn already."])
            return
        layout.say(preview(report), aside=output != "text")
        if dry_run:
            layout.emit(output, report, ["Nothing was changed."])
            return
        terminal.confirm("Withdraw it?", yes=yes)
        if isinstance(named, RepairRequest):
            target.withdraw(named)
        else:
            target.withdraw_revision(report.subject)
    report.withdrawn = True
    layout.emit(output, report, [closing_message(report)])


def reinstate(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(help="The repair.", autocompletion=completion.ended)],
    wait: Follow = False,
    timeout: Timeout = None,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Bring back a repair that was rolled back, declined or replaced, or has expired."""
    from errata_cli.connect import choice
    from errata_cli.connect.target import repair_named
    from errata_cli.repairs import editing, following

    with choice.using(ctx, writes=True) as target:
        back = editing.reinstate(target, repair_named(target, name))
        code = following.finish(target, back, output, wait=wait or bool(timeout), timeout=timeout)
    raise typer.Exit(code)


def delete(
    ctx: typer.Context,
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="[KIND/]NAME...",
            help="Repairs, or models of `errata serve`.",
            autocompletion=completion.deletable,
        ),
    ],
    cascade: Annotated[
        bool, typer.Option("--cascade", help="Delete a model's repairs with it.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Delete repairs or local models for good. Unlike `rollback`, it cannot be taken back."""
    from errata_cli.connect import choice
    from errata_cli.output import layout
    from errata_cli.repairs import deleting

    with choice.using(ctx, writes=not dry_run) as target:
        report, repairs = deleting.plan(target, names, cascade=cascade)
        layout.say(deleting.preview(report), aside=output != "text")
        if dry_run:
            layout.emit(output, report, ["Nothing was changed."])
            return
        terminal.confirm("Delete?", yes=yes)
        for name in deleting.carry_out(target, report, repairs):
            layout.say([f"Deleted {name}."], aside=output != "text")
    layout.emit(output, report, [])
