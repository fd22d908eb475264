"""One row of an import, as the command line sends it and the gateway takes it."""

import re
from typing import Annotated

from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from errata.repair.identity import TURN, stable_name, turn_of
from errata.resources import GROUP, Model, RepairRequest, RepairRequestSpec
from errata.resources.common import NAME_PATTERN, Name

__all__ = ["MOST_ROWS", "TURN", "Row", "is_users_annotation", "turn_of", "users_annotations"]

MOST_ROWS = 1000
_MOST_ANNOTATION_BYTES = 64 * 2**10
_KEY_NAME = re.compile(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_KUBERNETES = re.compile(r"(.+\.)?(kubernetes|k8s)\.io")


def is_users_annotation(key: str) -> bool:
    """Whether Kubernetes takes the key, and neither it nor Errata gives the key a meaning."""
    prefix, slash, name = key.rpartition("/")
    if slash and not (len(prefix) <= 253 and re.fullmatch(NAME_PATTERN, prefix)):
        return False
    reserved = prefix == GROUP or _KUBERNETES.fullmatch(prefix)
    return not reserved and _KEY_NAME.fullmatch(name) is not None


def users_annotations(request: RepairRequest) -> dict[str, str]:
    annotations = (request.metadata.annotations or {}).items()
    return {key: text for key, text in annotations if is_users_annotation(key)}


def _users_own(annotations: dict[str, str]) -> dict[str, str]:
    if not all(map(is_users_annotation, annotations)):
        message = (
            "a key must have up to 63 letters and digits, with - _ or . between them, and no "
            f"prefix that belongs to {GROUP} or Kubernetes"
        )
        raise PydanticCustomError("annotations", message)
    size = sum(len(f"{key}{text}".encode(errors="replace")) for key, text in annotations.items())
    if size > _MOST_ANNOTATION_BYTES:
        message = f"take {size:,} bytes together; the limit is {_MOST_ANNOTATION_BYTES:,}"
        raise PydanticCustomError("annotations", message)
    return annotations


class Row(Model):
    name: Name | None = None
    spec: RepairRequestSpec
    annotations: Annotated[dict[str, str], AfterValidator(_users_own)] = {}
    """A sheet's other columns. An empty text removes its key, and keys that are not named stay."""

    @property
    def stable_name(self) -> str:
        return self.name or stable_name(self.spec)
