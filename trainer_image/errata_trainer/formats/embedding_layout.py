"""A source that is a sentence-transformers checkpoint. It is kept as it is, for vLLM."""

import json
import re
from pathlib import Path

from errata.engines.traits import engines_that_load
from errata_trainer import checkpoint
from errata_trainer.checkpoint import invalid, read_json, unsupported
from errata_trainer.formats.architecture import refuse_own_code
from errata_trainer.formats.layout import Layout
from errata_trainer.formats.listed import claimed_name
from errata_trainer.formats.weights import map_files
from errata_trainer.sizing import Sizes
from errata_trainer.sources.source import Source

_MODULES, _SETTINGS = "modules.json", "sentence_bert_config.json"
_MOST_BYTES = 1 << 16
# The files in the folder of each module that vLLM computes. It would skip any other in silence.
_MODULE_FILES = {
    "Transformer": (),
    "Pooling": ("config.json",),
    "Dense": ("config.json", checkpoint.WEIGHTS),
    "Normalize": (),
}
_POOLING = ("cls", "cls_token", "mean", "mean_tokens", "lasttoken")


def embedding_modules(source: Source) -> list[tuple[str, str]]:
    """Returns each module's kind and folder, or nothing if the source is no embedding model."""
    if _MODULES not in source.listing():
        return []
    try:
        listed = json.loads(source.start(_MODULES, _MOST_BYTES)[0])
        modules = [(_kind(entry["type"]), str(entry["path"])) for entry in listed]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise invalid(
            f"{_MODULES} is not a list of modules, each with a type and a path."
        ) from error
    return modules if any(kind.endswith("Pooling") for kind, _ in modules) else []


def _kind(name: str) -> str:
    """Shortens a module's class name.

    One from another package is other code, and keeps its name.
    """
    return name.rpartition(".")[2] if name.startswith("sentence_transformers.") else name


class EmbeddingLayout(Layout):
    def __init__(self, source: Source, modules: list[tuple[str, str]], staged: Path) -> None:
        super().__init__(source, staged)
        self._require("config.json")
        described = (*checkpoint.DESCRIPTIONS, *checkpoint.FOR_VLLM, _MODULES, _SETTINGS)
        source.fetch((*described, "vocab.txt", "sentencepiece.bpe.model"), self.directory)
        config = read_json(self.directory / "config.json")
        self.architecture = claimed_name(config)
        refuse_own_code(config, "AutoModel")
        for kind, folder in modules:
            self._fetch_module(kind, folder)
        self._embeds(self._context())
        self.engines = engines_that_load("safetensors", embedding=True)
        self._weights = checkpoint.weight_files(self.directory)
        self._require(*self._weights)

    def _fetch_module(self, kind: str, folder: str) -> None:
        if kind not in _MODULE_FILES:
            raise unsupported(f"No engine computes the embedding model's module {kind[:100]}.")
        if not (names := _MODULE_FILES[kind]):
            return
        if not re.fullmatch(r"\w[\w.-]*", folder):
            raise invalid(f"{_MODULES} names {folder[:100]!r}, which is not a folder beside it.")
        target = self.directory / folder
        target.mkdir(exist_ok=True)
        self.source.fetch_folder(folder, names, target)
        for name in names:
            if not (target / name).exists():
                raise invalid(f"The source has no {folder}/{name}.")
        if kind == "Pooling":
            _require_one_pooling(target / "config.json")

    def _context(self) -> int:
        """Returns the longest input in tokens, as sentence-transformers works it out."""
        stated = read_json(self.directory / _SETTINGS).get("max_seq_length")
        limits = (
            read_json(self.directory / "config.json").get("max_position_embeddings"),
            read_json(self.directory / "tokenizer_config.json").get("model_max_length"),
        )
        tokens = stated or min((limit for limit in limits if type(limit) is int), default=None)
        if type(tokens) is not int or tokens < 1:
            raise invalid(f"{_SETTINGS} does not give the model's max_seq_length.")
        return tokens

    def sizes(self) -> Sizes:
        config = read_json(self.directory / "config.json")
        size = sum(map(self.source.size, self._weights))
        return Sizes.of_checkpoint(config, size, converted=False)

    def fetch(self) -> str:
        self.source.fetch(self._weights, self.directory)
        return checkpoint.fingerprint(self.directory)

    def convert(self) -> None:
        map_files(self.directory)  # To refuse a damaged file now, and by its name.


def _require_one_pooling(path: Path) -> None:
    settings, prefix = read_json(path), "pooling_mode_"
    modes = [
        name.removeprefix(prefix) for name in settings if name.startswith(prefix) and settings[name]
    ]
    modes = modes or [str(settings.get("pooling_mode"))]
    if len(modes) > 1 or modes[0] not in _POOLING:
        raise unsupported(
            "The embedding model must pool by the mean, the first token or the last token."
        )
