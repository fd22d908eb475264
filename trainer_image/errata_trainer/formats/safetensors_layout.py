"""A source that is a safetensors checkpoint. It is kept as it is, and converted to GGUF."""

from contextlib import suppress
from pathlib import Path

from errata.engines.traits import engines_that_load
from errata.families import quantisation_of
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata.store import BASE_GGUF
from errata_trainer import checkpoint
from errata_trainer.checkpoint import NotRepairable, read_template
from errata_trainer.formats.architecture import COMMONEST, Architecture
from errata_trainer.formats.convert import Conversion
from errata_trainer.formats.layout import Layout
from errata_trainer.formats.listed import claimed_name
from errata_trainer.formats.weights import map_files, refuse_unreadable
from errata_trainer.sizing import Sizes
from errata_trainer.sources.source import Source
from errata_trainer.tokens.chat import Chat


class SafetensorsLayout(Layout):
    def __init__(self, source: Source, staged: Path) -> None:
        super().__init__(source, staged)
        self._require("config.json")
        source.fetch(checkpoint.DESCRIPTIONS, self.directory)
        config = checkpoint.read_json(self.directory / "config.json")
        self.architecture = claimed_name(config)
        with suppress(StepError):
            self.template = read_template(self.directory)
            self.tool_template = read_template(self.directory, "tool_use")
        self._quantised = quantisation_of(config) is not None
        try:
            self._read()
        except NotRepairable as finding:
            self._only_served(finding)
        # vLLM needs more files for some models, such as a vision model's image processor.
        if self.unrepairable or self._quantised or config.get("model_type") not in COMMONEST:
            source.fetch(checkpoint.FOR_VLLM, self.directory)
        self._weights = checkpoint.weight_files(self.directory)
        self._require(*self._weights)

    def _read(self) -> None:
        if not set(checkpoint.OTHER_TOKENIZERS) & set(self.source.listing()):
            self._require("tokenizer.json")
        self._model = Architecture(self.directory)
        self.architecture = self._model.name
        if not (self.directory / "tokenizer.json").exists():
            raise NotRepairable(
                Reason.UNSUPPORTED_TOKENIZER, "The checkpoint has no tokenizer.json."
            )
        self.chat = Chat(self.directory)
        checkpoint.require_rows(self.chat.vocabulary.size, self._model.config.vocab_size)

    def sizes(self) -> Sizes:
        config = checkpoint.read_json(self.directory / "config.json")
        size = sum(map(self.source.size, self._weights))
        return Sizes.of_checkpoint(config, size, converted=not self.unrepairable)

    def fetch(self) -> str:
        self.source.fetch(self._weights, self.directory)
        if self._quantised and not self.unrepairable:
            try:
                refuse_unreadable(self.directory, self._model)
            except NotRepairable as finding:
                self._only_served(finding)
        return checkpoint.fingerprint(self.directory)

    def convert(self) -> None:
        if self.chat:
            Conversion(self.directory, self._model).write(self.chat, self.staged / BASE_GGUF)
        else:
            map_files(self.directory)  # To refuse a damaged file now, and by its name.

    def _only_served(self, finding: NotRepairable) -> None:
        """Records that the model can be served as it is, but not repaired."""
        self.unrepairable, self.chat = finding.why, None
        self.engines = engines_that_load("safetensors")
