"""A cluster as the source of an export: resources through kubectl, files through the operator."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from errata.resources import AdapterRevision, AnyResource, ModelSource, RepairRequest
from errata.store import Area
from errata.store.manifest import Entry, Manifest
from errata_cli.export.source import damaged, require_space
from errata_cli.kubectl import Cut, Kubectl
from errata_cli.operate import cluster

# Requests last, so that a deletion between the lists shows.
_KINDS = (ModelSource, AdapterRevision, RepairRequest)
_CHUNK = 2**20


@dataclass(frozen=True)
class Cluster:
    model: str
    kubectl: Kubectl

    def resources(self) -> Sequence[AnyResource]:
        return cluster.read(self.kubectl, *_KINDS)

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
