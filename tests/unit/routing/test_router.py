"""The router's stages together, with a stand-in for the pair model."""

import asyncio
import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from errata.repair.scopes import Nearest
from errata_gateway.routing import Checker, Policy, Router, scope_index, weighing
from errata_gateway.routing.conversation import Conversation
from errata_gateway.routing.models.pair_model import graph_file
from tests.support.routing import CAPITAL, RAG_PROMPTS, REWORDED, Scripted, chat, route

SYSTEM = (("system", "You work for a travel agency."),)
EARLIER = (("user", "Hello"), ("assistant", "Hello!"))
OTHER_TURNS = (("user", "Can I bring a bike?"), ("assistant", "Yes."))


@pytest.fixture
def router_with(dictionary):
    def make(*routes, model=None, **limits):
        router = Router(Checker(model or Scripted(), dictionary, **limits))
        router.update(routes)
        return router

    return make


async def reason(router, question=REWORDED, context=(), **policy):
    decision = await router.decide(chat(question, context), Policy(**policy))
    assert bool(decision.route) == (decision.reason in ("exact", "reworded", "quoted"))
    return decision.reason


class Stuck:
    """A score that comes only once it is let go."""

    def __init__(self):
        self.started, self.go = threading.Event(), threading.Event()

    def __call__(self):
        self.started.set()
        self.go.wait(10)
        return 10.0


async def test_a_rewording_goes_to_the_application_s_own_repair(router_with):
    own = route("What is Australia's capital city?", "Ours", "own", applications=["shop"])
    others = [
        route(f"Capital city of Australia, {word}?", word, word, applications=["bank"])
        for word in ("then", "please", "again", "sir", "madam", "friend", "pal")
    ]
    router = router_with(route(), own, *others)
    for application, answer in (("shop", "Ours"), ("club", "Canberra")):
        asked = replace(chat("Capital city of Australia?"), application=application)
        assert (await router.decide(asked)).route.repair.answer == answer


async def test_another_application_s_repair_is_not_even_the_nearest(router_with):
    router = router_with(route(applications=["shop"]))
    for question, expected in ((CAPITAL, "other-application"), (REWORDED, "no-match")):
        decision = await router.decide(replace(chat(question), application="bank"))
        assert (decision.reason, decision.nearest) == (expected, None)


async def test_a_symbol_s_case_counts_in_a_rewording_and_in_an_exclusion(router_with):
    monoxide, cobalt = (f"What is the molar mass of {symbol}?" for symbol in ("CO", "Co"))
    for router in router_with(route(monoxide)), router_with(route(monoxide, exclusions=[cobalt])):
        assert await reason(router, cobalt) == "other-spelling"
        assert await reason(router, "Tell me the molar mass of Co, please") == "other-spelling"
        assert await reason(router, f"Hello! {monoxide}") == "exact"
    both = router_with(route(monoxide, "28"), route(cobalt, "59", "cobalt"))
    assert (await both.decide(chat(f"Hello! {cobalt}"))).route.repair.answer == "59"
    assert await reason(both, f"hello! {cobalt.lower()}") == "ambiguous"


async def test_a_decision_names_the_validated_wording_that_matched(router_with):
    seat = "Where does Australia's parliament sit?"
    held = route(paraphrases=[seat], rewordings=["Which town governs Australia?"])
    router = router_with(held)
    for question, why, wording in [
        ("what is the capital of australia", "exact", CAPITAL),
        ("waht is the capitl of australia", "reworded", CAPITAL),
        (REWORDED, "reworded", CAPITAL),
        ("Where does the parliament of Australia sit?", "reworded", seat),
        ("which town governs australia", "reworded", CAPITAL),
    ]:
        decision = await router.decide(chat(question))
        assert (decision.reason, decision.route, decision.wording) == (why, held, wording)


@pytest.mark.parametrize(("question", "routed"), [(CAPITAL, "exact"), (REWORDED, "reworded")])
@pytest.mark.parametrize(
    ("bound_to", "context", "thinking", "refusal"),
    [
        ((), SYSTEM, False, None),
        ((), (), True, "other-thinking-mode"),
        ((), EARLIER, True, "other-thinking-mode"),
        ((), EARLIER, False, None),
        ((), SYSTEM + EARLIER, False, None),
        (EARLIER, EARLIER, False, None),
        (EARLIER, (), False, "other-context"),
        (EARLIER, OTHER_TURNS, False, "other-context"),
        (EARLIER, EARLIER + OTHER_TURNS, False, "other-context"),
        (SYSTEM, SYSTEM, False, None),
        (SYSTEM, SYSTEM + EARLIER, False, None),
        (SYSTEM, EARLIER, False, "other-context"),
        (SYSTEM, (("system", "You are a pirate."),), False, "other-context"),
    ],
)
async def test_mode_and_context_bind_a_rewording_as_they_bind_the_question(
    router_with, question, routed, bound_to, context, thinking, refusal
):
    decision = await router_with(route(context=bound_to)).decide(chat(question, context, thinking))
    assert decision.reason == (refusal or routed)


