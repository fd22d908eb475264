"""The title and lines of a text, Markdown, HTML or PDF document."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from pypdf import PageObject, PdfReader
from pypdf.errors import FileNotDecryptedError

from errata.errors import ErrataError
from errata.inputs.decoding import DecodingError, decode
from errata_trainer.evidence.formats import markup
from errata_trainer.evidence.formats.markup import Line
from errata_trainer.evidence.formats.wrapping import tidy, unwrap

_HTML, _MARKDOWN = (".html", ".htm", ".xhtml"), (".md", ".markdown", ".mdx")
SUFFIXES = ("", ".txt", ".text", ".rst", ".pdf", *_HTML, *_MARKDOWN)
MOST_PAGES, MOST_PAGE_BYTES, MOST_PDF_CHARACTERS = 5_000, 4 << 20, 16_000_000
# Each element or mark costs about a kilobyte of memory while its document is read.
MOST_ELEMENTS, MOST_MARKS = 250_000, 1_000_000
_CROWDED = f"has more than {MOST_ELEMENTS:,} lines, cells and other elements. Split it"

_RICH = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
# Plain text has headings, lists and tables too, but its * and < are only characters.
_PLAIN = MarkdownIt("zero", {"breaks": True})
_PLAIN.enable(["heading", "lheading", "list", "table", "hr", "newline"])
_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?=[\w-]+ *[:=])(.*?)\n(?:\1|\.\.\.)[ \t]*$", re.S | re.M
)
_TITLE = re.compile(r"^title *[:=](.*)", re.I | re.M)
_PAGE_NUMBER = re.compile(r"(?:page |- ?)?(\d{1,4})(?: ?(?:of|/) ?\d+| ?-)?", re.I)


class UnreadableError(ErrataError):
    """A document cannot be read. The message says why, and is worded to follow its name."""


@dataclass(frozen=True)
class Outline:
    """A document as a title and lines of text."""

    title: str
    lines: list[Line]
    surely_shown: bool = True
    """False if some of it may be hidden from those who open the document."""


def _stop_in_time(state: StateBlock, *_: object) -> bool:
    """A Markdown rule that never matches, but stops a document that has too many elements.

    An element takes at most five tokens.
    """
    if len(state.tokens) > 5 * MOST_ELEMENTS:
        raise UnreadableError(_CROWDED)
    return False


for _parser in (_RICH, _PLAIN):
    # The rule is listed as one that can end a quotation, because a table tries those at each row.
    _parser.block.ruler.before("table", "limit", _stop_in_time, {"alt": ["blockquote"]})


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def of_file(name: str, content: bytes) -> Outline:
    if suffix(name) == ".pdf" or content.startswith(b"%PDF-"):
        return _pdf(content)
    try:
        text = decode(content, mend=True).text
    except DecodingError as error:
        raise UnreadableError(f"cannot be read: {error}") from error
    return of_text(name, text)


def of_text(name: str, text: str) -> Outline:
    text = re.sub(r"\r\n?|\f", "\n", text.removeprefix("\ufeff"))
    title = ""
    if suffix(name) not in _HTML and not re.match(r"\s*<(!doctype html|html)", text, re.I):
        if matter := _FRONT_MATTER.match(text):
            stated = _TITLE.search(matter[2])
            title, text = tidy(stated[1]).strip("\"'") if stated else "", text[matter.end() :]
        rich = suffix(name) in _MARKDOWN
        if sum(map(text.count, "\n|*_~`[<&\\" if rich else "\n|")) > MOST_MARKS:
            raise UnreadableError(f"has more than {MOST_MARKS:,} line ends and marks. Split it")
        text = (_RICH if rich else _PLAIN).render(text)
    if text.count("<") - text.count("</") > MOST_ELEMENTS:
        raise UnreadableError(_CROWDED)
    try:
        shown, lines, surely_shown = markup.read(text)
    except RecursionError:
        raise UnreadableError("has elements nested too deeply") from None
    return Outline(title or shown, lines, surely_shown)


def _pdf(content: bytes) -> Outline:
    try:
        pdf = PdfReader(io.BytesIO(content))
        if len(pdf.pages) > MOST_PAGES:
            raise UnreadableError(f"has more than {MOST_PAGES:,} pages. Split it")
        pages = list(_pages(pdf))
        invisible = any(map(_has_invisible_text, pdf.pages))
        title = str(pdf.metadata.title or "") if pdf.metadata else ""
    except FileNotDecryptedError:
        raise UnreadableError("needs a password. Save it without one") from None
    except UnreadableError:
        raise
    except Exception as error:  # A damaged file makes pypdf raise almost anything.
        raise UnreadableError(f"is damaged or is no PDF ({error})") from error
    if not any(pages):
        raise UnreadableError("has no text. If it is a scan, run OCR on it")
    lines = [Line(text) for text in unwrap("\n".join(_bodies(pages)))]
    return Outline(tidy(title), lines, surely_shown=not invisible)


def _has_invisible_text(page: PageObject) -> bool:
    """Returns whether a page has text in rendering mode 3, which is hidden or is OCR's guess."""
    content = page.get_contents()
    return content is not None and bool(re.search(rb"\b3\s+Tr\b", content.get_data()))


def _pages(pdf: PdfReader) -> Iterator[list[str]]:
    """Yields each page's lines, within limits.

    Pages are compressed and can share their content, so the file's size bounds neither a page nor
    the whole text.
    """
    characters = lines = 0
    for page in pdf.pages:
        if (content := page.get_contents()) is not None and len(
            content.get_data()
        ) > MOST_PAGE_BYTES:
            raise UnreadableError(f"has a page of more than {MOST_PAGE_BYTES >> 20} MiB of drawing")
        text = page.extract_text().strip()
        characters, lines = characters + len(text), lines + text.count("\n") + 1
        if characters > MOST_PDF_CHARACTERS or lines > MOST_MARKS:
            most = f"{MOST_PDF_CHARACTERS:,} characters or {MOST_MARKS:,} lines"
            raise UnreadableError(f"has more than {most}. Split it")
        yield text.splitlines()


def _bodies(pages: list[list[str]]) -> list[str]:
    """Returns the pages' lines, less page numbers and running heads.

    Those would land in the middle of a sentence.
    """
    edges = Counter(line for page in pages for line in {*page[:2], *page[-2:]})
    common = (line for line, count in edges.items() if count > max(1, len(pages) / 2))
    running = {line for line in common if len(pages) > 3 or not line.endswith(".")}
    kept = []
    for number, page in enumerate(pages):
        for index, line in enumerate(page):
            counted = index in (0, len(page) - 1) and _PAGE_NUMBER.fullmatch(line.strip())
            repeated = line in running and not (number == 0 and index < 2)
            if not (repeated or (counted and int(counted[1]) <= number + 1)):
                kept.append(line)
    return kept
