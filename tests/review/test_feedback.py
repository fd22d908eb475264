"""Approving, declining and erasing what clients sent, in Chromium."""

import pytest
from playwright.async_api import expect

from tests.gateway.gateway import get
from tests.gateway.site import BASE

TENTS, BOOTS = "How long is the warranty on tents?", "Which boots are waterproof?"
FOLLOW_UP = "And how long is the warranty on it?"
EARLIER = [
    {"role": "user", "content": "I am the owner of order 5512, a Ridge tent."},
    {"role": "assistant", "content": "A good choice."},
]


@pytest.fixture(autouse=True)
async def as_admin(site, tab):
    await tab.sign_in(site.url, site.gateway.admin.api_key)


def card(tab, name):
    return tab.page.get_by_role("article", name=name)


async def test_text_in_one_card_outlives_the_approval_of_another(site, tab):
    typed_in, approved = await site.flag(TENTS), await site.flag(BOOTS, answer="The Fell range")
    await tab.open("feedback")
    await card(tab, typed_in).get_by_label("Right answer").fill("Five years")
    await card(tab, typed_in).get_by_text("Change").click()
    await card(tab, typed_in).get_by_label("travel").check()
    await expect(card(tab, approved)).to_contain_text("will go to everyone who asks it in shop")
    await tab.follow("Approve", card(tab, approved))
    await tab.shows("Approved for everyone who asks it in shop")

    await expect(card(tab, typed_in).get_by_label("Right answer")).to_have_value("Five years")
    await expect(card(tab, typed_in).get_by_label("travel")).to_be_checked()
    await tab.reads()
    await tab.follow("Approve", card(tab, typed_in))
    await site.settle()
    assert [await site.answer(asked, site.travel) for asked in (TENTS, BOOTS)] == [
        "Five years",
        BASE,
    ]
    assert await site.answer(BOOTS) == "The Fell range"


async def test_a_question_that_leans_on_the_conversation_must_be_reworded(site, tab):
    name = await site.flag(FOLLOW_UP, EARLIER, answer="Five years")
    await tab.open("feedback")
    await tab.shows("order 5512")
    await tab.page.get_by_role("button", name="Approve").click()
    await expect(tab.page.get_by_role("alert")).to_be_visible()
    assert not site.requests[name].spec.approved

    await tab.page.get_by_label("Question to repair").fill(TENTS)
    await tab.follow("Approve", card(tab, name))
    await site.settle()
    assert await site.answer(TENTS) == "Five years"
    assert "5512" not in site.requests[name].model_dump_json()
    tab.forgive(400)


async def test_or_it_keeps_its_conversation(site, tab):
    name = await site.flag(FOLLOW_UP, EARLIER, answer="Five years")
    await tab.open("feedback")
    await tab.page.get_by_label("Keep the conversation").check()
    await tab.follow("Approve", card(tab, name))
    await site.settle()
    whole = [*EARLIER, {"role": "user", "content": FOLLOW_UP}]
    assert await site.answer(FOLLOW_UP, messages=whole) == "Five years"
    assert await site.answer(FOLLOW_UP) == BASE


async def test_a_decline_is_undone_at_once_or_later(site, tab):
    name = await site.flag(TENTS)
    await tab.open("feedback")
    await tab.page.get_by_label("Right answer").fill("Five years")
    await tab.follow("Decline", card(tab, name))
    await tab.shows("Nothing waits for approval")
    await tab.follow("Undo")
    await expect(tab.page.get_by_label("Right answer")).to_have_value("Five years")

    await tab.follow("Decline", card(tab, name))
    await site.settle()
    await tab.follow("Declined")
    await tab.follow("Bring it back")
    await expect(card(tab, name)).to_contain_text(TENTS)
    assert not site.requests[name].spec.approved


async def test_the_most_flagged_question_is_answered_from_its_notes(site, tab):
    await site.flag(BOOTS)
    notes = "The label says five years.", "The store told me five."
    for name in {await site.flag(TENTS, note=note) for note in notes}:
        await site.gateway.admin.delete(f"/repairs/{name}", cast_to=object)
    await tab.open("feedback")
    await tab.follow("Most flagged")
    first = tab.page.get_by_role("article").first
    for text in (TENTS, "Flagged 2 times", *notes):
        await expect(first).to_contain_text(text)

    await tab.follow("Write the answer", first)
    await tab.type("Five years")
    await tab.leave_by("Control+Enter")
    await site.settle()
    assert await site.answer(TENTS) == "Five years"
    await tab.open("flagged")
    await tab.shows(BOOTS)
    await tab.hides(TENTS)


async def test_a_persons_conversations_are_found_previewed_and_erased(site, tab):
    page = tab.page
    flag = await site.flag("Where is the parcel for 14 Alder Row?", user="customer-7")
    await site.answer(TENTS, user="customer-7")
    await site.answer(BOOTS, user="customer-8")
    await site.answer("Is Alder Row in the delivery area?", user="customer-9")
    await tab.open("erasure")
    await tab.press("/")
    await tab.type("alder row")
    await tab.leave_by("Enter")
    assert "alder" not in page.url
    await tab.hides(TENTS, BOOTS)

    await page.get_by_label("delivery area").uncheck()
    await tab.follow("Erase the ticked ones")
    await tab.shows("Conversations 1", "Repairs made from them 1")
    await tab.open("erasure")
    await page.get_by_label("Words in it").fill("parcel")
    await tab.leave_by("Enter")
    await tab.follow("Erase everything of customer-7")
    await tab.shows("Conversations 2", "Where is the parcel")
    assert len((await get(site.gateway.admin, "/history"))["data"]) == 4

    await page.get_by_label("cannot be undone").check()
    await tab.follow("Erase for good")
    await tab.shows("Erased 2 conversations, 0 review items and 1 repair.")
    left = (await get(site.gateway.admin, "/history"))["data"]
    assert {entry["user"] for entry in left} == {"customer-8", "customer-9"}
    assert flag not in site.requests
    await tab.follow("access log")
    await tab.shows("2 entries, 0 review items, 1 repair")
    await tab.hides("alder", "Alder", "parcel")
