"""The manual's pages, taken apart into what can be checked."""

import re
import shlex
from functools import cache
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/**/*.md")])


def name(page):
    return str(page.relative_to(ROOT))


@cache
def _blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def _inlines(page):
    return [child for block in _blocks(page) for child in block.children or ()]


def links(page):
    """The relative ones, images included."""
    targets = (each.attrs.get("href") or each.attrs.get("src") for each in _inlines(page))
    return [each for each in targets if each and "://" not in each]


def anchors(page):
    """As GitHub makes them of the headings."""
    blocks = _blocks(page)
    titles = (blocks[n + 1].content for n, each in enumerate(blocks) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def documents(page):
    """What its YAML blocks hold."""
    texts = (each.content for each in _blocks(page) if each.type == "fence" and each.info == "yaml")
    return [document for text in texts for document in yaml.safe_load_all(text)]


def commands(page):
    """The words of each command, in a shell block or in the text."""
    lines = [each.content for each in _inlines(page) if each.type == "code_inline"]
    for block in _blocks(page):
        if block.type == "fence" and block.info in ("sh", "console"):
            prompt = r"\$ " if block.info == "console" else ""
            lines += re.findall(rf"^{prompt}(.+)", block.content.replace("\\\n", " "), re.M)
    return [command for line in lines for command in _split(line)]


def _split(line):
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;()")
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # An open quotation mark: no command, or one that goes on below.
        words = line.split()
    found = [[]]
    for word in words:
        if word and not word.strip("|&;()"):
            found.append([])
        elif found[-1] or not re.match(r"[A-Z_]+=", word):
            found[-1].append(word)
    return [each for each in found if each]
