"""What the chart renders. tests/cluster shows that it also runs."""

import json
import subprocess
import tomllib
from pathlib import Path
from typing import Any

import pytest
import yaml

from errata_cli.programs import install

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts" / "errata"
Manifest = dict[str, Any]


def helm(*arguments: str, values: Manifest | None = None) -> subprocess.CompletedProcess[str]:
    command = [install("kubernetes-helm ==4.2.0") / "helm", *arguments, CHART, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values or {}), capture_output=True, text=True)


def render(release: str = "errata", **values: object) -> dict[str, Manifest]:
    """By "Kind/name"."""
    result = helm("template", "--namespace", "team", release, values=values)
    assert result.returncode == 0, result.stderr
    manifests = filter(None, yaml.safe_load_all(result.stdout))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in manifests}


def pod(manifests: dict[str, Manifest], component: str) -> Manifest:
    return manifests[f"Deployment/errata-{component}"]["spec"]["template"]


def environment(template: Manifest) -> dict[str, Any]:
    (container,) = template["spec"]["containers"]
    return {each["name"]: each.get("value") or each["valueFrom"] for each in container["env"]}


def settings(manifests: dict[str, Manifest]) -> Manifest:
    return json.loads(environment(pod(manifests, "operator"))["ERRATA_SETTINGS"])


def permissions(component: str) -> set[tuple[str, str]]:
    rules = render()[f"Role/errata-{component}"]["rules"]
    return {(verb, kind) for rule in rules for verb in rule["verbs"] for kind in rule["resources"]}


def test_lint_passes():
    result = helm("lint", "--strict")
    assert result.returncode == 0, result.stdout


def test_everything_is_in_the_release_namespace():
    manifests = render()
    assert set(manifests) == {
        "Secret/errata-keys",
        "PersistentVolumeClaim/errata-store",
        "PersistentVolumeClaim/errata-history",
        "Service/errata-gateway",
        *(
            f"{kind}/errata-{component}"
            for kind in ("Deployment", "ServiceAccount", "Role", "RoleBinding")
            for component in ("operator", "gateway")
        ),
    }
    assert {each["metadata"]["namespace"] for each in manifests.values()} == {"team"}


def test_the_longest_release_name_gives_valid_names():
    manifests = render("r" * 53)
    assert len(manifests) == len(render())
    assert all(len(each["metadata"]["name"]) <= 63 for each in manifests.values())


@pytest.mark.parametrize("component", ["operator", "gateway"])
def test_no_role_reaches_secrets_or_has_a_wildcard(component):
    assert not {"*", "secrets", "pods/exec"} & {
        word for permission in permissions(component) for word in permission
    }


def test_the_gateway_can_neither_promote_nor_start_pods():
    assert {each for each in permissions("gateway") if each[0] not in ("list", "watch")} == {
        ("create", "repairrequests"),
        ("patch", "repairrequests"),
        ("delete", "repairrequests"),
        ("patch", "adapterrevisions"),
    }


def test_the_operator_cannot_change_what_users_wrote():
    verbs = {
        verb for verb, kind in permissions("operator") if kind in ("modelsources", "repairrequests")
    }
    assert verbs == {"get", "list", "watch"}


