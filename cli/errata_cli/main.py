"""The `errata` command."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from errata_cli import tune
from errata_cli.exits import explained, interrupt_on_signals
from errata_cli.options import LOCAL_URL, Context, Kubeconfig, Namespace, Url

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
    url: Url = LOCAL_URL,
    model: Annotated[str | None, typer.Option(help="Needed if there are several.")] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt.")] = None,
) -> None:
    """Talk to a model through the gateway, and flag its wrong answers."""
    from errata_cli.chat import Chat
    from errata_cli.client import connect

    with explained(ValueError), connect(url, api_key) as client:
        Chat(client, model, system).run()


@app.command("import")
def import_repairs(
    files: Annotated[
        list[Path], typer.Argument(help="CSV, TSV, JSONL, JSON or YAML; - for standard input.")
    ],
    api_key: Annotated[
        str | None, typer.Option("--key", envvar="ERRATA_API_KEY", help="A reviewer's key.")
    ] = None,
    url: Url = LOCAL_URL,
    model: Annotated[
        str | None, typer.Option(help="Needed if there are several, and the rows name none.")
    ] = None,
    form: Annotated[
        Literal["csv", "tsv", "jsonl", "json", "yaml"] | None,
        typer.Option("--format", help="Default: by the extension, or else the content."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="Unless it is UTF-8, UTF-16 or Windows-1252.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Wait for each repair's outcome.")] = True,
    timeout: Annotated[
        float | None, typer.Option(min=1, help="Stop waiting after this many seconds.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and change nothing.")] = False,
    manifests: Annotated[
        bool, typer.Option("--manifests", help="Print RepairRequests for kubectl; send nothing.")
    ] = False,
) -> None:
    """Request a repair for each row's question and answer. It is safe to run again.

    The exit status is 1 if a row was bad, or was neither accepted nor already correct.
    """
    from errata_cli.bulk import importing, rows
    from errata_cli.client import connect, only_model
    from errata_cli.terminal import tell

    def unknown_model() -> str:
        if manifests:
            raise ValueError("a manifest must name its model; give --model")
        return "any"

    if not (api_key or manifests or dry_run):
        raise typer.BadParameter("give a reviewer's key with --key or ERRATA_API_KEY.")
    with explained(ValueError):
        if manifests or not api_key:
            sheet = rows.read(files, model, unknown_model, form=form, encoding=encoding)
            well = importing.print_manifests(sheet) if manifests else importing.check(sheet)
            raise typer.Exit(0 if well else 1)
        with connect(url, api_key) as client:
            # This also shows a wrong address or key at once, where later calls are patient.
            client.models.retrieve(model) if model else client.models.list()
            sheet = rows.read(
                files, model, lambda: only_model(client), form=form, encoding=encoding
            )
            try:
                well = importing.run(client, sheet, dry_run=dry_run, wait=timeout if wait else 0)
            except KeyboardInterrupt:
                tell("Interrupted. What was sent goes on; import again for the rest.")
                raise typer.Exit(130) from None
    raise typer.Exit(0 if well else 1)


@app.command("export")
def export_repairs(
    api_key: Annotated[
        str, typer.Option("--key", envvar="ERRATA_API_KEY", help="A reviewer's key.")
    ],
    output: Annotated[
        Path | None, typer.Argument(help="The file to write. Default: standard output.")
    ] = None,
    url: Url = LOCAL_URL,
    model: Annotated[str | None, typer.Option(help="Only this model's repairs.")] = None,
    form: Annotated[
        Literal["csv", "tsv", "jsonl", "json", "yaml", "manifests"] | None,
        typer.Option("--format", help="Default: by the extension, or jsonl."),
    ] = None,
) -> None:
    """Write the repairs as rows that `errata import` takes. For weights, see export-model."""
    from errata_cli.bulk import exporting
    from errata_cli.client import connect

    with explained(ValueError, OSError), connect(url, api_key) as client:
        exporting.run(client, output, form, model)


@app.command()
def bench(
    model: Annotated[
        str, typer.Argument(help="A file with a ModelSource, or a source such as hf://OWNER/REPO.")
    ],
    rows: Annotated[
        Path | None,
        typer.Argument(
            help="question, answer, paraphrases and near_misses. Default: 22 invented facts."
        ),
    ] = None,
    engine: Annotated[
        Literal["llama.cpp", "vllm", "ollama", "lmstudio"] | None,
        typer.Option(help="Default: the ModelSource's, or llama.cpp."),
    ] = None,
    facts: Annotated[
        int | None, typer.Option(min=1, help="How many rows to import. Default: all but singles.")
    ] = None,
    singles: Annotated[
        int, typer.Option(min=0, help="Repairs to time alone, both before and after the import.")
    ] = 3,
    sample: Annotated[
        int, typer.Option(min=0, help="Facts to compare with the base and the prompt.")
    ] = 32,
    output: Annotated[Path, typer.Option("--json", help="Where the result is saved.")] = Path(
        "errata-bench.json"
    ),
    state: Annotated[
        Path | None, typer.Option(help="A new directory to work in, which is then kept.")
    ] = None,
    prepared: Annotated[
        Path | None, typer.Option(help="A state directory whose prepared base is reused.")
    ] = None,
) -> None:
    """Measure how fast and how well a model is repaired, on a private server of its own."""
    from errata_cli.bench import inputs, report, run
    from errata_cli.terminal import tell

    interrupt_on_signals()
    with explained(inputs.CannotBench, OSError):
        source = inputs.model(model, engine)
        work = run.plan(inputs.facts(rows, source.name), facts, singles, sample)
        result = run.bench(source, work, output, state, prepared)
        report.show(result)
        tell(f"Saved {output}.")
        if result.error is not None:
            raise inputs.CannotBench(f"the benchmark stopped early: {result.error}")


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
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    wait: Annotated[
        int, typer.Option(min=0, help="Seconds to wait while an undone repair is purged.")
    ] = 600,
) -> None:
    """Write repaired weights for use without Errata, and OUTPUT.origin.json beside them.

    Such a file has no scope routing: it changes every answer a little, and near misses get the
    repair's answer.
    """
    from errata_cli import export
    from errata_cli.kubectl import Kubectl, KubectlError

    in_cluster = any(each is not None for each in (namespace, context, kubeconfig))
    if in_cluster and state:
        raise typer.BadParameter("--state does not go with --namespace or --context.")
    if all_repairs and (revision or form != "fused"):
        raise typer.BadParameter("--all-repairs makes a fused model, and takes no --revision.")
    logging.basicConfig(format="%(message)s")
    logging.getLogger(export.__name__).setLevel(logging.INFO)
    interrupt_on_signals()
    source: export.Source = (
        export.Cluster(model, Kubectl(namespace, context, kubeconfig))
        if in_cluster
        else export.State(model, state or Path(".errata"))
    )
    try:
        if all_repairs:
            typer.echo(export.all_repairs(source, output))
        else:
            typer.echo(export.one_revision(source, output, form, revision, wait))
    except (export.CannotExport, KubectlError, OSError) as error:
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
