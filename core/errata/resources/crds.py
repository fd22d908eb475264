"""The CustomResourceDefinitions, generated from the resource models."""

from typing import Any

import yaml

from errata.resources import (
    GROUP,
    KINDS,
    VERSION,
    AdapterRevision,
    AdapterRevisionSpec,
    AnyResource,
    ModelSource,
    RepairRequest,
)
from errata.resources.common import MODEL_NAME_LENGTH
from errata.resources.model_source import LONG_NAME

Json = dict[str, Any]

_SHORT_NAMES = {ModelSource: ["ms"], RepairRequest: ["repair", "repairs"], AdapterRevision: ["rev"]}
# Name, type, path, and whether the column shows only with `-o wide`.
_COLUMNS = {
    ModelSource: [
        ("Engine", "string", ".spec.runtime.engine", False),
        ("Ready", "string", '.status.conditions[?(@.type=="Ready")].status', False),
        ("Reason", "string", ".status.reason", False),
        ("Repairs", "integer", ".status.repairs", False),
        ("Source", "string", ".spec.source.uri", True),
    ],
    RepairRequest: [
        ("Model", "string", ".spec.model", False),
        ("Phase", "string", ".status.phase", False),
        ("Reason", "string", ".status.reason", False),
        ("Revision", "string", ".status.revision", False),
        ("Question", "string", ".spec.question", True),
        ("Answer", "string", ".status.answer", True),
        ("Applications", "string", ".spec.applications", True),
        ("Expires", "string", ".spec.expires", True),
    ],
    AdapterRevision: [
        ("Model", "string", ".spec.model", False),
        ("Shard", "integer", ".spec.shard", False),
        ("Parent", "string", ".spec.parent", False),
        ("Phase", "string", ".status.phase", False),
        ("Reason", "string", ".status.reason", False),
    ],
}
_SCALE = {
    "specReplicasPath": ".spec.runtime.replicas",
    "statusReplicasPath": ".status.replicas",
    "labelSelectorPath": ".status.selector",
}
_LAST_COLUMNS = [
    ("Age", "date", ".metadata.creationTimestamp", False),
    ("Message", "string", ".status.message", True),
]


def files() -> dict[str, str]:
    """YAML by file name."""
    header = "# Generated from core/errata/resources by scripts/generate. Do not edit.\n"
    return {
        f"{kind.plural}.yaml": header + yaml.safe_dump(crd(kind), sort_keys=False, width=100)
        for kind in KINDS
    }


def crd(kind: type[AnyResource]) -> Json:
    columns = [
        {"name": name, "type": type_, "jsonPath": path, "priority": int(wide)}
        for name, type_, path, wide in (*_COLUMNS[kind], *_LAST_COLUMNS)
    ]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind.__name__,
                "plural": kind.plural,
                "singular": kind.__name__.lower(),
                "shortNames": _SHORT_NAMES[kind],
                "categories": ["errata"],
            },
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}}
                    | ({"scale": _SCALE} if kind is ModelSource else {}),
                    "additionalPrinterColumns": columns,
                    "schema": {"openAPIV3Schema": _schema(kind)},
                }
            ],
        },
    }


def _schema(kind: type[AnyResource]) -> Json:
    generated = kind.model_json_schema()
    definitions, parts = generated["$defs"], generated["properties"]
    spec = _structural(parts["spec"], definitions, defaults=True)
    status = _structural(parts["status"], definitions, defaults=False)
    if kind is RepairRequest:
        # Otherwise the API server would prune the first release's notes from a stored status
        # before the operator could move them under `scheduling`.
        status["x-kubernetes-preserve-unknown-fields"] = True
    schema = {
        "description": generated["description"],
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": spec,
            "status": status,
        },
    }
    if kind is ModelSource:
        short = f"size(self.metadata.name) <= {MODEL_NAME_LENGTH}"
        schema["x-kubernetes-validations"] = [{"rule": short, "message": LONG_NAME}]
    if kind is AdapterRevision:
        spec["x-kubernetes-validations"] = _only_withdrawal()
    return schema


def _only_withdrawal() -> list[Json]:
    rules = [("self.withdrawn || !oldSelf.withdrawn", "a withdrawal cannot be undone")]
    for field in AdapterRevisionSpec.model_fields.values():
        if (name := field.alias) != "withdrawn":
            same = f"self.{name} == oldSelf.{name}"
            if not field.is_required():
                same = f"has(self.{name}) == has(oldSelf.{name}) && (!has(self.{name}) || {same})"
            rules.append((same, f"{name} cannot be changed; only withdrawn can"))
    return [{"rule": rule, "message": message} for rule, message in rules]


def _structural(schema: Json, definitions: Json, *, defaults: bool) -> Json:
    """Rewrites a JSON schema without references, null unions or constants, which Kubernetes
    refuses."""
    schema = dict(schema)
    if "anyOf" in schema:
        (present,) = (option for option in schema.pop("anyOf") if option != {"type": "null"})
        schema = present | schema
    if "$ref" in schema:
        schema = definitions[schema.pop("$ref").rpartition("/")[2]] | schema
    schema.pop("title", None)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())

    default = schema.pop("default", None)
    if defaults and default not in (None, []):
        # An empty object gets its fields' own defaults.
        schema["default"] = {} if isinstance(default, dict) else default
    for nested in ("items", "additionalProperties"):
        if nested in schema:
            schema[nested] = _structural(schema[nested], definitions, defaults=defaults)
    if "properties" in schema:
        schema["properties"] = {
            name: _structural(member, definitions, defaults=defaults)
            for name, member in schema["properties"].items()
        }
    return schema
