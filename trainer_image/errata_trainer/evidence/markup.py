"""The lines that an HTML page shows, each under its headings."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from bs4 import BeautifulSoup
from bs4.element import NavigableString, Tag
from soupsieve import SelectorSyntaxError

from errata_trainer.evidence.wrapping import tidy, unwrap

_UNSHOWN = {"head", "title", "script", "style", "template", "noscript", "iframe", "svg", "nav"}
_UNSHOWN |= {"select", "textarea", "del", "s", "strike"}
_INLINE = {"a", "abbr", "b", "bdi", "big", "cite", "code", "data", "dfn", "em", "font", "i", "img"}
_INLINE |= {"ins", "kbd", "label", "mark", "nobr", "q", "samp", "small", "span", "strong", "sub"}
_INLINE |= {"time", "tt", "u", "var", "wbr"}
_LEVELS = {f"h{level}": level for level in range(1, 7)} | {"dt": 7, "summary": 7}
_HIDING = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|line-through"
    r"|(?:opacity|font-size)\s*:\s*0(?![.\d])",
    re.I,
)
_RAISED = str.maketrans("0123456789-\u2212", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_MOST_RULES, _WIDEST_SPAN, _MOST_COLUMNS, _MOST_GROWTH = 100, 50, 100, 30
_LONGEST_HEADING, _MOST_STEPS = 300, 4

Kind = Literal["prose", "item", "row"]


@dataclass(frozen=True)
class Line:
    text: str
    headings: tuple[str, ...] = ()
    kind: Kind = "prose"


def read(html: str) -> tuple[str, list[Line]]:
    """Its title, if it has one, and its lines."""
    # With an element in front, Beautiful Soup does not take a short page for a path, a URL or XML.
    soup = BeautifulSoup("<html>" + html, "lxml")
    for selector in _hiding_selectors(soup)[:_MOST_RULES]:
        with suppress(SelectorSyntaxError, NotImplementedError):
            for tag in soup.select(selector):
                tag["hidden"] = ""
    page = _Page()
    page.block(soup)
    return tidy(soup.title.get_text() if soup.title else "") or page.title, page.lines


def _hiding_selectors(soup: BeautifulSoup) -> list[str]:
    """Of the page's own style sheets. A rule inside @media holds only on some screens."""
    selectors, depth = [], 0
    for sheet in soup.find_all("style"):
        rules = re.sub(r"/\*.*?(\*/|\Z)", "", sheet.get_text(), flags=re.S)
        parts = re.split(r"([{}])", rules)
        for before, brace, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            if brace == "{" and depth == 0 and _HIDING.search(after):
                selectors.append(before.rpartition(";")[2].strip())
            depth = depth + 1 if brace == "{" else max(depth - 1, 0)
    return list(filter(_quick, selectors))


def _quick(selector: str) -> bool:
    """Not one that compares each element with its siblings, or tries many sets of ancestors."""
    steps = (len(re.findall(r"[^\s>+]+", each)) for each in selector.split(","))
    return max(steps) <= _MOST_STEPS and not re.search(r"~(?!=)|(?<!:not)\(|-of-type", selector)


def _shown(tag: Tag) -> bool:
    hidden = tag.has_attr("hidden") or tag.get("aria-hidden") == "true"
    return not (tag.name in _UNSHOWN or hidden or _HIDING.search(str(tag.get("style", ""))))


def _children(tag: Tag, *names: str) -> list[Tag]:
    return [each for each in tag.find_all(names, recursive=False) if _shown(each)]


def _flat(tag: Tag) -> str:
    page = _Page()
    page.block(tag)
    return " ".join([*page.headings.values(), *(line.text for line in page.lines)])


