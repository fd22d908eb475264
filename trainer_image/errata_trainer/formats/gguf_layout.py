"""A source that is a GGUF file. It is served as it is, and dequantised for training and vLLM."""

import shutil
from pathlib import Path

import gguf

from errata.engines.traits import engines_that_load
from errata.gguf.file import Header
from errata.resources import Unrepairable
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata.store import BASE_GGUF
from errata_trainer import checkpoint
from errata_trainer.checkpoint import NotRepairable, unsupported
from errata_trainer.formats.from_gguf import dequantise
from errata_trainer.formats.from_gguf.parts import Parts
from errata_trainer.formats.from_gguf.tokenizer import TEMPLATE_KEY, GgufTokenizer
from errata_trainer.formats.layout import Layout
from errata_trainer.formats.listed import gguf_tokens, require_gguf_model
from errata_trainer.sizing import Sizes
from errata_trainer.sources.source import Source

_GGUF_ENGINES = engines_that_load("gguf")
_EMBEDDING_ENGINES = engines_that_load("gguf", embedding=True)
_POOLING = (gguf.PoolingType.MEAN, gguf.PoolingType.CLS, gguf.PoolingType.LAST)


class GgufLayout(Layout):
    def __init__(self, source: Source, name: str, staged: Path) -> None:
        super().__init__(source, staged)
        self._parts, self._file = Parts(source, name), staged / BASE_GGUF
        self._header = header = self._parts.header
        require_gguf_model(header, name)
        self._dequantised = True
        self.architecture = header.architecture
        if tokens := _embedding_tokens(header, name):
            self._embeds(tokens)
            self.engines, self._dequantised = _EMBEDDING_ENGINES, False
            self.directory.rmdir()
            return
        self.template = _text(header, TEMPLATE_KEY)
        self.tool_template = _text(header, f"{TEMPLATE_KEY}.tool_use")
        try:
            architecture = dequantise.describe(header, self.directory)
        except NotRepairable as finding:
            self._only_served(finding.why)
        else:
            self.architecture = architecture.name
            checkpoint.require_rows(len(gguf_tokens(header)), architecture.config.vocab_size)
        # The tokenizer is written even if the architecture cannot be repaired. Ollama's template
        # and the count of a prompt's tokens come from it.
        tokenizer = GgufTokenizer(header)
        try:
            self.chat = tokenizer.write(self.directory)
        except StepError as error:
            unusable = Unrepairable(reason=Reason.UNSUPPORTED_TEMPLATE, message=str(error))
            self._only_served(error.why if isinstance(error, NotRepairable) else unusable)
            shutil.rmtree(self.directory)
            return
        if tokenizer.merges_leftmost:  # vLLM would split text unlike the trainer.
            self.engines = _GGUF_ENGINES

    def sizes(self) -> Sizes:
        return Sizes.of_gguf(self._header, dequantised=self._dequantised)

    def fetch(self) -> str:
        self._parts.fetch(self._file)
        if self._dequantised:
            try:
                dequantise.add_rope_factors(self._header, self._file, self.directory)
            except NotRepairable as finding:
                self._only_served(finding.why)
        return checkpoint.fingerprint(self._file)

    def convert(self) -> None:
        if self._dequantised:
            dequantise.dequantise(self._header, self._file, self.directory)

    def _only_served(self, why: Unrepairable) -> None:
        """Records that the model can be served as it is, but not repaired."""
        self.unrepairable = self.unrepairable or why
        self.engines, self._dequantised = _GGUF_ENGINES, False


def _embedding_tokens(header: Header, name: str) -> int | None:
    """Returns the context size if the file is an embedding model: one that says how it pools."""
    keys = gguf.Keys.LLM.POOLING_TYPE, gguf.Keys.LLM.CONTEXT_LENGTH, gguf.Keys.Attention.CAUSAL
    pooling, tokens, causal = (
        header.metadata.get(key.format(arch=header.architecture)) for key in keys
    )
    if pooling in _POOLING and isinstance(tokens, int):
        _refuse_cased_word_pieces(header, name)
        return tokens
    # A diffusion model is not causal either, but it has a chat template.
    if pooling or (causal is False and not _text(header, TEMPLATE_KEY)):
        raise unsupported(
            f"{name} neither generates text nor gives one vector for a text. It may be a reranker, "
            "or an encoder that was converted without its pooling."
        )
    return None


def _refuse_cased_word_pieces(header: Header, name: str) -> None:
    """Refuses a cased BERT. Both engines put its text in lower case, which gives other vectors."""
    if _text(header, gguf.Keys.Tokenizer.MODEL) == "bert" and "\u2581A" in gguf_tokens(header):
        raise unsupported(
            f"{name} tells capital letters from small ones, and no engine does that for a GGUF "
            "file of BERT. Serve its sentence-transformers checkpoint on vLLM."
        )


def _text(header: Header, key: str) -> str | None:
    value = header.metadata.get(key)
    return value if isinstance(value, str) else None
