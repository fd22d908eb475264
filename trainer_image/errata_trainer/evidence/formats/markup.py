"""The lines that an HTML page shows, each under its headings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from bs4 import BeautifulSoup
from bs4.element import NavigableString, Tag
from soupsieve import SelectorSyntaxError

from errata_trainer.evidence.formats import tables
from errata_trainer.evidence.formats.tables import Cell
from errata_trainer.evidence.formats.wrapping import tidy, unwrap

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
_GONE = re.compile(r"display\s*:\s*none", re.I)
_DECORATION = re.compile(r"(?:::[\w-]+|:before|:after)\s*$")
# What the common linked style sheets call hidden text.
_GONE_CLASSES = {"hidden", "d-none", "is-hidden"}
_RAISED = str.maketrans("0123456789-\u2212", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_MOST_RULES, _MOST_GROWTH, _TO_THE_END = 100, 30, 1_000_000
_LONGEST_HEADING, _MOST_STEPS = 300, 4

Kind = Literal["prose", "item", "row"]


@dataclass(frozen=True)
class Line:
    text: str
    headings: tuple[str, ...] = ()
    kind: Kind = "prose"


def read(html: str) -> tuple[str, list[Line], bool]:
    """Returns a page's title, if any, its lines, and whether all of those are surely shown."""
    # With an element in front, Beautiful Soup does not take a short page for a path, a URL or XML.
    soup = BeautifulSoup("<html>" + html, "lxml")
    surely_shown = _hide(soup)
    page = _Page()
    page.block(soup)
    title = tidy(soup.title.get_text() if soup.title else "") or page.title
    return title, page.lines, surely_shown


def _hide(soup: BeautifulSoup) -> bool:
    """Applies the page's own rules that hide text. False if one of them could not be applied."""
    rules = list(_hiding_rules(soup))
    names = set()
    for tag in soup.find_all() if rules else ():
        names |= {f"#{tag.get('id')}", *(f".{name}" for name in tag.get_attribute_list("class"))}
    # A framework has hundreds of rules, most of them for classes that the page does not use.
    used = [rule for rule in rules if _required(rule[0]) <= names]
    applied = 0
    for selector, style in [rule for rule in used if _quick(rule[0])][:_MOST_RULES]:
        with suppress(SelectorSyntaxError, NotImplementedError):
            for tag in soup.select(selector):
                if not _GONE.search(str(tag.get("style", ""))):
                    tag["style"] = style
            applied += 1
    return applied == len(used)


def _hiding_rules(soup: BeautifulSoup) -> Iterator[tuple[str, str]]:
    """Yields each selector that hides text, with the style that does it.

    Rules inside @media are skipped, because they hold only on some screens.
    """
    depth = 0
    for sheet in soup.find_all("style"):
        rules = re.sub(r"/\*.*?(\*/|\Z)", "", sheet.get_text(), flags=re.S)
        parts = re.split(r"([{}])", rules)
        for before, brace, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            if (
                brace == "{"
                and depth == 0
                and (style := _GONE.search(after) or _HIDING.search(after))
            ):
                selectors = before.rpartition(";")[2].strip()
                for selector in [selectors] if "(" in selectors else selectors.split(","):
                    if not _DECORATION.search(selector):
                        yield selector, style[0]
            depth = depth + 1 if brace == "{" else max(depth - 1, 0)


def _required(selector: str) -> set[str]:
    """Returns the classes and ids without which a selector matches nothing."""
    if "," in selector or "\\" in selector:
        return set()
    return set(re.findall(r"[.#][\w-]+", re.split(r"[(\[]", selector)[0]))


def _quick(selector: str) -> bool:
    """Returns whether a selector is quick to match.

    One that compares each element with its siblings, or tries many sets of ancestors, is not.
    """
    steps = (len(re.findall(r"[^\s>+]+", alternative)) for alternative in selector.split(","))
    return max(steps) <= _MOST_STEPS and not re.search(r"~(?!=)|(?<!:not)\(|-of-type", selector)


