"""Debian's Chromium, kept on loopback. Without it, these tests fail."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.gateway.conftest import engine, gateway, history_url, start
from tests.gateway.provider import provider
from tests.gateway.site import site
from tests.review.browser import Tab

__all__ = ["engine", "gateway", "history_url", "provider", "site", "start"]

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=30_000)


@pytest.fixture
async def browser():
    program = shutil.which("chromium")
    assert program, "this tier needs Debian's package chromium"
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=program, args=FLAGS) as browser,
    ):
        yield browser


@pytest.fixture
async def tab(browser):
    """The test fails if its page reports an error, or anything that the policy blocked."""
    context = await browser.new_context(viewport={"width": 1200, "height": 700})
    tab = Tab(await context.new_page())
    yield tab
    assert tab.errors == []
