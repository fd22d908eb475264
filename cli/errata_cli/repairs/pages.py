"""The reports of `views` as lines of text."""

from collections.abc import Callable, Iterator, Sequence

from errata.repair.columns import by_heading
from errata.repair.overview import RepairRow
from errata.resources import Evidence, RepairPhase, Verdict
from errata.resources.reasons import Reason
from errata_cli.output.layout import age, brief, field, moment, table, until
from errata_cli.output.terminal import counted
from errata_cli.repairs import views


def state(phase: str | None, reason: str | None) -> str:
    return f"{phase or 'Pending'}{'' if reason in (None, phase) else f' ({reason})'}"


def status(report: views.Status) -> Iterator[str]:
    rows = [
        (
            m.name,
            m.engine,
            f"{m.ready_replicas}/{m.replicas}",
            m.reason,
            m.served,
            age(m.created_at),
        )
        for m in report.models
    ]
    yield from table("MODEL ENGINE READY REASON SERVED AGE", rows) if rows else ["No models."]
    for model in report.models:
        if model.message and model.reason != Reason.SERVING:
            yield f"{model.name}: {brief(model.message, 1000)}"
    yield ""
    if not report.repairs:
        yield "No repairs."
        return
    yield from _repairs(report.repairs)
    left = sum(sum(model.repairs.values()) for model in report.models) - len(report.repairs)
    if left > 0:
        yield f"... and {left:,} more, which --all shows."
        for model in report.models:
            yield f"{model.name}: {_counts(model)}"


_COLUMNS: dict[str, Callable[[RepairRow], object]] = {
    "REPAIR": lambda row: row.name,
    "MODEL": lambda row: row.model,
    "PHASE": lambda row: row.phase,
    "REASON": lambda row: row.reason,
    "REVISION": lambda row: row.revision,
    "AGE": lambda row: age(row.created_at),
    "APPLICATIONS": lambda row: ",".join(row.applications),
    "EXPIRES": lambda row: row.expires and until(row.expires),
    "HITS": lambda row: row.hits,
    "LAST-HIT": lambda row: age(row.last_hit),
    "ANNOTATIONS": lambda row: _annotations(row.annotations),
    "QUESTION": lambda row: brief(row.question),
}
_OPTIONAL = ("APPLICATIONS", "EXPIRES", "HITS", "LAST-HIT", "ANNOTATIONS")


def _repairs(rows: Sequence[RepairRow]) -> Iterator[str]:
    """Lays out the table of repairs, without any optional column that no row has a value for."""
    columns = {heading: list(map(cell, rows)) for heading, cell in _COLUMNS.items()}
    for heading in _OPTIONAL:
        if all(cell in (None, "") for cell in columns[heading]):
            del columns[heading]
    return table(" ".join(columns), list(zip(*columns.values(), strict=True)))


def _annotations(annotations: dict[str, str]) -> str:
    pairs = (f"{name}={text}" for name, text in by_heading(annotations).items())
    return brief(", ".join(pairs), 40) if annotations else ""


def _counts(model: views.ModelRow) -> str:
    return ", ".join(f"{count:,} {phase}" for phase, count in model.repairs.items()) or "none"


def history(revisions: list[views.RevisionRow]) -> Iterator[str]:
    rows = [
        (r.name, r.shard, r.parent, r.phase, r.reason, r.holds, age(r.created_at), _cause(r))
        for r in revisions
    ]
    header = "REVISION SHARD PARENT PHASE REASON REPAIRS AGE CHANGE-CAUSE"
    yield from table(header, rows) if rows else ["No revisions."]


def _cause(revision: views.RevisionRow) -> str:
    if not revision.introduced:
        return "retrained, with no new repair"
    first, *more = revision.introduced
    others = f" and {len(more)} more" if more else ""
    return f"{first.repair}: {brief(first.question, 50)}{others}"


def asked(report: views.RepairReport) -> Iterator[str]:
    """Shows what was requested. An approval lets all of this through, so nothing is cut short."""
    spec = report.resource.spec
    yield from field("Repair", report.name)
    yield from field("Model", report.model)
    yield from field("Phase", state(report.phase, report.reason))
    yield from field("Message", report.message)
    yield from field("Version", report.resource.metadata.resource_version)
    for message in spec.context:
        yield from field("Context", f"[{message.role}] {message.content}")
    yield from field("Question", report.question)
    for wording in (*spec.paraphrases, *(report.resource.status.inherited or ())):
        yield from field("Paraphrase", wording)
    for question in (*spec.exclusions, *(report.resource.status.inherited_exclusions or ())):
        yield from field("Exclusion", question)
    yield from field("Applications", ", ".join(spec.applications))
    yield from field("Expires", spec.expires and moment(spec.expires))
    yield from field("Withdrawn", "yes" if spec.withdrawn else None)
    for name, text in by_heading(report.annotations).items():
        yield from field("Annotation", f"{name}={text}")
    yield from field("Thinking", spec.thinking)
    yield from field("Wrong answer", spec.wrong_answer)
    yield from field("Note", spec.note)
    for document in spec.documents:
        yield from field("Document", f"{document.name}, {counted(len(document.text), 'character')}")
    yield from field("Answer", report.answer or "(none yet)")
    if report.evidence:
        yield from _evidence(report.evidence)


