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
from errata_cli.rows.records import Entry, Sheet


@dataclass(frozen=True, eq=False)
class _Saying:
    """An entry with what is compared about it, worked out once."""

    entry: Entry
    question: QuestionKey
    claim: Claim
    switched_off: bool

    @property
    def spec(self) -> RepairRequestSpec:
        return self.entry.row.spec

    @property
    def binding(self) -> bool:
        """Proposals, and repairs that are withdrawn or expired, may differ from the others."""
        return self.spec.approved and not self.switched_off


def settle(sheet: Sheet) -> None:
    now, sayings = datetime.now(UTC), []
    for entry in sheet.entries:
        spec = entry.row.spec
        sayings.append(_Saying(entry, question_key(spec), claim(spec), spec.switched_off(now)))
    sayings = _without_contradictions(sayings, sheet)
    _drop_disputed_paraphrases([saying for saying in sayings if saying.binding], sheet)
    sheet.entries = _merged(sayings, sheet)


def _without_contradictions(sayings: list[_Saying], sheet: Sheet) -> list[_Saying]:
    """All sides go, since nothing says which one is right."""
    sides: dict[object, dict[object, list[_Saying]]] = defaultdict(lambda: defaultdict(list))
    for saying in sayings:
        if saying.binding:
            sides[saying.question][saying.claim].append(saying)
        if name := saying.entry.row.name:
            sides[name][saying.question, saying.claim].append(saying)
    problems: dict[_Saying, str] = {}
    for subject, groups in sides.items():
        first, *others = groups.values()
        for group in groups.values() if others else ():
            other = (others[0] if group is first else first)[0]
            answer = other.spec.answer
            what = f"the same question {f'the answer {quote(answer)}' if answer else 'a source'}"
            what = f"the name {subject} to another repair" if isinstance(subject, str) else what
            for saying in group:
                problem = f"it contradicts {other.entry.where}, which gives {what}"
                problems.setdefault(saying, f"{saying.entry.where}: {problem}")
    sheet.problems += problems.values()
    return [saying for saying in sayings if saying not in problems]


def _drop_disputed_paraphrases(sayings: list[_Saying], sheet: Sheet) -> None:
    """The row's own question is not in doubt, so it stays."""
    sides: dict[QuestionKey, dict[Claim, Entry]] = defaultdict(dict)
    paraphrases = []
    for saying in sayings:
        sides[saying.question].setdefault(saying.claim, saying.entry)
        for wording in saying.spec.paraphrases:
            key = question_key(saying.spec, wording=wording)
            sides[key].setdefault(saying.claim, saying.entry)
            paraphrases.append((saying, wording, key))
    for saying, wording, key in paraphrases:
        others = (entry for said, entry in sides[key].items() if said != saying.claim)
        if other := next(others, None):
            saying.spec.paraphrases.remove(wording)
            sheet.notices.append(
                f"{saying.entry.where}: leaving out the paraphrase {quote(wording)}, "
                f"which {other.where} gives another answer"
            )


def _merged(sayings: list[_Saying], sheet: Sheet) -> list[Entry]:
    kept: dict[object, Entry] = {}
    for saying in sayings:
        entry, spec = saying.entry, saying.spec
        # A blank mode is the model's own, which may be either.
        alike = saying.question, saying.claim, spec.approved, spec.thinking, saying.switched_off
        if (first := kept.setdefault(alike, entry)) is not entry:
            try:
                first.row = _joined(first.row, entry.row)
            except ValidationError as error:
                problem = f"{entry.where}: with {first.where}, {manifests.explain(error)}"
                sheet.problems.append(problem)
    if repeats := len(sayings) - len(kept):
        sheet.notices.append(f"merged {counted(repeats, 'repeated row')}")
    return list(kept.values())


def _joined(first: Row, second: Row) -> Row:
    """Has the wordings, exclusions and annotations of both, and the earlier expiry."""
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
