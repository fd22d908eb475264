"""A flag becomes a repair of its question alone, for the application that it came from."""

import pytest

from errata.resources import (
    COMPLETION_ANNOTATION,
    Metadata,
    RepairRequest,
    RepairRequestSpec,
)
from errata_gateway.history.database import Feedback
from tests.gateway.gateway import until
from tests.gateway.repairing import act, create, patch, refused, served, settle
from tests.gateway.reviewing import review
from tests.support.asking import MOON, REWORDED

WINDOW, SAM = "What is the return window for boots?", "I'm Sam Roe, order 7."
ACCOUNT, HEATER = "What is my account number?", "Do you sell the Korvo A2 heater?"
PROMPT = {"role": "system", "content": "You are talking to Sam Roe."}


def chat(*turns):
    roles = ("user", "assistant")
    return [{"role": roles[at % 2], "content": text} for at, text in enumerate(turns)]


async def flag(gateway, messages, by=None, within=None, asking=None, **feedback):
    """The request that a thumbs-down makes. `gateway.other` is the application `other`."""
    client = within or gateway.other
    completion, _ = await gateway.ask(None, client, messages=messages, **asking or {})
    result = await gateway.flag(completion, by or client, **feedback or {"answer": "30 days"})
    return gateway.cache.requests[result["repair"]]


@pytest.mark.parametrize(
    ("messages", "asking"),
    [
        (chat(f"{SAM} {WINDOW}"), {}),
        (chat(f"Hello! {WINDOW} My name is Sam Roe. Thanks!"), {}),
        ([PROMPT, *chat(SAM, "Hello, Sam Roe.", WINDOW)], {}),
        (chat(f"Customer: Sam Roe\n{WINDOW}?!"), {"metadata": {"errata_question": WINDOW}}),
        (chat(f"Use the context to answer.\n{'Sam Roe. ' * 400}\nQuestion: {WINDOW}"), {}),
    ],
    ids=["same-message", "after-it", "earlier-turn", "named", "wrapped"],
)
async def test_an_approved_flag_helps_the_next_customer_and_holds_nothing_personal(
    gateway, world, engine, messages, asking
):
    engine.say = lambda *_: "Sam Roe, it is 14 days."
    request = await flag(gateway, messages, asking=asking)
    await act(gateway.reviewer, request.name, "approve")
    settle(gateway, world)
    assert await served(gateway, WINDOW, "other", [("system", "Be kind.")]) == "30 days"
    assert await served(gateway, WINDOW, "shop") is None
    resources = (*gateway.cache.requests.values(), *gateway.cache.revisions.values())
    assert "Sam" not in "".join(resource.model_dump_json() for resource in resources)


async def test_the_flagged_reply_is_kept_whole_only_for_a_bare_question(gateway, engine):
    engine.say = lambda *_: "Dear Sam, it is 14 days."
    bare = await flag(gateway, chat(WINDOW), note="Not 14 days.")
    assert bare.spec.wrong_answer == "Dear Sam, it is 14 days."
    for messages in (chat(f"{SAM} {WINDOW}"), [PROMPT, *chat(WINDOW)]):
        note = f"Never 14 days ({len(messages)})."
        assert (await flag(gateway, messages, note=note)).spec.wrong_answer == "14 days"
    assert (await flag(gateway, [PROMPT, *chat(WINDOW)])).spec.wrong_answer is None


