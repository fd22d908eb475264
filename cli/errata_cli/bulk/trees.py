"""JSON and YAML, in which every value stays the text that was written: 1.10, 007 and no."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import yaml

from errata import manifest
from errata.resources import RepairRequestSpec
from errata_cli.bulk.records import Parsed, Record, Unreadable, column
from errata_cli.terminal import counted

# Each one costs a pass over the file.
_MOST_SYNTAX_ERRORS = 1000
_BETWEEN = re.compile(r"(?:[\s,\[\]\ufeff]|(?://|#).*)*")
_NESTED = "it is nested too deeply"
# In one row, with its aliases written out.
_MOST_VALUES = 10_000
_YAML_BREAK = re.compile("[\n\x85\u2028\u2029]")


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
    """The name of its list, if a mapping is no row itself, as `kind: List` or `repairs:` are not.

    `lists` has their lengths. Raises ValueError for a field that the rows would not get.
    """
    columns = set(map(column, names))
    if {"question", "answer", "spec"} & columns or len(lists) != 1:
        return None
    ((name, length),) = lists.items()
    fields = RepairRequestSpec.model_fields.keys() - {"note"}
    if column(name) in fields or not (length or len(names) == 1 or name == "items"):
        return None
    if beside := columns & fields:
        raise ValueError(f"{min(beside)} stands beside the list of rows; give it in each row")
    return name


def parse_json(text: str) -> Parsed:
    """One object a line, an array of them, or several that are spread over lines."""
    parsed, at, line, errors = Parsed(), 0, 1, 0
    while (between := _BETWEEN.match(text, at)) and (start := between.end()) < len(text):
        line += text.count("\n", at, start)
        try:
            value, at = _JSON.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if (errors := errors + 1) > _MOST_SYNTAX_ERRORS:
                raise Unreadable(f"over {_MOST_SYNTAX_ERRORS} of its lines are not JSON") from None
            cause = _NESTED if isinstance(error, RecursionError) else getattr(error, "msg", error)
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
    lists = {name: len(each) for name, each in fields.items() if isinstance(each, list)}
    try:
        name = _wrapped(list(fields), lists)
    except ValueError as error:
        return [Record(line, problem=str(error))]
    return [Record(line, item) for item in ([value] if name is None else fields[name])]


def _next_object(text: str, start: int) -> int:
    """The next line that opens one, no deeper than the broken one: not a part of that."""
    depth = start - text.rfind("\n", 0, start) - 1
    found = re.compile(rf"\n[ \t]{{0,{depth}}}\{{").search(text, start)
    return found.start() if found else len(text)


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers = {
        first: [each for each in resolvers if each[0].endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def parse_yaml(text: str) -> Parsed:
    """A syntax error costs only its document or, in a plain list, its item."""
    parsed = Parsed()
    for line, document in _pieces(text, r"---(?!\S)", 1):
        records = _yaml_records(document, line)
        plain_list = re.match(r"(?:\s*(?:#.*|---)\n)*\s*- ", document)
        if plain_list and len(records) == 1 and records[0].problem:
            items = _pieces(document, "- ", line)
            records = [each for first, item in items for each in _yaml_records(item, first)]
        parsed.add(*records)
    return parsed


def _pieces(text: str, opening: str, line: int) -> Iterator[tuple[int, str]]:
    for piece in re.split(f"^(?={opening})", text, flags=re.MULTILINE):
        if not piece.startswith("%"):  # A directive, which libyaml wants a document after.
            yield line, piece
        line += piece.count("\n")


def _yaml_records(text: str, first: int) -> list[Record]:
    try:
        node = _Loader(text).get_single_node()
    except (yaml.YAMLError, RecursionError) as error:
        return [_broken(error, first)]
    if node is None or node.tag.endswith(":null"):
        return []
    named = _named(node)
    lists = {k: len(each.value) for k, each in named if isinstance(each, yaml.SequenceNode)}
    try:
        # A name that is given twice is an error of the row that this then is.
        if len(dict(named)) == len(named) and (name := _wrapped([k for k, _ in named], lists)):
            node = dict(named)[name]
    except ValueError as error:
        return [Record(first + node.start_mark.line, problem=str(error))]
    records, lines = [], _YAML_BREAK.split(text)
    for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        line = first + item.start_mark.line
        if problem := _oversized(item) or _cut_by_comment(item, lines):
            records.append(Record(line, problem=problem))
            continue
        try:
            records.append(Record(line, manifest.Constructor().construct_document(item)))
        except (yaml.YAMLError, RecursionError) as error:
            records.append(_broken(error, first))
        except (ValueError, LookupError, AttributeError):  # PyYAML's, for `!!bool maybe`.
            records.append(Record(line, problem="not valid YAML: a value does not fit its tag"))
    return records


def _named(node: yaml.Node) -> list[tuple[str, yaml.Node]]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return [(key.value, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)]


def _oversized(row: yaml.Node) -> str | None:
    nodes = [row]
    for node in nodes:
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            nodes += [each for pair in node.value for each in pair]
        if len(nodes) > _MOST_VALUES:
            return f"a row can have at most {_MOST_VALUES:,} values, its aliases included"
    return None


def _cut_by_comment(row: yaml.Node, lines: list[str]) -> str | None:
    """To YAML, `Who is #1?` is `Who is`. People put a space after the # of a real comment."""
    named = _named(row)
    for name, node in _named(dict(named)["spec"]) if "spec" in dict(named) else named:
        if column(name) in ("question", "answer") and not getattr(node, "style", True):
            end = node.end_mark
            if re.match(r"[ \t]+#\S", "".join(lines[end.line : end.line + 1])[end.column :]):
                return f"{name}: YAML drops everything from the # on; put the text in single quotes"
    return None


def _broken(error: Exception, first: int) -> Record:
    cause = _NESTED if isinstance(error, RecursionError) else str(error).partition("\n")[0]
    if isinstance(error, yaml.MarkedYAMLError):
        mark, cause = error.problem_mark, error.problem or cause
        first += mark.line if mark else 0
    if "mapping values" in cause or "expected key" in cause:
        cause += "; put text that holds a colon or starts with a quotation mark in single quotes"
    return Record(first, problem=f"not valid YAML: {cause}")


class _Dumper(yaml.CSafeDumper):
    pass


# So that these are quoted too: kubectl reads y, 1e3 and 089 as a truth value and numbers.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[yYnN]$|[-+.]?\d\S*$"), None)


def write_yaml(documents: list[Any]) -> str:
    text: str = yaml.dump_all(
        documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30
    )
    return text
