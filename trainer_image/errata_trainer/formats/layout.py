"""What the prepare step needs of each form that a checkpoint comes in."""

import hashlib
from abc import ABC, abstractmethod
from pathlib import Path

from errata.resources import EngineName, Unrepairable
from errata.store import CHECKPOINT
from errata_trainer.sources.source import Source
from errata_trainer.tokens.chat import Chat


class Layout(ABC):
    """Making one reads the small part of the source: most findings need none of its gigabytes."""

    architecture: str
    template: str | None = None
    chat: Chat | None = None
    """Unless its tokenizer or template is one that Errata cannot run."""
    unrepairable: Unrepairable | None = None
    engines: list[EngineName] | None = None

    def __init__(self, source: Source, staged: Path) -> None:
        self.source, self.staged, self.directory = source, staged, staged / CHECKPOINT
        self.directory.mkdir(parents=True)

    @abstractmethod
    def fetch(self) -> str:
        """Fetch the weights, and return the fingerprint."""

    @abstractmethod
    def convert(self) -> None:
        """Add the other form, if there can be one."""

    @property
    def can_think(self) -> bool:
        if self.chat:
            return self.chat.can_think
        return all(word in (self.template or "") for word in ("enable_thinking", "<think>"))

    @property
    def template_digest(self) -> str | None:
        return hashlib.sha256(self.template.encode()).hexdigest() if self.template else None
