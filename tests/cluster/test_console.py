"""The console and single sign-on in the gateway's pod. It leaves the release as it found it."""

import json
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from tests.gateway.console import through, visiting
from tests.gateway.provider import OIDC, provider
from tests.support.forward import forward
from tests.support.kubectl import apply, get, kubectl, names, pods, reaches, run
from tests.support.relay import relayed
from tests.support.waiting import eventually

__all__ = ["provider"]

REPAIR, PAGE = "repairrequest/from-the-console", "/console/repairs/from-the-console"


def only_gateway():
    """A forward to the Service could reach a pod that is on its way out."""
    (pod,) = eventually(lambda: len(held := pods("gateway")) == 1 and held, "a single gateway")
    return f"pod/{pod['metadata']['name']}"


def set_issuer(change):
    kubectl("set", "env", "deployment/errata-gateway", f"ERRATA_OIDC_ISSUER{change}")
    kubectl("rollout", "status", "deployment/errata-gateway")


@pytest.fixture
def signing_on(provider):
    """The address of a gateway to which the chart has given the provider."""
    issuer = provider.settings["oidc_issuer"]
    oidc = {"issuer": OIDC["oidc_issuer"], "clientId": "errata", "existingSecret": "errata-oidc"}
    values = {
        "url": "https://llm.example.com",
        "oidc": oidc | {"reviewers": ["qa"], "admins": ["ops"]},
    }
    release = json.loads(run("helm", "status", "errata", "--output", "json"))["version"]
    kubectl("create", "secret", "generic", "errata-oidc", "--from-literal=client-secret=secret")
    try:
        upgrade = "upgrade", "errata", "charts/errata", "--reuse-values", "--values", "-"
        run("helm", *upgrade, stdin=json.dumps({"console": values}))
        # The chart takes only HTTPS, and the pod trusts no certificate that a test could make.
        set_issuer(f"={issuer}")
        pod = only_gateway()
        python = "kubectl", "exec", "--stdin", pod, "--", "python"
        with relayed(python, urlsplit(issuer).port), forward(pod) as address:
            yield SimpleNamespace(url=f"http://{address}")
    finally:
        kubectl("delete", REPAIR, "--ignore-not-found")
        run("helm", "rollback", "errata", str(release))
        set_issuer("-")
        kubectl("delete", "secret/errata-oidc")
        only_gateway()


async def sign_on(visitor, subject):
    _, back = await through(visitor, subject)
    return await visitor.open(back.raw_path.decode())


async def test_people_sign_on_through_the_provider_and_change_a_repair(signing_on, keys):
    # Its model does not exist, so nothing is trained.
    fact = {"question": "How long is the warranty on tents?", "answer": "Two years"}
    apply("RepairRequest", REPAIR.split("/")[1], {"model": "absent", **fact})
    reaches(REPAIR, "ModelNotFound")

    async with visiting(signing_on) as reviewer, visiting(signing_on) as admin:
        assert "no role" in (await sign_on(reviewer, "outsider")).words
        assert fact["question"] in (await sign_on(reviewer, "reviewer-a")).words
        assert (await reviewer.open("/console/static/console.js")).status_code == 200
        await reviewer.submit(await reviewer.open(f"{PAGE}/edit"), "main form", text="Five years")
        assert get(REPAIR)["spec"]["answer"] == "Five years"
        assert (await reviewer.open(f"{PAGE}/undo")).status_code == 403

        await sign_on(admin, "admin-b")
        await admin.submit(await admin.open(f"{PAGE}/undo"), "main form")
        assert get(REPAIR)["spec"]["withdrawn"]
        await admin.send(f"{PAGE}/restore")
        assert not get(REPAIR)["spec"].get("withdrawn")
        await admin.submit(await admin.open(f"{PAGE}/delete"), "main form")
        assert "from-the-console" not in names("repairrequests")

        await admin.send("/console/logout")
        await admin.sign_in(keys["admin-key"])
        log = await admin.open("/console/access", subject="from-the-console")
        assert all(f"oidc:{who}@example.com" in log.words for who in ("reviewer-a", "admin-b"))