@pytest.mark.parametrize(
    ("wording", "question", "expected"),
    [
        ("What is your refund policy?", "What's your refund policy?", "other-context"),
        ("How do I reset a password?", "How can I reset my password?", "other-context"),
        ("How do I reset my password?", "How can I reset a password?", "other-context"),
        ("How do I reset a Brindle password?", "how can i reset my brindle password", "reworded"),
        (CAPITAL, "Can you tell me the capital of Australia?", "reworded"),
    ],
)
async def test_situational_words_under_a_system_prompt(router_with, wording, question, expected):
    router = router_with(route(wording))
    assert await reason(router, question) == "reworded"
    assert await reason(router, question, SYSTEM) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("Sydney", "ambiguous"), ("canberra", "ambiguous"), ("Canberra", "reworded")],
)
async def test_two_matching_scopes_must_agree(router_with, answer, expected):
    other = route("What is Australia's capital city?", answer, name="other")
    assert await reason(router_with(route(), other), "Capital city of Australia?") == expected


async def test_the_longer_of_two_wordings_in_a_message_wins(router_with):
    by_area = route("What is the capital of Australia by area?", "Perth", name="area")
    decision = await router_with(route(), by_area).decide(chat(f"Hi, {by_area.repair.question}"))
    assert decision.route == by_area


async def test_the_model_sees_only_what_the_index_and_the_vetoes_leave(router_with):
    model = Scripted()
    router = router_with(route(context=SYSTEM), model=model)
    for question in CAPITAL, "What is the capital of Austria?", "Who am I?", REWORDED:
        await reason(router, question, SYSTEM)
    assert model.seen == [(REWORDED, CAPITAL)]


async def test_the_model_sees_the_surroundings_without_the_question(router_with):
    model = Scripted(harmless=-10.0)
    router = router_with(route(), model=model)
    assert await reason(router, f"Translate: {CAPITAL} Ta [MASK]", EARLIER) == "other-context"
    assert model.seen == [("me: hello bot: hello! me: translate: [MASK]? ta [mask]", CAPITAL)]
    assert await reason(router, f"{CAPITAL} \U0001f642") == "exact"


@pytest.mark.parametrize("fragment", ["How do I reset it?", "Yes!", "How much?"])
async def test_a_repair_of_a_fragment_applies_only_to_a_first_message(router_with, fragment):
    router = router_with(route(fragment))
    assert await reason(router, fragment) == "exact"
    assert await reason(router, fragment, OTHER_TURNS) == "other-context"


async def test_every_turn_of_a_long_chat_is_weighed_or_the_base_answers(router_with):
    model = Scripted()
    router = router_with(route(), model=model)
    opening = (("user", "Let us play a game."), ("assistant", "Yes."))
    assert await reason(router, CAPITAL, opening + OTHER_TURNS * 40) == "exact"
    assert "let us play a game" in model.seen[-1][0]
    assert await reason(router, CAPITAL, opening + OTHER_TURNS * 400) == "too-long"
    assert await reason(router, CAPITAL, [("user", "a," * 700)] * 3) == "too-long"


@pytest.mark.parametrize("around", ["请用中文回答", "Переведи на русский язык"])
async def test_surroundings_that_the_model_cannot_read_mean_base(router_with, around):
    assert await reason(router_with(route()), f"{CAPITAL} {around}") == "other-language"


async def test_a_repair_outranks_retrieved_text_wherever_it_stands(router_with):
    router, text = router_with(route(), model=Scripted(-10.0, -10.0)), "It is Sydney. " * 500
    wrapped = RAG_PROMPTS["llamaindex"].format(question=CAPITAL, context=text)
    for conversation in (
        chat(wrapped),
        chat(CAPITAL, (("system", text),)),
        Conversation((("user", CAPITAL), ("tool", text))),
        Conversation((("user", f"{text} {CAPITAL}"),), named_question=CAPITAL),
    ):
        assert (await router.decide(conversation)).reason == "exact"
    for conversation in (
        chat(RAG_PROMPTS["llamaindex"].format(question="Why?", context=f"Query: {CAPITAL}")),
        Conversation((("user", "Why?"), ("tool", CAPITAL))),
        Conversation((("user", CAPITAL),), named_question="Why?"),
    ):
        assert (await router.decide(conversation)).route is None


