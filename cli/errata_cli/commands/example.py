"""`errata example`: a model to start from, for someone who has no checkout."""

import json
from importlib.resources import files
from string import Template
from typing import Annotated

import typer


def example(
    source: Annotated[
        str, typer.Argument(help="The checkpoint. The default is small enough for a laptop.")
    ] = "hf://HuggingFaceTB/SmolLM2-360M-Instruct",
) -> None:
    """Print a ModelSource to start from, for `errata serve -f` or `kubectl apply -f`."""
    template = Template(files("errata_cli.commands").joinpath("example.yaml").read_text())
    typer.echo(template.substitute(source=json.dumps(source, ensure_ascii=False)), nl=False)
