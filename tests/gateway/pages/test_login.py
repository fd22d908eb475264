"""Who gets into the console, for how long, and what a session cannot be made to do."""

import asyncio
import base64
import hashlib
from urllib.parse import urljoin, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from errata_gateway.console import formats, oidc, pages
from errata_gateway.console.pages import login
from errata_gateway.settings import BadSetting, Settings
from errata_gateway.web.keys import Caller, Role, hashed
from tests.gateway.console import log_of, through, visiting
from tests.gateway.provider import OIDC, provider

__all__ = ["provider"]


def changes():
    routes = [route for router in pages.ROUTERS for route in router.routes]
    paths = (route.path for route in routes if "POST" in route.methods)
    return ["/console" + path.format(name="moon", task="task-0") for path in paths]


async def test_a_key_signs_in_and_leads_to_the_page_that_was_asked_for(gateway):
    async with visiting(gateway) as visitor:
        page = await visitor.open("/console/repairs", q="moon")
        assert page.url.path == "/console/login"
        planted = visitor.http.cookies["errata_session"]
        refused = await visitor.submit(page, "form", key=gateway.client.api_key)
        assert refused.status_code == 403
        assert gateway.client.api_key not in refused.text

        page = await visitor.submit(page, "form", key=f" {gateway.reviewer.api_key}\n")
        assert page.url.raw_path == b"/console/repairs?q=moon"
        assert visitor.http.cookies["errata_session"] != planted
        cookie = page.history[0].headers["set-cookie"]
        assert {"HttpOnly", "Path=/console", "SameSite=lax"} <= set(cookie.split("; "))
        assert page.headers["cache-control"] == "no-store"
        assert "default-src 'none'" in page.headers["content-security-policy"]
        assert (await visitor.open("/console/access")).status_code == 403
        assert (await visitor.http.get("/v1/history")).status_code == 401

    async with visiting(gateway) as visitor:
        visitor.http.follow_redirects = False
        behind_tls = {"origin": "https://llm.example.com"}
        answer = await visitor.sign_in(gateway.admin.api_key, headers=behind_tls)
        assert "Secure" in answer.headers["set-cookie"]


async def test_no_change_is_made_without_the_sessions_own_token(gateway):
    async with visiting(gateway, gateway.admin) as admin, visiting(gateway, gateway.admin) as other:
        assert len(changes()) >= 10
        for path in changes():
            for csrf in ("", other.csrf, "é"):
                assert (await admin.send(path, csrf=csrf)).status_code == 403, path
            foreign = await admin.send(path, {"sec-fetch-site": "same-site"}, text="planted")
            assert (foreign.status_code, "planted" in foreign.text) == (403, False), path
    assert {action for action, _ in await log_of(gateway, "admin")} == {"sign in"}


async def test_a_session_holds_on_every_replica_until_logout_revocation_or_its_end(start):
    async def signed_in(visitor, cookie):
        visitor.http.cookies.clear()
        visitor.http.cookies.set("errata_session", cookie)
        return (await visitor.open("/console")).url.path == "/console/queue"

    async def session(gateway):
        async with visiting(gateway) as visitor:
            await visitor.sign_in("shared")
            return visitor.http.cookies["errata_session"]

    async with start(reviewer_key="shared") as first:
        kept, ended = await session(first), await session(first)
    async with start() as second, visiting(second) as visitor:
        file = second.services.settings.keys / "reviewer-key"
        file.write_text(f"new\n{hashed('shared')}\n")
        second.services.keys.reload()
        assert await signed_in(visitor, ended)
        await visitor.send("/console/logout")
        assert not await signed_in(visitor, ended)
        assert await signed_in(visitor, kept)

        document = await second.services.reviews.sessions.find(kept)
        assert not await signed_in(
            visitor, await second.services.reviews.sessions.open(document, 0)
        )
        file.write_text("new\n")
        second.services.keys.reload()
        assert not await signed_in(visitor, kept)


async def test_wrong_keys_are_limited_for_their_sender_alone(gateway):
    one, other = ({"x-forwarded-for": f"192.0.2.{n}"} for n in (1, 2))
    async with visiting(gateway) as visitor:
        await visitor.open("/console/login")
        tries = [visitor.send("/console/login", one, key=f"guess-{n}") for n in range(12)]
        statuses = [each.status_code for each in await asyncio.gather(*tries)]
        assert sorted(statuses) == [403] * 10 + [429] * 2
        assert (await visitor.sign_in(gateway.admin.api_key, headers=one)).status_code == 429
        assert (await visitor.sign_in(gateway.admin.api_key, headers=other)).status_code == 200


