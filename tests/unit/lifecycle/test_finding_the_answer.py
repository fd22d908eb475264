"""The lifecycle of a request that gives no answer."""

from datetime import timedelta

import pytest

from errata import steps
from errata.lifecycle.state import Job
from errata.repair import needs
from errata.resources import RETRY_ANNOTATION, Evidence
from errata.steps import Failure
from tests.support.lifecycle.world import succeed

DOCUMENT = {"documents": [{"text": "Written"}]}


def inquiries(world):
    return [inquiry for task in world.tasks("evidence") for inquiry in task.inquiries]


def searching(world, outcome, **fields):
    def perform(step):
        if step.task.kind != "evidence":
            return succeed(step)
        errors = [f"Search {len(world.tasks('evidence'))} failed."]
        found = Evidence(kind="web", outcome=outcome, message="No.", errors=errors, **fields)
        return steps.Gathered(evidence=[found] * len(step.task.inquiries))

    world.perform = perform


@pytest.mark.parametrize(
    ("spec", "kind", "answer"),
    [
        ({"answer": "Given", "note": "Noted", **DOCUMENT}, "answer", "Given"),
        ({"note": "Noted", **DOCUMENT}, "note", "Noted"),
        ({"note": " \u200b\n", **DOCUMENT}, "document", "Written"),
        ({"note": ""}, "web", "Online"),
    ],
)
def test_the_first_source_gives_the_answer(world, spec, kind, answer):
    status = world.repair("a", "Q?", **spec)
    assert (status.phase, status.evidence.kind, status.answer) == ("Accepted", kind, answer)
    (route,) = world.routes()
    assert route.repair.answer == answer
    assert route.repair.evidence == (None if kind == "answer" else answer)
    assert len(inquiries(world)) == (kind != "answer")


def test_a_note_without_an_answer_is_all_that_is_read_and_replaces_nothing(world):
    world.repair("served", "Q?", "A")
    status = world.repair("flag", "Q?", note="That is wrong.", **DOCUMENT)
    assert (status.phase, status.reason) == ("Skipped", "NoAnswerInNote")
    (inquiry,) = inquiries(world)
    assert (inquiry.documents, inquiry.web) == ([], False)
    assert world.answer("Q?") == "A"
    assert world.repair("flag", "Q?", "B").phase == "Accepted"


@pytest.mark.parametrize(
    ("spec", "enabled", "phase", "reason"),
    [
        ({"approved": False, "lookup": True}, True, "AwaitingApproval", "ApprovalRequired"),
        ({"approved": False, "lookup": False}, True, "AwaitingApproval", "AnswerRequired"),
        ({"approved": False}, False, "AwaitingApproval", "AnswerRequired"),
        ({"lookup": False}, True, "AwaitingApproval", "AnswerRequired"),
        ({}, False, "Skipped", "NoEvidence"),
    ],
)
@pytest.mark.parametrize("documents", [[], [{"text": "Not about that."}]])
def test_the_web_is_asked_only_with_every_permission(
    world, documents, spec, enabled, phase, reason
):
    world.apply_model(evidence={"web": {"enabled": enabled}})
    status = world.repair("a", "Q?", documents=documents, **spec)
    assert (status.phase, status.reason) == (phase, reason)
    assert [each.web for each in inquiries(world)] == [False] * len(documents)

    world.apply_model()
    assert world.repair("a", "Q?").answer == "Online"


@pytest.mark.parametrize(
    ("documents", "library"), [([{"text": "Not about that."}], {}), ([], {"folders": ["handbook"]})]
)
@pytest.mark.parametrize("approved_later", [False, True])
def test_beside_documents_or_a_library_the_web_is_asked_only_on_request(
    world, documents, library, approved_later
):
    world.apply_model(evidence={"library": library})
    if approved_later:
        world.repair("a", "Q?", documents=documents, approved=False)
    status = world.repair("a", "Q?", documents=documents)
    assert (status.phase, status.reason) == ("AwaitingApproval", "AnswerRequired")
    assert "spec.lookup to true" in status.message
    assert {each.web for each in inquiries(world)} == {False}
    world.repair("a", "Q?", documents=documents, lookup=True)
    assert inquiries(world)[-1].web


def test_the_flagged_reply_goes_to_the_readers_and_a_change_of_it_is_read_again(world):
    world.repair("a", "Q?", note="One", approved=False)
    world.repair("a", "Q?", note="One", approved=False, wrongAnswer="Two")
    asked = [(inquiry.wrong_answer, inquiry.flagged) for inquiry in inquiries(world)]
    assert asked == [(None, False), ("Two", True)]


@pytest.mark.parametrize("spec", [{}, DOCUMENT, {"answer": "A"}])
def test_an_approval_does_not_allow_lookup_in_passing(world, spec):
    world.apply("a", "Q?", approved=False, **spec)
    assert needs.terms(world.requests["a"], world.model, None, None)[1] is None


def test_an_approval_that_would_need_the_web_must_say_so(world):
    world.repair("a", "Q?", approved=False, documents=[{"text": "Not about that."}])
    with pytest.raises(needs.AnswerRequired) as raised:
        needs.terms(world.requests["a"], world.model, None, None)
    assert raised.value.searchable
    assert needs.terms(world.requests["a"], world.model, None, True) == (None, True)


def test_an_answer_from_the_web_is_kept_when_a_library_is_added_or_lookup_is_unset(world):
    world.repair("a", "Q?", lookup=True)
    world.apply_model(evidence={"library": {"folders": ["handbook"]}})
    assert world.repair("a", "Q?").phase == "Accepted"
    assert (len(inquiries(world)), len(world.started("train"))) == (1, 1)


