"""Checks of a model on the hub: whether it can be repaired and what it needs.

Only its small files are fetched.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from errata.engines.traits import DEFAULT_ENGINE, TRAITS
from errata.resources import Serving, Unrepairable
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata_cli.doctor.findings import Finding, fault, ok, warning
from errata_trainer import checkpoint
from errata_trainer.checkpoint import NotRepairable, read_json
from errata_trainer.formats import listed
from errata_trainer.sizing import Sizes, amount, gguf_family
from errata_trainer.sources.source import Source

*_OTHER_ENGINES, _LAST_ENGINE = (traits.title for traits in TRAITS.values())
_ENGINES = f"{', '.join(_OTHER_ENGINES)} and {_LAST_ENGINE}"
_SLOTS = TRAITS[DEFAULT_ENGINE].slots
_SMALL_FILES = ("config.json", "tokenizer_config.json", "chat_template.jinja", checkpoint.INDEX)


@dataclass(frozen=True)
class _Survey:
    architecture: str
    sizes: Sizes
    unrepairable: Unrepairable | None
    own_code: bool = False


def check(uri: str) -> Iterator[Finding]:
    from huggingface_hub.utils.tqdm import disable_progress_bars

    from errata_trainer.sources import open_source

    disable_progress_bars()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            source = open_source(uri, Path(scratch))
            survey = (
                _of_gguf(source, source.file)
                if source.file
                else _of_checkpoint(source, Path(scratch))
            )
        except StepError as error:
            again = "Try again. HF_ENDPOINT names a mirror of the hub."
            mend = "Mend that, or name another model. See docs/modelsource.md#sources."
            yield fault("source", str(error), mend if error.failure.permanent else again)
            return
    sizes = survey.sizes
    count = f"about {sizes.parameters / 1e9:,.2f} billion parameters"
    yield ok("source", f"{survey.architecture}, with {count}, at commit {source.commit}.")
    if survey.own_code:
        message = "It brings its own model code, which Errata never runs."
        yield warning("code", message, "It is refused unless Transformers has that model built in.")
    if why := survey.unrepairable:
        engines = "llama.cpp, Ollama or LM Studio" if source.file else "vLLM"
        yield fault("repairs", why.message, f"Name another model, or let {engines} only serve it.")
    else:
        yield ok("repairs", f"It can be repaired on {_ENGINES}. The prepare step confirms that.")
    yield ok("disk", f"The store needs about {amount(sizes.store)} for it.")
    yield from _memory(sizes, repairable=not why)


def _memory(sizes: Sizes, *, repairable: bool) -> Iterator[Finding]:
    tokens = Serving().context_size
    context = tokens * sizes.cache_per_token
    if sizes.gguf:
        yield ok(
            "memory",
            f"llama.cpp or Ollama needs about {amount(sizes.gguf + _SLOTS * context)}, of which "
            f"{amount(_SLOTS * context)} hold {_SLOTS} contexts of {tokens:,} tokens.",
        )
    if sizes.checkpoint:
        yield ok(
            "memory",
            f"vLLM needs at least {amount(sizes.checkpoint + context)}, with one such context."
            if sizes.gguf
            else f"vLLM needs at least {amount(sizes.checkpoint + context)}.",
        )
    if repairable:
        yield ok("memory", f"The prepare and train steps need about {amount(sizes.training)}.")


def _of_checkpoint(source: Source, directory: Path) -> _Survey:
    present = source.listing()
    if "config.json" not in present:
        raise checkpoint.missing("config.json", present)
    source.fetch(_SMALL_FILES, directory)
    config, files = read_json(directory / "config.json"), checkpoint.weight_files(directory)
    if absent := [name for name in files if name not in present]:
        raise checkpoint.missing(absent[0], present)
    why = None
    try:
        if "modules.json" in present:
            raise NotRepairable(Reason.EMBEDDING_MODEL, "It is an embedding model.")
        listed.require_ropes(listed.require_family(config), config)
        if "tokenizer.json" not in present:
            raise NotRepairable(
                Reason.UNSUPPORTED_TOKENIZER, "The checkpoint has no tokenizer.json."
            )
        checkpoint.read_template(directory)
    except NotRepairable as finding:
        why = finding.why
    sizes = Sizes.of_checkpoint(config, sum(map(source.size, files)), converted=not why)
    return _Survey(listed.claimed_name(config), sizes, why, bool(config.get("auto_map")))


def _of_gguf(source: Source, name: str) -> _Survey:
    from errata_trainer.formats.from_gguf.parts import Parts  # It needs the local extra.

    header, why = Parts(source, name).header, None
    listed.require_gguf_model(header, name)
    if gguf_family(header.architecture) is None:
        why = listed.not_listed(header.architecture).why
    elif not header.metadata.get("tokenizer.chat_template"):
        why = Unrepairable(reason=Reason.UNSUPPORTED_TEMPLATE, message="It has no chat template.")
    return _Survey(header.architecture, Sizes.of_gguf(header, dequantised=not why), why)
