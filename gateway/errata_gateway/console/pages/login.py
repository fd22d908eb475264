"""Signing in, by key or through the provider, and out."""

import hmac
import re
import secrets
from urllib.parse import quote, unquote

from fastapi import APIRouter, Response
from pydantic import ValidationError
from yarl import URL

from errata_gateway.console import oidc
from errata_gateway.console.visit import COOKIE, HOME, Anyone, Reviewer, Visit
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Caller, Role, hashed

router = APIRouter()

_FLOW_COOKIE, _FLOW_SECONDS = "errata_flow", 600


def destination(asked: str | None) -> str:
    """Returns where to go after signing in, which is always one of the console's own pages."""
    page = r"/console(/[a-z0-9][-\w.]*)+(\?[-\w.~%&=+*]*)?"
    return asked if asked and len(asked) <= 1000 and re.fullmatch(page, asked, re.ASCII) else HOME


def _set_cookie(visit: Visit, response: Response, name: str, value: str, seconds: float) -> None:
    # The gateway itself sees plain HTTP, whatever the browser speaks.
    headers, public = visit.request.headers, URL(visit.services.settings.console_url)
    secure = (
        headers.get("origin", "").startswith("https:")
        or headers.get("x-forwarded-proto", "").startswith("https")
        or (public.scheme, public.host_port_subcomponent) == ("https", headers.get("host"))
    )
    # SameSite must be Lax, since the way back from the provider begins on the provider's site.
    response.set_cookie(
        name, value, int(seconds), path="/console", secure=secure, httponly=True, samesite="lax"
    )


def _form(visit: Visit, asked: str | None, refusal: HttpError | None = None) -> Response:
    fresh, visit.signed_in = not visit.cookie, None
    visit.cookie = visit.cookie or secrets.token_urlsafe(32)
    values = {"destination": destination(asked), "provider": visit.console.provider}
    page = visit.page("login.html", refusal.status if refusal else 200, problem=refusal, **values)
    page.headers.update((refusal and refusal.headers) or {})
    if fresh:
        _set_cookie(visit, page, COOKIE, visit.cookie, 86_400)
    return page


async def _open_session(visit: Visit, caller: Caller, ground: str, asked: str | None) -> Response:
    """Opens a session. `ground` is the credential that it rests on: see `Console.credentials`."""
    sessions, seconds = visit.reviews.sessions, visit.services.settings.session_hours * 3600
    if visit.signed_in:
        await sessions.close(visit.cookie)
    visit.signed_in = caller
    await visit.log("sign in", caller.role.name.lower())
    session = {"name": caller.name, "role": caller.role.name, "ground": ground}
    response = visit.go(destination(asked))
    _set_cookie(visit, response, COOKIE, await sessions.open(session, seconds), seconds)
    return response


@router.get("/login")
async def show(visit: Anyone) -> Response:
    asked = visit.query.get("next")
    return visit.go(destination(asked)) if visit.signed_in else _form(visit, asked)


@router.post("/login")
async def by_key(visit: Anyone) -> Response:
    key, asked = visit.form.get("key", "").strip(), visit.form.get("next")
    try:
        visit.require_own_form()
        caller = await _caller_from_key(visit, key)
    except HttpError as refusal:
        return _form(visit, asked, refusal)
    return await _open_session(visit, caller, hashed(hashed(key)), asked)


async def _caller_from_key(visit: Visit, key: str) -> Caller:
    visit.console.sign_in_limit.require_below_limit(visit.request)
    caller = visit.services.keys.find(key)
    if caller and caller.role >= Role.REVIEWER:
        return caller
    visit.console.sign_in_limit.add_failure(visit.request)
    peer = visit.request.client.host if visit.request.client else ""
    await visit.reviews.access.record(caller.name if caller else "-", "refused sign in", peer)
    raise HttpError(403, "invalid_api_key", "That is not a reviewer's or an admin's key.")


def _provider(visit: Visit) -> oidc.Provider:
    if visit.console.provider is None:
        raise HttpError(404, "no_provider", "Single sign-on is not set up here. Use a key.")
    return visit.console.provider


@router.get("/oidc/start")
async def to_provider(visit: Anyone) -> Response:
    asked = destination(visit.query.get("next"))
    try:
        url, flow = await _provider(visit).begin(asked)
    except HttpError as refusal:
        return _form(visit, asked, refusal)
    response = visit.go(url)
    _set_cookie(visit, response, _FLOW_COOKIE, quote(flow.model_dump_json(), ""), _FLOW_SECONDS)
    return response


@router.get("/oidc/callback")
async def from_provider(visit: Anyone) -> Response:
    try:
        flow = _own_flow(visit)
        caller = await _caller_from_provider(visit, flow)
    except HttpError as refusal:
        return _form(visit, None, refusal)
    response = await _open_session(visit, caller, _provider(visit).terms, flow.destination)
    _set_cookie(visit, response, _FLOW_COOKIE, "", 0)
    return response


def _own_flow(visit: Visit) -> oidc.Flow:
    refusal = HttpError(
        400, "other_flow", "That sign-in is too old, or began elsewhere. Try again."
    )
    try:
        flow = oidc.Flow.model_validate_json(unquote(visit.request.cookies.get(_FLOW_COOKIE, "")))
    except ValidationError:
        raise refusal from None
    if not hmac.compare_digest(flow.state.encode(), visit.query.get("state", "").encode()):
        raise refusal
    return flow


async def _caller_from_provider(visit: Visit, flow: oidc.Flow) -> Caller:
    settings = visit.services.settings
    if not (code := visit.query.get("code")):
        why = visit.query.get("error", "no code")[:60]
        raise HttpError(403, "provider_refused", f"The provider did not sign you in: {why}.")
    # Anyone can bring a code, and each makes the gateway call the provider.
    visit.console.sign_in_limit.require_below_limit(visit.request)
    try:
        claims = await _provider(visit).finish(flow, code)
    except HttpError:
        visit.console.sign_in_limit.add_failure(visit.request)
        raise
    if caller := oidc.caller_of(claims, settings):
        return caller
    await visit.reviews.access.record(oidc.name_of(claims, settings), "refused sign in", "no role")
    message = f"Your account has no role here: nothing in its {settings.oidc_roles_claim} claim "
    raise HttpError(403, "no_role", message + "is listed for reviewers or admins.")


@router.get("/token")
async def token(visit: Reviewer) -> dict[str, str]:
    """Gives a fresh CSRF token to a page from an earlier session. No other origin can read it."""
    return {"csrf": visit.csrf}


@router.post("/logout")
async def sign_out(visit: Reviewer) -> Response:
    await visit.reviews.sessions.close(visit.cookie)
    await visit.log("sign out")
    response = visit.go("/console/login")
    _set_cookie(visit, response, COOKIE, "", 0)
    return response