@pytest.mark.parametrize("component", ["operator", "gateway"])
def test_pods_are_restricted_and_read_only(component):
    spec = pod(render(), component)["spec"]
    assert spec["securityContext"]["runAsNonRoot"]
    assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    assert spec["containers"][0]["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }


def claims(manifests):
    volumes = pod(manifests, "gateway")["spec"]["volumes"]
    return [
        v["persistentVolumeClaim"]["claimName"] for v in volumes if "persistentVolumeClaim" in v
    ]


def test_the_gateway_mounts_its_history_and_not_the_store():
    manifests = render()
    assert claims(manifests) == ["errata-history"]
    assert environment(pod(manifests, "gateway"))["ERRATA_HISTORY_ENTRIES"] == "1000000"


@pytest.mark.parametrize(
    ("history", "setting"),
    [
        ({"postgresql": {"existingSecret": "db"}}, {"secretKeyRef": {"name": "db", "key": "uri"}}),
        ({"enabled": False}, "off"),
    ],
)
def test_gateways_spread_without_sqlite(history, setting):
    manifests = render(history=history, gateway={"replicas": 2})
    assert claims(manifests) == []
    assert "PersistentVolumeClaim/errata-history" not in manifests
    assert "affinity" not in pod(manifests, "gateway")["spec"]
    assert environment(pod(manifests, "gateway"))["ERRATA_HISTORY"] == setting


def test_the_store_and_the_keys_outlive_the_release():
    manifests = render()
    for name in ("PersistentVolumeClaim/errata-store", "Secret/errata-keys"):
        assert manifests[name]["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}


def test_every_installation_gets_keys_of_its_own():
    first, second = (render()["Secret/errata-keys"]["data"] for _ in range(2))
    assert set(first) == {"admin-key", "reviewer-key", "client-key", "engine-key"}
    assert len({*first.values(), *second.values()}) == 8


def test_an_existing_secret_replaces_the_generated_one():
    manifests = render(keys={"existingSecret": "mine"})
    assert "Secret/errata-keys" not in manifests
    assert settings(manifests)["keysSecret"] == "mine"
    gateway = pod(manifests, "gateway")
    assert {"name": "keys", "secret": {"secretName": "mine"}} in gateway["spec"]["volumes"]
    assert environment(gateway)["ERRATA_ENGINE_KEY"]["secretKeyRef"]["name"] == "mine"


def test_an_existing_claim_replaces_the_generated_one():
    manifests = render(store={"existingClaim": "mine"})
    assert "PersistentVolumeClaim/errata-store" not in manifests
    assert settings(manifests)["storeClaim"] == "mine"
    store = {"name": "store", "persistentVolumeClaim": {"claimName": "mine"}}
    assert store in pod(manifests, "operator")["spec"]["volumes"]


def test_a_read_write_once_store_keeps_its_pods_on_one_node():
    manifests = render()
    operator = pod(manifests, "operator")
    (term,) = operator["spec"]["affinity"]["podAffinity"][
        "requiredDuringSchedulingIgnoredDuringExecution"
    ]
    assert settings(manifests)["sameNode"] is True
    assert term["labelSelector"] == {"matchLabels": {"errata.dev/store": "errata-store"}}
    # The first pod can be placed only because it matches its own term.
    assert operator["metadata"]["labels"]["errata.dev/store"] == "errata-store"


def test_a_shared_store_lets_pods_spread():
    manifests = render(store={"accessMode": "ReadWriteMany"})
    assert settings(manifests)["sameNode"] is False
    assert "affinity" not in pod(manifests, "operator")["spec"]


def test_values_for_engines_and_steps_reach_the_operator():
    passed_on = {
        "imagePullPolicy": "Always",
        "imagePullSecrets": [{"name": "login"}],
        "stepEnv": [{"name": "NO_PROXY", "value": 'a,"b"'}],
    }
    expected = {"trainerImage": "t:1", "engineImage": "e:1", **passed_on}
    manifests = render(images={"trainer": "t:1", "engine": "e:1"}, **passed_on)
    assert expected.items() <= settings(manifests).items()


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"store": {"storageclass": "fast"}}, "storageclass"),
        ({"store": {"accessMode": "ReadWriteOncePod"}}, "accessMode"),
        ({"operator": {"replicas": 2}}, "replicas"),
        ({"gateway": {"replicas": 2}}, "history.postgresql.existingSecret"),
    ],
)
def test_values_that_would_not_work_are_refused(values, named):
    result = helm("template", values=values)
    assert result.returncode != 0
    assert named in result.stderr


def test_the_chart_and_its_images_have_the_package_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    images = yaml.safe_load((CHART / "values.yaml").read_text())["images"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version
    for component in ("operator", "gateway", "trainer"):
        assert images[component] == f"errata-{component}:{version}"