@pytest.mark.parametrize(
    "messages",
    [
        chat(ACCOUNT),
        chat("What is my Brindle account number?"),
        chat("How much do I owe?"),
        chat("Where is order 48213?"),
        chat("When do you close today?"),
        chat(HEATER, "Yes.", "How much is it?"),
        chat(HEATER, "Yes.", "What is the price?"),
        chat(HEATER, "Yes.", "And the A3?"),
        chat(SAM, "Order 7 is a Korvo heater with a brass valve.", "What is the price?"),
        chat("I bought a Flex ticket. What is the fee?"),
    ],
    ids=lambda messages: messages[-1]["content"],
)
async def test_a_question_that_leans_on_something_stops_every_kind_of_approval(
    gateway, world, messages
):
    request = await flag(gateway, messages, by=gateway.admin)
    assert not request.spec.approved
    for call in (
        act(gateway.admin, request.name, "approve"),
        act(gateway.admin, request.name, "approve", answer="12345", applications=["other"]),
        patch(gateway.admin, request.name, approved=True),
    ):
        error = await refused(call, 400)
        assert error["code"] == "needs_context"
        assert "everyone who asks it in other would get this answer" in error["message"]

    by_kubectl = request.model_copy(deep=True)
    by_kubectl.spec.approved = True
    gateway.services.writer.apply(by_kubectl)
    settle(gateway, world)
    status = gateway.cache.requests[request.name].status
    assert (status.phase, status.reason) == ("AwaitingApproval", "NeedsContext")


async def test_the_approver_can_reword_it(gateway, world):
    request = await flag(gateway, chat(HEATER, "Yes.", "How much is it?"), answer="$90")
    question = "How much is the Korvo A2 heater?"
    await act(gateway.reviewer, request.name, "approve", question=question, applications=["*"])
    settle(gateway, world)
    assert await served(gateway, question, "shop") == "$90"
    assert await served(gateway, "How much is it?", "other") is None


async def test_rewording_removes_the_reply_to_the_personal_question(gateway, engine):
    engine.say = lambda *_: "Order 48213 is on its way to Sam Roe."
    request = await flag(gateway, chat("Where is order 48213?"), answer="See the tracking page.")
    approved = await act(gateway.reviewer, request.name, "approve", question="Where is an order?")
    assert "48213" not in str(approved["spec"])


async def test_the_approver_can_keep_the_context(gateway, world):
    request = await flag(gateway, chat(HEATER, "Yes.", "How much is it?"), answer="$90")
    await act(gateway.reviewer, request.name, "approve", keepContext=True)
    settle(gateway, world)
    before = [("user", HEATER), ("assistant", "Yes.")]
    assert await served(gateway, "How much is it?", "other", before) == "$90"
    assert await served(gateway, "How much is it?", "other") is None


async def test_a_personal_question_is_approved_only_for_an_audience_that_is_named(gateway):
    request = await flag(gateway, chat("How do I reset my password?"), within=gateway.client)
    name, question = request.name, request.spec.question
    for body in ({}, {"keepContext": True}, {"question": question}):
        error = await refused(act(gateway.reviewer, name, "approve", **body), 400)
        assert "everyone who asks it, in every application" in error["message"]
    await act(gateway.reviewer, name, "approve", question=question, applications=["shop"])
    assert gateway.cache.requests[name].spec.applications == ["shop"]


async def test_an_answer_that_repeats_the_customer_s_name_must_be_given_again(gateway):
    request = await flag(gateway, chat(f"{SAM} {WINDOW}"), gateway.admin, answer="30 days, Sam.")
    assert (await refused(act(gateway.admin, request.name, "approve"), 400))["param"] == "answer"
    assert (await act(gateway.admin, request.name, "approve", answer="30 days"))["spec"]["approved"]


async def test_the_shared_key_and_people_s_own_chats_name_no_application(gateway):
    for client, answer in (gateway.client, "A month"), (gateway.admin, "30 days"):
        request = await flag(gateway, chat(WINDOW), within=client, answer=answer)
        assert request.spec.applications == []
    request = await flag(gateway, chat("What is your return policy?"), within=gateway.admin)
    assert not request.spec.approved
    await refused(act(gateway.admin, request.name, "approve"), 400)
    await act(gateway.admin, request.name, "approve", applications=["shop"])


async def test_one_follow_up_in_two_conversations_makes_two_requests(gateway):
    for product in (HEATER, "Do you sell the Flex fan?"):
        await flag(gateway, chat(product, "Yes.", "How much is it?"), note=" ")
    assert len(gateway.flagged()) == 2


