"""From the command line's words to a request."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from errata.resources import RepairRequest, RepairRequestSpec
from errata_cli.kubectl import KubectlError
from errata_cli.operate.target import Cannot, Target, choose_model
from errata_cli.rows import files
from errata_cli.rows.records import Unreadable
from errata_cli.terminal import tell

_T = TypeVar("_T")


def checked(adapter: TypeAdapter[_T], value: object, name: str = "") -> _T:
    try:
        valid = adapter.validate_python(value)
        adapter.dump_json(valid)
        return valid
    except PydanticSerializationError:
        raise Cannot("The text is not UTF-8. Check your terminal's encoding.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise Cannot(f"{'.'.join(map(str, first['loc'])) or name}: {first['msg']}.") from None


def documents(paths: Sequence[Path]) -> list[dict[str, str]]:
    found = []
    for path in paths:
        try:
            name = "document" if path == files.STDIN else path.name
            found.append({"name": name, "text": files.prose(path)})
        except Unreadable as error:
            raise Cannot(f"{path}: {error}.") from None
    return found


def request(target: Target, model: str | None, fields: dict[str, Any]) -> RepairRequest:
    try:
        model = choose_model(target.models(), model).name
    except KubectlError as error:
        # A role may allow RepairRequests and nothing else.
        if not error.says("Forbidden"):
            raise
        if model is None:
            raise Cannot("You may not list the models, so name one with --model.") from error
    spec = checked(TypeAdapter(RepairRequestSpec), fields | {"model": model})
    repair, new = target.request(spec)
    tell(f"Requested {repair.name}." if new else f"This is already requested as {repair.name}.")
    return repair
