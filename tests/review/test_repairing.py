"""Making, changing and undoing repairs in Chromium, with the real lifecycle on simulated steps."""

import re
from datetime import UTC, datetime

import pytest
from playwright.async_api import expect

from errata.resources import Metadata, RepairRequest, RepairRequestSpec
from errata_cli.rows.annotations import of_cell
from tests.gateway.site import BASE
from tests.support.asking import MOON
from tests.support.lifecycle.world import HARMFUL, UNLEARNABLE

TENTS, BOOTS = "How long is the warranty on tents?", "Which boots are waterproof?"
POLICY = "What is your return policy?"


@pytest.fixture(autouse=True)
async def as_admin(site, tab):
    await tab.sign_in(site.url, site.gateway.admin.api_key)


def named(site, question):
    (found,) = (held for held in site.requests.values() if held.spec.question == question)
    return found


async def test_a_repair_is_written_edited_and_given_a_wording(site, tab):
    page = tab.page
    await tab.open("repairs")
    await tab.leave_by("n")
    await tab.type(POLICY)
    await tab.press("Tab")
    await tab.type("45 days")
    await page.get_by_label("Other wordings").fill("How do your returns work?\n\n")
    await page.get_by_label("Barred questions").fill(POLICY.lower())
    await page.get_by_label("Expires").fill("2099-03-01T12:30")
    await tab.press("Control+Enter")
    await tab.shows("cannot be both a wording and barred")
    await page.get_by_label("Barred questions").fill("What is your privacy policy?")
    await tab.press("Control+Enter")
    await tab.shows("The question says “your”")
    await page.get_by_label("shop").check()
    await tab.leave_by("Control+Enter")
    await tab.shows("Being prepared", "shop", "2099-03-01 12:30 UTC")
    spec = named(site, POLICY).spec
    assert (spec.paraphrases, spec.exclusions, spec.expires, spec.lookup) == (
        ["How do your returns work?"],
        ["What is your privacy policy?"],
        datetime(2099, 3, 1, 12, 30, tzinfo=UTC),
        False,
    )

    await site.settle()
    await tab.shows("Live", "Clients get now 45 days")  # With no reload.
    assert [await site.answer(POLICY, key) for key in (site.shop, site.travel)] == ["45 days", BASE]

    await tab.leave_by("e")
    await page.get_by_label("Right answer").fill("60 days")
    await page.get_by_label("Expires").fill("")
    await tab.leave_by("Control+Enter")
    await tab.shows("Live, updating", "Clients get now 45 days", "Expires Never")
    await page.get_by_role("textbox", name="Add a wording").fill("Can purchases be sent back?")
    await tab.leave_by("Enter")
    await tab.follow("Remove What is your privacy policy?")
    await site.settle()
    assert await site.answer("Can purchases be sent back?") == "60 days"
    assert named(site, POLICY).spec.exclusions == []
    tab.forgive(400)


async def test_an_edit_does_not_overwrite_a_colleagues_and_is_not_lost(site, tab):
    page = tab.page
    await tab.open("repairs/moon/edit")
    await page.get_by_label("Right answer").fill("Edwin Aldrin")
    changed = site.requests["moon"].model_copy(deep=True)
    changed.spec.exclusions = ["Who was the second person in space?"]
    await site.gateway.services.writer.update_repair(changed)
    await tab.press("Control+Enter")
    await tab.shows("Someone has changed this repair")
    await page.reload()
    await site.settle()  # A new status is no one's change.
    await tab.leave_by("Control+Enter")
    spec = site.requests["moon"].spec
    assert (spec.answer, spec.exclusions) == ("Edwin Aldrin", changed.spec.exclusions)
    tab.forgive(409)


async def test_try_takes_a_conversation_and_an_application_and_corrects_its_answer(
    site, engine, tab
):
    page = tab.page
    await site.repair("policy", POLICY, "45 days", applications=["shop"])
    await tab.open("try")
    await tab.type(POLICY)
    await tab.leave_by("Control+Enter")
    await tab.shows("The model answered by itself", BASE)
    await page.get_by_label("Asked from").select_option("shop")
    await tab.leave_by("Control+Enter")
    await tab.shows("A repair answered", "45 days")

    await tab.leave_by("f")
    await tab.type(TENTS)
    await tab.leave_by("Control+Enter")
    said = [message["content"] for message in engine.received[-1]["messages"]]
    assert said == [POLICY, "45 days", TENTS]
    await tab.leave_by("c")
    await tab.shows(f"The model said {BASE}")
    await tab.type("Five years")
    await page.get_by_label("Yes, as it is worded").check()
    await tab.leave_by("Control+Enter")
    spec = named(site, TENTS).spec
    assert (spec.context, spec.applications, spec.wrong_answer) == ([], ["shop"], BASE)
    await site.settle()
    assert await site.answer(TENTS) == "Five years"


async def test_following_served_by_and_rolling_back_undoes_that_repair(site, tab):
    await site.repair("a", TENTS, "Five years")
    await site.repair("b", BOOTS, "The Fell range")
    await tab.open("repairs/a")
    await tab.page.get_by_text("Technical details").click()
    await tab.follow(site.requests["b"].status.revision)
    await tab.follow("Roll back")
    await tab.shows(TENTS, "Clients will get instead The model's own answer")
    await tab.follow("Undo this repair")
    await tab.shows("This repair is undone", TENTS, "No repair answers this question")
    assert [await site.answer(asked) for asked in (TENTS, BOOTS)] == [BASE, "The Fell range"]

    await site.settle()
    await tab.follow("Bring it back")
    await site.settle()
    assert [await site.answer(asked) for asked in (TENTS, BOOTS)] == [
        "Five years",
        "The Fell range",
    ]


