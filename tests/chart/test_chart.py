"""What the chart renders. tests/cluster shows that it also runs."""

import pytest

from tests.chart.rendering import READY_VALUES, environment, helm, pod, render, settings


def permissions(component: str) -> set[tuple[str, str]]:
    rules = render()[f"Role/errata-{component}"]["rules"]
    return {(verb, kind) for rule in rules for verb in rule["verbs"] for kind in rule["resources"]}


@pytest.mark.parametrize("file", READY_VALUES)
def test_lint_passes(file):
    result = helm("lint", "--strict", files=[file])
    assert result.returncode == 0, result.stdout


def test_everything_but_the_crds_is_in_the_release_namespace():
    manifests = render(crds={"install": False})
    assert set(manifests) == {
        "Secret/errata-keys",
        "PersistentVolumeClaim/errata-store",
        "PersistentVolumeClaim/errata-history",
        "Service/errata-gateway",
        "PodDisruptionBudget/errata-gateway",
        *(f"NetworkPolicy/errata-{component}" for component in ("engine", "step", "operator")),
        *(
            f"{kind}/errata-{component}"
            for kind in ("Deployment", "ServiceAccount", "Role", "RoleBinding")
            for component in ("operator", "gateway")
        ),
        *(f"Role/errata-{people}" for people in ("requester", "viewer", "approver")),
        *(f"ConfigMap/errata-{name}" for name in ("serving", "repairs", "review")),
    }
    assert {each["metadata"]["namespace"] for each in manifests.values()} == {"team"}


def test_the_longest_release_name_gives_valid_names():
    manifests = render(release="r" * 53)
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


def test_the_operator_can_free_a_gpu_and_guard_its_engines():
    rules = render()["Role/errata-operator"]["rules"]
    verbs = {(*rule["apiGroups"], *rule["resources"]): rule["verbs"] for rule in rules}
    assert verbs["", "pods"] == ["list", "watch", "delete"]
    assert verbs["policy", "poddisruptionbudgets"] == ["get", "create", "delete"]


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


def test_what_engines_depend_on_outlives_the_release():
    manifests = render()
    assert "helm.sh/hook" in manifests["Secret/errata-keys"]["metadata"]["annotations"]
    for name in ("PersistentVolumeClaim/errata-store", "NetworkPolicy/errata-engine"):
        assert manifests[name]["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}


def test_every_installation_gets_keys_of_its_own():
    first, second = (render()["Secret/errata-keys"]["data"] for _ in range(2))
    assert set(first) == {"admin-key", "reviewer-key", "client-key", "engine-key", "tuning-key"}
    assert len({*first.values(), *second.values()}) == 10


def test_an_existing_secret_replaces_the_generated_one():
    manifests = render(keys={"existingSecret": "mine"})
    assert "Secret/errata-keys" not in manifests
    assert settings(manifests)["keysSecret"] == "mine"
    gateway = pod(manifests, "gateway")
    assert {"name": "keys", "secret": {"secretName": "mine"}} in gateway["spec"]["volumes"]
    assert environment(gateway)["ERRATA_ENGINE_KEY"]["secretKeyRef"]["name"] == "mine"


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"store": {"storageclass": "fast"}}, "storageclass"),
        ({"store": {"accessMode": "ReadWriteOncePod"}}, "accessMode"),
        ({"operator": {"replicas": 2}}, "replicas"),
        ({"gateway": {"replicas": 2}}, "history.postgresql.existingSecret"),
        ({"images": {"registry": "https://example.com"}}, "registry"),
        ({"engines": {"nodeselector": {}}}, "nodeselector"),
        ({"engines": {"runtimeClassName": ""}}, "runtimeClassName"),
        ({"engines": {"resources": {"limits": {"memory": "4GB"}}}}, "memory"),
        ({"allSteps": {"env": [{"name": "A", "value": 1}]}}, "env/0/value"),
        ({"steps": {"training": {}}}, "training"),
        ({"steps": {"train": {"resources": {"requests": {"cpu": 0.5}}}}}, "cpu"),
        ({"gpu": {"pod": {"nodeSelector": {"gpu": True}}}}, "nodeSelector/gpu"),
        ({"store": {"s3": {"url": "bucket/prefix"}}}, "url"),
        ({"store": {"s3": {"existingSecret": "s3"}}}, "store.s3.url"),
        ({"store": {"s3": {"url": "s3://bucket"}, "existingClaim": "mine"}}, "not both"),
        ({"networkPolicy": {"enginePeers": [{}]}}, "enginePeers"),
        ({"gateway": {"ingress": {"enabled": True}}}, "gateway.ingress.host"),
        ({"gateway": {"httpRoute": {"enabled": True}}}, "gateway.httpRoute.parentRefs"),
    ],
)
def test_values_that_would_not_work_are_refused(values, named):
    result = helm("template", values=values)
    assert result.returncode != 0
    assert named in result.stderr