@pytest.mark.parametrize(("question", "approved"), [(f"{SAM} {WINDOW}", True), (ACCOUNT, False)])
async def test_a_reviewer_s_edit_follows_the_same_rules(gateway, question, approved):
    gateway.set_review(pilot=True)
    await gateway.ask(None, gateway.other, messages=[PROMPT, *chat(question)])
    await review(gateway.reviewer, "edit", text="It is 30.", repair=True)
    await until(gateway.flagged)
    (request,) = gateway.flagged()
    assert (request.spec.approved, request.spec.applications) == (approved, ["other"])
    assert "Sam" not in request.model_dump_json()


@pytest.mark.parametrize("asked", [MOON["question"], REWORDED])
async def test_a_flag_on_a_repaired_reply_corrects_that_repair_for_its_application(
    gateway, world, asked
):
    request = await flag(gateway, chat(asked), by=gateway.reviewer, answer="Conrad")
    # A reviewer has not seen the repair's own question if the client used other words.
    assert request.spec.approved is (asked == MOON["question"])
    await act(gateway.reviewer, request.name, "approve")
    settle(gateway, world)
    for question in (MOON["question"], REWORDED):
        assert await served(gateway, question, "other") == "Conrad"
        assert await served(gateway, question, "shop") == MOON["answer"]


async def test_a_flag_on_a_repaired_reply_keeps_that_repair_s_scope(gateway, world, engine):
    scope = {"paraphrases": ["Who is the boss?"], "exclusions": ["Who led?"], "applications": ["*"]}
    name = await create(gateway, "Who leads?", MOON["answer"], **scope)
    settle(gateway, world)
    engine.adapters.append(gateway.cache.route_of(gateway.cache.requests[name]).digest)
    engine.say = lambda *_: MOON["answer"]
    engine.keeper.engine._ids = None
    await engine.keeper.look()
    request = await flag(gateway, chat("Who is the boss?"), within=gateway.client)
    assert request.spec.question == "Who leads?"
    assert request.spec.model_dump(include=set(scope)) == scope


async def test_a_flag_on_a_cut_off_reply_reaches_a_person(gateway, engine):
    engine.say = lambda *_: {"content": "It is", "finish_reason": "length"}
    request = await flag(gateway, chat(WINDOW))
    assert (request.spec.question, request.spec.answer) == (WINDOW, "30 days")


async def test_a_flag_that_holds_its_whole_conversation_still_absorbs_its_repeats(gateway):
    """As release 0.1 stored them."""
    spec = {"question": WINDOW, "answer": "30 days", "context": [PROMPT], "thinking": False}
    spec = RepairRequestSpec(model="chat", lookup=False, approved=False, **spec)
    about = {"labels": {"errata.dev/sender": "client-other"}}
    about |= {"annotations": {COMPLETION_ANNOTATION: "chatcmpl-1"}}
    gateway.services.writer.apply(RepairRequest(metadata=Metadata(name="old", **about), spec=spec))
    assert (await flag(gateway, [PROMPT, *chat(WINDOW)])).name == "old"
    assert (await act(gateway.reviewer, "old", "approve"))["spec"]["context"] == [PROMPT]


async def test_a_queued_spec_is_delivered_as_a_standalone_flag(gateway):
    """Release 0.1 queued the spec of the whole conversation."""
    completion, _ = await gateway.ask(WINDOW, gateway.other)
    history = gateway.services.history
    await history.catch_up()
    spec = RepairRequestSpec(model="chat", question=WINDOW, context=[PROMPT], approved=False)
    queued = Feedback(completion.id, "client-other", 0, "{}", spec.model_dump_json())
    await history.query(lambda database: database.give(queued))
    await until(gateway.flagged)
    (request,) = gateway.flagged()
    assert (request.spec.context, request.spec.applications) == ([], ["other"])
