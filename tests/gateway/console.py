"""The console, without a browser."""

from contextlib import asynccontextmanager

import httpx2
from bs4 import BeautifulSoup


class Visitor:
    def __init__(self, http):
        self.http, self.csrf = http, ""

    async def open(self, path, **query):
        return self._read(await self.http.get(path, params=query or None))

    async def send(self, path, headers=None, **fields):
        data = {"csrf": self.csrf} | fields
        return self._read(await self.http.post(path, data=data, headers=headers))

    async def submit(self, page, selector, **fields):
        """A form as it stands on a page, with these fields set."""
        form = page.html.select_one(selector)
        held = {each["name"]: each.get("value", "") for each in form.select("[type=hidden]")}
        held |= {each["name"]: each.text.removeprefix("\n") for each in form.select("textarea")}
        return await self.send(form.get("action", page.url.path), **held | fields)

    async def sign_in(self, key, **more):
        await self.open("/console/login")
        return await self.send("/console/login", key=key, **more)

    def _read(self, response):
        response.html = BeautifulSoup(f"<html>{response.text}", "lxml")
        response.words = " ".join(response.html.text.split())
        if field := response.html.select_one("[name=csrf]"):
            self.csrf = field["value"]
        return response


@asynccontextmanager
async def visiting(gateway, client=None):
    """Signed in with this client's key, if one is given."""
    options = {"trust_env": False, "verify": False, "follow_redirects": True, "timeout": 60}
    async with httpx2.AsyncClient(base_url=gateway.url, **options) as http:
        visitor = Visitor(http)
        if client:
            assert (await visitor.sign_in(client.api_key)).url.path == "/console/queue"
        yield visitor


async def through(visitor, subject, **changed):
    """Sign in at the provider, with these parameters changed on the way. The way back."""
    begun = await visitor.http.get(
        "/console/oidc/start?next=/console/repairs", follow_redirects=False
    )
    there = httpx2.URL(begun.headers["location"]).copy_merge_params(changed)
    back = await visitor.http.post(there, data={"sub": subject}, follow_redirects=False)
    return there, httpx2.URL(back.headers["location"])


async def log_of(gateway, actor):
    entries = await gateway.services.reviews.access.entries(actor=actor)
    return [(each.action, each.subject) for each in reversed(entries)]
