"""One request to the console: who makes it, what its form says, and the page that answers it."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import unquote_to_bytes, urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.datastructures import QueryParams

from errata.repair.flags import is_declined
from errata.repair.needs import waits
from errata.resources import AdapterRevision, RepairRequest
from errata_gateway.console import oidc
from errata_gateway.console.rendering import templates
from errata_gateway.console.sign_in_limit import SignInLimit
from errata_gateway.history import History
from errata_gateway.review import Reviews
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError, history_off, unavailable
from errata_gateway.web.keys import Caller, Role, hashed
from errata_gateway.web.limits import MemoryBudget, Rate

HOME = "/console/queue"
COOKIE = "errata_session"
_MOST_FIELDS = 100
# An edit of 200,000 characters, of any script, once it is percent-encoded.
_MOST_FORM_BYTES = 3 * 2**20
_FORMS_BYTES = 48 * 2**20
_TRIALS_PER_MINUTE = 60
_MOST_REMEMBERED = 10_000


class Console:
    """The console's state that is shared by all requests."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self.provider = oidc.Provider(services.settings) if services.settings.oidc_issuer else None
        self.requests = Rate(services.settings.requests_per_minute, "requests")
        self.trials = Rate(_TRIALS_PER_MINUTE, "questions")
        self.sign_in_limit = SignInLimit()
        self.logged: set[tuple[str, ...]] = set()
        """What each person has been logged as reading, on pages that refresh themselves."""
        # Forms have a memory budget of their own, since anyone can send one and must not crowd out
        # chat.
        self.memory = MemoryBudget(_FORMS_BYTES)

    def credentials(self, caller: Caller) -> list[str]:
        """Returns the credentials on which the caller's sessions may rest now.

        A session stores the one that opened it. So it ends when its key is revoked, or when the
        provider's rules change.
        """
        if caller.name.startswith(oidc.PREFIX):
            return [self.provider.terms] if self.provider else []
        return [hashed(digest) for digest in self.services.keys.digests(caller)]


@dataclass
class Visit:
    """One request to the console, with what its handler needs to answer it."""

    request: Request
    console: Console
    cookie: str
    """The session's token. Before signing in it is a random value, from which the sign-in form's
    CSRF token is made."""
    form: QueryParams = field(default_factory=QueryParams)
    signed_in: Caller | None = None

    @property
    def services(self) -> Services:
        return self.console.services

    @property
    def query(self) -> Mapping[str, str]:
        return self.request.query_params

    @property
    def caller(self) -> Caller:
        if self.signed_in is None:
            raise HttpError(401, "signed_out", "Your session has ended.")
        return self.signed_in

    @property
    def history(self) -> History:
        assert self.services.history
        return self.services.history

    @property
    def reviews(self) -> Reviews:
        if self.services.reviews is None:
            raise history_off("the console")
        return self.services.reviews

    @property
    def csrf(self) -> str:
        return hmac.new(self.cookie.encode(), b"csrf", "sha256").hexdigest()

    @property
    def scripted(self) -> bool:
        """Whether forms.js sent the request, and so wants JSON and stays on its page."""
        return self.request.headers.get("accept") == "application/json"

    def require_own_form(self) -> None:
        sent = self.form.get("csrf", "")
        if not (self.cookie and hmac.compare_digest(sent.encode(), self.csrf.encode())):
            raise HttpError(403, "stale_form", "That form is out of date. Open its page again.")

    def require_confirmed(self, resource: RepairRequest | AdapterRevision) -> None:
        if self.form.get("confirm") != resource.metadata.uid:
            message = f"That confirmation was not for the present {resource.name}. Open it again."
            raise HttpError(409, "not_confirmed", message)

    @property
    def model_filter(self) -> str | None:
        """The model that the page is narrowed to."""
        name = self.query.get("model")
        return name if name in self.services.cache.models else None

    def awaiting_approval(self) -> list[RepairRequest]:
        waiting = filter(waits, self.services.cache.requests.values())
        return [request for request in waiting if not is_declined(request)]

    async def log(self, action: str, subject: str = "") -> None:
        """Writes to the access log. Call it before showing text, so that none is shown unrecorded.

        Changes need no call here, because the services log them.
        """
        await self.reviews.access.record(self.caller.name, action, subject)

    async def log_reading(self, action: str, subject: str) -> None:
        """Logs the reading of a page that refreshes itself, unless a refresh shows nothing new."""
        logged, reading = self.console.logged, (self.cookie, action, subject)
        if "x-refresh" not in self.request.headers or reading not in logged:
            await self.log(action, subject)
            if len(logged) >= _MOST_REMEMBERED:
                logged.clear()
            logged.add(reading)

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        services, caller = self.services, self.signed_in
        common = {
            "caller": caller,
            "admin": caller and caller.role >= Role.ADMIN,
            "csrf": self.csrf,
            "query": dict(self.query),
            "section": self.request.scope["path"].split("/")[2],
            "models": sorted(services.cache.models),
            "applications": services.keys.applications(),
            "requests": services.cache.requests,
            "route_of": services.cache.route_of,
            "awaiting": len(self.awaiting_approval()) if caller else 0,
        }
        html = templates.get_template(template).render(common | values)
        return HTMLResponse(html.encode(errors="replace"), status)

    def go(self, path: str, **query: str | None) -> Response:
        """Redirects to a page, or tells forms.js to go there."""
        if given := {name: value for name, value in query.items() if value}:
            path += f"?{urlencode(given)}"
        return JSONResponse({"next": path}) if self.scripted else RedirectResponse(path, 303)