class _Page:
    def __init__(self) -> None:
        self.title = ""
        self.lines: list[Line] = []
        self.headings: dict[int, str] = {}
        self._leads: list[str] = []
        """What introduces the list or table that is being read."""
        self._kind: Kind = "prose"
        self._text: list[str] = []
        self._preformatted = False

    def block(self, tag: Tag) -> None:
        self._flush()
        self._inside(tag)
        self._flush()

    def _inside(self, tag: Tag) -> None:
        for child in tag.children:
            if isinstance(child, Tag):
                if _shown(child):
                    self._element(child)
            elif type(child) is NavigableString:  # Its subclasses are comments and the like.
                self._text.append(child if self._preformatted else re.sub(r"\s+", " ", child))

    def _element(self, tag: Tag) -> None:
        if tag.name == "br":
            self._text.append("\n")
        elif tag.name == "sup":
            self._superscript(tag)
        elif tag.name == "code" and re.fullmatch(r"[^`\n]+ [^`\n]+", tag.get_text().strip()):
            self._text.append(f"`{_flat(tag)}`")  # So that a command is never cut short.
        elif tag.name in _INLINE:
            self._inside(tag)
        elif tag.name in _LEVELS and len(tag.get_text()) <= _LONGEST_HEADING:
            self._heading(_LEVELS[tag.name], _flat(tag))
        elif tag.name in ("ul", "ol", "table"):
            self._introduced(tag)
        else:
            outer = self._preformatted
            self._preformatted |= tag.name == "pre"
            self.block(tag)
            self._preformatted = outer
            if tag.name in ("dl", "details"):
                self.headings.pop(_LEVELS["dt"], None)

    def _superscript(self, tag: Tag) -> None:
        """Run together, 10 to the 6th would be 106, and 45 with a footnote 451."""
        if not tag.find("a") and not (text := _flat(tag)).startswith("["):
            self._text.append(text.translate(_RAISED))

    def _heading(self, level: int, text: str) -> None:
        self._flush()
        if not self.lines and not self.title and min(self.headings, default=0) == level:
            self.title = self.headings[level]  # The first heading has no text of its own.
        self.headings = {each: kept for each, kept in self.headings.items() if each < level}
        self.headings[level] = text

    def _introduced(self, tag: Tag) -> None:
        self._flush()
        leads, kind = self._leads, self._kind
        last = self.lines[-1] if self.lines else None
        if last and last.headings == self._above() and (kind == "item" or last.text[-1] == ":"):
            self._leads = [*leads, last.text.rpartition(". ")[2][:_LONGEST_HEADING]]
        if tag.name == "table":
            self._table(tag)
        else:
            self._kind = "item"
            self.block(tag)
        self._leads, self._kind = leads, kind

    def _table(self, table: Tag) -> None:
        parts = [table, *_children(table, "thead", "tbody", "tfoot")]
        rows = [_children(row, "th", "td") for part in parts for row in _children(part, "tr")]
        if max(map(len, rows), default=0) < 2 or table.find(["table", *_LEVELS]):
            self.block(table)  # It lays out the page.
            return
        captions = (_flat(each)[:_LONGEST_HEADING] for each in _children(table, "caption")[:1])
        self._leads = [*self._leads, *captions]
        grid, labels = _grid(rows), []
        # Two columns without a header are names and values.
        if grid[1:] and (all(cell.name == "th" for cell in rows[0]) or len(grid[0]) > 2):
            labels = grid.pop(0)
        size = sum(len(cell) for row in grid for cell in (*row, *labels))
        if size > _MOST_GROWTH * len(table.get_text()):
            self.block(table)  # Repeating its headers and spans would multiply it.
            return
        for cells in grid:
            if not labels:
                text = ": ".join(cell.rstrip(":") for cell in cells if cell)
            else:
                pairs = zip([*labels, *[""] * len(cells)], cells, strict=False)
                text = "; ".join(f"{key}: {cell}" if key else cell for key, cell in pairs if cell)
            if text:
                self.lines.append(Line(text, self._above(), "row" if labels else "item"))

    def _above(self) -> tuple[str, ...]:
        return tuple(filter(None, (*self.headings.values(), *self._leads)))

    def _flush(self) -> None:
        if self._text:
            lines = unwrap("".join(self._text))
            self.lines += [Line(text, self._above(), self._kind) for text in lines]
            self._text = []


def _grid(rows: list[list[Tag]]) -> list[list[str]]:
    """A cell that spans rows or columns is repeated, so that each stays under its own header."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for index, cells in enumerate(rows):
        column = 0
        for cell in cells:
            while column in grid[index]:
                column += 1
            columns = range(column, min(column + _span(cell, "colspan"), _MOST_COLUMNS))
            text = _flat(cell)
            for row in grid[index : index + _span(cell, "rowspan")]:
                row.update(dict.fromkeys(columns, text))
    return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]


def _span(cell: Tag, attribute: str) -> int:
    value = re.match(r"\s*([1-9][0-9]{0,3})", str(cell.get(attribute, "")))
    return min(int(value[1]), _WIDEST_SPAN) if value else 1
