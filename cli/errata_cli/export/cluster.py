"""A cluster as the source of an export: resources through kubectl, files through the operator."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from errata import transfer
from errata.resources import AdapterRevision, AnyResource, ModelSource, RepairRequest
from errata.steps import StepError
from errata.store import Area
from errata.store.manifest import Manifest
from errata_cli.export.source import damaged, require_space
from errata_cli.kubectl import Cut, Kubectl
from errata_cli.operate import cluster

# Requests last, so that a deletion between the lists shows.
_KINDS = (ModelSource, AdapterRevision, RepairRequest)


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
                files = Manifest.model_validate_json(pipes.stdout.readline(transfer.CHUNK)).files
            except ValidationError:
                raise Cut from None
            require_space(work, sum(entry.size for entry in files.values()))
            for file, entry in files.items():
                (target := work / area / file).parent.mkdir(parents=True, exist_ok=True)
                try:
                    with target.open("xb") as copy:
                        transfer.copy(pipes.stdout, copy, entry, file)
                except EOFError:
                    raise Cut from None
                except StepError:
                    raise damaged(target.name) from None
        return work / area
