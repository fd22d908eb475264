"""JSON and YAML, in which every value stays the text that was written: 1.10, 007 and no."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import yaml

from errata import manifest
from errata_cli.bulk.records import Parsed, Record, Unreadable, column
from errata_cli.terminal import counted

# Each one costs a pass over the file.
_MOST_SYNTAX_ERRORS = 1000
_BETWEEN = re.compile(r"(?:[\s,\[\]\ufeff]|(?://|#).*)*")
_NESTED = "it is nested too deeply"


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError(
            f"{Counter(name for name, _ in pairs).most_common(1)[0][0]} is given twice"
        )
    return fields


_JSON = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_once_each
)


def _wraps(names: list[str]) -> bool:
    """Whether a mapping is no row itself, as `kind: List` or `repairs:` are not."""
    return not {"question", "answer", "spec"} & set(map(column, names))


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
            parsed.records.append(Record(line, problem=f"not valid JSON: {cause}"))
        else:
            wraps = isinstance(value, dict) and _wraps(list(value))
            lists = [each for each in value.values() if isinstance(each, list)] if wraps else []
            items = lists[0] if len(lists) == 1 else [value]
            parsed.records += [Record(line, item) for item in items]
        line += text.count("\n", start, at)
    return parsed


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
        parsed.records += records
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
    if isinstance(node, yaml.MappingNode) and _wraps([key.value for key, _ in node.value]):
        lists = [value for _, value in node.value if isinstance(value, yaml.SequenceNode)]
        node = lists[0] if len(lists) == 1 else node
    records = []
    for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        try:
            fields = manifest.Constructor().construct_document(item)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            records.append(_broken(error, first))
        else:
            records.append(Record(first + item.start_mark.line, fields))
    return records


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
