"""`repair`, `approve` and `rollback`. `choose` reads their last five flags."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from errata_cli import completion
from errata_cli.commands.inspecting import Name
from errata_cli.options import (
    Context,
    GatewayKey,
    GatewayUrl,
    Kubeconfig,
    Namespace,
    Output,
    Timeout,
)

Answer = Annotated[
    str | None, typer.Option("--answer", "-a", help="The whole reply that the model should give.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def _confirm(question: str, *, yes: bool) -> None:
    if not yes and sys.stdin.isatty():
        typer.confirm(question, abort=True, err=True)


def repair(
    ctx: typer.Context,
    question: Annotated[str, typer.Argument(help="As a user asks it, in quotation marks.")],
    answer: Answer = None,
    note: Annotated[str | None, typer.Option(help="A correction in your own words.")] = None,
    documents: Annotated[
        list[Path] | None,
        typer.Option(
            "--document", "-d", help="A text, Markdown or HTML file that may hold the answer."
        ),
    ] = None,
    paraphrases: Annotated[
        list[str] | None,
        typer.Option("--paraphrase", "-p", help="Another wording. Repeat it for more."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", "-m", help="Needed if there are several.", autocompletion=completion.models
        ),
    ] = None,
    system: Annotated[
        str | None, typer.Option(help="Repair it only under this system prompt.")
    ] = None,
    thinking: Annotated[
        bool | None, typer.Option(help="The mode to repair. Default: the model's.")
    ] = None,
    lookup: Annotated[
        bool, typer.Option(help="Search the web if nothing else has the answer.")
    ] = True,
    propose: Annotated[
        bool, typer.Option("--propose", help="Train nothing until it is approved.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Follow it to its outcome.")] = True,
    timeout: Timeout = None,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Request a repair and follow it. Ctrl-C loses nothing, and it is safe to run again.

    Exit status: 0 Accepted or already correct, 1 an error, 3 Rejected, 4 Skipped, 5 Failed,
    6 AwaitingApproval, 7 Superseded or RolledBack, 124 timed out, 130 interrupted.
    """
    from errata_cli.operate import choice, following, requesting

    # It would count as none, and send the question to web search.
    if note is not None and not note.strip():
        raise typer.BadParameter("--note is empty.")
    with choice.using(ctx, writes=True) as target:
        fields = {
            "question": question,
            "answer": answer,
            "note": note,
            "documents": requesting.documents(documents or ()),
            "paraphrases": paraphrases or [],
            "context": [{"role": "system", "content": system}] if system else [],
            "thinking": thinking,
            "lookup": lookup,
            "approved": not propose,
        }
        made = requesting.request(target, model, fields)
        code = following.finish(target, made, output, wait=wait, timeout=timeout)
    raise typer.Exit(code)


def approve(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(help="The repair.", autocompletion=completion.waiting)],
    answer: Answer = None,
    lookup: Annotated[
        bool | None, typer.Option(help="Whether its question may go to web search.")
    ] = None,
    resource_version: Annotated[
        str | None, typer.Option(help="Only if it still has the version that `describe` showed.")
    ] = None,
    yes: Yes = False,
    wait: Annotated[bool, typer.Option(help="Follow it, and exit as `repair` does.")] = False,
    timeout: Timeout = None,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Show a waiting repair, and approve exactly that."""
    from errata_cli.operate import approving, choice, following

    with choice.using(ctx, writes=True) as target:
        approved = approving.approve(
            target, name, answer, lookup, resource_version, lambda: _confirm("Approve it?", yes=yes)
        )
        code = following.finish(
            target, approved, output, wait=wait or bool(timeout), timeout=timeout
        )
    raise typer.Exit(code)


def rollback(
    ctx: typer.Context,
    what: Annotated[
        str,
        typer.Argument(
            metavar="[KIND/]NAME",
            help="A revision, a repair, or a model for its newest change.",
            autocompletion=completion.resources,
        ),
    ],
    name: Name = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what it would undo.")
    ] = False,
    yes: Yes = False,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Withdraw a revision, after saying all that this undoes. It cannot be taken back."""
    from errata.resources import RepairRequest
    from errata_cli.operate import choice, layout
    from errata_cli.operate.rollback import account, plan
    from errata_cli.operate.target import Cannot

    with choice.using(ctx, writes=not dry_run) as target:
        snapshot = target.snapshot()
        named = snapshot.find(what, name)
        report = plan(target.place, snapshot, named)
        if report.withdrawn:
            layout.emit(output, report, [f"{report.revision} is withdrawn already."])
            return
        layout.say(account(report), aside=output != "text")
        if dry_run:
            layout.emit(output, report, ["Nothing was changed."])
            return
        if isinstance(named, RepairRequest) and len(report.undone) > 1:
            more = f"That undoes more than {named.name}, which you can end alone by deleting it."
            if not (yes or sys.stdin.isatty()):
                raise Cannot(f"{more} Give --yes to go on.")
            layout.say([more], aside=True)
        _confirm("Withdraw it?", yes=yes)
        target.withdraw(report.revision)
    report.withdrawn = True
    layout.emit(output, report, [f"Withdrew {report.revision}."])
