"""Signing in through an OpenID Connect provider: authorization code, with PKCE."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from pydantic import BaseModel
from yarl import URL

from errata_gateway.settings import Settings
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Caller, Role

log = logging.getLogger(__name__)

# No key's name has a colon, so nobody at the provider can pass for one.
PREFIX = "oidc:"
_LONGEST_NAME = 240


class Flow(BaseModel):
    """What the browser that began a sign-in must bring back."""

    state: str
    nonce: str
    code_verifier: str
    destination: str


class Provider:
    """The OpenID Connect provider that the settings name."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        discovery = f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration"
        self._client = OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret or None,
            server_metadata_url=discovery,
            client_kwargs={
                "scope": settings.oidc_scopes,
                "code_challenge_method": "S256",
                "timeout": 10,
            },
        )
        terms = {"oidc_issuer", "oidc_roles_claim", "oidc_reviewers", "oidc_admins"}
        self.terms = hashlib.sha256(settings.model_dump_json(include=terms).encode()).hexdigest()
        """A digest of the rules for who may sign in. Sessions end when it changes."""

    @property
    def _callback(self) -> str:
        # This is never taken from the request's Host header, which its sender chooses.
        return str(URL(self._settings.console_url).with_path("/console/oidc/callback"))

    async def begin(self, destination: str) -> tuple[str, Flow]:
        """Returns the provider's URL to send the browser to, and the flow for it to bring back."""
        with _as_http_errors():
            begun = await self._client.create_authorization_url(self._callback)
        return begun.pop("url"), Flow(**begun, destination=destination)

    async def finish(self, flow: Flow, code: str) -> Mapping[str, Any]:
        """Exchanges the provider's code for the person's claims."""
        with _as_http_errors():
            token = await self._client.fetch_access_token(
                self._callback, code=code, code_verifier=flow.code_verifier
            )
            claims = await self._client.parse_id_token(token, flow.nonce)
            if claims is None:
                raise HttpError(502, "provider_failed", "The provider sent no ID token.")
            wanted = self._settings.oidc_roles_claim, self._settings.oidc_name_claim
            lacking = any(not _values(claims, name) for name in wanted)
            # Many providers keep the ID token small, and give other claims only on request.
            if lacking and "userinfo_endpoint" in self._client.server_metadata:
                token["userinfo"] = claims
                return {**await self._client.userinfo(token=token), **claims}
            return dict(claims)


def name_of(claims: Mapping[str, Any], settings: Settings) -> str:
    names = [*_values(claims, settings.oidc_name_claim), str(claims["sub"])]
    fit = (name for name in names if name.isprintable() and 0 < len(name) <= _LONGEST_NAME)
    return PREFIX + next(fit, hashlib.sha256(ascii(names).encode()).hexdigest())


def caller_of(claims: Mapping[str, Any], settings: Settings) -> Caller | None:
    """Returns the person as a caller, or None if their claims give them no role."""
    held = set(_values(claims, settings.oidc_roles_claim))
    roles = {Role.ADMIN: settings.oidc_admins, Role.REVIEWER: settings.oidc_reviewers}
    role = next((role for role, values in roles.items() if held.intersection(values)), None)
    return Caller(name_of(claims, settings), role) if role else None


def _values(claims: Mapping[str, Any], name: str) -> list[str]:
    """A claim's strings. Its name may be a path, as Keycloak's `realm_access.roles` is."""
    if name == "email" and claims.get("email_verified") in (False, "false"):
        return []
    if name not in claims:
        outer, _, rest = name.partition(".")
        return _values(inner, rest) if isinstance(inner := claims.get(outer), dict) else []
    values = claims[name] if isinstance(claims[name], list) else [claims[name]]
    return [value for value in values if isinstance(value, str)]


@contextmanager
def _as_http_errors() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, httpx2.HTTPError, ValueError, RuntimeError) as error:
        log.warning("Signing in through the provider failed: %r", error)
        message = "Signing in through the provider failed. The gateway's log says why."
        raise HttpError(502, "provider_failed", message) from error
