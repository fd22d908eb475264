"""What the prepare step needs of each form that a checkpoint comes in."""

import hashlib
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from errata.engines.tools import UNKNOWN_FORMAT
from errata.resources import EngineName, Unrepairable
from errata.resources.reasons import Reason
from errata.store import CHECKPOINT
from errata_trainer import checkpoint
from errata_trainer.formats.tool_formats import tool_format
from errata_trainer.sizing import Sizes
from errata_trainer.sources.source import Source
from errata_trainer.tokens.chat import Chat
from errata_trainer.tokens.template import Template, TemplateRefusedError

_EMBEDS = Unrepairable(reason=Reason.EMBEDDING_MODEL, message="It is an embedding model.")


class Layout(ABC):
    """One form that a checkpoint comes in: safetensors, a GGUF file, or an embedding model.

    The constructor reads only the source's small files, so that most refusals come before gigabytes
    are fetched.
    """

    architecture: str
    template: str | None = None
    tool_template: str | None = None
    """The template for requests with tools, if that is another one."""
    embedding_tokens: int | None = None
    chat: Chat | None = None
    """None if Errata cannot run the model's tokenizer or template."""
    unrepairable: Unrepairable | None = None
    engines: list[EngineName] | None = None

    def __init__(self, source: Source, staged: Path) -> None:
        self.source, self.staged, self.directory = source, staged, staged / CHECKPOINT
        self.directory.mkdir(parents=True)

    @abstractmethod
    def sizes(self) -> Sizes:
        """Estimates the model's sizes, before its weights are fetched."""

    @abstractmethod
    def fetch(self) -> str:
        """Fetch the weights, and return the fingerprint."""

    @abstractmethod
    def convert(self) -> None:
        """Writes the other form of the weights (GGUF or safetensors), if there can be one."""

    def _require(self, *names: str) -> None:
        present = self.source.listing()
        for name in names:
            if name not in present:
                raise checkpoint.missing(name, present)

    def _embeds(self, tokens: int) -> None:
        self.embedding_tokens, self.unrepairable = tokens, _EMBEDS

    @property
    def tool_format(self) -> str:
        return tool_format(self.tool_template or self.template or "")

    @cached_property
    def rendered(self) -> Template | None:
        """The template, if it renders a question. That needs no tokenizer."""
        if self.chat:
            return self.chat.template
        with suppress(TemplateRefusedError):
            return Template(self.template) if self.template else None
        return None

    @property
    def can_think(self) -> bool:
        return bool(self.rendered and self.rendered.can_think)

    @property
    def always_thinks(self) -> bool:
        return bool(self.rendered and self.rendered.always_thinks)

    @property
    def reasoning_format(self) -> str | None:
        if not (self.rendered and self.can_think):
            return None
        return self.rendered.frame.parser if self.rendered.frame else UNKNOWN_FORMAT

    @property
    def template_digest(self) -> str | None:
        return hashlib.sha256(self.template.encode()).hexdigest() if self.template else None
