"""The router's stages together, with a stand-in for the model where a test needs a fault."""

import asyncio
import threading

import pytest

from errata.ledgers import Route
from errata.resources import Message, Repair, RequestVersion
from errata_gateway.routing import Checker, Router
from errata_gateway.routing import router as stages

CAPITAL = "What is the capital of Australia?"
REWORDED = "Which city is Australia's capital?"
SYSTEM = (("system", "You work for a travel agency."),)
EARLIER = (("user", "Hello"), ("assistant", "Hello!"))


def route(question=CAPITAL, answer="Canberra", name="capital", revision="r1", context=(), **more):
    repair = Repair(
        name=name,
        request=RequestVersion(uid=name, generation=1),
        question=question,
        answer=answer,
        context=[Message(role=role, content=text) for role, text in context],
        **more,
    )
    return Route(repair, revision, 0, f"digest-{revision}")


def router_with(*routes, score=lambda first, second: 1.0, **limits):
    router = Router(Checker(score, **limits))
    router.update(routes)
    return router


async def reason(router, question=REWORDED):
    decision = await router.decide(question, (), False)
    assert (decision.route is not None) == (decision.reason in ("exact", "reworded"))
    return decision.reason


class Stuck:
    """A model that answers only once it is let go."""

    def __init__(self):
        self.started, self.go = threading.Event(), threading.Event()

    def __call__(self, first, second):
        self.started.set()
        self.go.wait(10)
        return 1.0


async def test_a_decision_names_the_validated_wording_that_matched():
    seat = "Where does Australia's parliament sit?"
    held = route(paraphrases=[seat])
    router = router_with(held)
    for question, why, wording in [
        ("what is the capital of australia", "exact", CAPITAL),
        (REWORDED, "reworded", CAPITAL),
        ("Where does the parliament of Australia sit?", "reworded", seat),
    ]:
        decision = await router.decide(question, (), False)
        assert (decision.reason, decision.route, decision.wording) == (why, held, wording)


@pytest.mark.parametrize(("question", "routed"), [(CAPITAL, "exact"), (REWORDED, "reworded")])
@pytest.mark.parametrize(
    ("bound_to", "context", "thinking", "refusal"),
    [
        ((), SYSTEM, False, None),
        ((), (), True, "other-thinking-mode"),
        ((), EARLIER, False, "other-context"),
        (EARLIER, EARLIER, False, None),
        (EARLIER, (), False, "other-context"),
        (SYSTEM, SYSTEM, False, None),
        (SYSTEM, (("system", "You are a pirate."),), False, "other-context"),
    ],
)
async def test_mode_and_context_bind_a_rewording_as_they_bind_the_question(
    question, routed, bound_to, context, thinking, refusal
):
    decision = await router_with(route(context=bound_to)).decide(question, context, thinking)
    assert decision.reason == (refusal or routed)


@pytest.mark.parametrize(
    ("wording", "question", "expected"),
    [
        ("What is your refund policy?", "What's your refund policy?", "other-context"),
        ("How do I reset a password?", "How can I reset my password?", "other-context"),
        ("How do I reset my password?", "How can I reset a password?", "other-context"),
        (CAPITAL, "Can you tell me the capital of Australia?", "reworded"),
    ],
)
async def test_situational_words_under_a_system_prompt(wording, question, expected):
    router = router_with(route(wording))
    assert await reason(router, question) == "reworded"
    assert (await router.decide(question, SYSTEM, False)).reason == expected


@pytest.mark.parametrize(
    ("answer", "expected"), [("Sydney", "ambiguous"), ("canberra", "reworded")]
)
async def test_two_matching_scopes_must_agree(answer, expected):
    other = route("What is Australia's capital city?", answer, name="other")
    assert await reason(router_with(route(), other)) == expected


async def test_the_model_sees_the_two_questions_and_only_after_the_vetoes():
    seen = []
    router = router_with(route(context=SYSTEM), score=lambda *pair: seen.append(pair) or 1.0)
    for question in CAPITAL, "What was the capital of Australia?", "Who am I?", REWORDED:
        await router.decide(question, SYSTEM, False)
    assert seen == [(REWORDED, CAPITAL)]


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (0.2, "other-fact"),
        *((each, "malformed-verdict") for each in (float("nan"), 1.5, -1.0, None, "yes", True)),
    ],
)
async def test_only_a_sound_verdict_routes(verdict, expected):
    assert await reason(router_with(route(), score=lambda *_: verdict)) == expected


async def test_a_model_that_raises_means_base():
    assert await reason(router_with(route(), score=lambda *_: 1 / 0)) == "check-failed"


