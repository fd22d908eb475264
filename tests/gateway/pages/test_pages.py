"""The console's pages and forms, without a browser. tests/review has the rest."""

import re
import time
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.datastructures import QueryParams

from errata.repair.scopes import Decision, Nearest
from errata.resources import Metadata, RepairRequest, RepairRequestSpec
from errata_gateway.console import formats, plots, repair_form
from errata_gateway.review import items
from tests.gateway.console import log_of, visiting
from tests.gateway.gateway import FOUND, get, until
from tests.gateway.reviewing import add, hold
from tests.support.asking import MOON, REWORDED, user

QUESTION, DRAFT = "Who founded Brindle Outfitters?", "Nobody knows."


@pytest.fixture
async def reviewer(gateway):
    async with visiting(gateway, gateway.reviewer) as visitor:
        yield visitor


@pytest.fixture
async def admin(gateway):
    async with visiting(gateway, gateway.admin) as visitor:
        yield visitor


async def test_an_edit_reaches_the_client_and_becomes_a_repair_in_one_step(gateway, reviewer):
    add(gateway, "Older, but nobody waits for it.", risk=0.25, calibrated=True)
    reviews, held = gateway.services.reviews, await hold(gateway, DRAFT, user(QUESTION))
    page = await reviewer.send("/console/queue")
    assert all(text in page.words for text in (QUESTION, DRAFT, "Looks risky", " left"))
    assert "Risk: " not in page.words

    edit = {"action": "repair", "text": "The Brindles,\r\nin 1990.", "answer": "The Brindles"}
    refused = await reviewer.submit(page, "#review", **edit)
    assert (refused.status_code, "in 1990." in refused.words) == (400, True)
    page = await reviewer.submit(page, "#review", **edit, reasons=["made-up", "style"], seconds="0")
    assert "Risk: 25%" in page.words
    assert (await reviews.outcome(held)).text == "The Brindles,\nin 1990."
    (record,) = await reviews.records()
    assert (record.reasons, record.seconds) == (["made-up", "style"], 0)
    await until(gateway.flagged)
    spec = gateway.flagged()[0].spec
    assert (spec.question, spec.answer, spec.approved) == (QUESTION, "The Brindles", True)

    assert "In the queue1" in (await reviewer.submit(page, "#review", action="skip")).words


async def test_two_people_with_one_key_get_different_items(gateway, reviewer):
    for number in range(2):
        add(gateway, DRAFT, user(f"Question {number}?"))
    async with visiting(gateway, gateway.reviewer) as colleague:
        pages = [await each.send("/console/queue") for each in (reviewer, colleague)]
    assert [re.findall(r"Question \d", page.words) for page in pages] == [
        ["Question 0"],
        ["Question 1"],
    ]


async def test_nothing_tells_a_seeded_item_or_a_second_review(
    gateway, reviewer, admin, monkeypatch
):
    def frame(page):
        for text in page.html.select("div:has(> .said), textarea, header, [role=status]"):
            text.decompose()
        return re.sub(r"[0-9a-f]{20,}|\d+", "", " ".join(str(page.html).split()))

    monkeypatch.setattr(items, "SEED_DELAY", (1, 1))
    add(gateway, DRAFT, user(QUESTION), created=time.time() - 5, double_share=1, seed_share=1)
    first = await reviewer.send("/console/queue")
    edit = {"action": "edit", "text": "The first verdict.", "reasons": "style"}
    seeded = await reviewer.submit(first, "#review", **edit)
    second = await admin.send("/console/queue")
    assert (QUESTION in seeded.words, QUESTION in second.words) == (False, True)
    assert "first verdict" not in second.text
    await reviewer.submit(seeded, "#review", action="approve")
    await admin.submit(second, "#review", action="reject", reasons="style")
    assert frame(first) == frame(seeded) == frame(second)

    quality = await admin.open("/console/quality")
    rows = [row.text.split() for row in quality.html.select("tr:has(bdi)")]
    assert [(row[0], row[-1]) for row in rows] == [("admin", "unknown"), ("reviewer", "0%")]
    assert "Reviewed twice1" in quality.words
    assert len((await reviewer.open("/console/quality")).html.select("tr:has(bdi)")) == 1


async def test_feedback_is_approved_as_it_was_shown_or_declined(gateway, reviewer):
    completions = [(await gateway.ask(question))[0] for question in (QUESTION, "Is it open?")]
    kept, declined = [(await gateway.flag(each))["repair"] for each in completions]
    form = f"[aria-label={kept}] form"
    stale = await reviewer.open("/console/feedback")
    assert "The model saidBase." in stale.words
    gateway.report(kept, "AwaitingApproval", **FOUND)
    assert (await reviewer.submit(stale, form, action="approved")).status_code == 409

    page = await reviewer.open("/console/feedback")
    assert FOUND["quote"] in page.words
    page = await reviewer.submit(page, form, action="approved")
    spec = gateway.cache.requests[kept].spec
    assert (spec.approved, spec.answer, spec.lookup) == (True, None, False)
    await reviewer.submit(page, f"[aria-label={declined}] form", action="declined")
    assert gateway.cache.requests[declined].spec.withdrawn

    version = gateway.cache.requests["moon"].metadata.resource_version or ""
    served = await reviewer.send("/console/feedback/moon", action="declined", version=version)
    assert served.status_code == 409


