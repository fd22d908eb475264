"""JSON and YAML, in which every value stays the text that was written: 1.10, 007 and no."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import yaml

from errata.inputs.written_yaml import NESTED, Source, YamlError
from errata_cli.output.terminal import counted
from errata_cli.rows import headings
from errata_cli.rows.records import Options, Parsed, Record, Unreadable, column

# Each syntax error costs a pass over the file.
_MOST_SYNTAX_ERRORS = 1000
_BETWEEN = re.compile(r"(?:[\s,\[\]]|(?://|#).*)*")


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError(
            f"{Counter(name for name, _ in pairs).most_common(1)[0][0]} is given twice"
        )
    return fields


_JSON = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_once_each
)


def _wrapped(names: list[str], lists: dict[str, int]) -> str | None:
    """Returns the key of the rows in a mapping that only wraps them, such as `kind: List`.

    `lists` has the lengths of the mapping's lists that could hold rows. Raises ValueError for a
    field beside the list, which the rows would not get.
    """
    if {"question", "answer", "spec", "messages"} & set(map(column, names)) or len(lists) != 1:
        return None
    ((name, length),) = lists.items()
    fields = {name: headings.field_named(name) for name in names}
    if fields[name] or not (length or len(names) == 1 or name == "items"):
        return None
    if beside := {field for field in fields.values() if field and field not in ("name", "note")}:
        raise ValueError(f"{min(beside)} stands beside the list of rows; give it in each row")
    return name


def parse_json(text: str) -> Parsed:
    """Parses one object on each line, an array of them, or several that are spread over lines."""
    parsed, at, line, errors = Parsed(), 0, 1, 0
    while (between := _BETWEEN.match(text, at)) and (start := between.end()) < len(text):
        line += text.count("\n", at, start)
        try:
            value, at = _JSON.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if (errors := errors + 1) > _MOST_SYNTAX_ERRORS:
                raise Unreadable(f"over {_MOST_SYNTAX_ERRORS} of its lines are not JSON") from None
            cause = NESTED if isinstance(error, RecursionError) else getattr(error, "msg", error)
            at = _next_object(text, start)
            if isinstance(error, json.JSONDecodeError) and error.pos < at:
                cause = f"{cause} (line {error.lineno}, column {error.colno})"
            if (lost := text.count('"question"', start, at) - 1) > 0:
                cause = f"{cause}, which also hides {counted(lost, 'more row')}"
            parsed.add(Record(line, problem=f"not valid JSON: {cause}"))
        else:
            parsed.add(*_json_records(value, line))
        line += text.count("\n", start, at)
    return parsed


def _json_records(value: Any, line: int) -> list[Record]:
    fields = value if isinstance(value, dict) else {}
    lists = {
        name: len(items)
        for name, items in fields.items()
        if isinstance(items, list) and not (items and isinstance(items[0], str))
    }
    try:
        name = _wrapped(list(fields), lists)
    except ValueError as error:
        return [Record(line, problem=str(error))]
    return [Record(line, item) for item in ([value] if name is None else fields[name])]


def _next_object(text: str, start: int) -> int:
    """Finds where to go on after a broken object: the next one that is indented no deeper."""
    depth = start - text.rfind("\n", 0, start) - 1
    found = re.compile(rf"\n[ \t]{{0,{depth}}}\{{").search(text, start)
    return found.start() if found else len(text)


def parse_yaml(text: str, options: Options) -> Parsed:
    """Parses YAML so that a syntax error costs only its document or, in a plain list, its item."""
    parsed, chosen = Parsed(), {column(name): role for name, role in options.columns.items()}

    @cache
    def is_text(key: str) -> bool:
        role = chosen.get(column(key)) or headings.field_named(key) or key
        return role in (*headings.TEXTS, "paraphrases", "exclusions", "content", "text", "q", "a")

    for line, document in _pieces(text, r"---(?!\S)", 1):
        records = _yaml_records(document, line, is_text)
        plain_list = re.match(r"(?:\s*(?:#.*|---)\n)*\s*- ", document)
        if plain_list and len(records) == 1 and records[0].problem:
            items = _pieces(document, "- ", line)
            records = [row for first, item in items for row in _yaml_records(item, first, is_text)]
        parsed.add(*records)
    return parsed


def _pieces(text: str, opening: str, line: int) -> Iterator[tuple[int, str]]:
    for piece in re.split(f"^(?={opening})", text, flags=re.MULTILINE):
        if not piece.startswith("%"):  # A directive, which libyaml wants a document after.
            yield line, piece
        line += piece.count("\n")


def _yaml_records(text: str, first: int, is_text: Callable[[str], bool]) -> list[Record]:
    source = Source(text, first, is_text=is_text, typed=False)
    try:
        documents = list(source.documents())
    except YamlError as error:
        return [Record(error.line, problem=str(error))]
    return [record for node in documents for record in _rows_of(source, node)]


def _rows_of(source: Source, node: yaml.Node) -> Iterator[Record]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    named = [(key.value, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)]
    lists = {
        key: len(items.value)
        for key, items in named
        if isinstance(items, yaml.SequenceNode)
        and not (items.value and isinstance(items.value[0], yaml.ScalarNode))
    }
    try:
        # A name that is given twice is an error of the row that this then is.
        if len(dict(named)) == len(named) and (name := _wrapped(list(dict(named)), lists)):
            node = dict(named)[name]
    except ValueError as error:
        yield Record(source.line_of(node), problem=str(error))
        return
    for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        try:
            yield Record(source.line_of(item), source.value(item))
        except YamlError as error:
            yield Record(error.line, problem=str(error))


class _Dumper(yaml.CSafeDumper):
    pass


# This makes the dumper quote y, 1e3 and 089, which kubectl reads as a boolean and numbers.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[yYnN]$|[-+.]?\d\S*$"), None)


def write_yaml(documents: list[Any]) -> str:
    text: str = yaml.dump_all(
        documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30
    )
    return text