def _visit_of(request: Request) -> Visit:
    if not hasattr(request.state, "visit"):
        console = request.app.state.console
        request.state.visit = Visit(request, console, request.cookies.get(COOKIE, ""))
    visit: Visit = request.state.visit
    return visit


async def _read_form(visit: Visit) -> QueryParams:
    """Reads a URL-encoded form, within the console's limits.

    Starlette's `request.form()` is not used. It needs python-multipart, which is no dependency, and
    it would neither count the form against the memory budget nor decode it in pieces.
    """
    # Other hosts of the same site can plant a cookie, and so know the token that goes with it.
    if visit.request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise HttpError(403, "other_site", "The console takes no forms from other sites.")
    received = await bodies.read(visit.request, visit.console.memory, _MOST_FORM_BYTES)
    if received.count(b"&") >= _MOST_FIELDS:
        raise HttpError(413, "body_too_large", f"A form can have {_MOST_FIELDS} fields.")
    # One emoji makes each character of its field take four bytes.
    bodies.MemoryReservation(visit.console.memory, 5 * len(received))
    fields = (pair.partition(b"=") for pair in received.split(b"&") if pair)
    return QueryParams([(_unquoted(name), _unquoted(value)) for name, _, value in fields])


def _unquoted(text: bytes) -> str:
    """Decodes percent escapes.

    It works in pieces that end before an escape, since Python takes 200 bytes of memory for each
    escape that it decodes in one call.
    """
    pieces = re.findall(rb"(?s).{1,50000}[^%]*", text.replace(b"+", b" "))
    # A browser sends every line break as CRLF.
    return b"".join(map(unquote_to_bytes, pieces)).decode(errors="replace").replace("\r\n", "\n")


async def _anyone(request: Request) -> Visit:
    visit = _visit_of(request)
    sessions = visit.reviews.sessions
    if request.method == "POST":
        visit.form = await _read_form(visit)
    if visit.cookie and (session := await sessions.find(visit.cookie)):
        caller = Caller(session["name"], Role[session["role"]])
        if session["ground"] in visit.console.credentials(caller):
            visit.signed_in = caller
    return visit


Anyone = Annotated[Visit, Depends(_anyone)]


async def _reviewer(visit: Anyone) -> Visit:
    visit.console.requests.spend(visit.caller.name)
    if visit.request.method == "POST":
        visit.require_own_form()
    if not visit.services.cache.ready:
        raise unavailable("gateway_starting", "The gateway is starting. Try again in a moment.")
    return visit


Reviewer = Annotated[Visit, Depends(_reviewer)]


async def _admin(visit: Reviewer) -> Visit:
    if visit.caller.role < Role.ADMIN:
        await visit.log("refused", visit.request.scope["path"])
        raise HttpError(403, "admin_required", "This takes an admin.")
    return visit


Admin = Annotated[Visit, Depends(_admin)]


async def refused(request: Request, refusal: HttpError) -> Response:
    """Answers an error with a page, with JSON for forms.js, or with a redirect to sign in."""
    visit, posted = _visit_of(request), request.method == "POST"
    typed = visit.form.get("text")
    if visit.scripted:
        return refusal.response()
    if refusal.status == 401 and not typed:
        here = f"{request.url.path}?{request.url.query}".rstrip("?")
        return visit.go("/console/login", next=None if posted or here == HOME else here)
    page = visit.page("refused.html", refusal.status, refusal=refusal, posted=posted, typed=typed)
    page.headers.update(refusal.headers or {})
    return page
