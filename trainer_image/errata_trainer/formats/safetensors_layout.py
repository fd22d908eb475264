"""A source that is a safetensors checkpoint. It is kept as it is, and converted to GGUF."""

from contextlib import suppress
from pathlib import Path

from errata.steps import StepError
from errata.store import BASE_GGUF
from errata_trainer import checkpoint
from errata_trainer.checkpoint import NotRepairable
from errata_trainer.formats.architecture import Architecture, claimed_name
from errata_trainer.formats.convert import Conversion
from errata_trainer.formats.layout import Layout
from errata_trainer.formats.weights import map_files
from errata_trainer.sources.source import Source
from errata_trainer.tokens.chat import Chat, read_template


class SafetensorsLayout(Layout):
    def __init__(self, source: Source, staged: Path) -> None:
        super().__init__(source, staged)
        self._require("config.json")
        source.fetch(checkpoint.DESCRIPTIONS, self.directory)
        self.architecture = claimed_name(self.directory)
        with suppress(StepError):
            self.template = read_template(self.directory)
            self.tool_template = read_template(self.directory, "tool_use")
        try:
            self._read()
        except NotRepairable as finding:
            self.unrepairable, self.engines = finding.why, ["vllm"]
            source.fetch(checkpoint.FOR_VLLM, self.directory)
        self._weights = checkpoint.weight_files(self.directory)
        self._require(*self._weights)

    def _read(self) -> None:
        if not set(checkpoint.OTHER_TOKENIZERS) & set(self.source.listing()):
            self._require("tokenizer.json")
        self._model = Architecture(self.directory)
        self.architecture = self._model.name
        if self._model.wrapped:  # vLLM loads the image processor too.
            self.source.fetch(checkpoint.FOR_VLLM, self.directory)
        if not (self.directory / "tokenizer.json").exists():
            raise NotRepairable("UnsupportedTokenizer", "The checkpoint has no tokenizer.json.")
        self.chat = Chat(self.directory)
        checkpoint.require_rows(self.chat.vocabulary.size, self._model.config.vocab_size)

    def fetch(self) -> str:
        self.source.fetch(self._weights, self.directory)
        return checkpoint.fingerprint(self.directory)

    def convert(self) -> None:
        if self.chat:
            Conversion(self.directory, self._model).write(self.chat, self.staged / BASE_GGUF)
        else:
            map_files(self.directory)  # To refuse a damaged file now, and by its name.
