"""A request's own documents and a model's library, read and indexed."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from errata import steps
from errata.errors import ErrataError
from errata.resources import Document, Library
from errata.steps import StepError
from errata.store import Store
from errata.store.directory import LIBRARY, File, files
from errata_trainer.evidence import formats
from errata_trainer.evidence.formats import Outline, UnreadableError
from errata_trainer.evidence.matching import Index
from errata_trainer.evidence.passages import Passage, cut
from errata_trainer.evidence.terms import listed

log = logging.getLogger(__name__)

MOST_FILES = 20_000
MOST_PDF_BYTES, MOST_TEXT_BYTES, MOST_BYTES = 100 << 20, 16 << 20, 2 << 30
MOST_CHARACTERS, MOST_PASSAGES = 20_000_000, 250_000


@dataclass
class DocumentSet:
    """The searchable passages of some documents, and the errors met in reading them."""

    index: Index = field(default_factory=lambda: Index([]))
    errors: list[str] = field(default_factory=list)
    unavailable: str | None = None
    """Why the documents as a whole cannot be searched, if they cannot."""


class _UnavailableError(ErrataError):
    pass


def inline(documents: Sequence[Document]) -> DocumentSet:
    """Indexes the documents that a request itself holds."""
    errors: list[str] = []
    passages = []
    names = [document.name for document in documents]
    for number, document in enumerate(documents, 1):
        name = document.name
        source = f"{name} ({number})" if names.count(name) > 1 else name
        passages += _passages(source, name, partial(formats.of_text, name, document.text), errors)
    return DocumentSet(Index(passages), errors)


def library(configured: Library, store: Store) -> DocumentSet:
    """Indexes the model's library: its ConfigMaps, and its folders in the store."""
    errors: list[str] = []
    try:
        return DocumentSet(Index(_read(_listing(configured, store), errors)), errors)
    except _UnavailableError as error:
        return DocumentSet(errors=errors, unavailable=str(error))
    except (StepError, OSError) as error:
        cause = error.failure.message if isinstance(error, StepError) else f"{error}."
        return DocumentSet(errors=errors, unavailable=f"The library cannot be read. {cause}")


@dataclass(frozen=True)
class _Part:
    """One ConfigMap or folder of the library."""

    prefix: str
    """What the names of its files begin with in a status."""
    description: str
    files: list[File]


def _listing(configured: Library, store: Store) -> list[_Part]:
    def part(prefix: str, description: str, found: Iterable[File]) -> _Part:
        documents = (file for file in found if formats.suffix(file.name) not in listed("assets"))
        ordered = sorted(islice(documents, MOST_FILES + 1), key=lambda file: file.name)
        return _Part(prefix, description, ordered)

    parts = [
        part(name, f"ConfigMap {name}", files(Path(steps.LIBRARY_MOUNT, name)))
        for name in dict.fromkeys(configured.config_maps)
    ] + [
        part(name, f"folder {LIBRARY}/{name} in the store", store.library(name))
        for name in dict.fromkeys(folder.rstrip("/") for folder in configured.folders)
    ]
    everything = [file for listing in parts for file in listing.files]
    if len(everything) > MOST_FILES:
        raise _too_large(f"{MOST_FILES:,} files")
    if sum(file.size for file in everything if not _refusal(file)) > MOST_BYTES:
        raise _too_large(f"{MOST_BYTES >> 30} GiB of documents")
    if empty := [listing.description for listing in parts if not listing.files]:
        raise _UnavailableError(
            f"The library's {empty[0]} is missing or empty. Put documents there, or take it out "
            "of the ModelSource's spec.evidence.library."
        )
    return parts


def _read(parts: list[_Part], errors: list[str]) -> list[Passage]:
    passages: list[Passage] = []
    characters = 0
    for part in parts:
        before = len(passages)
        for file in part.files:
            source = f"{part.prefix}/{file.name}"
            found = _passages(source, file.name, partial(_outline, file), errors)
            passages += found
            characters += sum(len(passage.shown) for passage in found)
            # A library that is too large is refused whole. Reading only a part could miss the
            # document that disagrees.
            if characters > MOST_CHARACTERS:
                raise _too_large(f"{MOST_CHARACTERS:,} characters of text")
            if len(passages) > MOST_PASSAGES:
                raise _too_large(f"{MOST_PASSAGES:,} passages and rows of tables")
        if len(passages) == before:
            raise _UnavailableError(
                f"No file can be read in the library's {part.description}. {errors[-1]}"
            )
    return passages


def _too_large(limit: str) -> _UnavailableError:
    return _UnavailableError(
        f"The library has more than {limit}. Name fewer or smaller folders in the ModelSource's "
        "spec.evidence.library."
    )


def _refusal(file: File) -> str | None:
    suffix = formats.suffix(file.name)
    if suffix not in formats.SUFFIXES:
        return "is not a .txt, .md, .html or .pdf file. Save it as one"
    limit = MOST_PDF_BYTES if suffix == ".pdf" else MOST_TEXT_BYTES
    return f"is larger than {limit >> 20} MiB. Split it" if file.size > limit else None


def _outline(file: File) -> Outline:
    if refusal := _refusal(file):
        raise UnreadableError(refusal)
    try:
        return formats.of_file(file.name, file.read())
    except OSError as error:
        raise UnreadableError(f"cannot be opened ({error.strerror})") from error


def _passages(
    source: str, name: str, outline: Callable[[], Outline], errors: list[str]
) -> list[Passage]:
    suffix = formats.suffix(name)
    label = name[: -len(suffix)] if suffix and suffix in formats.SUFFIXES else name
    try:
        if passages := cut(source, label, outline()):
            return passages
        errors.append(f"{source} has no text.")
    except UnreadableError as error:
        errors.append(f"{source} {error}.")
    except (StepError, MemoryError):
        raise
    except Exception as error:
        log.exception("Could not read %s", source)
        errors.append(f"{source} cannot be read ({type(error).__name__}).")
    return []