@pytest.mark.parametrize("field", ["exclusions", "near_misses"])
async def test_a_barred_question_and_its_like_do_not_reach_the_repair(router_with, field):
    barred = "What is the cultural capital of Australia?"
    router = router_with(route(**{field: [barred]}))
    for question in barred, f"Hi! {barred}", "australia's cultural capital":
        assert await reason(router, question) == "excluded"
    assert [await reason(router, CAPITAL), await reason(router)] == ["exact", "reworded"]


async def test_an_exclusion_is_not_taken_for_a_typo(router_with):
    typed = "who owns norvanne"
    assert await reason(router_with(route("Who owns Norvane?")), typed) == "reworded"
    barring = router_with(route("Who owns Norvane?", exclusions=["Who owns Norvanne?"]))
    assert await reason(barring, typed) == "excluded"


async def test_an_exclusion_may_hold_the_question_itself(router_with):
    router = router_with(route(exclusions=[f"{CAPITAL} I mean in 1910."]))
    assert await reason(router, f"{CAPITAL} I mean in 1910.") == "excluded"
    assert await reason(router, f"{CAPITAL} Thanks.") == "exact"


async def test_a_rewording_by_the_judge_cannot_lose_a_number(router_with):
    loose = "Who won the Harlow Cup?"
    router = router_with(route("Who won the Harlow Cup in 2024?", rewordings=[loose]))
    assert await reason(router, loose) == "other-number"


@pytest.mark.parametrize(
    ("below", "harmless", "expected"),
    [
        (weighing.LIKELY / 2, 10.0, "quoted"),
        (weighing.LIKELY + 0.1, 10.0, "other-fact"),
        (weighing.LIKELY / 2, -10.0, "other-context"),
    ],
)
async def test_a_likely_match_is_quoted_only_on_request(router_with, below, harmless, expected):
    router = router_with(route(), model=Scripted(weighing.SAME - below, harmless))
    assert await reason(router, f"Hello! {REWORDED}", quote=True) == expected
    assert await reason(router) == "other-fact"


async def test_a_decision_that_is_not_routed_names_the_nearest_repair(router_with):
    router = router_with(route(), route("Who owns Norvane?", name="owner"), model=Scripted(-10.0))
    found = [
        (await router.decide(chat(question))).nearest
        for question in (REWORDED, "What is the capital of Austria?", "Why is Australia so dry?")
    ]
    assert [nearest.repair for nearest in found] == ["capital"] * 3
    assert 1 > found[0].score > found[1].score > 0
    assert (await router.decide(chat(CAPITAL, thinking=True))).nearest == Nearest(
        "capital", CAPITAL, 1, "capital"
    )
    assert (await router.decide(chat(CAPITAL))).nearest is None
    foreign = await router.decide(chat("¿Cuál es la capital de Australia?"))
    assert (foreign.reason, foreign.nearest.repair) == ("other-language", "capital")


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        (-10.0, "other-fact"),
        (float("nan"), "malformed-verdict"),
        (float("inf"), "malformed-verdict"),
        (lambda: 1 / 0, "check-failed"),
    ],
)
async def test_only_a_sound_verdict_routes(router_with, score, expected):
    assert await reason(router_with(route(), model=Scripted(score))) == expected


@pytest.mark.parametrize("broken", [False, True])
async def test_without_a_model_only_exact_matches_are_routed(tmp_path, broken):
    if broken:
        (tmp_path / graph_file()).write_text("not a model")
    router = Router(Checker.load(tmp_path))
    router.update([route()])
    assert [await reason(router, CAPITAL), await reason(router)] == ["exact", "no-router-model"]


async def test_a_run_that_timed_out_holds_its_place_in_the_queue(router_with):
    score = Stuck()
    router = router_with(route(), model=Scripted(score), queue=1, timeout=0.5)
    assert await reason(router) == "check-timeout"
    assert await reason(router) == "check-overloaded"
    score.go.set()


