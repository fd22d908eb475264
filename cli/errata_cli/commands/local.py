"""The commands that work on this machine. They need the `local` extra."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from errata.engines.traits import EngineName
from errata_cli.commands.options import Context, Kubeconfig, Namespace
from errata_cli.defaults import LOCAL_STATE
from errata_cli.errors import CommandError
from errata_cli.output.exits import explained, interrupted_by_signals


def serve(
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", "-f", help="ModelSources and RepairRequests to create or update."),
    ] = None,
    more_files: Annotated[list[Path] | None, typer.Argument(hidden=True)] = None,
    state: Annotated[
        Path, typer.Option(help="Where resources, models and adapters are kept.")
    ] = LOCAL_STATE,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The gateway's port.")] = 8080,
) -> None:
    """Serve and repair models on this machine, on loopback, with no cluster.

    ERRATA_API_KEY sets the admin key; without it one is made and shown.
    """
    from errata_cli.local import serve as local

    with explained():
        local.serve([*(files or ()), *(more_files or ())], state, port)


def key(
    name: Annotated[str, typer.Argument(help="client, reviewer or admin; or as in client-shop.")],
    state: Annotated[Path, typer.Option(help="The server's state directory.")] = LOCAL_STATE,
    replace: Annotated[bool, typer.Option("--replace", help="Revoke its earlier keys.")] = False,
) -> None:
    """Make a key for `errata serve`, which takes it without a restart. It is shown only once."""
    from errata_cli.local import keys

    with explained(ValueError, OSError):
        typer.echo(keys.make(state, name, replace=replace))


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
        EngineName | None,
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
    from errata_cli.output.terminal import tell

    with interrupted_by_signals(), explained(OSError):
        source = inputs.model(model, engine)
        work = run.plan(inputs.facts(rows, source.name), facts, singles, sample)
        result = run.bench(source, work, output, state, prepared)
        report.show(result)
        tell(f"Saved {output}.")
        if result.error is not None:
            raise CommandError(f"the benchmark stopped early: {result.error}")


def export_model(
    ctx: typer.Context,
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
    from errata_cli import weights
    from errata_cli.connect.choice import named_place
    from errata_cli.connect.state import LocalState
    from errata_cli.connect.target import USER_ERRORS

    if all_repairs and (revision or form != "fused"):
        raise typer.BadParameter("--all-repairs makes a fused model, and takes no --revision.")
    logging.basicConfig(format="%(message)s")
    logging.getLogger(weights.__name__).setLevel(logging.INFO)
    with interrupted_by_signals(), explained(*USER_ERRORS, OSError):
        place = named_place(ctx) or LOCAL_STATE
        storage = LocalState.existing(place) if isinstance(place, Path) else place
        if all_repairs:
            typer.echo(weights.all_repairs(storage, model, output))
        else:
            typer.echo(weights.one_revision(storage, model, output, form, revision, wait))


def route(
    questions: Annotated[
        Path,
        typer.Argument(
            help="A text file with one question per line, or a .jsonl file with one chat per line."
        ),
    ],
    repairs: Annotated[
        Path, typer.Option(help="JSON lines. Each row's `question` is taken as an accepted repair.")
    ],
    judge: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The root of a llama-server or vLLM whose model judges."),
    ] = None,
    widen: Annotated[
        bool, typer.Option("--widen", help="Have the judge widen each scope first.")
    ] = False,
    wrapper: Annotated[
        list[str] | None, typer.Option(help="A template as in spec.routing.wrappers. Repeatable.")
    ] = None,
) -> None:
    """Show which repair each question would get, and why. It needs no engine."""
    import asyncio

    from errata_cli import route as routing

    with explained():
        asyncio.run(routing.route(repairs, questions, wrapper or (), judge, widen))
