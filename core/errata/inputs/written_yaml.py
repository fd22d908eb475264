"""Reads the YAML that people write, for manifests and imports alike.

YAML turns `No` into false and `1.10` into 1.1, and drops `#help` and `&co` from a sentence. Here a
field of free text holds what was typed, or reading fails with a message.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any

import yaml

from errata.errors import ErrataError

# Of one resource or row, with its aliases written out.
MOST_VALUES = 10_000
NESTED = "it is nested too deeply"

_FREE_TEXT = {
    *("question", "answer", "note", "wrongAnswer", "paraphrases", "exclusions", "content", "text"),
    *("system", "template", "wrappers", "phrases", "pattern"),
}
_STRING = "tag:yaml.org,2002:str"
_QUOTE_IT = "put the text in single quotes"
# Prose has neither two spaces before a #, nor a lone # after the end of a sentence.
_SURELY_A_COMMENT = re.compile(r"(?:.[ \t]{2,}|.\t|[.?!] )#+(?!\S)")
_MISREAD_TEXT = (
    "mapping values",
    "expected key",
    "alias",
    "alphabetic",
    "start any token",
    "escape character",
)


class YamlError(ErrataError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class _Constructor(yaml.constructor.SafeConstructor):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # PyYAML would keep the last, so a forgotten `---` would silently drop a whole resource.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value} is given twice; is a `---` between resources missing?"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class Source:
    """Some YAML, from which the caller picks the nodes that it wants as values.

    `is_text` says which keys hold free text. Other values get their YAML types, unless `typed` is
    false: then all but null stay text, as a spreadsheet's cells do.
    """

    def __init__(
        self,
        text: str,
        first_line: int = 1,
        *,
        is_text: Callable[[str], bool] = _FREE_TEXT.__contains__,
        typed: bool = True,
    ) -> None:
        self._text, self._first_line = text, first_line
        self._is_text, self._typed = is_text, typed

    @cached_property
    def _lines(self) -> list[str]:
        return re.split("[\n\x85\u2028\u2029]", self._text)

    @cached_property
    def _aliases(self) -> set[str]:
        return set(
            re.findall(r"(?:^|[:,-]\s+|[\[,])\*([\w-]+)[ \t]*(?:$|[,\]}#])", self._text, re.M)
        )

    def line_of(self, node: yaml.Node) -> int:
        return int(self._first_line + node.start_mark.line)

    def documents(self) -> Iterator[yaml.Node]:
        """Yields the documents that are not empty. Raises YamlError."""
        try:
            for node in yaml.compose_all(self._text, yaml.CSafeLoader):
                if not node.tag.endswith(":null"):
                    yield node
        except (yaml.YAMLError, RecursionError) as error:
            raise self.invalid(error) from error

    def value(self, root: yaml.Node) -> Any:
        """Returns a node's Python value, with free text as it was typed. Raises YamlError."""
        nodes = [(root, "")]
        for node, key in nodes:
            if isinstance(node, yaml.SequenceNode):
                nodes += [(item, key) for item in node.value]
            elif isinstance(node, yaml.MappingNode):
                self._check_fields(node)
                for name, value in node.value:
                    nodes += [(name, ""), (value, name.value if _is_scalar(name) else "")]
            elif key and self._is_text(key):
                self._check_text(node, key)
                self._keep_as_text(node)
            elif not self._typed:
                self._keep_as_text(node)
            if len(nodes) > MOST_VALUES:
                message = f"it can have at most {MOST_VALUES:,} values, its aliases included"
                raise YamlError(self.line_of(root), message)
        try:
            return _Constructor().construct_document(root)
        except (yaml.YAMLError, RecursionError) as error:
            raise self.invalid(error) from error
        except (ValueError, LookupError, AttributeError) as error:  # As for `!!bool maybe`.
            message = "not valid YAML: a value does not fit its tag"
            raise YamlError(self.line_of(root), message) from error

    def invalid(self, error: Exception) -> YamlError:
        """Puts one of PyYAML's errors in words."""
        line, cause = self._first_line, str(error).partition("\n")[0]
        if isinstance(error, yaml.MarkedYAMLError):
            cause = error.problem or cause
            line += error.problem_mark.line if error.problem_mark else 0
        if isinstance(error, RecursionError) or "nesting depth" in cause:
            cause = f"{NESTED}, past the limit on nesting depth"
        elif re.match(" *\t", "".join(self._lines[line - self._first_line :][:1])):
            cause += "; indent with spaces, not tabs"
        elif any(words in cause for words in _MISREAD_TEXT):
            cause += "; put text that holds a colon or starts with a sign in single quotes"
        return YamlError(line, f"not valid YAML: {cause}")

    def _from(self, mark: yaml.Mark, length: int = 200) -> str:
        line = self._lines[mark.line] if mark.line < len(self._lines) else ""
        return line[mark.column : mark.column + length]

    def _keep_as_text(self, node: yaml.Node) -> None:
        nothing = node.tag.endswith(":null") and node.value in ("", "~", "null")
        if not (nothing or node.tag.endswith(":merge") or self._from(node.start_mark, 1) == "!"):
            node.tag = _STRING

    def _check_text(self, node: yaml.Node, key: str) -> None:
        start, rest = self._from(node.start_mark), self._from(node.end_mark)
        commented = not getattr(node, "style", None) and rest.lstrip().startswith("#")
        if start.startswith("!") and not start.startswith("!!str "):
            problem = f"YAML takes {start.split()[0][:40]} for a tag;"
        elif (anchor := re.match(r"&([\w-]+)", start)) and anchor[1] not in self._aliases:
            problem = f"YAML takes {anchor[0][:40]} for an anchor, and drops it;"
        elif commented and not _SURELY_A_COMMENT.match((node.value[-1:] or " ") + rest):
            problem = (
                "YAML drops everything from the # on. "
                "For a comment, write two spaces before the # and one after it; otherwise"
            )
        else:
            return
        raise YamlError(self.line_of(node), f"{key}: {problem} {_QUOTE_IT}")

    def _check_fields(self, node: yaml.MappingNode) -> None:
        fields = {name.value: value for name, value in node.value if _is_scalar(name)}
        previous = ""
        for name, value in node.value:
            if problem := self._cut_short(name, value, previous, bool(node.flow_style)):
                raise YamlError(self.line_of(name), problem)
            previous = name.value if _is_scalar(name) else ""
        # Beside a source, it is what a program writes for an answer that is still to be found.
        answer = None if fields.keys() & {"note", "documents", "lookup"} else fields.get("answer")
        if answer and answer.tag.endswith(":null") and answer.value in ("~", "null"):
            raise YamlError(
                self.line_of(answer),
                f"it has no answer, since to YAML {answer.value} is nothing; {_QUOTE_IT}, "
                "or leave the line out",
            )

    def _cut_short(
        self, name: yaml.Node, value: yaml.Node, previous: str, flow: bool
    ) -> str | None:
        """Whether text goes on after a comma within braces, or on a line that starts with a #."""
        if not (_is_scalar(name) and _is_scalar(value)) or getattr(value, "style", None):
            return None
        lone = flow and not value.value and not self._from(name.end_mark).lstrip().startswith(":")
        if lone and previous and self._is_text(previous):
            return f"{previous}: within braces, YAML ends the text at a comma; {_QUOTE_IT}"
        following = self._lines[value.end_mark.line + 1 : value.end_mark.line + 2]
        indent = re.match(r" +(?=#[^\s#])", "".join(following))
        if indent and len(indent[0]) > name.start_mark.column and self._is_text(name.value):
            return f"{name.value}: YAML drops the line that starts with a #; {_QUOTE_IT}"
        return None


def _is_scalar(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode)
