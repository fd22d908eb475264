"""The files that are generated from the source. `scripts/generate` writes them."""

import ast
import inspect
from enum import Enum
from itertools import pairwise
from pathlib import Path

from errata.resources import crds
from errata.resources.reasons import Outlook, Reason

ROOT = Path(__file__).parents[1]
_REASONS_HEADING = "\n## Reasons\n"
_REASONS_INTRODUCTION = """
<!-- scripts/generate writes this section from core/errata/resources/reasons.py. -->

A status, a condition or an Event gives one of these reasons, and its message gives the details.
While a step is held up or has failed, the resources that wait for it show the step's reason.
"""


def files() -> dict[Path, str]:
    """What each generated file must hold."""
    definitions = {
        ROOT / directory / name: text
        for directory in ("crds", "charts/errata/definitions")
        for name, text in crds.files().items()
    }
    page = ROOT / "docs/troubleshooting.md"
    written_by_hand = page.read_text().partition(_REASONS_HEADING)[0]
    return definitions | {page: written_by_hand + _REASONS_HEADING + _reason_tables()}


def _reason_tables() -> str:
    outlooks, meanings = _docstrings(Outlook), _docstrings(Reason)
    lines = [_REASONS_INTRODUCTION]
    for outlook in Outlook:
        lines += [f"### {outlook.value}\n", f"{outlooks[outlook.name]}\n"]
        lines += ["| Reason | Meaning |", "|---|---|"]
        reasons = sorted(reason for reason in Reason if reason.outlook is outlook)
        lines += [*(f"| `{reason}` | {meanings[reason.name]} |" for reason in reasons), ""]
    return "\n".join(lines)


def _docstrings(enum: type[Enum]) -> dict[str, str]:
    """The text that follows each member, which Python itself does not keep."""
    (definition,) = ast.parse(inspect.getsource(enum)).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.Assign(targets=[ast.Name(id=name)]), ast.Expr(ast.Constant(str(text))):
                found[name] = " ".join(text.split())
    return found


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
