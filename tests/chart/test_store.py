"""The three kinds of store, and where each lets pods run."""

import pytest

from tests.chart.rendering import environment, pod, render, settings

URL = "s3://bucket/errata"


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


def test_an_s3_store_has_no_claim_and_lets_pods_spread():
    manifests = render(store={"s3": {"url": URL}})
    operator = pod(manifests, "operator")
    assert "PersistentVolumeClaim/errata-store" not in manifests
    assert {"storeClaim": None, "sameNode": False}.items() <= settings(manifests).items()
    assert {"name": "store", "emptyDir": {}} in operator["spec"]["volumes"]
    assert "affinity" not in operator["spec"]
    assert "errata.dev/store" not in operator["metadata"]["labels"]


def test_the_operator_and_its_pods_reach_s3_alike_and_the_gateway_does_not():
    def secret(key, optional):
        return {"secretKeyRef": {"name": "s3", "key": key, "optional": optional}}

    s3 = {"url": URL, "endpoint": "http://s3.test:9000", "region": "eu", "existingSecret": "s3"}
    manifests = render(store={"s3": s3})
    expected = {
        "ERRATA_STORE_URL": URL,
        "AWS_ENDPOINT_URL": "http://s3.test:9000",
        "AWS_DEFAULT_REGION": "eu",
        "AWS_ACCESS_KEY_ID": secret("AWS_ACCESS_KEY_ID", False),
        "AWS_SECRET_ACCESS_KEY": secret("AWS_SECRET_ACCESS_KEY", False),
        "AWS_SESSION_TOKEN": secret("AWS_SESSION_TOKEN", True),
    }
    passed_on = settings(manifests)["storeEnv"]
    assert {each["name"]: each.get("value") or each["valueFrom"] for each in passed_on} == expected
    assert expected.items() <= environment(pod(manifests, "operator")).items()
    assert not expected.keys() & environment(pod(manifests, "gateway")).keys()


def test_without_a_secret_nothing_hides_the_workload_identity():
    role = {"eks.amazonaws.com/role-arn": "role"}
    manifests = render(
        store={"s3": {"url": URL}}, operator={"serviceAccount": {"annotations": role}}
    )
    assert settings(manifests)["storeEnv"] == [{"name": "ERRATA_STORE_URL", "value": URL}]
    assert manifests["ServiceAccount/errata-operator"]["metadata"]["annotations"] == role
    assert "annotations" not in manifests["ServiceAccount/errata-gateway"]["metadata"]


def store_users(manifests):
    given = settings(manifests)
    return pod(manifests, "operator")["spec"], given["engines"], given["allSteps"]


def test_with_gpus_everything_that_mounts_a_one_node_store_can_run_on_the_gpu_node():
    own = {"nodeSelector": {"zone": "a"}, "tolerations": [{"key": "spot", "operator": "Exists"}]}
    manifests = render("values-nvidia.yaml", operator=own, engines=own, allSteps=own)
    for spec in store_users(manifests):
        assert spec["nodeSelector"] == {"nvidia.com/gpu.present": "true", "zone": "a"}
        assert [each["key"] for each in spec["tolerations"]] == ["nvidia.com/gpu", "spot"]
    assert not {"nodeSelector", "tolerations"} & pod(manifests, "gateway")["spec"].keys()


@pytest.mark.parametrize("store", [{"accessMode": "ReadWriteMany"}, {"s3": {"url": URL}}])
def test_with_a_shared_store_only_pods_that_use_a_gpu_go_to_gpu_nodes(store):
    manifests = render("values-nvidia.yaml", store=store)
    for spec in store_users(manifests):
        assert not {"nodeSelector", "tolerations"} & spec.keys()
    assert settings(manifests)["gpu"]["pod"]["tolerations"][0]["key"] == "nvidia.com/gpu"


@pytest.mark.parametrize(
    ("s3", "may"),
    [({}, False), ({"url": URL}, True), ({"url": URL, "cache": {"enabled": False}}, False)],
)
def test_the_operator_may_make_claims_only_for_the_cache_of_an_s3_store(s3, may):
    rules = render(store={"s3": s3})["Role/errata-operator"]["rules"]
    assert any("persistentvolumeclaims" in rule["resources"] for rule in rules) is may


@pytest.mark.parametrize(
    ("file", "store", "size"),
    [
        ("values-cpu.yaml", {}, "20Gi"),
        ("values-nvidia.yaml", {}, "100Gi"),
        ("values-nvidia.yaml", {"size": "7Gi"}, "7Gi"),
    ],
)
def test_a_store_beside_gpus_has_room_for_an_8b_model(file, store, size):
    claim = render(file, store=store)["PersistentVolumeClaim/errata-store"]
    assert claim["spec"]["resources"]["requests"] == {"storage": size}
