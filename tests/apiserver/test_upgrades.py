"""What Helm does to the CRDs and the keys. Each test builds on the ones before it."""

import shutil

import pytest
import yaml

from tests.support.kubectl import Refused, apply, get, kubectl, names, run

CRD = "crd/repairrequests.errata.dev"
TAKE_OVER = "--set=crds.takeOver=true", "--take-ownership", "--force-conflicts"


def helm(namespace, chart, *more):
    install = "upgrade", "--install", "--reset-values", "--create-namespace"
    run("helm", *install, "errata", str(chart), "--namespace", namespace, *more)


def fields():
    (version,) = get(CRD)["spec"]["versions"]
    return version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """A later release's chart, in which a RepairRequest has one more field."""
    chart = shutil.copytree("charts/errata", tmp_path_factory.mktemp("later") / "errata")
    file = chart / "definitions" / "repairrequests.yaml"
    crd = yaml.safe_load(file.read_text())
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    spec["properties"]["ticket"] = {"type": "string"}
    file.write_text(yaml.safe_dump(crd))
    about = yaml.safe_load((chart / "Chart.yaml").read_text())
    (chart / "Chart.yaml").write_text(yaml.safe_dump(about | {"appVersion": "99.0.0"}))
    yield chart
    kubectl("apply", "--filename", "crds")


def test_crds_that_were_applied_by_hand_are_left_alone(namespace):
    helm(namespace, "charts/errata")
    assert "meta.helm.sh/release-name" not in get(CRD)["metadata"]["annotations"]


def test_a_chart_that_needs_other_crds_says_how_to_take_them_over(namespace, later):
    with pytest.raises(Refused, match=r"was not installed by Helm.*crds.takeOver"):
        helm(namespace, later)
    helm(namespace, "charts/errata", *TAKE_OVER)


def test_a_second_release_shares_them_but_cannot_get_ahead(namespace, later):
    helm(f"{namespace}-2", "charts/errata")
    with pytest.raises(Refused, match=f"belongs to the release {namespace}/errata"):
        helm(f"{namespace}-2", later)


def test_an_upgrade_carries_a_change_and_an_older_release_does_not_undo_it(namespace, later):
    helm(namespace, later)
    assert "ticket" in fields()
    helm(f"{namespace}-2", "charts/errata")
    assert "ticket" in fields()


def test_no_upgrade_or_rollback_revives_a_revoked_key(namespace):
    revoked = '{"stringData": {"client-key": "another"}, "data": {"reviewer-key": null}}'
    other = "--namespace", f"{namespace}-2"
    kubectl("patch", "secret/errata-keys", "--patch", revoked, *other)
    keys = get("secret/errata-keys", *other)["data"]
    helm(f"{namespace}-2", "charts/errata")
    run("helm", "rollback", "errata", "1", *other)
    run("helm", "uninstall", "errata", *other)
    helm(f"{namespace}-2", "charts/errata")
    assert get("secret/errata-keys", *other)["data"] == keys


def test_uninstalling_keeps_them_and_their_resources(namespace):
    apply("RepairRequest", "kept", {"model": "chat", "question": "Who?", "answer": "Her"})
    run("helm", "uninstall", "errata", "--namespace", namespace)
    assert "deletionTimestamp" not in get(CRD)["metadata"]
    assert names("repairrequests") == ["kept"]
