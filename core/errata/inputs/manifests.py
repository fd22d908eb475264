"""Reading the resource files that people write."""

from pathlib import Path

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from errata.errors import ErrataError
from errata.inputs.decoding import DecodingError, decode
from errata.inputs.written_yaml import MOST_VALUES, NESTED, Source, YamlError
from errata.resources import ModelSource, RepairRequest
from errata.resources.common import NAME_PATTERN

MOST_BYTES = 16 * 2**20
# Of one resource, with its aliases written out. Kubernetes takes no more than 1.5 MiB either.
MOST_CHARACTERS = 1_500_000
MOST_DEPTH = 100
_KINDS: dict[str, type[ModelSource | RepairRequest]] = {
    "ModelSource": ModelSource,
    "RepairRequest": RepairRequest,
}


class ManifestError(ErrataError):
    """A file cannot be used; the message names it and says why."""


def _excess(text: str) -> str | None:
    """Names the first size limit that some YAML exceeds, if it exceeds any.

    It counts the parser's events and builds nothing, so hostile YAML takes no memory and no stack.
    """
    values = characters = 0
    began, anchors = (0, 0), dict[str | None, tuple[int, int]]()
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        match event:
            case yaml.DocumentStartEvent():
                began, anchors = (values, characters), {}
            case yaml.ScalarEvent():
                anchors[event.anchor] = 1, len(event.value)
                values, characters = values + 1, characters + len(event.value)
            case yaml.AliasEvent():
                more, longer = anchors.get(event.anchor, (1, 0))
                values, characters = values + more, characters + longer
            case yaml.CollectionStartEvent():
                opened.append((event.anchor, values, characters))
                anchors[event.anchor] = MOST_VALUES, 0  # An alias inside it has no end.
                values += 1
            case yaml.CollectionEndEvent():
                anchor, first, start = opened.pop()
                anchors[anchor] = values - first, characters - start
        if len(opened) > MOST_DEPTH:
            return f"{NESTED}, past {MOST_DEPTH} levels"
        if values - began[0] > MOST_VALUES or characters - began[1] > MOST_CHARACTERS:
            return (
                f"a resource can have at most {MOST_VALUES:,} values and "
                f"{MOST_CHARACTERS:,} characters, its aliases included"
            )
        if max(values, characters) > MOST_BYTES:
            return f"a file can have at most {MOST_BYTES} bytes, its aliases included"
    return None


def explain(error: ValidationError) -> str:
    """Says what is wrong with the first few fields, in the words of someone who wrote them."""
    problems = []
    for detail in error.errors()[:5]:
        where = ".".join(map(str, detail["loc"]))
        problems.append(f"{where}: {_in_words(detail)}" if where else _in_words(detail))
    return "; ".join(problems)


def _in_words(detail: ErrorDetails) -> str:
    kind, given, limits = detail["type"], detail["input"], detail.get("ctx", {})
    if kind == "extra_forbidden":
        return "there is no such field"
    if kind == "string_type" and not isinstance(given, dict | list | None):
        return "must be text; put it in quotes"
    if kind == "bool_parsing":
        return "must be true or false"
    if kind == "model_type":
        return "must hold fields, each on an indented line"
    if kind in ("too_long", "string_too_long") and isinstance(given, str):
        return f"it has {len(given):,} characters; the limit is {limits['max_length']:,}"
    if kind == "too_long" and isinstance(given, list):
        return f"it has {len(given)} items, and can have at most {limits['max_length']}"
    if limits.get("pattern") == NAME_PATTERN:
        return "must be lower-case letters and digits, with - or . between them"
    return detail["msg"]


def read(path: Path) -> list[ModelSource | RepairRequest]:
    """Reads the ModelSources and RepairRequests in a YAML file. Raises ManifestError."""
    text = _text(path)
    source = Source(text)
    try:
        try:
            if excess := _excess(text):
                raise ManifestError(f"{path}: {excess}")
        except yaml.YAMLError as error:
            raise source.invalid(error) from error
        resources = [
            _resource(source.value(node), f"{path}, resource {number}")
            for number, node in enumerate(source.documents(), 1)
        ]
    except YamlError as error:
        raise ManifestError(f"{path}, line {error.line}: {error}") from error
    if not resources:
        raise ManifestError(f"{path}: it holds no resource")
    return resources


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise ManifestError(f"{path}: a file can have at most {MOST_BYTES} bytes")
        decoded = decode(content)
    except OSError as error:
        raise ManifestError(f"{path}: {error.strerror}") from error
    except DecodingError as error:
        raise ManifestError(f"{path}: {error}") from error
    if decoded.notice:
        raise ManifestError(f"{path}: a manifest must be Unicode, as for kubectl; save it as UTF-8")
    return decoded.text


def _resource(document: object, where: str) -> ModelSource | RepairRequest:
    name = document.get("kind") if isinstance(document, dict) else None
    if not isinstance(document, dict) or not isinstance(name, str) or name not in _KINDS:
        raise ManifestError(f"{where}: kind must be ModelSource or RepairRequest")
    # What `kubectl get -o yaml` adds is the platform's to set.
    wanted = {key: value for key, value in document.items() if key != "status"}
    if isinstance(metadata := wanted.get("metadata"), dict):
        wanted["metadata"] = {
            key: metadata[key] for key in ("name", "labels", "annotations") if key in metadata
        }
    try:
        return _KINDS[name].model_validate(wanted, extra="forbid", by_name=False)
    except ValidationError as error:
        raise ManifestError(f"{where}: {explain(error)}") from error