@pytest.mark.parametrize("broken", [False, True])
async def test_without_a_model_only_exact_matches_are_routed(tmp_path, broken):
    if broken:
        (tmp_path / "model.onnx").write_text("not a model")
    router = Router(Checker.load(tmp_path))
    router.update([route()])
    assert [await reason(router, CAPITAL), await reason(router)] == ["exact", "no-router-model"]


async def test_a_run_that_timed_out_holds_its_place_in_the_queue():
    model = Stuck()
    router = router_with(route(), score=model, queue=1, timeout=0.5)
    assert await reason(router) == "check-timeout"
    assert await reason(router) == "check-overloaded"
    model.go.set()


async def test_an_overload_refuses_the_excess_and_spares_exact_matches():
    model = Stuck()
    router = router_with(route(), score=model, queue=2, timeout=10)
    waiting = [asyncio.create_task(reason(router)) for _ in range(2)]
    await asyncio.to_thread(model.started.wait)
    assert [await reason(router), await reason(router, CAPITAL)] == ["check-overloaded", "exact"]
    waiting[1].cancel()  # A client that leaves gives its place back.
    model.go.set()
    assert await waiting[0] == "reworded"
    assert await asyncio.gather(reason(router), reason(router)) == ["reworded"] * 2


@pytest.mark.parametrize("revision", [None, "r2"])
async def test_a_change_while_the_model_runs_counts(revision):
    model = Stuck()
    router = router_with(route(), score=model, timeout=10)
    deciding = asyncio.create_task(router.decide(REWORDED, (), False))
    await asyncio.to_thread(model.started.wait)
    router.update([route(revision=revision)] if revision else [])
    model.go.set()
    assert (await deciding).route == (revision and route(revision=revision))


async def test_an_update_reads_only_new_wordings(monkeypatch):
    router = router_with(route())
    read, tokenise = [], stages.tokenise
    monkeypatch.setattr(stages, "tokenise", lambda text: read.append(text) or tokenise(text))
    router.update([route(revision="r2"), route("Who owns Norvane?", name="owner")])
    assert read == ["Who owns Norvane?"]


async def test_an_edited_or_removed_scope_ends_at_once():
    router = router_with(route(), route("Who owns Norvane?", name="owner"))
    router.update([route("Who founded Norvane?", name="owner")])
    for question in CAPITAL, REWORDED, "Who is the owner of Norvane?":
        assert await reason(router, question) == "no-match"


async def test_exact_matches_do_not_wait_for_a_large_index(monkeypatch):
    monkeypatch.setattr(stages, "_INDEX_WAIT_SECONDS", 0)
    many = [route(f"Who owns plot {at}?", name=f"plot-{at}") for at in range(3000)]
    router = router_with(route(), *many)
    assert [await reason(router, CAPITAL), await reason(router)] == ["exact", "indexing"]
    await router.indexed()
    assert await reason(router, "Who is the owner of plot 2718?") == "reworded"


async def test_a_crowd_of_candidates_is_not_searched():
    crowd = [
        route(f"What is the capital{' ' * at} of Australia?", name=f"n{at}") for at in range(40)
    ]
    router = router_with(*crowd)
    await router.indexed()
    assert await reason(router) == "too-many-candidates"


async def test_one_subject_can_have_over_a_hundred_repairs():
    kinds = ["maximum", "minimum", "default", "main", "initial", "latest", "current"]
    nouns = "price fee fare weight height speed size port protocol format version license voltage"
    nouns += " warranty deadline address currency rate discount budget"
    questions = [f"What is the {noun} of Tarn Sync?" for noun in nouns.split()]
    questions += [
        f"What is the {kind} {noun} of Tarn Sync?" for kind in kinds for noun in nouns.split()
    ]
    router = router_with(*(route(each, each, name=f"n{at}") for at, each in enumerate(questions)))
    await router.indexed()
    decision = await router.decide("What's Tarn Sync's guarantee?", (), False)
    assert decision.route.repair.question == "What is the warranty of Tarn Sync?"
    assert await reason(router, "What's Tarn Sync's cost?") == "ambiguous"


async def test_a_long_question_gets_exact_matching_only():
    long = f"{'Read this first. ' * 30}{CAPITAL}"
    router = router_with(route(long))
    assert await reason(router, long.lower()) == "exact"
    assert await reason(router, long.replace("What is", "What's")) == "too-long"
    assert await reason(router, "word " * 200_000) == "too-long"


@pytest.mark.parametrize(
    ("answer", "country", "city"),
    [("Norway", "reworded", "other-answer-type"), ("Marvik", "other-answer-type", "reworded")],
)
async def test_a_narrower_question_is_routed_if_the_answer_is_of_its_kind(answer, country, city):
    router = router_with(route("Where was Ilse Holt born?", answer))
    assert await reason(router, "In which country was Ilse Holt born?") == country
    assert await reason(router, "In which city was Ilse Holt born?") == city
