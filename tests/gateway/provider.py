"""An OpenID Connect provider on loopback."""

import threading
import warnings
from types import SimpleNamespace

import pytest

OIDC = {
    "console_url": "https://llm.example.com",
    "oidc_issuer": "https://id.example.com",
    "oidc_client_id": "errata",
    "oidc_client_secret": "secret",
    "oidc_reviewers": "support, qa",
    "oidc_admins": "ops",
}
GROUPS = {"reviewer-a": ["staff", "qa"], "admin-b": ["ops"], "outsider": ["staff"]}


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # For the provider's side.
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # It uses parts of Authlib that are deprecated, and Authlib insists on saying so.
    import authlib.deprecate

    warnings.simplefilter("ignore", authlib.deprecate.AuthlibDeprecationWarning)
    import flask
    import oidc_provider_mock
    import werkzeug.serving

    users = [
        oidc_provider_mock.User(sub=name, claims={"email": f"{name}@example.com", "groups": groups})
        for name, groups in GROUPS.items()
    ]
    app, verifiers = oidc_provider_mock.app(require_nonce=True, user_claims=users), []
    app.before_request(lambda: verifiers.extend(flask.request.form.getlist("code_verifier")))
    server = werkzeug.serving.make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    issuer = f"http://127.0.0.1:{server.server_port}"
    yield SimpleNamespace(settings=OIDC | {"oidc_issuer": issuer}, verifiers=verifiers)
    server.shutdown()
    thread.join()
