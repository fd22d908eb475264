"""The queue, an item, Quality and Capacity in Chromium, on a gateway with a stand-in engine."""

from playwright.async_api import expect

from tests.gateway.reviewing import add, hold
from tests.support.asking import user


async def test_a_double_press_approves_only_the_item_that_was_read(gateway, tab):
    reviews, page = gateway.services.reviews, tab.page
    held = [await hold(gateway, "A draft.", user(f"Question {n}?")) for n in range(2)]
    await tab.stop_time()
    await tab.sign_in(gateway.url, gateway.reviewer.api_key)
    await tab.leave_by("n")
    await tab.leave_by("a")
    for _ in range(4):
        await page.clock.run_for(450)
        await tab.press("a")
    await page.get_by_role("button", name="Approve").click(force=True)
    await tab.shows("Question 1?", "Read it, then press again")
    assert [(await reviews.outcome(name)).given for name in held] == ["approved", "waiting"]

    await page.clock.run_for(1000)
    await tab.leave_by("a")
    assert (await reviews.outcome(held[1])).given == "approved"


async def test_the_text_and_the_ticks_of_a_review_outlive_a_reload(gateway, tab):
    page = tab.page
    for number in range(2):
        add(gateway, "A draft.", user(f"Question {number}?"))
    await tab.sign_in(gateway.url, gateway.reviewer.api_key)
    await tab.leave_by("n")
    await tab.press("1", "3", "e")
    await tab.type("A careful edit.")
    await page.get_by_text("shorter answer").click()
    await page.get_by_label("short fact").fill("A fact.")
    await page.reload()
    await expect(page.get_by_label("Your edit")).to_have_value("A careful edit.")
    await expect(page.get_by_label("short fact")).to_be_visible()
    await expect(page.get_by_label("short fact")).to_have_value("A fact.")
    await tab.leave_by("Control+Enter")

    (record,) = await gateway.services.reviews.records()
    assert (record.final, record.reasons) == ("A careful edit.", ["incomplete", "wrong-fact"])
    await expect(page.locator("[name=reasons]:checked")).to_have_count(0)


async def test_an_edit_after_the_time_limit_says_that_the_client_did_not_get_it(gateway, tab):
    reviews = gateway.services.reviews
    await hold(gateway, "A draft.", user("Who is in time?"))
    late = await hold(gateway, "A draft.", user("Who is late?"), seconds=-1, fail_open=True)
    await tab.sign_in(gateway.url, gateway.reviewer.api_key)
    await tab.shows("Who is in time?", "Who is late?")
    await tab.leave_by("n")
    for told in ("Your edit went to the client", "the client did not get your edit"):
        await tab.press("1", "e")
        await tab.type("An edit.")
        await tab.leave_by("Control+Enter")
        await tab.shows(told)
    assert (await reviews.outcome(late)).text == "A draft."


async def test_the_queue_says_when_it_is_out_of_date_and_recovers(gateway, tab):
    page = tab.page
    add(gateway)
    await tab.stop_time()
    await tab.sign_in(gateway.url, gateway.reviewer.api_key)
    take = page.get_by_role("button", name="Take").first
    await take.focus()

    await page.route("**/console/queue", lambda route: route.fulfill(status=503))
    await page.clock.run_for(10_000)
    await tab.shows("Errata is not answering")
    await page.unroute("**/console/queue")
    add(gateway)
    await page.clock.run_for(10_000)
    await expect(page).to_have_title("(2) Queue · Errata")
    await expect(page.get_by_role("alert")).to_be_hidden()

    (cookie,) = await page.context.cookies()
    await gateway.services.reviews.sessions.close(cookie["value"])
    await page.clock.run_for(10_000)
    await tab.shows("Your session has ended")
    await page.get_by_role("link", name="Sign in again").click()
    await tab.shows("Sign in to Errata")
    tab.forgive(503)


async def test_quality_gives_the_share_of_wrong_drafts_and_the_audits_still_needed(gateway, tab):
    for _ in range(4):
        gateway.services.reviews.count("chat", 1, held=True)
        await hold(gateway)
        await gateway.decide("edit", "Right.")
    await tab.sign_in(gateway.url, gateway.reviewer.api_key)
    await tab.page.goto(f"{gateway.url}/console/quality")
    await tab.shows("drafts that were wrong 100% 4 of 4", "Audits still needed 385")
    assert "0% to 0%" not in await tab.page.locator("main").inner_text()


async def test_capacity_finishes_nothing_in_a_limit_shorter_than_a_review(gateway, tab):
    page = tab.page
    await tab.sign_in(gateway.url, gateway.reviewer.api_key)
    await page.goto(f"{gateway.url}/console/capacity")
    for label, value in (("Answers a day", "3600"), ("Seconds a review", "60"), ("limit", "30")):
        await page.get_by_label(label).fill(value)
    await tab.leave_by("Enter")
    await tab.shows("No number of reviewers can finish 95% in time")
    assert set(await page.locator("tbody td:nth-of-type(3)").all_inner_texts()) == {"0.0%"}
