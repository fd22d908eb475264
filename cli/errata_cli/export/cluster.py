"""A cluster as the source of an export: resources through kubectl, files through the operator."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from errata.resources import GROUP, AdapterRevision, AnyResource, ModelSource, RepairRequest
from errata.store import Area
from errata.store.manifest import Entry, Manifest
from errata_cli.export.source import CannotExport, damaged, require_space
from errata_cli.kubectl import Cut, Kubectl

# Requests last, so that a deletion between the lists shows.
_KINDS = (ModelSource, AdapterRevision, RepairRequest)
_CHUNK = 2**20


@dataclass(frozen=True)
class Cluster:
    model: str
    kubectl: Kubectl

    def resources(self) -> Sequence[AnyResource]:
        kinds = {kind.__name__: kind for kind in _KINDS}
        items = self.kubectl.get(",".join(f"{kind.plural}.{GROUP}" for kind in _KINDS))
        try:
            return [
                kinds[item["kind"]].model_validate(item)
                for item in items
                if item["spec"].get("model", item["metadata"]["name"]) == self.model
            ]
        except ValidationError as error:
            raise CannotExport(
                f"This release cannot read the cluster's resources: {error}"
            ) from None

    def fetch(self, area: Area, name: str, patterns: Sequence[str], work: Path) -> Path:
        inside = ("python", "-m", "errata.handover", "/store", self.model, area, name, *patterns)
        with self.kubectl.in_operator(*inside) as pipes:
            try:
                files = Manifest.model_validate_json(pipes.stdout.readline(_CHUNK)).files
            except ValidationError:
                raise Cut from None
            require_space(work, sum(entry.size for entry in files.values()))
            for file, entry in files.items():
                _receive(pipes.stdout, entry, work / area / file)
        return work / area


def _receive(stream: IO[bytes], entry: Entry, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    digest, left = hashlib.sha256(), entry.size
    with target.open("xb") as copy:
        while left > 0:
            if not (chunk := stream.read(min(left, _CHUNK))):
                raise Cut
            digest.update(chunk)
            left -= copy.write(chunk)
    if digest.hexdigest() != entry.sha256:
        raise damaged(target.name)