async def test_repairs_are_searched_a_page_at_a_time(gateway, reviewer):
    for number in range(120):
        spec = RepairRequestSpec(model="chat", question=f"Where is Größe {number}?", answer="Here")
        gateway.cache.put(
            RepairRequest(metadata=Metadata(name=f"r-{number}", uid=str(number)), spec=spec)
        )
    page, seen = await reviewer.open("/console/repairs", q="here GRÖSSE"), []
    while onward := page.html.select_one("[rel=next]"):
        seen += page.html.select("tbody a")
        page = await reviewer.open("/console/repairs" + onward["href"])
    assert len({link["href"] for link in (*seen, *page.html.select("tbody a"))}) == 120
    assert "101 to 120 of 120" in page.words
    for odd in ("0", "-1", "x", "²", "9" * 5000):
        page = await reviewer.open("/console/repairs", state="live", page=odd)
        assert "1 to 1 of 1" in page.words


async def test_a_rollback_takes_an_admin_who_confirms_and_shows_in_the_try_box(
    gateway, engine, reviewer, admin
):
    async def tried():
        return (await reviewer.send("/console/try", model="chat", text=REWORDED)).words

    gateway.set_review(pilot=True)
    await gateway.services.routers.catch_up()
    assert re.search(f"A repair answered.*{MOON['answer']}.*reworded.*chat-r1", await tried())

    path = "/console/revisions/chat-r1/withdraw"
    uid = gateway.cache.revisions["chat-r1"].metadata.uid
    assert (await reviewer.send(path, confirm=uid)).status_code == 403
    assert (await admin.send(path)).status_code == 409
    assert "Rolled back" in (await admin.submit(await admin.open(path), "main form")).words
    assert re.search("answered by itself.*Base[.]", await tried())

    assert (await log_of(gateway, "reviewer")).count(("try", "chat")) == 2
    assert ("withdraw revision", "chat-r1") in await log_of(gateway, "admin")
    assert (await gateway.services.reviews.backlog()).waiting == 0
    assert (await get(gateway.admin, "/history"))["data"] == []


async def test_the_try_box_shows_the_nearest_repair(gateway, reviewer, monkeypatch):
    async def decide(*_):
        return Decision("other-fact", nearest=Nearest("moon", MOON["question"], 0.25))

    monkeypatch.setattr(gateway.services.routers, "decide", decide)
    page = await reviewer.send("/console/try", model="chat", text="Who was third?")
    assert re.search("answered by itself.*Nearest repair.*moon, with a score of 0.25", page.words)
    assert MOON["question"] in page.words
    assert page.html.select_one("a[href='/console/repairs/moon']")


async def test_an_erasure_takes_an_admin_who_confirms(gateway, reviewer, admin):
    completion, _ = await gateway.ask(QUESTION)
    found = await admin.send("/console/erasure", completion=f" {completion.id} ")
    assert QUESTION in found.words
    path, erasure = "/console/erasure/erase", {"completions": completion.id}
    assert (await reviewer.send(path, **erasure, confirm="on")).status_code == 403
    for lacking in (erasure, {"confirm": "on"}):
        assert (await admin.send(path, **lacking)).status_code == 400
    assert "Erased 1 conversation," in (await admin.send(path, **erasure, confirm="on")).words
    assert (await get(gateway.admin, "/history"))["data"] == []


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"question": " "}, "The question cannot be empty."),
        ({"text": ""}, "Write the right answer."),
        ({"text": "x" * 4001}, "The answer can have at most 4,000 characters."),
        ({"paraphrases": "\n".join(map(str, range(99)))}, "The other wordings can have at most"),
        ({"expires": "2020-01-01T00:00"}, "already passed"),
        ({"expires": "soon"}, "a date and a time"),
        ({"applications": "Shop floor"}, "The applications: "),
        ({"earlier": "[]"}, "Say whether the question means the same"),
        ({"earlier": "[1]", "bound": "yes"}, "The conversation: "),
    ],
)
async def test_a_form_that_cannot_become_a_repair_says_why(gateway, reviewer, fields, said):
    good = {"model": "chat", "question": QUESTION, "text": "The Brindles"}
    page = await reviewer.send("/console/new-repair", **good | fields)
    assert (page.status_code, said in page.words) == (400, True), page.words
    assert list(gateway.cache.requests) == ["moon"]


