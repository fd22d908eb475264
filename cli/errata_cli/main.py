"""The `errata` command."""

import logging
import signal
from pathlib import Path
from typing import Annotated, Literal

import typer

from errata_cli import tune

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(tune.dataset)
app.add_typer(tune.app, name="tune")


@app.callback()
def errata() -> None:
    """Correct a self-hosted language model, one wrong answer at a time."""


@app.command()
def serve(
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", "-f", help="ModelSources and RepairRequests to create or update."),
    ] = None,
    more_files: Annotated[list[Path] | None, typer.Argument(hidden=True)] = None,
    state: Annotated[Path, typer.Option(help="Where resources, models and adapters are kept.")] = (
        Path(".errata")
    ),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The gateway's port.")] = 8080,
) -> None:
    """Serve and repair models on this machine, on loopback, with no cluster.

    ERRATA_API_KEY sets the admin key; without it one is made and shown.
    """
    from errata_cli import serve as local

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    try:
        local.serve([*(files or ()), *(more_files or ())], state, port)
    except local.CannotServe as error:
        typer.echo(f"errata: {error}", err=True)
        raise typer.Exit(1) from error


@app.command()
def key(
    name: Annotated[str, typer.Argument(help="client, reviewer or admin; or as in client-shop.")],
    state: Annotated[Path, typer.Option(help="The server's state directory.")] = Path(".errata"),
    replace: Annotated[bool, typer.Option("--replace", help="Revoke its earlier keys.")] = False,
) -> None:
    """Make a key for `errata serve`, which takes it without a restart. It is shown only once."""
    from errata_cli import keys

    try:
        typer.echo(keys.make(state, name, replace=replace))
    except (ValueError, OSError) as error:
        typer.echo(f"errata: {error}", err=True)
        raise typer.Exit(1) from error


@app.command()
def chat(
    api_key: Annotated[str, typer.Option("--key", envvar="ERRATA_API_KEY", help="Any key.")],
    url: Annotated[str, typer.Option(envvar="ERRATA_URL", help="The gateway.")] = (
        "http://127.0.0.1:8080"
    ),
    model: Annotated[str | None, typer.Option(help="Needed if there are several.")] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt.")] = None,
) -> None:
    """Talk to a model through the gateway, and flag its wrong answers."""
    import openai

    from errata_cli.chat import Chat, explain

    base_url = f"{url.rstrip('/').removesuffix('/v1')}/v1"
    try:
        with openai.OpenAI(base_url=base_url, api_key=api_key) as client:
            Chat(client, model, system).run()
    except (openai.APIError, ValueError) as error:
        cause = explain(error) if isinstance(error, openai.APIError) else error
        typer.echo(f"errata: {cause}", err=True)
        raise typer.Exit(1) from error


@app.command()
def export_model(
    model: Annotated[str, typer.Argument(help="The ModelSource's name.")],
    output: Annotated[Path, typer.Argument(help="A new file, or for peft a new directory.")],
    form: Annotated[
        Literal["fused", "gguf-adapter", "peft"],
        typer.Option("--format", help="A whole GGUF model, or an adapter for the base."),
    ] = "fused",
    revision: Annotated[
        str | None, typer.Option(help="An AdapterRevision. Default: the one that serves.")
    ] = None,
    all_repairs: Annotated[
        bool,
        typer.Option(
            "--all-repairs", help="Train and validate one fused model on every shard's repairs."
        ),
    ] = False,
    state: Annotated[
        Path | None, typer.Option(help="Local mode's state directory. Default: .errata")
    ] = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Export from a cluster, with kubectl.")
    ] = None,
    context: Annotated[str | None, typer.Option(help="The cluster's kubeconfig context.")] = None,
    wait: Annotated[
        int, typer.Option(min=0, help="Seconds to wait while an undone repair is purged.")
    ] = 600,
) -> None:
    """Write repaired weights for use without Errata, and OUTPUT.origin.json beside them.

    Such a file has no scope routing: it changes every answer a little, and near misses get the
    repair's answer.
    """
    from errata_cli import export

    in_cluster = namespace is not None or context is not None
    if in_cluster and state:
        raise typer.BadParameter("--state does not go with --namespace or --context.")
    if all_repairs and (revision or form != "fused"):
        raise typer.BadParameter("--all-repairs makes a fused model, and takes no --revision.")
    logging.basicConfig(format="%(message)s")
    logging.getLogger(export.__name__).setLevel(logging.INFO)
    # So that these too remove what has been written.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    source: export.Source = (
        export.Cluster(model, namespace, context)
        if in_cluster
        else export.State(model, state or Path(".errata"))
    )
    try:
        if all_repairs:
            typer.echo(export.all_repairs(source, output))
        else:
            typer.echo(export.one_revision(source, output, form, revision, wait))
    except (export.CannotExport, OSError) as error:
        typer.echo(f"errata: {error}", err=True)
        raise typer.Exit(1) from error


@app.command()
def route(
    questions: Annotated[Path, typer.Argument(help="A text file with one question per line.")],
    repairs: Annotated[
        Path, typer.Option(help="JSON lines. Each row's `question` is taken as an accepted repair.")
    ],
) -> None:
    """Show which repair each question would get, and why. It needs no engine."""
    from errata_cli import route as routing

    try:
        routing.route(repairs, questions)
    except routing.CannotRoute as error:
        typer.echo(f"errata: {error}", err=True)
        raise typer.Exit(1) from error
