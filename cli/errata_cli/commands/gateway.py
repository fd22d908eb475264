"""`errata chat`, `import` and `export`, which speak only to a gateway."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from errata_cli.commands.options import Url
from errata_cli.defaults import LOCAL_URL
from errata_cli.output.exits import explained


def chat(
    api_key: Annotated[str, typer.Option("--key", envvar="ERRATA_API_KEY", help="Any key.")],
    url: Url = LOCAL_URL,
    model: Annotated[str | None, typer.Option(help="Needed if there are several.")] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt.")] = None,
) -> None:
    """Talk to a model through the gateway, and flag its wrong answers."""
    from errata_cli.chat import Chat
    from errata_cli.connect.gateway import Gateway

    with (
        explained(ValueError),
        Gateway.patient(url, api_key) as gateway,
        gateway.chat_client() as client,
    ):
        Chat(gateway, client, model, system).run()


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(help="xlsx, CSV, TSV, JSONL, JSON or YAML; - for standard input."),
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
        str | None, typer.Option(help="Such as cp1250. Default: worked out from the content.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="FIELD=HEADING",
            help="Read this column as that field, as `annotation`, or `ignore` it. Repeatable.",
        ),
    ] = None,
    sheet_name: Annotated[
        str | None, typer.Option("--sheet", help="Which sheet of a workbook, if it has several.")
    ] = None,
    applications: Annotated[
        list[str] | None,
        typer.Option(
            "--application",
            help="For rows that name none: shop for the key client-shop, or *. Repeatable.",
        ),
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
    from errata_cli.connect.gateway import Gateway
    from errata_cli.output.terminal import tell
    from errata_cli.rows import headings, importing, reading
    from errata_cli.rows.records import Options

    def unknown_model() -> str:
        if manifests:
            raise ValueError("a manifest must name its model; give --model")
        return "any"

    if not (api_key or manifests or dry_run):
        raise typer.BadParameter("give a reviewer's key with --key or ERRATA_API_KEY.")
    with explained(ValueError):
        options = Options(form, encoding, sheet_name, headings.chosen_columns(columns or ()))
        read = partial(reading.read, options=options, applications=_checked(applications or []))
        if manifests or not api_key:
            sheet = read(files, model, unknown_model)
            well = importing.print_manifests(sheet) if manifests else importing.check(sheet)
            raise typer.Exit(0 if well else 1)
        with Gateway.patient(url, api_key) as gateway:
            # This also shows a wrong address or key at once, where later calls are patient.
            if model:
                gateway.require_model(model)
            else:
                gateway.model_names()
            sheet = read(files, model, gateway.only_model)
            try:
                well = importing.run(gateway, sheet, dry_run=dry_run, wait=timeout if wait else 0)
            except KeyboardInterrupt:
                tell("Interrupted. What was sent goes on; import again for the rest.")
                raise typer.Exit(130) from None
    raise typer.Exit(0 if well else 1)


def _checked(applications: list[str]) -> list[str]:
    """Validates --application at once, so that a mistake is named once and not for every row."""
    from pydantic import TypeAdapter, ValidationError

    from errata.resources.repair_request import Application

    try:
        return TypeAdapter(list[Application]).validate_python(applications)
    except ValidationError:
        raise ValueError(
            "--application takes a key's name without `client-`, such as shop, or *"
        ) from None


def export(
    api_key: Annotated[
        str, typer.Option("--key", envvar="ERRATA_API_KEY", help="A reviewer's key.")
    ],
    output: Annotated[
        Path | None, typer.Argument(help="The file to write. Default: standard output.")
    ] = None,
    url: Url = LOCAL_URL,
    model: Annotated[str | None, typer.Option(help="Only this model's repairs.")] = None,
    form: Annotated[
        Literal["xlsx", "csv", "tsv", "jsonl", "json", "yaml", "manifests"] | None,
        typer.Option("--format", help="Default: by the extension, or jsonl."),
    ] = None,
) -> None:
    """Write the repairs as rows that `errata import` takes. For weights, see export-model."""
    from errata_cli.connect.gateway import Gateway
    from errata_cli.rows import exporting

    with explained(ValueError, OSError), Gateway.patient(url, api_key) as gateway:
        exporting.run(gateway, output, form, model)