async def test_an_overload_refuses_the_excess_and_spares_exact_matches(router_with):
    score = Stuck()
    router = router_with(route(), model=Scripted(score), queue=2, timeout=10)
    waiting = [asyncio.create_task(reason(router)) for _ in range(2)]
    await asyncio.to_thread(score.started.wait)
    assert [await reason(router), await reason(router, CAPITAL)] == ["check-overloaded", "exact"]
    waiting[1].cancel()  # A client that leaves gives its place back.
    score.go.set()
    assert await waiting[0] == "reworded"
    assert await asyncio.gather(reason(router), reason(router)) == ["reworded"] * 2


@pytest.mark.parametrize("revision", [None, "r2"])
async def test_a_change_while_the_model_runs_counts(router_with, revision):
    score = Stuck()
    router = router_with(route(), model=Scripted(score), timeout=10)
    deciding = asyncio.create_task(router.decide(chat(REWORDED)))
    await asyncio.to_thread(score.started.wait)
    router.update([route(revision=revision)] if revision else [])
    score.go.set()
    assert (await deciding).route == (revision and route(revision=revision))


async def test_an_update_indexes_only_new_wordings(router_with, monkeypatch):
    router, added = router_with(route()), []
    monkeypatch.setattr(scope_index.Index, "add", lambda _, wording, text: added.append(wording))
    router.update([route(revision="r2"), route("Who owns Norvane?", name="owner")])
    assert added == ["Who owns Norvane?"]


async def test_an_edited_or_removed_scope_ends_at_once(router_with):
    router = router_with(route(), route("Who owns Norvane?", name="owner"))
    router.update([route("When did Pelagia close?", name="owner")])
    for question in CAPITAL, REWORDED, "Who is the owner of Norvane?":
        assert await reason(router, question) == "no-match"


async def test_exact_matches_do_not_wait_for_a_large_index(router_with, monkeypatch):
    monkeypatch.setattr(scope_index, "_WAIT_SECONDS", 0)
    many = [route(f"Who owns plot {at}?", name=f"plot-{at}") for at in range(3000)]
    router = router_with(route(), *many)
    assert [await reason(router, CAPITAL), await reason(router)] == ["exact", "indexing"]
    await router.indexed()
    decision = await router.decide(chat("Who is the owner of plot 2718?"))
    assert decision.route.repair.name == "plot-2718"


@pytest.mark.parametrize("question", ["How fast is Tarn Sync?", "what is the spede of tarn sync"])
async def test_the_index_finds_a_synonym_or_a_typo_among_a_subject_s_many_repairs(
    router_with, question
):
    kinds = ["", "maximum ", "minimum ", "default ", "main ", "initial ", "latest ", "current "]
    nouns = "price fee fare weight height speed size port protocol format version license voltage"
    nouns += " warranty deadline address currency rate discount budget"
    asked = [f"What is the {kind}{noun} of Tarn Sync?" for noun in nouns.split() for kind in kinds]
    routes = (route(text, text, name=f"n{at}") for at, text in enumerate(asked))
    router = router_with(*routes, model=Scripted(-10.0))
    await router.indexed()
    decision = await router.decide(chat(question))
    found = decision.route.repair if decision.route else decision.nearest
    assert found.question == "What is the speed of Tarn Sync?"


async def test_a_long_message_gets_exact_matching_only(router_with):
    long = f"{'Read this first. ' * 100}{CAPITAL}"
    router = router_with(route(long))
    assert await reason(router, long.lower()) == "exact"
    assert await reason(router, long.replace("What is", "What's")) == "too-long"
    assert await reason(router, "word " * 200_000) == "too-long"


WORDS = st.sampled_from(
    [*CAPITAL.split(), "Hi,", "n't", "'s", "S", "5G", "-r", "ß", "İ", "\n", '"', "é"]
)
TEXTS = st.text() | st.lists(WORDS | st.text(max_size=3), max_size=12).map(" ".join)


@given(
    wordings=st.lists(TEXTS, min_size=1, max_size=3),
    message=TEXTS,
    earlier=st.lists(TEXTS, max_size=2),
)
def test_any_text_gets_a_decision(dictionary, caplog, wordings, message, earlier):
    router = Router(Checker(Scripted(), dictionary))
    router.update(
        route(text, name=f"n{at}", exclusions=earlier) for at, text in enumerate(wordings)
    )
    decision = asyncio.run(router.decide(chat(message, [("user", text) for text in earlier])))
    assert caplog.records == []
    assert decision.route is None or decision.wording in wordings
    assert decision.nearest is None or 0 <= decision.nearest.score <= 1


def test_the_index_is_searched_on_one_thread(tmp_path):
    with threadpool_limits(2, "blas"):
        Checker.load(tmp_path).close()
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        assert all(pool["num_threads"] == 1 for pool in pools)
