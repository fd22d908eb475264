"""`errata repair`, `approve` and `decline`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from errata_cli.commands import completion, options
from errata_cli.commands.options import (
    Context,
    GatewayKey,
    GatewayUrl,
    Kubeconfig,
    Namespace,
    Output,
    Timeout,
)
from errata_cli.output import terminal

Answer = Annotated[
    str | None, typer.Option("--answer", "-a", help="The whole reply that the model should give.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Follow = Annotated[bool, typer.Option(help="Follow it, and exit as `repair` does.")]
Waiting = Annotated[str, typer.Argument(help="The repair.", autocompletion=completion.waiting)]
Applications = Annotated[
    list[str] | None,
    typer.Option(
        "--application",
        help="Whom it serves: `shop` for the key `client-shop`, or `*` for all. Repeatable.",
        autocompletion=completion.applications,
    ),
]
Expires = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN",
        help="When it ends: an RFC 3339 time, a date (00:00 UTC), `30d`, `12h` or `never`.",
    ),
]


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
    applications: Applications = None,
    expires: Expires = None,
    wrong_answer: Annotated[
        str | None, typer.Option(help="The wrong reply that was seen, which is never learned back.")
    ] = None,
    system: Annotated[
        str | None, typer.Option(help="Repair it only under this system prompt.")
    ] = None,
    thinking: Annotated[
        bool | None, typer.Option(help="The mode to repair. Default: the model's.")
    ] = None,
    lookup: Annotated[
        bool | None,
        typer.Option(help="Whether it may go to web search. Default: only a bare question may."),
    ] = None,
    yes: Yes = False,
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
    6 AwaitingApproval, 7 Superseded, RolledBack or Expired, 124 timed out, 130 interrupted.
    """
    from errata_cli.connect import choice
    from errata_cli.repairs import following, requesting

    # An empty note would count as none, and so send the question to web search.
    if note is not None and not note.strip():
        raise typer.BadParameter("--note is empty.")
    scope = {
        "applications": options.applications(applications or ()),
        "expires": None if expires is None else options.expiry(expires),
    }
    with choice.using(ctx, writes=True) as target:
        fields = {
            **scope,
            "question": question,
            "answer": answer,
            "note": note,
            "wrongAnswer": wrong_answer,
            "documents": requesting.documents(documents or ()),
            "paraphrases": paraphrases or [],
            "context": [{"role": "system", "content": system}] if system else [],
            "thinking": thinking,
            "lookup": lookup,
            "approved": not propose,
        }
        confirm = partial(terminal.confirm, "Send it to web search?", yes=yes)
        made = requesting.request(target, model, fields, confirm)
        code = following.finish(target, made, output, wait=wait, timeout=timeout)
    raise typer.Exit(code)


def approve(
    ctx: typer.Context,
    name: Waiting,
    answer: Answer = None,
    question: Annotated[
        str | None, typer.Option(help="The question, reworded so that it stands alone.")
    ] = None,
    keep_context: Annotated[
        bool, typer.Option("--keep-context", help="Apply it only after the very same messages.")
    ] = False,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="Confirm that the answer is right for all who ask.")
    ] = False,
    applications: Applications = None,
    lookup: Annotated[
        bool | None, typer.Option(help="Whether its question may go to web search.")
    ] = None,
    resource_version: Annotated[
        str | None, typer.Option(help="Only if it still has the version that `describe` showed.")
    ] = None,
    yes: Yes = False,
    wait: Follow = False,
    timeout: Timeout = None,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Show a waiting repair, and approve exactly that."""
    from pydantic import TypeAdapter

    from errata.repair.approving import Approval
    from errata_cli.connect import choice
    from errata_cli.connect.target import repair_named
    from errata_cli.repairs import approving, following, requesting

    if keep_context and (question is not None or as_is):
        raise typer.BadParameter("--keep-context does not go with --question or --as-is.")
    fields = {
        "answer": answer and answer.strip(),
        "lookup": lookup,
        "version": resource_version,
        "question": question,
        "keepContext": keep_context,
        "applications": options.applications(applications) if applications else None,
    }
    with choice.using(ctx, writes=True) as chosen:
        given = requesting.checked(TypeAdapter(Approval), fields)
        # Only a gateway's history has the conversation.
        target = (keep_context and choice.gateway_of(ctx, chosen)) or chosen
        confirm = partial(terminal.confirm, "Approve it?", yes=yes)
        approved = approving.approve(
            target, repair_named(target, name), given, confirm, as_is=as_is
        )
        code = following.finish(
            target, approved, output, wait=wait or bool(timeout), timeout=timeout
        )
    raise typer.Exit(code)


def decline(
    ctx: typer.Context,
    name: Waiting,
    output: Output = "text",
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    url: GatewayUrl = None,
    key: GatewayKey = None,
) -> None:
    """Set a waiting repair aside. `reinstate` takes that back."""
    from errata_cli.connect import choice
    from errata_cli.connect.target import repair_named
    from errata_cli.output import layout
    from errata_cli.repairs import approving, views

    with choice.using(ctx, writes=True) as target:
        declined = approving.decline(target, repair_named(target, name))
    layout.emit(output, views.of_repair(target.place, declined, None), [])
