"""`errata repair`: from the command's arguments to a RepairRequest."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from errata.inputs.manifests import explain
from errata.repair import needs
from errata.resources import ModelSource, RepairRequest, RepairRequestSpec
from errata.text import same_answer
from errata_cli.connect.kubectl import KubectlError
from errata_cli.connect.target import NOT_UTF8, USER_ERRORS, Target, choose_model
from errata_cli.errors import CommandError
from errata_cli.output.terminal import tell
from errata_cli.repairs.editing import tell_expiry
from errata_cli.rows import files
from errata_cli.rows.records import Unreadable

_T = TypeVar("_T")


def checked(adapter: TypeAdapter[_T], value: object) -> _T:
    """Validates a value, and raises a CommandError that says what is wrong with it."""
    try:
        valid = adapter.validate_python(value)
        adapter.dump_json(valid)
        return valid
    except PydanticSerializationError:
        raise CommandError(NOT_UTF8) from None
    except ValidationError as error:
        raise CommandError(f"{explain(error)}.") from None


def documents(paths: Sequence[Path]) -> list[dict[str, str]]:
    found = []
    for path in paths:
        try:
            name = "document" if path == files.STDIN else path.name
            found.append({"name": name, "text": files.prose(path)})
        except Unreadable as error:
            raise CommandError(f"{path}: {error}.") from None
    return found


def request(
    target: Target, name: str | None, fields: dict[str, Any], confirm: Callable[[], None]
) -> RepairRequest:
    """Requests a repair. `confirm` is called before a web search that --lookup did not ask for."""
    model = None
    try:
        model = choose_model(target.models(), name)
    except KubectlError as error:
        # A role may allow RepairRequests and nothing else.
        if not error.has_reason("Forbidden"):
            raise
        if name is None:
            raise CommandError("You may not list the models, so name one with --model.") from error
    spec = checked(
        TypeAdapter(RepairRequestSpec), fields | {"model": model.name if model else name}
    )
    if needs.would_search(spec, model):
        tell(_search_notice(spec, model))
        if spec.approved and spec.lookup is None:
            confirm()
    repair, new = target.request(spec)
    tell(f"Requested {repair.name}." if new else f"This is already requested as {repair.name}.")
    if spec.expires:
        tell_expiry(repair)
        with suppress(*USER_ERRORS):
            _tell_if_outlasted(target, repair)
    return repair


def _tell_if_outlasted(target: Target, repair: RepairRequest) -> None:
    """Warns if another repair goes on giving the same answer after this one expires.

    Someone who repeats a repair with --expires most likely means to end the existing one.
    """
    instead = target.serving(repair).instead
    if instead.answer and repair.answer and same_answer(instead.answer, repair.answer):
        tell(
            f"The repair {instead.repair} gives the same answer, and this expiry does not end it. "
            f"For that, use `errata edit {instead.repair} --expires`."
        )


def _search_notice(spec: RepairRequestSpec, model: ModelSource | None) -> str:
    leaves = "this machine" if model and not model.metadata.namespace else "the cluster"
    if needs.has_own_sources(spec, model):
        return f"If its sources lack the answer, the question leaves {leaves} for web search."
    when = "" if spec.approved else "once it is approved "
    return (
        f"No answer, note or document was given, so {when}the question leaves {leaves} for web "
        "search. --no-lookup prevents that."
    )
