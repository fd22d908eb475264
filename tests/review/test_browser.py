"""The console in Chromium, on a gateway with a stand-in engine."""

import re
from urllib.parse import urlencode

from playwright.async_api import expect

from errata_gateway.review import Decision
from tests.gateway.gateway import FOUND
from tests.gateway.reviewing import add, hold
from tests.review.browser import Tab
from tests.support.asking import user

HOSTILE = "</textarea></title>\"'><img src=x onerror=alert(1) class=planted>{{7*7}}&amp;"
EDIT = "A long and careful edit."


async def test_every_decision_is_made_from_the_keyboard(gateway, tab):
    reviews = gateway.services.reviews
    for number in range(5):
        add(gateway, "A draft.", user(f"Question {number}?"))
    await tab.sign_in(gateway.url, gateway.reviewer.api_key)
    await tab.leave_by("n")

    async with tab.page.expect_event("load"):
        await tab.page.keyboard.down("a")
    await tab.page.keyboard.down("a")  # Still held, so it repeats.
    await tab.page.keyboard.up("a")
    await tab.press("r")
    await tab.shows("Question 1?", "Choose what is wrong")
    await tab.press("Enter", "2", "5")
    await tab.leave_by("r")

    await tab.press("3", "e")
    await tab.type(EDIT)
    await tab.press("Escape", "a")
    await tab.shows("You have changed the text")
    await tab.leave_by("Control+Enter")
    await tab.leave_by("s")
    await tab.shows("Question 4?")
    await tab.leave_by("q")

    assert [(each.verdict, each.final, each.reasons) for each in await reviews.records()] == [
        ("approve", "A draft.", []),
        ("reject", None, ["made-up", "unsafe"]),
        ("edit", EDIT, ["incomplete"]),
    ]
    backlog = await reviews.backlog()
    assert (backlog.waiting, backlog.leased) == (2, 0)
    tab.forgive(400)


async def test_an_edit_outlives_a_detour_an_ended_session_and_a_lost_lease(gateway, tab):
    reviews, page = gateway.services.reviews, tab.page
    await page.clock.install()
    await tab.sign_in(gateway.url, gateway.reviewer.api_key)
    for number in range(2):
        add(gateway, "A draft.", user(f"Question {number}?"))
    await page.clock.fast_forward("00:10")
    await expect(page).to_have_title(re.compile(r"^\(2\) Queue"))
    await tab.leave_by("n")
    async with page.expect_response("**/renew") as renewal:
        await page.clock.fast_forward("02:00")
    (lease,) = await reviews.leased("reviewer")
    assert (await renewal.value).ok
    assert lease.expires > lease.leased + gateway.services.settings.review_lease_seconds

    await tab.press("e")
    await tab.type(EDIT)
    await page.goto(f"{gateway.url}/console")
    await tab.leave_by("n")
    await page.context.clear_cookies()
    await tab.press("1", "Control+Enter")
    await tab.shows("Your session has ended")
    await Tab(await page.context.new_page()).sign_in(gateway.url, gateway.reviewer.api_key)
    await tab.leave_by("Control+Enter")
    assert [each.final for each in await reviews.records()] == [EDIT]

    (lease,) = await reviews.leased("reviewer")
    await reviews.release("reviewer", lease.id, lease.token)
    taken = await reviews.lease("admin")
    await reviews.decide("admin", taken.id, taken.token, Decision(verdict="approve"))
    await tab.press("1", "e")
    await tab.type("Too late.")
    await tab.press("Control+Enter")
    await tab.shows("already has a decision")
    await page.reload()
    await expect(page.get_by_label("was not sent")).to_have_value("Too late.")
    tab.forgive(401, 403, 409)


async def test_single_sign_on(start, provider, tab):
    page = tab.page
    # The provider's page links to a style sheet on the internet.
    await page.route(re.compile("^https:"), lambda route: route.fulfill(content_type="text/css"))
    async with start(**provider.settings) as gateway:
        gateway.services.settings.console_url = gateway.url
        await page.goto(f"{gateway.url}/console/access")
        await page.get_by_role("link", name="Use single sign-on").click()
        await page.get_by_role("button", name="admin-b").click()
        await tab.shows("Access log", "oidc:admin-b@example.com")
        await page.get_by_role("button", name="Sign out").click()
        await tab.shows("Sign in to Errata")
        await page.goto(f"{gateway.url}/console/access")
        await tab.shows("Sign in to Errata")


async def test_hostile_text_is_text_on_every_page_and_none_is_too_wide(gateway, world, engine, tab):
    reviews, page = gateway.services.reviews, tab.page
    wide = HOSTILE + "W" * 300
    world.repair("hostile", wide, HOSTILE, paraphrases=[f"Or {HOSTILE}"])
    gateway.show(world)
    engine.say = lambda *_: {"content": wide, "reasoning_content": HOSTILE}
    completion, _ = await gateway.ask(f"Why {wide}", user=HOSTILE)
    await gateway.services.routers.catch_up()
    await gateway.ask(f"Who was the third person to walk on the Moon? {HOSTILE}")
    flag = (await gateway.flag(completion, note=wide))["repair"]
    readings = [{"source": f"https://example.com/{HOSTILE.replace(' ', '/')}", "quote": wide}]
    found = {"source": "javascript:alert(1)", "quote": wide, "answer": wide, "readings": readings}
    gateway.report(flag, "AwaitingApproval", **FOUND | found)

    earlier = [{"role": HOSTILE, "content": [{"type": HOSTILE}, {"text": HOSTILE}, 7]}, {}]
    earlier += [{"role": "assistant", "tool_calls": [{"function": {"name": HOSTILE}}]}]
    for _ in range(3):
        await hold(gateway, wide, [*earlier, *user(wide)], unfit="tool-turn")
    name = f"oidc:{HOSTILE}"
    done, _, own = [await reviews.lease(each) for each in (name, name, "admin")]
    await reviews.decide(name, done.id, done.token, Decision(verdict="reject"))

    async def check(what):
        await expect(page.locator("main")).to_contain_text(HOSTILE)
        odd_link = "main a:not([href^='/'], [href^='?'], [href^=http])"
        assert await page.locator(f".planted, {odd_link}").count() == 0, what
        assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), what

    await page.set_viewport_size({"width": 380, "height": 700})
    await page.goto(f"{gateway.url}/console/login?{urlencode({'next': HOSTILE})}")
    await tab.sign_in(gateway.url, gateway.admin.api_key)
    revision = f"revisions/{world.requests['hostile'].status.revision}"
    repairs = ["repairs", "repairs/hostile", "repairs/hostile/delete", f"repairs/{flag}"]
    repairs += ["repairs/hostile/undo", "repairs/hostile/edit", "matches"]
    paths = ["queue", f"queue/{own.id}", "feedback", "flagged", *repairs, "revisions", revision]
    for path in (*paths, f"{revision}/withdraw", "quality", "access", "try?repair=hostile"):
        await page.goto(f"{gateway.url}/console/{path}")
        await check(path)
    await tab.leave_by("Control+Enter")
    await check("an answer")
    await tab.leave_by("f")
    await check("a conversation")
    await tab.open("erasure")
    await page.get_by_label("Words in it").fill("why")
    await tab.leave_by("Enter")
    await check("a search")
    await tab.follow("Erase everything")
    await check("a preview")

    for path, field in (("repairs", "q"), ("access", "actor"), ("capacity", "answers")):
        await page.goto(f"{gateway.url}/console/{path}?{urlencode({field: HOSTILE})}")
        await expect(page.locator(f"[name={field}]")).to_have_attribute("value", HOSTILE)
    tab.forgive(400)
