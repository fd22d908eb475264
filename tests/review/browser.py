"""A browser's tab, used from the keyboard."""

from playwright.async_api import expect


class Tab:
    def __init__(self, page):
        self.page, self.errors = page, []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("dialog", lambda dialog: self.errors.append(dialog.message))
        page.on("console", lambda said: said.type == "error" and self.errors.append(said.text))

    async def sign_in(self, url, key):
        self.url = url
        await self.open("")
        await expect(self.page.get_by_label("key")).to_be_focused()
        await self.type(key)
        await self.leave_by("Enter")

    async def open(self, path):
        await self.page.goto(f"{self.url}/console/{path}")

    async def type(self, text):
        await self.page.keyboard.type(text)

    async def press(self, *keys):
        for key in keys:
            await self.page.keyboard.press(key)

    async def leave_by(self, key):
        """Press a key, and wait for the page that it leads to."""
        async with self.page.expect_event("load", timeout=60_000):
            await self.press(key)

    async def follow(self, name, within=None):
        """Press the link or button of this name, and wait for the page that it leads to."""
        within = within or self.page.locator("main")
        control = within.get_by_role("button", name=name).or_(within.get_by_role("link", name=name))
        async with self.page.expect_event("load", timeout=60_000):
            await control.click()

    async def hides(self, *texts):
        visible = await self.page.locator("main").inner_text()
        assert [text for text in texts if text in visible] == []

    async def reads(self):
        """Wait as someone does who reads an item that has just appeared."""
        await expect(self.page.locator("[data-accepts][aria-disabled]")).to_have_count(0)

    async def stop_time(self):
        """From now on, the page's time passes only by `page.clock.run_for`."""
        await self.page.clock.install(time=0)
        await self.page.clock.pause_at(3600)

    async def shows(self, *texts):
        for text in texts:
            await expect(self.page.locator("main")).to_contain_text(text, use_inner_text=True)

    def forgive(self, *statuses):
        """Chromium reports each refused request as an error."""
        self.errors[:] = [e for e in self.errors if not any(f"of {s} " in e for s in statuses)]
