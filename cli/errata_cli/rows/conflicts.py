"""Settles rows that repeat or contradict each other, before any of them is sent."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import ValidationError

from errata.inputs import manifests
from errata.repair.identity import Claim, QuestionKey, claim, question_key
from errata.repair.rows import Row
from errata.resources import RepairRequestSpec
from errata.text import normalise, quote
from errata_cli.output.terminal import counted
from errata_cli.rows.records import CheckedRow, Sheet


@dataclass(frozen=True, eq=False)
class _ComparedRow:
    """A row with the keys by which it is compared, worked out once."""

    entry: CheckedRow
    question: QuestionKey
    claim: Claim
    switched_off: bool

    @property
    def spec(self) -> RepairRequestSpec:
        return self.entry.row.spec

    @property
    def binding(self) -> bool:
        """Whether it must agree with other rows. Proposals and switched-off repairs need not."""
        return self.spec.approved and not self.switched_off


def settle(sheet: Sheet) -> None:
    """Removes contradicting rows from the sheet, and merges repeated ones."""
    now, rows = datetime.now(UTC), []
    for entry in sheet.entries:
        spec = entry.row.spec
        rows.append(_ComparedRow(entry, question_key(spec), claim(spec), spec.switched_off(now)))
    rows = _without_contradictions(rows, sheet)
    _drop_disputed_paraphrases([compared for compared in rows if compared.binding], sheet)
    sheet.entries = _merged(rows, sheet)


def _without_contradictions(rows: list[_ComparedRow], sheet: Sheet) -> list[_ComparedRow]:
    """Drops every row of a contradiction, since nothing says which one is right."""
    sides: dict[object, dict[object, list[_ComparedRow]]] = defaultdict(lambda: defaultdict(list))
    for compared in rows:
        if compared.binding:
            sides[compared.question][compared.claim].append(compared)
        if name := compared.entry.row.name:
            sides[name][compared.question, compared.claim].append(compared)
    problems: dict[_ComparedRow, str] = {}
    for subject, groups in sides.items():
        first, *others = groups.values()
        for group in groups.values() if others else ():
            other = (others[0] if group is first else first)[0]
            answer = other.spec.answer
            what = f"the same question {f'the answer {quote(answer)}' if answer else 'a source'}"
            what = f"the name {subject} to another repair" if isinstance(subject, str) else what
            for compared in group:
                problem = f"it contradicts {other.entry.where}, which gives {what}"
                problems.setdefault(compared, f"{compared.entry.where}: {problem}")
    sheet.problems += problems.values()
    return [compared for compared in rows if compared not in problems]


def _drop_disputed_paraphrases(rows: list[_ComparedRow], sheet: Sheet) -> None:
    """Drops the paraphrases that another row gives another answer. The row itself stays."""
    sides: dict[QuestionKey, dict[Claim, CheckedRow]] = defaultdict(dict)
    paraphrases = []
    for compared in rows:
        sides[compared.question].setdefault(compared.claim, compared.entry)
        for wording in compared.spec.paraphrases:
            key = question_key(compared.spec, wording=wording)
            sides[key].setdefault(compared.claim, compared.entry)
            paraphrases.append((compared, wording, key))
    for compared, wording, key in paraphrases:
        others = (entry for said, entry in sides[key].items() if said != compared.claim)
        if other := next(others, None):
            compared.spec.paraphrases.remove(wording)
            sheet.notices.append(
                f"{compared.entry.where}: leaving out the paraphrase {quote(wording)}, "
                f"which {other.where} gives another answer"
            )


def _merged(rows: list[_ComparedRow], sheet: Sheet) -> list[CheckedRow]:
    kept: dict[object, CheckedRow] = {}
    for compared in rows:
        entry, spec = compared.entry, compared.spec
        # A blank mode is the model's own, which may be either.
        alike = (
            compared.question,
            compared.claim,
            spec.approved,
            spec.thinking,
            compared.switched_off,
        )
        if (first := kept.setdefault(alike, entry)) is not entry:
            try:
                first.row = _joined(first.row, entry.row)
            except ValidationError as error:
                problem = f"{entry.where}: with {first.where}, {manifests.explain(error)}"
                sheet.problems.append(problem)
    if repeats := len(rows) - len(kept):
        sheet.notices.append(f"merged {counted(repeats, 'repeated row')}")
    return list(kept.values())


def _joined(first: Row, second: Row) -> Row:
    """Merges two rows' wordings, exclusions and annotations, and keeps the earlier expiry."""
    spec, other = first.spec, second.spec
    both = {
        "paraphrases": _distinct(spec.question, [*spec.paraphrases, *other.paraphrases]),
        "exclusions": _distinct(spec.question, [*spec.exclusions, *other.exclusions]),
        "expires": min(filter(None, (spec.expires, other.expires)), default=None),
    }
    annotations = dict(first.annotations)
    for key, text in second.annotations.items():
        if text not in (held := annotations.setdefault(key, text)).split("; ") and text != held:
            annotations[key] = f"{held}; {text}"
    joined = RepairRequestSpec.model_validate(spec.document() | both)
    return Row(name=first.name, spec=joined, annotations=annotations)


def _distinct(question: str, wordings: list[str]) -> list[str]:
    found: dict[str, str] = {}
    for wording in (question, *wordings):
        found.setdefault(normalise(wording), wording)
    return list(found.values())[1:]
