"""Decides what each column of a file is: a field of the repair, or an annotation."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from errata.resources import RepairRequestSpec
from errata.text import quote
from errata_cli.rows.records import UnclearColumns, column

ANNOTATION, IGNORE, PHASE = "annotation", "ignore", "phase"
TEXTS = ("question", "answer", "note", "wrongAnswer")
LISTS = ("paraphrases", "exclusions", "applications")
# A heading that starts so is an annotation, whatever follows.
MARKED = re.compile(rf"{ANNOTATION}: *(?=\S)", re.IGNORECASE)

SURELY_THE_HEADER = 3

_NAMES = ("name", *(field.alias or "" for field in RepairRequestSpec.model_fields.values()))
_FIELDS = {column(name): name for name in _NAMES}
_ANSWER_SOURCES = {"answer", "note", "documents", "lookup", "approved"}
_MOST_HEADINGS = 1000
# "Long answer" must not pass for a misspelt "wrong answer".
_LIKENESS, _LIKENESS_OF_PHRASES = 0.8, 0.9


@cache
def _words() -> Any:
    return yaml.safe_load(files(__package__).joinpath("headings.yaml").read_bytes())


def chosen_columns(options: Iterable[str]) -> dict[str, str]:
    """Reads each `--column FIELD=HEADING`. Raises ValueError."""
    chosen: dict[str, str] = {}
    for option in options:
        name, _, heading = (part.strip() for part in option.partition("="))
        role = name.lower() if name.lower() in (ANNOTATION, IGNORE) else field_named(name)
        if not (role and heading):
            raise ValueError(
                f"--column {option}: write FIELD=HEADING, where FIELD is one of "
                f"{', '.join(_NAMES)}, {ANNOTATION} or {IGNORE}"
            )
        if chosen.setdefault(heading, role) != role:
            raise ValueError(f"--column names {quote(heading)} twice")
    return chosen


def field_named(heading: str) -> str | None:
    """Returns the field that a heading names, if any.

    A list may be spread over columns such as `paraphrase 1` and `paraphrase 2`.
    """
    listed = re.sub(r"s?\d*$", "", column(heading)[:100]) + "s"
    return listed if listed in LISTS else _FIELDS.get(column(heading))


def _resembled(heading: str) -> str | None:
    """Returns the field that a heading may be meant as, though it is not that field's name."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:100]).lower())
    if not set(words).isdisjoint(_words()["about"]):
        return None
    # "Names" and "Notes" are ordinary extra columns, and mistaking them changes no answer.
    names = [name for name in _FIELDS if name not in ("name", "note")]
    likeness = _LIKENESS if len(words) < 2 else _LIKENESS_OF_PHRASES
    if close := get_close_matches(column(heading)[:100], names, 1, likeness):
        return _FIELDS[close[0]]
    dated = not set(words).isdisjoint(_words()["times"])
    for name, rivals in _words()["rivals"].items():
        alike = any(get_close_matches(word, rivals, 1, _LIKENESS) for word in words)
        if alike and (name == "expires" or not dated):
            return str(name)
    return None


def is_plain_annotation(heading: str) -> bool:
    """Whether an import would keep a column of this heading as an annotation, unasked."""
    special = column(heading) in (PHASE, "spec", "messages", "qnaid") or MARKED.match(heading)
    return heading[:1].isalnum() and not (special or field_named(heading) or _resembled(heading))


def _named(headings: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Gives roles to the headings that the user chose, and then to those that name a field."""
    roles: dict[str, str] = {}
    for wanted, role in chosen.items():
        alike = [heading for heading in headings if column(heading) == column(wanted) != ""]
        roles |= dict.fromkeys([wanted] if wanted in headings else alike, role)
    taken = set(roles.values()) - set(LISTS)
    for heading in headings:
        if heading not in roles and (name := field_named(heading)):
            roles[heading] = ANNOTATION if name in taken else name
    if "question" not in roles.values():
        free = {column(heading): heading for heading in headings if heading not in roles}
        for question, answer in _words()["pairs"]:
            if question in free and (answer in free or "answer" in taken):
                roles[free[question]] = "question"
                if "answer" not in roles.values():
                    roles[free[answer]] = "answer"
                break
    return roles


def header_likeness(cells: Sequence[str], chosen: Mapping[str, str]) -> int:
    """Scores from 0 to 3 how surely a line is the header. A title may say "Question" too."""
    cells = [cell.strip() for cell in cells[:_MOST_HEADINGS] if 0 < len(cell.strip()) < 100]
    named = set(_named(cells, chosen).values())
    if "question" in named:
        return SURELY_THE_HEADER if len(cells) > 1 else 2
    return int(len(cells) > 1 and ("answer" in named or len(named) > 1))


def resolve(headings: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Gives each heading its field, or ANNOTATION, IGNORE or PHASE. Raises UnclearColumns."""
    if len(headings) > _MOST_HEADINGS:
        raise UnclearColumns(f"a file can have at most {_MOST_HEADINGS:,} columns")
    listing = f"The columns are {', '.join(quote(heading, 40) for heading in headings[:20])}"
    present = {*headings, *map(column, headings)} - {""}
    if missing := [name for name in chosen if present.isdisjoint((name, column(name)))]:
        raise UnclearColumns(f"--column names {quote(missing[0])}, which it lacks. {listing}")
    roles, doubts = _named(headings, chosen), []
    for heading in headings:
        if heading in roles:
            continue
        if not MARKED.match(heading) and (name := _resembled(heading)):
            doubts.append(_doubt(heading, name, roles))
        roles[heading] = PHASE if column(heading) == PHASE else ANNOTATION if heading else IGNORE
    if doubts:
        raise UnclearColumns(". Also, ".join(doubts[:5]))
    for name, others in (("question", {"question"}), ("answer", _ANSWER_SOURCES)):
        if others.isdisjoint(roles.values()):
            raise UnclearColumns(
                f"it has no {name} column. {listing}; name the right one with "
                f"--column '{name}=HEADING'"
            )
    return roles


def _doubt(heading: str, name: str, roles: Mapping[str, str]) -> str:
    rival = next((other for other, role in roles.items() if role == name), None)
    why = f"competes with {quote(rival)}" if rival else f"looks like the field {name}"
    heading = " ".join(heading.split())
    name = "paraphrases" if rival and name == "question" else name
    return (
        f"the column {quote(heading, 100)} {why}. Give --column '{name}={heading}' to use it so, "
        f"or --column '{ANNOTATION}={heading}' to keep it for reference only"
    )