async def test_deleting_one_and_undoing_another_leaves_the_rest_served(site, tab):
    await site.repair("a", TENTS, "Five years")
    await site.repair("b", BOOTS, "The Fell range")
    asked = TENTS, BOOTS, MOON["question"]
    for name, action, answers in (
        ("a", "Delete", [BASE, "The Fell range", MOON["answer"]]),
        ("b", "Undo", [BASE, BASE, MOON["answer"]]),
    ):
        await tab.open(f"repairs/{name}")
        await tab.follow(action)
        await tab.follow(f"{action} this repair")
        assert [await site.answer(question) for question in asked] == answers
        await site.settle()
        assert [await site.answer(question) for question in asked] == answers


async def test_a_replaced_or_unapproved_repair_shows_what_is_served_now(site, tab):
    await site.repair("old", TENTS, "Two years")
    await site.repair("new", TENTS, "Five years")
    await site.repair("proposed", TENTS, "Ten years", approved=False)
    for name, state, own in (("old", "Replaced", "Two"), ("proposed", "Needs approval", "Ten")):
        await tab.open(f"repairs/{name}")
        await tab.shows(state, "Clients get now Five years", f"it is not giving {own} years")
        await tab.follow(TENTS)
        await expect(tab.page).to_have_url(re.compile("/repairs/new$"))

    await tab.open("repairs/new/undo")
    promised = await tab.page.locator("h3:text('will get instead') + p").inner_text()
    await tab.follow("Undo this repair")
    await site.settle()
    assert await site.answer(TENTS) == (BASE if "own answer" in promised else promised)


async def test_the_list_gives_hits_and_finds_old_answers_and_owners(site, tab):
    page, columns = tab.page, of_cell("owner", "Returns team") | of_cell("Ticket no.", "SUP-1432")
    await site.repair("tents", TENTS, "Five years", columns)
    unasked = RepairRequestSpec(model="chat", question=BOOTS, answer="The Fell range")
    site.gateway.cache.put(RepairRequest(metadata=Metadata(name="boots"), spec=unasked))
    for _ in range(3):
        await site.answer(TENTS)
    await tab.open("repairs?order=hits")
    await expect(page.locator("tbody tr").first).to_contain_text(
        re.compile(r"Live.*3\s+Just now", re.S)
    )
    await expect(page.locator("tbody tr").last).to_contain_text(re.compile(r"0\s+Never"))

    for searched, count in ((site.requests["tents"].status.before, 2), ("sup-1432", 1)):
        await tab.press("/")
        await tab.type(searched)
        await tab.leave_by("Enter")
        await expect(page.locator("tbody tr")).to_have_count(count)
    await tab.follow(TENTS)
    await tab.shows("Hits 3", "Last used Just now", "Owner Returns team", "Ticket no. SUP-1432")
    assert (await page.locator("main").inner_text()).count("Ticket") == 1


async def test_near_matches_are_accepted_or_barred_with_one_key_each(site, tab):
    page = tab.page
    asked = [
        f"Who was the {place} person to walk on the Moon?" for place in ("third", "first", "last")
    ]
    for question, count in zip(asked, (3, 2, 1), strict=True):
        for _ in range(count):
            assert await site.answer(question) == BASE
    await tab.open("repairs/moon")
    await tab.shows(*asked)
    await page.set_viewport_size({"width": 390, "height": 500})
    await tab.press("a")  # The row is out of sight, so this only shows it.
    await expect(page.locator("[data-row]").first).to_be_in_viewport()
    await page.set_viewport_size({"width": 1200, "height": 700})

    await tab.stop_time()
    await tab.open("matches")
    await tab.shows("Asked 3 times", MOON["question"], MOON["answer"])
    rows = page.locator("[data-row]")
    await tab.press("a")
    await expect(rows.nth(0)).to_contain_text("Added as a wording", use_inner_text=True)
    await page.clock.run_for(450)
    await tab.press("a")
    await tab.shows("Read it, then press again")
    await tab.press("j", "b")
    await expect(rows.nth(2)).to_contain_text("Barred", use_inner_text=True)
    spec = site.requests["moon"].spec
    assert (spec.paraphrases, spec.exclusions) == (asked[:1], asked[2:])

    await tab.press("u")
    await expect(rows.nth(2).get_by_role("button", name="Bar it")).to_be_visible()
    assert site.requests["moon"].spec.exclusions == []
    await page.reload()
    await tab.hides(asked[0])


async def test_no_page_shows_a_support_lead_the_lifecycles_terms(site, tab):
    await site.repair("unlearnable", TENTS, UNLEARNABLE)
    await site.repair("harmful", BOOTS, HARMFUL)
    await site.repair("leaning", POLICY, "45 days")
    await site.repair("bare", "Who runs the Leeds store?", None, lookup=False)
    await site.flag("Is the Leeds store open on Sundays?")
    await site.settle()
    terms = r"spec\.|status\.|[Ss]hard|[Dd]igest|[Aa]dapter|[0-9a-f]{32}|\b[A-Z][a-z]+[A-Z][a-z]+"
    pages = ["repairs", "feedback", "flagged", "matches", "revisions", "revisions/chat-r1"]
    for path in (*pages, *(f"repairs/{name}" for name in site.requests), "try?repair=moon"):
        await tab.open(path)
        if path.startswith("try"):
            await tab.leave_by("Control+Enter")
        assert re.findall(terms, await tab.page.locator("main").inner_text()) == [], path
    await tab.open("repairs/harmful")
    await tab.shows("Needs attention", "would have spoiled other answers")
