"""Shell completion, for `errata` and for `kubectl errata`."""

import io
import os
import shlex
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.completion import shell_complete

if TYPE_CHECKING:
    from errata_cli.operate.target import Snapshot

_VARIABLE = "_ERRATA_COMPLETE"
_SECONDS = 5
# Cobra's directives: the shell may offer files, or may not.
_FILES, _NO_FILES = ":0", ":4"


def completion(
    ctx: typer.Context, shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument()]
) -> None:
    """Print a shell's completion script, as in `source <(errata completion bash)`."""
    shell_complete(ctx.find_root().command, {}, "errata", _VARIABLE, f"source_{shell}")


def for_kubectl(root: Any, program: str, words: Sequence[str]) -> None:
    """kubectl passes the words so far, and reads lines as fish does, and then a directive."""
    *before, last = words or [""]
    line = f"{shlex.join(['errata', *before])} {last and shlex.quote(last)}"
    os.environ.update(_TYPER_COMPLETE_ARGS=line, _TYPER_COMPLETE_FISH_ACTION="get-args")
    with redirect_stdout(io.StringIO()) as printed:
        shell_complete(root, {}, program, _VARIABLE, "complete_fish")
    found = [each for each in printed.getvalue().splitlines() if each]
    print(*found, _NO_FILES if found else _FILES, sep="\n")


def contexts(ctx: typer.Context) -> list[str]:
    return _listed(ctx, "config", "get-contexts")


def namespaces(ctx: typer.Context) -> list[str]:
    return [each.removeprefix("namespace/") for each in _listed(ctx, "get", "namespaces")]


def models(ctx: typer.Context) -> list[str]:
    return list(_snapshot(ctx).models)


def waiting(ctx: typer.Context) -> list[str]:
    from errata.approval import waits

    return [name for name, repair in _snapshot(ctx).repairs.items() if waits(repair)]


def resources(ctx: typer.Context, incomplete: str) -> list[str]:
    from errata_cli.operate.target import kind_named

    word, slash, _ = incomplete.rpartition("/")
    kind = kind_named(word or ctx.params.get("what") or "")
    if ctx.params.get("what") and not kind:
        return []
    found = _snapshot(ctx).resources
    return [f"{word}{slash}{each.name}" for each in found if kind in (None, type(each))]


def _listed(ctx: typer.Context, *command: str) -> list[str]:
    from errata_cli.kubectl import Kubectl, KubectlError

    kubectl = Kubectl(None, ctx.params.get("context"), ctx.params.get("kubeconfig"))
    with suppress(KubectlError):
        return kubectl.run(*command, "--output", "name", seconds=_SECONDS).decode().split()
    return []


def _snapshot(ctx: typer.Context) -> "Snapshot":
    from errata_cli.operate.choice import choose
    from errata_cli.operate.target import TROUBLES, Snapshot

    # An error would land in the middle of the line that is being typed.
    with suppress(*TROUBLES, typer.BadParameter):
        return choose(ctx, seconds=_SECONDS).snapshot()
    return Snapshot([])