def _shown(tag: Tag) -> bool:
    hidden = _is_gone(tag) or tag.get("aria-hidden") == "true"
    return not (tag.name in _UNSHOWN or hidden or _HIDING.search(str(tag.get("style", ""))))


def _is_gone(tag: Tag) -> bool:
    """Returns whether an element is hidden in such a way that it takes up no room."""
    by_class = not _GONE_CLASSES.isdisjoint(tag.get_attribute_list("class"))
    return by_class or tag.has_attr("hidden") or bool(_GONE.search(str(tag.get("style", ""))))


def _children(tag: Tag, *names: str) -> list[Tag]:
    return [child for child in tag.find_all(names, recursive=False) if _shown(child)]


def _flat(tag: Tag) -> str:
    page = _Page()
    page.block(tag)
    return " ".join([*page.headings.values(), *(line.text for line in page.lines)])


class _Page:
    """Walks a page's elements, and collects its lines."""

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
        """Keeps a superscript raised, and drops a footnote's link.

        Run together with the text, 10 to the 6th would be 106, and 45 with a footnote would be 451.
        """
        if not tag.find("a") and not (text := _flat(tag)).startswith("["):
            self._text.append(text.translate(_RAISED))

    def _heading(self, level: int, text: str) -> None:
        self._flush()
        if not self.lines and not self.title and min(self.headings, default=0) == level:
            self.title = self.headings[level]  # The first heading has no text of its own.
        self.headings = {outer: kept for outer, kept in self.headings.items() if outer < level}
        self.headings[level] = text

    def _introduced(self, tag: Tag) -> None:
        """Reads a list or a table, with the line that introduces it as a further heading."""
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
        groups = [*_children(table, "thead"), table, *_children(table, "tbody")]
        groups += _children(table, "tfoot")
        rows = [row for group in groups for row in _children(group, "tr")]
        widest = max((len(_children(row, "th", "td")) for row in rows), default=0)
        if widest < 2 or table.find("table") or (table.find(_LEVELS) and not table.find("th")):
            self._layout(table, in_columns=widest > 1 and len(rows) > 1)
            return
        captions = (
            _flat(caption)[:_LONGEST_HEADING] for caption in _children(table, "caption")[:1]
        )
        self._leads = [*self._leads, *captions]
        grid: tables.Grid = []
        for group in groups:
            header = group.name == "thead"
            grid += tables.spread([_cells(row, header=header) for row in _children(group, "tr")])
        read, above = tables.within(grid, _MOST_GROWTH * len(table.get_text())), self._above()
        if read is None:
            self._layout(table, in_columns=True)
        for row in read or ():
            headings = (*above, row.section) if row.section else above
            self.lines.append(Line(row.text, headings, "row" if row.labelled else "item"))

    def _layout(self, table: Tag, *, in_columns: bool) -> None:
        """Reads a table as text. A value that has lost its column can no longer be an answer."""
        start = len(self.lines)
        self.block(table)
        if in_columns:
            self.lines[start:] = [
                line
                for line in self.lines[start:]
                if line.kind != "prose"
                or line.text[-1] in ".!?:"
                or not re.search(r"\d", line.text)
            ]

    def _above(self) -> tuple[str, ...]:
        return tuple(filter(None, (*self.headings.values(), *self._leads)))

    def _flush(self) -> None:
        if self._text:
            lines = unwrap("".join(self._text))
            self.lines += [Line(text, self._above(), self._kind) for text in lines]
            self._text = []


def _cells(row: Tag, *, header: bool) -> list[Cell]:
    """Returns a row's cells.

    One that is struck out or invisible stays as an empty cell, to keep the others in their columns.
    """
    return [
        Cell(
            _flat(cell) if _shown(cell) else "",
            header or cell.name == "th",
            _span(cell, "colspan") or 1,
            _span(cell, "rowspan") or _TO_THE_END,
        )
        for cell in row.find_all(("th", "td"), recursive=False)
        if not _is_gone(cell)
    ]


def _span(cell: Tag, attribute: str) -> int:
    value = re.match(r"\s*([0-9]{1,9})", str(cell.get(attribute, "")))
    return int(value[1]) if value else 1