def test_taking_an_approval_back_ends_the_search(world):
    world.perform = lambda step: Job()
    world.apply("a", "Q?")
    world.settle(until=lambda: world.jobs)
    world.apply("a", "Q?", approved=False)
    world.reconcile()
    assert not world.jobs


def test_the_answer_that_is_approved_is_the_one_that_was_shown(world):
    world.apply_model(evidence={"library": {"folders": ["handbook"]}})
    status = world.repair("a", "Q?", approved=False, **DOCUMENT)
    assert (status.phase, status.reason) == ("AwaitingApproval", "ApprovalRequired")
    assert (status.answer, world.started("train")) == ("Written", [])
    assert world.repair("a", "Q?", **DOCUMENT).phase == "Accepted"
    assert len(inquiries(world)) == 1
    assert world.repair("a", "Q?", documents=[{"text": "Rewritten"}]).answer == "Rewritten"


@pytest.mark.parametrize("approved", [True, False])
def test_an_uncertain_answer_is_trained_only_once_a_person_gives_it(world, approved):
    world.repair("a", "Q?", note="Perhaps?", approved=approved)
    status = world.repair("a", "Q?", note="Perhaps?")
    assert (status.phase, status.reason) == ("AwaitingApproval", "AnswerUncertain")
    assert (status.answer, world.started("train")) == ("Perhaps", [])
    assert world.repair("a", "Q?", "Perhaps", note="Perhaps?").phase == "Accepted"


def test_an_inconclusive_search_is_tried_again_and_holds_up_no_other_request(world):
    searching(world, "Inconclusive", reason="LookupInconclusive")
    world.apply("a", "Q?")
    world.apply("b", "R?", "B")
    world.settle(until=lambda: world.phases()["b"] == "Accepted")
    status, started = world.requests["a"].status, world.now
    assert (status.phase, status.reason) == ("Pending", "LookupInconclusive")

    world.settle()
    status = world.requests["a"].status
    assert (status.phase, status.scheduling.lookups, len(status.evidence.errors)) == (
        "Failed",
        6,
        6,
    )
    assert world.now - started > timedelta(hours=1)

    world.perform = succeed
    world.apply_model(annotations={RETRY_ANNOTATION: "1"})
    world.settle()
    assert world.answer("Q?") == "Online"


def test_a_search_that_works_at_last_keeps_the_earlier_errors(world):
    searching(world, "Inconclusive", reason="LookupInconclusive")
    world.apply("a", "Q?")
    world.settle(until=lambda: world.requests["a"].status.scheduling.lookups == 2)
    world.perform = succeed
    world.settle()
    status = world.requests["a"].status
    assert (status.phase, len(status.evidence.errors)) == ("Accepted", 2)


def test_a_conflict_is_skipped_and_not_searched_again_unless_the_sources_change(world):
    searching(world, "NotFound", reason="EvidenceConflict")
    status = world.repair("a", "Q?")
    assert (status.phase, status.reason) == ("Skipped", "EvidenceConflict")
    world.apply_model(runtime={"maxTokens": 99})
    world.settle()
    assert (world.phases(), len(inquiries(world))) == ({"a": "Skipped"}, 1)
    world.apply_model(evidence={"library": {"configMaps": ["handbook"]}})
    world.settle()
    assert len(inquiries(world)) == 2


def test_a_step_that_cannot_work_fails_the_request_with_its_cause(world):
    world.perform = lambda step: Failure(reason="InvalidPodSettings", message="No.", permanent=True)
    status = world.repair("a", "Q?", note="Noted")
    assert (status.phase, status.reason) == ("Failed", "InvalidPodSettings")


def test_approved_requests_are_read_before_flags(world):
    world.apply("flag", "Q?", note="One", approved=False)
    world.repair("a", "R?", note="Two")
    assert [[each.name for each in task.inquiries] for task in world.tasks("evidence")] == [
        ["a"],
        ["flag"],
    ]


def test_a_found_answer_survives_lost_status_and_goes_with_its_request(world):
    world.repair("a", "Q?", note="Hushed")
    world.lose_status()
    world.settle()
    status = world.requests["a"].status
    assert (status.phase, status.evidence.quote, len(inquiries(world))) == ("Accepted", "Hushed", 1)
    del world.requests["a"]
    world.settle()
    assert "Hushed" not in world.stored_text()


def test_an_edit_that_needed_no_training_is_not_searched_again_when_status_is_lost(world):
    world.repair("a", "Q?")
    world.repair("a", "Q?", thinking=False)
    world.lose_status()
    world.settle()
    assert (world.phases(), len(inquiries(world))) == ({"a": "Accepted"}, 1)


def test_forbidding_lookup_forgets_what_the_web_said(world):
    world.repair("a", "Q?")
    world.withdraw("chat-r1")
    world.settle()
    assert world.repair("a", "Q?", lookup=False).reason == "AnswerRequired"
    assert world.answer("Q?") is None


def test_a_request_that_kills_the_step_fails_alone(world):
    def perform(step):
        names = [each.name for each in getattr(step.task, "inquiries", ())]
        return Failure(reason="OutOfMemory", message="No.") if "bad" in names else succeed(step)

    world.perform = perform
    world.apply("bad", "Q?", **DOCUMENT)
    world.repair("good", "R?", note="B")
    assert world.phases() == {"bad": "Failed", "good": "Accepted"}


def test_a_flag_that_is_being_read_gives_way_to_an_approved_request(world):
    def perform(step):
        return Job() if getattr(step.task, "inquiries", None) == slow else succeed(step)

    world.apply("flag", "Q?", note="Slow", approved=False)
    world.settle(until=lambda: world.jobs)
    slow, started, world.perform = inquiries(world), world.now, perform
    world.apply("a", "R?", note="B")
    world.settle(until=lambda: world.phases()["a"] == "Accepted")
    assert world.now - started < timedelta(seconds=10)
