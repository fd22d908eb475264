"""`errata matches` and `errata flagged`."""

from typing import Annotated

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
from errata_cli.output import terminal

OneModel = Annotated[
    str | None,
    typer.Option("--model", "-m", help="Only this model's.", autocompletion=completion.models),
]
Limit = Annotated[int, typer.Option(min=1, max=200, help="The most to show.")]


def matches(
    ctx: typer.Context,
    repair: Annotated[
        str | None, typer.Argument(help="Only this repair's.", autocompletion=completion.repairs)
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Go through them, and accept or bar each.")
    ] = False,
    routed: Annotated[
        bool, typer.Option("--routed", help="Show the rewordings that did reach a repair.")
    ] = False,
    model: OneModel = None,
    limit: Limit = 20,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """List the questions that almost reached a repair, the most asked first."""
    from errata_cli.connect import choice
    from errata_cli.connect.target import choose_model, repair_named
    from errata_cli.output import layout
    from errata_cli.repairs import usage

    if review and not (terminal.attended() and output == "text"):
        raise typer.BadParameter("--review needs a terminal. In a script, use `errata edit`.")
    with choice.using(ctx, writes=review) as target:
        gateway = choice.required_gateway(ctx, target, "Near matches")
        name = repair_named(target, repair).name if repair else None
        only = choose_model(target.models(), model).name if model else None
        found = usage.matches(gateway, name, only, limit, routed=routed)
        if review and found:
            usage.review(target, found, _decision)
            return
    report = usage.Matches(target=target.place, matches=found)
    layout.emit(output, report, usage.matches_page(found, routed=routed))
    if found and output == "text":
        terminal.tell("With --review, you can accept or bar each.")


def _decision() -> str:
    prompt, letter = "Is that its answer? (a)ccept, (b)ar, (s)kip or (q)uit", ""
    while letter not in ("a", "b", "s", "q"):
        letter = typer.prompt(prompt, default="s", err=True).strip().lower()[:1]
    return letter


def flagged(
    ctx: typer.Context,
    model: OneModel = None,
    limit: Limit = 20,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """List the most flagged questions that have no repair, with their notes."""
    from errata_cli.connect import choice
    from errata_cli.connect.target import choose_model
    from errata_cli.output import layout
    from errata_cli.repairs import usage

    with choice.using(ctx) as target:
        gateway = choice.required_gateway(ctx, target, "Flagged questions")
        only = choose_model(target.models(), model).name if model else None
        found = gateway.listed(usage.FlaggedQuestion, "/flagged", model=only, limit=limit)
    report = usage.Flagged(target=target.place, questions=found)
    layout.emit(output, report, usage.flagged_page(report))
