"""The root command group: the program's name, flags given before a command, and missing extras."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperGroup

from errata_cli.commands import completion
from errata_cli.defaults import PLUGIN

_SHARED = ("--namespace", "-n", "--context", "--kubeconfig", "--url", "--key", "--output", "-o")


class Root(TyperGroup):
    """Adapts Typer's group to running as `errata`, `kubectl errata` or kubectl's completer."""

    def main(
        self,
        args: Sequence[str] | None = None,
        prog_name: str | None = None,
        *more: Any,
        **named: Any,
    ) -> Any:
        program = prog_name or Path(sys.argv[0]).stem
        if program == "kubectl_complete-errata":
            return completion.for_kubectl(self, PLUGIN, sys.argv[1:] if args is None else args)
        if program == "kubectl-errata":
            # kubectl's own completion covers its plugins.
            self.params = [param for param in self.params if "completion" not in (param.name or "")]
            prog_name = PLUGIN
        return super().main(args, prog_name, *more, **named)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Moves shared flags behind the command's name, so a command that lacks one refuses it."""
        start = 0
        while start < len(args) and (flag := _shared(args[start])):
            start += 2 if args[start] == flag else 1
        if start and args[start : start + 1] == ["--"]:
            args = [*args[:start], *args[start + 1 :]]  # The flags would count as arguments.
        end, command = start, self
        while end < len(args) and (inner := getattr(command, "commands", {}).get(args[end])):
            end, command = end + 1, inner
        return super().parse_args(ctx, [*args[start:end], *args[:start], *args[end:]])

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if not error.name or error.name.startswith("errata"):
                raise
            need = f"`{ctx.invoked_subcommand}` needs the local extra ({error.name} is missing)"
            typer.echo(f"errata: {need}. Install Errata again as errata-operator[local].", err=True)
            raise typer.Exit(1) from error


def _shared(argument: str) -> str | None:
    """Returns the shared flag that this argument is or starts with, if any."""
    flag = argument.partition("=")[0] if argument.startswith("--") else argument[:2]
    return flag if flag in _SHARED else None
