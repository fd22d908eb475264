"""What `backup` and `restore` print at the end, above all what a backup does not hold."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.filesize import decimal

from errata.resources import ModelSource, Pod
from errata.transfer import Contents, StoredDirectory
from errata_cli.backup.archive import Archive, Index
from errata_cli.backup.installation import Installation
from errata_cli.backup.saved import SavedModel
from errata_cli.output.terminal import counted

_HISTORY = {
    "restored": "The history and the reviews are restored.",
    "off": "The history was NOT restored: it is switched off here.",
    None: "No history was restored.",
}


def config_maps(models: Sequence[SavedModel]) -> list[str]:
    return sorted({name for m in _sources(models) for name in m.spec.evidence.library.config_maps})


def folders(models: Sequence[SavedModel]) -> list[str]:
    return sorted({name for m in _sources(models) for name in m.spec.evidence.library.folders})


def copying(model: str, parcel: StoredDirectory) -> str:
    size = sum(entry.size for entry in parcel.manifest.files.values())
    return f"Copying a base of {model} ({decimal(size)})"


def after_backup(path: Path, index: Index, models: Sequence[SavedModel]) -> str:
    absent = [
        "the gateway's keys and the chart's values",
        *(f"Secret {name}" for name in _secrets(models)),
        *(f"the library's folder {name}" for name in folders(models)),
        *(
            f"the base of {m.name}, which a restore fetches again"
            for m in _without_base(index, models)
        ),
        *(["the history and the reviews"] if index.history is None else []),
    ]
    private = "questions, answers and conversations" if index.history else "questions and answers"
    return "\n".join(
        [
            f"Wrote {path} ({decimal(path.stat().st_size)}).",
            *map(_summary, models),
            f"It holds {private}, and is not encrypted.",
            *_listed("It does not hold:", absent),
        ]
    )


def after_restore(
    installation: Installation,
    archive: Archive,
    restored: Sequence[SavedModel],
    stored: Contents,
    history: str | None,
    erased: int,
) -> str:
    models, index = archive.models, archive.index
    lacking = [
        *(f"Secret {name}" for name in installation.missing("secret", _secrets(models))),
        *(f"ConfigMap {name}" for name in installation.missing("configmap", config_maps(models))),
        *(f"the library's folder {name}" for name in folders(models) if name not in stored.folders),
    ]
    moment = f"the backup of {index.created_at:%Y-%m-%d %H:%M} UTC"
    before = [saved.name for saved in models if saved.name not in {r.name for r in restored}]
    return "\n".join(
        [
            f"Restored {moment}." if restored else f"No model was restored from {moment}.",
            *map(_summary, restored),
            *(f"  {name}: restored before, and left as it is now" for name in before),
            *(
                f"The base of {m.name} is fetched from {m.spec.source.uri}. If that has changed, "
                "its repairs are trained again."
                for m in _without_base(index, restored)
            ),
            *_erased(erased),
            _HISTORY[history],
            "Keys are not part of a backup: clients need this installation's.",
            *_listed("The models name these, which were not found here:", lacking),
        ]
    )


def _erased(count: int) -> list[str]:
    message = (
        f"Left out, because their conversations were erased since: {counted(count, 'repair')}."
    )
    return [message] if count else []


def _summary(saved: SavedModel) -> str:
    parts = counted(len(saved.requests), "request"), counted(len(saved.revisions), "revision")
    return f"  {saved.name}: {', '.join(parts)}{'' if saved.model else ', no ModelSource'}"


def _listed(heading: str, things: Sequence[str]) -> list[str]:
    return [heading, *(f"  {thing}" for thing in things)] if things else []


def _sources(models: Sequence[SavedModel]) -> Iterator[ModelSource]:
    return (saved.model for saved in models if saved.model)


def _without_base(index: Index, models: Sequence[SavedModel]) -> Iterator[ModelSource]:
    for model in _sources(models):
        if all(parcel.directory.area != "bases" for parcel in index.models[model.name].parcels):
            yield model


def _secrets(models: Sequence[SavedModel]) -> list[str]:
    names: list[str | None] = []
    for spec in (model.spec for model in _sources(models)):
        names += spec.source.token_secret, spec.source.s3_secret
        pods: list[Pod] = [spec.runtime, *(pod for _, pod in spec.steps if pod)]
        for pod in pods:
            names += (secret.name for secret in pod.image_pull_secrets or ())
            sources = (variable.value_from or {} for variable in pod.env or ())
            names += (source.get("secretKeyRef", {}).get("name") for source in sources)
    return sorted({name for name in names if name})
