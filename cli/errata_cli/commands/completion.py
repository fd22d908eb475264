"""Shell completion, for `errata` and for `kubectl errata`."""

import io
import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer
from typer.completion import shell_complete

if TYPE_CHECKING:
    from errata.repair.overview import RepairRow
    from errata_cli.connect.target import Target

_T = TypeVar("_T")
_TARGET = "errata.target"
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
    """Answers kubectl's request for completions of `words`.

    kubectl reads the choices in fish's format, followed by one of Cobra's directives.
    """
    *before, last = words or [""]
    line = f"{shlex.join(['errata', *before])} {last and shlex.quote(last)}"
    os.environ.update(_TYPER_COMPLETE_ARGS=line, _TYPER_COMPLETE_FISH_ACTION="get-args")
    with redirect_stdout(io.StringIO()) as printed:
        shell_complete(root, {}, program, _VARIABLE, "complete_fish")
    found = [choice for choice in printed.getvalue().splitlines() if choice]
    print(*found, _NO_FILES if found else _FILES, sep="\n")


def contexts(ctx: typer.Context) -> list[str]:
    return _listed(ctx, "config", "get-contexts")


def namespaces(ctx: typer.Context) -> list[str]:
    return [name.removeprefix("namespace/") for name in _listed(ctx, "get", "namespaces")]


def models(ctx: typer.Context) -> list[str]:
    return [model.name for model in _read(ctx, lambda target: target.models())]


def repairs(ctx: typer.Context) -> list[str]:
    return [row.name for row in _rows(ctx)]


def waiting(ctx: typer.Context) -> list[str]:
    return [row.name for row in _rows(ctx) if row.phase == "AwaitingApproval"]


def ended(ctx: typer.Context) -> list[str]:
    return [row.name for row in _rows(ctx) if row.withdrawn or row.phase.retired]


def applications(ctx: typer.Context) -> list[str]:
    """Offers the applications that some repair names, since a command may not list the keys."""
    return sorted({name for row in _rows(ctx) for name in row.applications})


def deletable(ctx: typer.Context, incomplete: str) -> list[str]:
    if "/" in incomplete:
        return resources(ctx, incomplete)
    return [*repairs(ctx), *(f"model/{name}" for name in models(ctx))]


def resources(ctx: typer.Context, incomplete: str) -> list[str]:
    from errata.resources import AdapterRevision, ModelSource, RepairRequest
    from errata_cli.connect.target import kind_named

    word, slash, _ = incomplete.rpartition("/")
    wanted = kind_named(word or ctx.params.get("what") or "")
    if ctx.params.get("what") and not wanted:
        return []
    finders = {ModelSource: models, RepairRequest: repairs, AdapterRevision: _revisions}
    found = (name for kind, find in finders.items() if wanted in (None, kind) for name in find(ctx))
    return [f"{word}{slash}{name}" for name in sorted(found)]


def _revisions(ctx: typer.Context) -> list[str]:
    return [revision.name for revision in _read(ctx, lambda target: target.revisions(None))]


def _rows(ctx: typer.Context) -> list["RepairRow"]:
    return _read(ctx, lambda target: target.overview(None, None).repairs)


def _listed(ctx: typer.Context, *command: str) -> list[str]:
    from errata_cli.connect.kubectl import Kubectl, KubectlError

    kubectl = Kubectl(None, ctx.params.get("context"), ctx.params.get("kubeconfig"))
    with suppress(KubectlError):
        return kubectl.run(*command, "--output", "name", seconds=_SECONDS).decode().split()
    return []


def _read(ctx: typer.Context, read: Callable[["Target"], list[_T]]) -> list[_T]:
    from errata_cli.connect.choice import choose
    from errata_cli.connect.target import USER_ERRORS

    # An error would land in the middle of the line that is being typed.
    with suppress(*USER_ERRORS, typer.BadParameter):
        if _TARGET not in ctx.meta:
            ctx.meta[_TARGET] = choose(ctx, seconds=_SECONDS)
        return read(ctx.meta[_TARGET])
    return []
