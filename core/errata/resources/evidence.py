"""Where the answer to a request may be found, and what was found there."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from errata.resources.common import Model, Name

# Never `.` or `..`, so that it cannot lead out of the library.
_FOLDER = r"^[A-Za-z0-9_][A-Za-z0-9_. -]*(/[A-Za-z0-9_][A-Za-z0-9_. -]*)*/?$"
DOCUMENTS_LENGTH = 100_000


class Document(Model):
    name: Annotated[str, Field(min_length=1, max_length=253)] = "document"
    """What status calls it. One that ends in .html or .md is read as HTML or Markdown."""
    text: Annotated[str, Field(max_length=DOCUMENTS_LENGTH)]
    """Its content."""


class Library(Model):
    config_maps: list[Name] = Field(default=[], max_length=16)
    """ConfigMaps whose keys are text, Markdown, HTML or PDF files. Only in a cluster."""
    folders: list[Annotated[str, Field(max_length=253, pattern=_FOLDER)]] = Field(
        default=[], max_length=16
    )
    """Folders of such files, under library/ in the store."""

    @property
    def configured(self) -> bool:
        return bool(self.config_maps or self.folders)


class Web(Model):
    enabled: bool = True
    """Search the web for an approved request that no note or document answers."""
    backends: list[Literal["duckduckgo", "yahoo", "startpage", "wikipedia", "grokipedia"]] = Field(
        default=[], max_length=5
    )
    """The search services that get the question. By default, any of them."""
    region: Annotated[str, Field(max_length=5, pattern=r"^[a-z]{2}-[a-z]{2}$")] = "us-en"
    """Country and language of the search."""


class Sources(Model):
    library: Library = Library()
    """The model's own documents."""
    web: Web = Web()
    """Web search."""


class Reading(Model):
    source: str
    """The note, a document's name, or a URL."""
    excerpt: str | None = None
    """The part of a document or page that was read."""
    quote: str | None = None
    """The sentence that holds the answer, copied from the source."""
    answer: str | None = None
    """The answer that it gives, if any."""
    sure: bool = False
    """Whether the readers are sure of that answer."""


class Outcome(StrEnum):
    FOUND = "Found"
    UNCERTAIN = "Uncertain"
    NOT_FOUND = "NotFound"
    INCONCLUSIVE = "Inconclusive"


class Evidence(Model):
    kind: Literal["answer", "note", "document", "web"]
    """The last kind of source that was consulted."""
    outcome: Outcome
    """Found, Uncertain (a person must confirm it), NotFound or Inconclusive (it is tried again)."""
    reason: str | None = None
    """Unless it was Found: why not, in one word."""
    message: str | None = None
    """Unless it was Found: why not, in a sentence."""
    answer: str | None = None
    """The answer that was found or is proposed."""
    quote: str | None = None
    """The sentence that holds it."""
    source: str | None = None
    """Where that sentence stands."""
    query: str | None = None
    """What was sent to the search services."""
    readings: list[Reading] = []
    """What each source said."""
    errors: list[str] = []
    """The searches that failed, and the documents that could not be read."""
