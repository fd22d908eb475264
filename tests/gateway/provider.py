"""An OpenID Connect provider on loopback."""

import threading
import warnings
from operator import attrgetter
from types import SimpleNamespace

import flask
import pytest
import werkzeug.serving
from authlib.deprecate import AuthlibDeprecationWarning
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request

with warnings.catch_warnings(action="ignore", category=AuthlibDeprecationWarning):
    import oidc_provider_mock

OIDC = {
    "console_url": "https://llm.example.com",
    "oidc_issuer": "https://id.example.com",
    "oidc_client_id": "errata",
    "oidc_client_secret": "secret",
    "oidc_reviewers": "support, qa",
    "oidc_admins": "ops",
}
GROUPS = {"reviewer-a": ["staff", "qa"], "admin-b": ["ops"], "outsider": ["staff"]}


def _fit_to_authlib(patch, overrides):
    """oidc-provider-mock 0.3.4 uses names that Authlib's server side dropped in 1.10."""
    for name in ("redirect_uri", "data"):
        patch.setattr(FlaskOAuth2Request, name, property(attrgetter(f"payload.{name}")), False)

    def claims(self, client):
        return {"iss": self.get_jwt_config(None)["iss"], "aud": [client.id]} | overrides

    code = oidc_provider_mock._app.OpenIDCode
    patch.setattr(code, "get_client_claims", claims)
    patch.setattr(code, "resolve_client_private_key", lambda self, _: self.get_jwt_config(0)["key"])


@pytest.fixture
def provider(monkeypatch):
    """With the PKCE verifiers that it was sent, and claims to put into its ID tokens."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    warnings.simplefilter("ignore", AuthlibDeprecationWarning)
    found = SimpleNamespace(verifiers=[], overrides={})
    _fit_to_authlib(monkeypatch, found.overrides)
    users = [
        oidc_provider_mock.User(sub=name, claims={"email": f"{name}@example.com", "groups": groups})
        for name, groups in GROUPS.items()
    ]
    app = oidc_provider_mock.app(require_nonce=True, user_claims=users)
    app.before_request(lambda: found.verifiers.extend(flask.request.form.getlist("code_verifier")))
    server = werkzeug.serving.make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    found.settings = OIDC | {"oidc_issuer": f"http://127.0.0.1:{server.server_port}"}
    yield found
    server.shutdown()
    thread.join()