async def test_without_history_the_console_says_so(start):
    async with start(history="off") as gateway, visiting(gateway) as visitor:
        assert "History is turned off" in (await visitor.open("/console")).words


async def test_the_provider_signs_in_those_with_a_mapped_role(start, provider):
    async with start(**provider.settings) as gateway, visiting(gateway) as visitor:
        _, back = await through(visitor, "outsider")
        assert "no role" in (await visitor.open(back.raw_path.decode())).words

        for changed, status in (({"state": "other"}, 400), ({"nonce": "other"}, 502)):
            _, back = await through(visitor, "admin-b", **changed)
            assert (await visitor.open(back.raw_path.decode())).status_code == status

        for claim in ("iss", "aud"):
            provider.overrides[claim] = "https://other.example.com"
            _, back = await through(visitor, "admin-b")
            assert (await visitor.open(back.raw_path.decode())).status_code == 502
            provider.overrides.clear()

        there, back = await through(visitor, "reviewer-a")
        assert str(back).startswith("https://llm.example.com/console/oidc/callback?")
        async with visiting(gateway) as bystander:
            assert (await bystander.open(back.raw_path.decode())).status_code == 400
        page = await visitor.open(back.raw_path.decode())
        assert page.url.path == "/console/repairs"
        assert "oidc:reviewer-a@example.com" in page.words
        assert (await visitor.open("/console/access")).status_code == 403
        # This provider does not check PKCE itself.
        digest = hashlib.sha256(provider.verifiers[-1].encode()).digest()
        assert there.params["code_challenge"] == base64.urlsafe_b64encode(digest)[:-1].decode()

    narrower = provider.settings | {"oidc_reviewers": "others"}
    async with start(**narrower) as gateway, visiting(gateway) as later:
        later.http.cookies = visitor.http.cookies
        assert (await later.open("/console")).url.path == "/console/login"


async def test_claims_that_the_id_token_lacks_come_from_userinfo(start, provider, monkeypatch):
    only_subject = "oidc_provider_mock._app.OpenIDCode.generate_user_info"
    monkeypatch.setattr(only_subject, lambda _, user, scope: {"sub": user.sub})
    async with start(**provider.settings) as gateway, visiting(gateway) as visitor:
        _, back = await through(visitor, "admin-b")
        assert "oidc:admin-b@example.com" in (await visitor.open(back.raw_path.decode())).words
        assert (await visitor.open("/console/access")).status_code == 200


@pytest.mark.parametrize(
    ("claim", "claims", "role"),
    [
        ("groups", {"groups": ["support", "ops"]}, Role.ADMIN),
        ("groups", {"groups": "support"}, Role.REVIEWER),
        ("groups", {"groups": "support-trainees ops"}, None),
        ("groups", {"groups": [{"ops": 1}, None]}, None),
        ("groups", {"roles": ["ops"]}, None),
        ("realm_access.roles", {"realm_access": {"roles": ["ops"]}}, Role.ADMIN),
        ("https://example.com/roles", {"https://example.com/roles": ["ops"]}, Role.ADMIN),
        ("email", {"email": "ops", "email_verified": False}, None),
    ],
)
def test_a_role_comes_from_a_whole_value_of_the_claim(claim, claims, role):
    given = OIDC | {"keys": ".", "history": "off", "oidc_roles_claim": claim}
    settings = Settings.model_validate(given, by_name=True)
    expected = role and Caller("oidc:admin", role)
    assert oidc.caller_of({"sub": "admin"} | claims, settings) == expected


@pytest.mark.parametrize(
    ("issuer", "named"),
    [("https://id.example.com", "needs ERRATA_OIDC_CLIENT_ID"), ("http://id.example.com", "match")],
)
def test_half_a_provider_stops_the_start(issuer, named):
    with pytest.raises(BadSetting, match=named):
        Settings.read(ERRATA_KEYS=".", ERRATA_HISTORY="off", ERRATA_OIDC_ISSUER=issuer)


PIECES = ["/", "/console", "\\", "..", "%2e", "?", "@", ":", "\n", "\t", "https", "example.com"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
@example("/console/a/../../v1")
def test_signing_in_never_leads_out_of_the_console(asked):
    led = urlsplit(urljoin("https://llm.test/console/login", login.destination(asked)))
    assert (led.netloc, led.path[:9]) == ("llm.test", "/console/")


@given(st.lists(st.sampled_from([*PIECES, "javascript", "HTTP", "://", " "])).map("".join))
@example("javascript://https://example.com")
@example("https://example.com")
def test_only_a_web_address_becomes_a_link(text):
    assert formats.web_address("https://example.com/a?b#c")
    assert not formats.web_address(text) or text.lower().startswith(("http://", "https://"))