TEXT = st.text("aB?é <&\r\n\t\u2028", min_size=1, max_size=12).filter(lambda text: "a" in text)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(TEXT, TEXT, st.lists(TEXT, max_size=3), st.none() | st.datetimes(timezones=st.just(UTC)))
def test_a_form_that_is_sent_untouched_changes_nothing(question, answer, wordings, expires):
    spec = RepairRequestSpec(
        model="chat", question=question, answer=answer, paraphrases=wordings, expires=expires
    )
    repair = RepairRequest(metadata=Metadata(name="a"), spec=spec)
    draft = repair_form.values_of(repair)
    fields = {"question": draft.question, "text": draft.text, "expires": draft.expires}
    fields["paraphrases"] = "\n".join(draft.paraphrases)
    sent = {name: re.sub(r"\r\n?", "\n", text) for name, text in fields.items()}
    assert repair_form.changes(QueryParams(sent), repair) == {}


async def test_a_flag_on_a_rewording_shows_the_repair_that_answers_it(gateway, reviewer):
    spec = RepairRequestSpec(model="chat", question=REWORDED, answer="No one", approved=False)
    gateway.cache.put(RepairRequest(metadata=Metadata(name="flag"), spec=spec))
    await gateway.services.routers.catch_up()
    page = await reviewer.open("/console/repairs/flag")
    assert f"Clients get now{MOON['answer']} That comes from another repair" in page.words


async def test_a_page_that_refreshes_itself_is_logged_when_it_shows_something_new(gateway, admin):
    admin.http.headers["x-refresh"] = "1"
    for _ in range(2):
        add(gateway)
        for _ in range(3):
            await admin.open("/console/queue")
    assert [action for action, _ in await log_of(gateway, "admin")].count("list queue") == 2


async def test_plots_show_what_reviewers_found(gateway, reviewer):
    gateway.set_review(holdThreshold=0.52)
    for risk, verdict in ((0.1, "approve"), (0.1, "approve"), (0.1, "reject"), (0.9, "reject")):
        add(gateway, risk=risk, calibrated=True, cause="pilot")
        await gateway.decide(verdict)
    page = await reviewer.open("/console/quality")
    error, thresholds, bins, _ = [
        [[cell.text for cell in row.select("td")] for row in plot.select("tbody tr")]
        for plot in page.html.select(".plot")
    ]
    assert error[-1][:2] == ["Last 30 days", "50%"]
    assert ["0.52", "25%", "33%"] in [row[:3] for row in thresholds]
    assert [row[:2] for row in bins] == [["10%", "33%"], ["90%", "100%"]]
    dot = page.html.select(".plot")[2].select("circle")[-1]
    across = plots.LEFT + 0.9 * (plots.RIGHT - plots.LEFT)
    assert (float(dot["cx"]), float(dot["cy"])) == pytest.approx((across, plots.TOP), abs=0.1)
    assert re.search(r"base@\w+ uncalibrated", page.words)


async def test_odd_addresses_get_a_page_that_says_so(admin):
    for path in ("nothing", "repairs/%00", "revisions/x", "static/%00", "static/..%2fvisit.py"):
        page = await admin.open(f"/console/{path}")
        assert (page.status_code, page.html.h1.text) == (404, "Not found"), path
    assert "not yours" in (await admin.open("/console/queue/%00")).words
    for fields in (
        {"action": "approve", "seconds": "nan"},
        {"action": "other"},
        {"action": "edit"},
    ):
        assert (await admin.send("/console/queue/task-0", **fields)).status_code == 400
    assert (await admin.send("/console/try", text="x" * 4_000_000)).status_code == 413


async def test_empty_pages_say_so_and_capacity_follows_its_inputs(reviewer):
    quality = await reviewer.open("/console/quality")
    assert len(quality.html.select(".plot .empty")) == 4
    assert "no traffic" in (await reviewer.open("/console/capacity")).words
    # 360 reviews of 60 s in the busiest hour keep six people busy all the time.
    page = await reviewer.open("/console/capacity", answers="3600", peak="10", seconds="60")
    assert page.html.select("tbody tr")[-1].text.split()[:3] == ["100%", "360.0", "7"]
    for odd in ("nan", "-1", "1e99", "many"):
        assert "Answers a day: " in (await reviewer.open("/console/capacity", answers=odd)).words


@pytest.mark.parametrize(
    ("most", "labels"),
    [(0, "0% 0.2%"), (0.031, "0% 1% 2% 3% 4%"), (0.3, "0% 10% 20% 30%")],
)
def test_an_axis_has_round_steps(most, labels):
    assert [label for _, label in plots.shares("", most).ticks] == labels.split()


@pytest.mark.parametrize(
    ("seconds", "said"), [(-3, "0 s"), (59.6, "1 min"), (3601, "1 h"), (90_061, "1 d 1 h")]
)
def test_a_duration_has_at_most_two_units(seconds, said):
    assert formats.duration(seconds) == said
