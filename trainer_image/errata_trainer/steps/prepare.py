"""The prepare step: fetch a checkpoint, convert it, and cache what training reuses."""

import os
from fnmatch import fnmatch
from pathlib import Path

from errata.engines.ollama import MODELFILE
from errata.engines.traits import TRAITS
from errata.families import unusual_projection
from errata.resources import Base, EngineName
from errata.steps import PROTECT_LATER_VARIABLE, Prepared, PrepareTask
from errata.store import BASE_GGUF, CHECKPOINT, Store
from errata_trainer import checkpoint
from errata_trainer.fitting import protected
from errata_trainer.fitting.device import best_device
from errata_trainer.fitting.network import Network
from errata_trainer.formats.embedding_layout import EmbeddingLayout, embedding_modules
from errata_trainer.formats.gguf_layout import GgufLayout
from errata_trainer.formats.layout import Layout
from errata_trainer.formats.modelfile import modelfile
from errata_trainer.formats.safetensors_layout import SafetensorsLayout
from errata_trainer.sizing import require_room
from errata_trainer.sources import open_source
from errata_trainer.sources.source import Source
from errata_trainer.tokens.chat import Chat


def prepare(task: PrepareTask, store: Store, scratch: Path) -> Prepared:
    staged = scratch / "base"
    source = open_source(task.uri, scratch, task.commit)
    layout = _layout(source, staged)
    _require_engine(task.engine, layout)
    require_room(staged, layout.sizes())
    fingerprint = layout.fetch()
    _require_engine(task.engine, layout)  # A GGUF's rope factors are among its weights.
    config = checkpoint.read_json(layout.directory / "config.json")
    positions = checkpoint.positions(layout.directory)

    stored = fingerprint in store.names("bases")
    if not stored or _lacks_files(store, fingerprint, layout):
        layout.convert()
        if chat := layout.chat:
            (staged / MODELFILE).write_text(modelfile(chat).model_dump_json(), encoding="utf-8")
            if not layout.unrepairable:
                network = Network(layout.directory, best_device())
                if not os.environ.get(PROTECT_LATER_VARIABLE):
                    protected.save(staged / protected.FILE, chat, network)
        if stored:
            store.remove("bases", fingerprint)  # Its engines keep the files that they have open.
        store.publish(staged, "bases", fingerprint)
    base = Base(
        uri=task.uri,
        fingerprint=fingerprint,
        architecture=layout.architecture,
        commit=source.commit,
        can_think=layout.can_think,
        always_thinks=layout.always_thinks,
        reasoning_format=layout.reasoning_format,
        template_digest=layout.template_digest,
        tool_format=layout.tool_format,
        embedding_tokens=layout.embedding_tokens,
        positions=positions,
        adapted_projection=unusual_projection(config),
        engines=layout.engines,
        unrepairable=layout.unrepairable,
    )
    return Prepared(base=base)


def protect(store: Store, fingerprint: str) -> None:
    """Measures the protected prompts on a base whose prepare step left that for later."""
    directory = store.path("bases", fingerprint) / CHECKPOINT
    protected.directory(store, fingerprint, Chat(directory), Network(directory, best_device()))


def _lacks_files(store: Store, fingerprint: str, layout: Layout) -> bool:
    """Returns whether the stored base lacks files that this release can make.

    That happens if an earlier release could not repair or convert it.
    """
    files = store.manifest("bases", fingerprint).files
    weights = any(fnmatch(name, f"{CHECKPOINT}/*.safetensors") for name in files)
    if not (layout.unrepairable or (weights and MODELFILE in files)):
        return True
    return BASE_GGUF not in files and _is_served_as(layout, "gguf")


def _is_served_as(layout: Layout, base_format: str) -> bool:
    return any(TRAITS[engine].base_format == base_format for engine in layout.engines or TRAITS)


def _layout(source: Source, staged: Path) -> Layout:
    if source.file:
        return GgufLayout(source, source.file, staged)
    if modules := embedding_modules(source):
        return EmbeddingLayout(source, modules, staged)
    return SafetensorsLayout(source, staged)


def _require_engine(engine: EngineName, layout: Layout) -> None:
    if layout.engines is None or engine in layout.engines:
        return
    advice = f"Set runtime.engine to {' or '.join(layout.engines)}"
    if layout.embedding_tokens:
        cause = "An embedding model is served in the form that it comes in."
    elif layout.unrepairable:
        cause, advice = layout.unrepairable.message, f"{advice}, to serve it without repairs"
    else:
        cause = "Its tokenizer has no scores, so only llama.cpp's rules can split its text."
    if _is_served_as(layout, "safetensors"):
        advice += ", or name a GGUF file of it"
    raise checkpoint.unsupported(f"{engine} cannot load this checkpoint. {cause} {advice}.")