def _evidence(evidence: Evidence) -> Iterator[str]:
    given = evidence.kind == "answer"
    found = f"{evidence.kind}: {state(evidence.outcome, evidence.reason)}"
    yield from field("Evidence", "the request gives the answer" if given else found)
    yield from field("Quote", evidence.quote, 1)
    yield from field("Source", evidence.source, 1)
    yield from field("Query", evidence.query, 1)
    for reading in evidence.readings:
        said = (
            f"{reading.answer}{'' if reading.sure else ' (unsure)'}"
            if reading.answer
            else "no answer"
        )
        yield from field("Read", f"{reading.source}: {said}", 1)
        if reading.quote != evidence.quote:
            yield from field("Quote", reading.quote, 2)
    for error in evidence.errors:
        yield from field("Error", error, 1)


def repair(report: views.RepairReport) -> Iterator[str]:
    yield from asked(report)
    for wording in report.resource.status.rewordings or ():
        yield from field("Rewording", wording)
    for question in report.resource.status.near_misses or ():
        yield from field("Near miss", question)
    yield from _result(report)
    if report.serving and report.serving.answer is None:
        yield from field("Served", f"No. {report.serving.instead.message}")
    elif report.serving:
        current = report.serving.answer == report.answer
        earlier = f"Its earlier answer: {report.serving.answer}"
        yield from field("Served", "Yes." if current else earlier)
    if report.hits is not None:
        last = f", last {age(report.last_hit)} ago" if report.last_hit else ""
        yield from field("Hits", f"{report.hits:,}{last}")
    for match in report.near_matches or ():
        yield from field("Near match", f"{match.question} ({counted(match.count, 'time')})")


def outcome(report: views.RepairReport) -> Iterator[str]:
    """Shows how a repair ended, for a command that has followed it."""
    yield from field("Repair", report.name)
    yield from field("Phase", state(report.phase, report.reason))
    yield from field("Message", report.message)
    if report.phase is not RepairPhase.ACCEPTED:
        yield from field("Answer", report.answer)
    if report.evidence and report.evidence.kind != "answer":
        yield from _evidence(report.evidence)
    yield from _result(report)


def _result(report: views.RepairReport) -> Iterator[str]:
    yield from field("Before", report.before)
    yield from field("After", report.after)
    yield from field("Revision", report.revision)
    yield from _verdict(report.verdict, report.name)


def _verdict(verdict: Verdict | None, only: str | None = None) -> Iterator[str]:
    if verdict is None:
        return
    yield from field("Verdict", "passed" if verdict.accepted else "failed")
    for score in verdict.scores:
        if only in (None, score.repair):
            right = f"{score.before} of {score.asked} right before, {score.after} after"
            yield from field("Wordings", right if only else f"{score.repair}: {right}", 1)
    if verdict.controls_asked:
        yield from field(
            "Controls", f"{verdict.controls_passed} of {verdict.controls_asked} right", 1
        )
    if verdict.repairs_kept:
        yield from field("Kept", counted(verdict.repairs_kept, "earlier repair"), 1)
    for finding in verdict.findings:
        yield from field("Finding", f"{finding.reason}: {finding.message}", 1)


def revision(report: views.RevisionReport) -> Iterator[str]:
    status = report.resource.status
    yield from field("Revision", report.name)
    yield from field("Model", report.model)
    yield from field("Phase", state(report.phase, report.reason))
    yield from field("Message", report.message)
    yield from field("Shard", report.shard)
    yield from field("Parent", report.parent)
    yield from field("Adapter", report.resource.digest)
    if figures := status.training:
        yield from field(
            "Training",
            f"{counted(figures.updates, 'update')} in {figures.seconds:.1f} s on {figures.device}, "
            f"loss {figures.initial_loss:.3g} to {figures.final_loss:.3g}",
        )
    for entry in report.resource.introduced:
        yield from field("Introduces", entry.name)
        yield from field("Question", entry.question, 1)
        yield from field("Before", report.before.get(entry.name), 1)
        yield from field("Answer", entry.answer, 1)
        yield from field("Quote", entry.evidence, 1)
        yield from field("Source", entry.source, 1)
    earlier = [r.name for r in report.resource.spec.repairs if r.introduced_by != report.name]
    yield from field("Also holds", ", ".join(earlier))
    yield from _verdict(report.verdict)


def model(report: views.ModelReport) -> Iterator[str]:
    status = report.resource.status
    yield from field("Model", report.name)
    yield from field("Source", report.source)
    yield from field("Engine", f"{report.engine}, {report.ready_replicas}/{report.replicas} ready")
    yield from field("Reason", report.reason)
    yield from field("Message", report.message)
    yield from field("Conditions", ", ".join(f"{c.type}={c.status}" for c in status.conditions))
    if base := status.base:
        yield from field("Base", f"{base.architecture}, {base.fingerprint}")
        yield from field("Commit", base.commit, 1)
        yield from field("No repairs", base.unrepairable and base.unrepairable.message, 1)
    if exam := report.resource.exam:
        yield from field("Exam", exam.message)
        if exam.passed:
            yield from field("Threshold", f"{exam.threshold:.2f}, spread {exam.spread:.2f}", 1)
    yield from field("Judge", status.judge and status.judge.message)
    yield from field("Next base", status.successor and status.successor.base.uri)
    yield from field("Tuning", status.tuning and state(status.tuning.phase, status.tuning.reason))
    yield from field("Repairs", f"{report.served:,} served; {_counts(report)}")
    yield ""
    yield from history(report.revisions)
