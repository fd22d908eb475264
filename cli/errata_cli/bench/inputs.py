"""The model and the facts that a benchmark runs on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from errata.inputs import manifests
from errata.repair.rows import Row
from errata.resources import ModelSource, RepairRequestSpec
from errata.text import normalise
from errata_cli.errors import CommandError
from errata_cli.rows import importing, reading

_BUILT_IN = Path(__file__).with_name("facts.yaml")
# The others could hold answers back, or read the user's documents.
_MEASURED = {"source", "runtime", "training", "validation"}


@dataclass(frozen=True, eq=False)
class Fact:
    """A question and its answer, with the wordings that are held back to test the repair."""

    row: Row
    """What is sent: never the paraphrases."""
    answer: str
    unseen: list[str]
    near_misses: list[str]

    @property
    def name(self) -> str:
        return self.row.stable_name

    @property
    def spec(self) -> RepairRequestSpec:
        return self.row.spec


def model(source: str, engine: str | None) -> ModelSource:
    """Makes the model to measure from a file with one ModelSource, or from a source's URI."""
    name, spec = "chat", dict[str, Any](source={"uri": source})
    try:
        if "://" not in source:
            found = [
                resource
                for resource in manifests.read(Path(source))
                if isinstance(resource, ModelSource)
            ]
            if len(found) != 1:
                raise CommandError(f"{source} must hold one ModelSource, not {len(found)}")
            name = found[0].name
            spec = found[0].spec.model_dump(mode="json", include=_MEASURED, exclude_none=True)
        if engine:
            spec["runtime"] = spec.get("runtime", {}) | {"engine": engine}
        return ModelSource.model_validate({"metadata": {"name": name}, "spec": spec})
    except manifests.ManifestError as error:
        raise CommandError(str(error)) from error
    except ValidationError as error:
        raise CommandError(manifests.explain(error)) from error


def facts(path: Path | None, name: str) -> list[Fact]:
    """Reads the facts. Rows that cannot be used are reported, and left out."""
    sheet, found = reading.read([path or _BUILT_IN], name, lambda: name, more=["nearmisses"]), []
    asked = {normalise(entry.row.spec.question) for entry in sheet.entries}
    for entry in sheet.entries:
        spec, near = entry.row.spec, entry.more.get("nearmisses", [])
        near = [miss.get("question") if isinstance(miss, dict) else miss for miss in near]
        if spec.answer is None:
            sheet.problems.append(f"{entry.where}: a benchmark needs the answer")
        elif not all(isinstance(miss, str) for miss in near):
            sheet.problems.append(f"{entry.where}: near_misses must be questions")
        else:
            sent = RepairRequestSpec(
                model=name,
                question=spec.question,
                answer=spec.answer,
                context=spec.context,
                thinking=spec.thinking,
            )
            unseen, near = (_other_than(asked, wordings) for wordings in (spec.paraphrases, near))
            found.append(Fact(Row(spec=sent), spec.answer, unseen, near))
    importing.report(sheet)
    return found


def _other_than(asked: set[str], wordings: list[str]) -> list[str]:
    """Removes repeats, and wordings that are trained, which are neither unseen nor near misses."""
    distinct = {normalise(wording): wording for wording in wordings}
    return [wording for plain, wording in distinct.items() if plain not in asked]
