"""The console's values, as the gateway reads them."""

import pytest

from errata_gateway.settings import Settings
from tests.chart.rendering import environment, helm, pod, render

OIDC = {"issuer": "https://id.example.com", "clientId": "errata", "admins": ["cn=ops,dc=example"]}
INGRESS = {"ingress": {"enabled": True, "host": "llm.example.com"}}


def test_the_gateway_takes_the_provider_with_its_secret_by_reference():
    oidc = OIDC | {"existingSecret": "oidc", "reviewers": ["support", "qa"]}
    given = environment(pod(render(console={"oidc": oidc}, gateway=INGRESS), "gateway"))
    secret = given.pop("ERRATA_OIDC_CLIENT_SECRET")
    assert secret == {"secretKeyRef": {"name": "oidc", "key": "client-secret"}}
    settings = Settings.model_validate(given | {"ERRATA_TUNING_KEY": ""})
    assert settings.console_url == "https://llm.example.com"
    assert settings.oidc_reviewers == ["support", "qa"]
    assert settings.oidc_admins == ["cn=ops,dc=example"]


def test_the_gateway_takes_the_limits_of_review():
    review = {"days": 7, "waiting": 2_000_000, "holds": 5, "leaseSeconds": 60}
    given = environment(pod(render(review=review), "gateway"))
    settings = Settings.model_validate(given | {"ERRATA_TUNING_KEY": ""})
    assert [value for name, value in settings if name.startswith("review_")] == [*review.values()]


@pytest.mark.parametrize(
    ("console", "missing"),
    [
        ({"oidc": OIDC}, "console.url"),
        ({"url": "https://llm.example.com", "oidc": OIDC | {"admins": []}}, "oidc.reviewers"),
    ],
)
def test_half_a_provider_is_refused(console, missing):
    result = helm("template", "errata", values={"console": console})
    assert result.returncode == 1
    assert missing in result.stderr


def test_the_console_can_be_kept_off_the_public_route():
    gateway = {"httpRoute": {"enabled": True, "parentRefs": [{"name": "public"}]}}
    route = render(gateway=gateway, console={"published": False})["HTTPRoute/errata-gateway"]
    (rule,) = route["spec"]["rules"]
    assert [match["path"]["value"] for match in rule["matches"]] == ["/v1", "/api"]
