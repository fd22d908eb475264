"""The evidence step: find each answer in a note, else in documents, else on the web."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import aiohttp

from errata.engines.endpoint import EngineError
from errata.repair.scopes import situational
from errata.resources import Evidence, Outcome, Reading, Web
from errata.resources.reasons import Reason
from errata.steps import EvidenceTask, Gathered, Inquiry, StepError
from errata.store import Store
from errata_trainer.asking import connect
from errata_trainer.evidence import answers, cells, documents, flagged, relevance, search, web
from errata_trainer.evidence.documents import DocumentSet
from errata_trainer.evidence.findings import Findings, doubted
from errata_trainer.evidence.formats.wrapping import FIELD
from errata_trainer.evidence.matching import Subject
from errata_trainer.evidence.passages import Passage
from errata_trainer.evidence.relevance import Relevance
from errata_trainer.evidence.terms import terms
from errata_trainer.reading import Found, Reader
from errata_trainer.reading.base import result_file

log = logging.getLogger(__name__)


async def gather(task: EvidenceTask, store: Store, scratch: Path) -> Gathered:
    @cache
    def library() -> DocumentSet:
        document_set = documents.library(task.library, store)
        for error in document_set.errors:
            log.warning("%s", error)
        return document_set

    async with connect(task.engines, store, task.fingerprint) as asker:
        reader = Reader(asker, task.context_size, result_file(store, task.fingerprint, asker))
        evidence = []
        for inquiry in task.inquiries:
            found = await inquire(inquiry, reader, library, task.web)
            unchecked = found.outcome is Outcome.FOUND and inquiry.note and not inquiry.wrong_answer
            answer = found.answer or ""
            if unchecked and await flagged.model_says(asker, inquiry, answer, task.context_size):
                found = doubted(found, "the model says so now, and the note may only quote it")
            evidence.append(found)
    return Gathered(evidence=evidence)


async def inquire(
    inquiry: Inquiry, reader: Reader, library: Callable[[], DocumentSet], settings: Web
) -> Evidence:
    """Finds the evidence for one inquiry, and doubts an answer that the flagged reply has too."""
    found = await _from_any_source(inquiry, reader, library, settings)
    answer, wrong = found.answer, inquiry.wrong_answer
    if answer and wrong and flagged.repeats(inquiry.question, answer, wrong):
        return doubted(found, "the reply that was flagged as wrong has it too")
    return found


async def _from_any_source(
    inquiry: Inquiry, reader: Reader, library: Callable[[], DocumentSet], settings: Web
) -> Evidence:
    findings = Findings("note" if inquiry.note else "document")
    question = inquiry.question
    try:
        if inquiry.note:
            return await _from_note(inquiry, inquiry.note, reader, findings)
        for document_set in (partial(documents.inline, inquiry.documents), library):
            if evidence := await _from_documents(question, document_set(), reader, findings):
                return evidence
        if inquiry.web and settings.enabled:
            return await _from_web(question, settings, reader, findings)
    except (StepError, aiohttp.ClientError, TimeoutError, MemoryError):
        raise  # It is no fault of this inquiry, so the step is tried again.
    except Exception as error:
        log.exception("Could not read the evidence for %s", inquiry.name)
        cause = "The engine refused" if isinstance(error, EngineError) else type(error).__name__
        findings.errors.insert(0, f"{cause}: {error}")
        message = f"The evidence could not be read. {findings.errors[0]}"
        return findings.inconclusive(Reason.READING_FAILED, message)
    unread = " Some could not be read: see status.evidence.errors." if findings.errors else ""
    # The lifecycle adds what to do, here and for an uncertain answer: it knows what is allowed.
    message = "No document answers the question"
    if not findings.readings:
        message = "No document has the question's names and numbers"
    return findings.not_found(
        Reason.NO_EVIDENCE, f"{message}, and the web was not searched.{unread}"
    )


async def _from_note(inquiry: Inquiry, note: str, reader: Reader, findings: Findings) -> Evidence:
    found = await reader.note(inquiry.question, note, inquiry.wrong_answer or "")
    reading = _reading("note", note, found)
    findings.readings.append(reading)
    if reading.answer is None:
        return findings.not_found(
            Reason.NO_ANSWER_IN_NOTE,
            "The note does not give the answer, and beside a note no other source is read. Set "
            "spec.answer, put the answer in the note, or remove the note.",
        )
    return findings.found(reading) if reading.sure else findings.uncertain(reading)


async def _from_documents(
    question: str, document_set: DocumentSet, reader: Reader, findings: Findings
) -> Evidence | None:
    findings.errors += document_set.errors
    if document_set.unavailable:
        return findings.inconclusive(Reason.LIBRARY_UNAVAILABLE, document_set.unavailable)
    read = [
        await _read(question, passage, reader)
        for passage in document_set.index.best(Subject(question))
    ]
    findings.readings += [reading for reading, _ in read]
    if pair := answers.conflict(findings.readings):
        return findings.conflicting(*pair)
    if sure := [reading for reading in findings.readings if reading.sure]:
        agreed = all(answers.same(question, sure[0], other) for other in sure)
        if agreed and not relevance.opposed(sure[0], read):
            return findings.found(sure[0])
        return findings.uncertain(sure[0], "another passage does not say quite the same")
    proposed = [entry for entry, _ in sorted(read, key=lambda entry: -entry[1]) if entry.answer]
    return findings.uncertain(proposed[0]) if proposed else None


async def _from_web(question: str, settings: Web, reader: Reader, findings: Findings) -> Evidence:
    if leaning := situational(question):
        return findings.not_found(
            Reason.NEEDS_CONTEXT,
            f'The question leans on "{min(leaning)}", so the web cannot answer it and was not '
            "searched. Set spec.answer, give a note, or name what the question is about.",
        )
    findings.kind, findings.query = "web", search.query_for(question)
    responses = await search.search(findings.query, settings)
    failures = [f"{response.backend}: {response.error}" for response in responses if response.error]
    findings.errors[:0] = failures
    excerpts = web.excerpts(Subject(question), responses)
    read = [await _read(question, passage, reader) for passage, matches in excerpts if matches]
    findings.readings += [reading for reading, _ in read]
    findings.readings += [
        _reading(x.source, x.text, None) for x, matches in excerpts if not matches
    ]

    if pair := answers.conflict(findings.readings):
        return findings.conflicting(*pair)
    sure = [reading for reading in findings.readings if reading.sure]
    if agreed := web.confirmed(sure, partial(answers.same, question)):
        if relevance.opposed(agreed, read):
            return findings.uncertain(agreed, "another site seems to say otherwise")
        return findings.found(agreed)
    unsure = [reading for reading in findings.readings if reading.answer and not reading.sure]
    unopposed = [
        reading for reading in unsure if all(answers.compatible(reading, one) for one in sure)
    ]
    if agreed := web.confirmed(sure + unopposed, answers.compatible):
        return findings.uncertain(agreed, "the readers are not sure that two sites say so")

    # An encyclopedia looks up titles, so that most questions rightly find nothing there.
    engines = [response for response in responses if response.backend not in search.ENCYCLOPEDIAS]
    if not excerpts or (engines and not any(response.results for response in engines)):
        return findings.inconclusive(
            Reason.LOOKUP_INCONCLUSIVE,
            "The search failed or came back empty, which does not show that there is no answer. "
            "If this lasts, check that the step can reach the web, or set spec.answer. "
            + "".join(failures[:1]),
        )
    said = "Only one site gives an answer" if sure else "No two sites give the same answer"
    message = f"{said}, and two must agree. Set spec.answer, or give a note or a document."
    return findings.not_found(Reason.EVIDENCE_THIN, message)


async def _read(question: str, passage: Passage, reader: Reader) -> tuple[Reading, Relevance]:
    passage = cells.narrowed(question, passage)
    found = await reader.passage(question, passage.text, passage.heading)
    relevant = relevance.of(question, passage, found) if found else Relevance.NONE
    if found is None or relevant == Relevance.NONE:
        return _reading(passage.source, passage.shown, None), Relevance.NONE
    if FIELD.match(found.answer):
        key, _, value = found.answer.partition(": ")
        if value and set(terms(key)) <= set(terms(question)):
            found = replace(found, answer=value)  # Asked for the port, not "Port: 7411".
    found = replace(found, sure=found.sure and relevant == Relevance.ANSWERS)
    return _reading(passage.source, passage.shown, found), relevant


def _reading(source: str, text: str, found: Found | None) -> Reading:
    if found is None:
        return Reading(source=source, excerpt=text)
    return Reading(
        source=source, excerpt=text, quote=found.quote, answer=found.answer, sure=found.sure
    )
