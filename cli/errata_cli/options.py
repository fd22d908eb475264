"""The flags that several commands share. Every `--help` imports this, so it stays light."""

from pathlib import Path
from typing import Annotated

import typer

LOCAL_URL = "http://127.0.0.1:8080"
_WHERE = "Where"

Url = Annotated[str, typer.Option(envvar="ERRATA_URL", help="The gateway.")]
Namespace = Annotated[
    str | None,
    typer.Option("--namespace", "-n", help="The cluster's namespace.", rich_help_panel=_WHERE),
]
Context = Annotated[
    str | None, typer.Option("--context", help="A kubeconfig context.", rich_help_panel=_WHERE)
]
Kubeconfig = Annotated[
    Path | None, typer.Option("--kubeconfig", help="A kubeconfig file.", rich_help_panel=_WHERE)
]
