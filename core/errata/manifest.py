"""Reading the resource files that people write."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from errata.resources import ModelSource, RepairRequest
from errata.resources.common import NAME_PATTERN

MOST_BYTES = 16 * 2**20
# Of one resource, with its aliases written out. Kubernetes takes no more than 1.5 MiB either.
MOST_VALUES, MOST_CHARACTERS = 10_000, 1_500_000
MOST_DEPTH = 100
_NESTED = f"it is nested too deeply, past {MOST_DEPTH} levels"
_KINDS: dict[str, type[ModelSource | RepairRequest]] = {
    "ModelSource": ModelSource,
    "RepairRequest": RepairRequest,
}


class ManifestError(Exception):
    """A file cannot be used; the message names it and says why."""


class Constructor(yaml.constructor.SafeConstructor):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # PyYAML would keep the last, so a forgotten `---` would silently drop a whole resource.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value} is given twice; is a `---` between resources missing?"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _Loader(Constructor, yaml.CSafeLoader):
    pass


def _excess(content: bytes) -> str | None:
    """The first limit that it passes. Nothing is built, so this takes no memory and no stack."""
    values = characters = 0
    began, anchors = (0, 0), dict[str | None, tuple[int, int]]()
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(content, yaml.CSafeLoader):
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
            return _NESTED
        if values - began[0] > MOST_VALUES or characters - began[1] > MOST_CHARACTERS:
            return (
                f"a resource can have at most {MOST_VALUES:,} values and "
                f"{MOST_CHARACTERS:,} characters, its aliases included"
            )
        if max(values, characters) > MOST_BYTES:
            return f"a file can have at most {MOST_BYTES} bytes, its aliases included"
    return None


def explain(error: ValidationError) -> str:
    problems = []
    for each in error.errors()[:5]:
        message = each["msg"]
        if each["type"] == "extra_forbidden":
            message = "there is no such field"
        elif each["type"] == "string_type" and not isinstance(each["input"], dict | list | None):
            message = "must be text; put it in quotes"
        elif each["type"] == "model_type":
            message = "must hold fields, each on an indented line"
        elif each.get("ctx", {}).get("pattern") == NAME_PATTERN:
            message = "must be lower-case letters and digits, with - or . between them"
        where = ".".join(map(str, each["loc"]))
        problems.append(f"{where}: {message}" if where else message)
    return "; ".join(problems)


def read(path: Path) -> list[ModelSource | RepairRequest]:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise ManifestError(f"{path}: a file can have at most {MOST_BYTES} bytes")
        if excess := _excess(content):
            raise ManifestError(f"{path}: {excess}")
        documents = (each for each in yaml.load_all(content, _Loader) if each is not None)
        resources = [
            _resource(each, f"{path}, resource {n}") for n, each in enumerate(documents, 1)
        ]
    except OSError as error:
        raise ManifestError(f"{path}: {error.strerror}") from error
    except yaml.reader.ReaderError as error:
        raise ManifestError(f"{path}: save it as UTF-8 text ({error.reason})") from error
    # The last three are PyYAML's, for a value that does not fit its tag.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # libyaml reads ahead, and may reach its own limit on depth first.
        cause = _NESTED if "nesting depth" in str(error) else f"it is not valid YAML: {error}"
        raise ManifestError(f"{path}: {cause}") from error
    if not resources:
        raise ManifestError(f"{path}: it holds no resource")
    return resources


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
