"""What the values set on the chart's pods, and pass on for the operator's."""

import json

import pytest

from errata.resources import Pod
from errata_operator.settings import Settings
from tests.chart.rendering import CHART, READY_VALUES, environment, pod, render, settings

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PLACEMENT = {
    "nodeSelector": {"pool": "models"},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
    "affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": []}}},
    "priorityClassName": "high",
}
EVERYTHING = PLACEMENT | {
    "image": "mine:1",
    "resources": {"requests": {"cpu": "1.5", "memory": 8_000_000_000}},
    "env": [{"name": "NO_PROXY", "value": 'a,"b"'}],
    "runtimeClassName": "nvidia",
    "serviceAccountName": "models",
    "imagePullSecrets": [{"name": "login"}],
    "labels": {"team": "a"},
    "annotations": {"note": "b"},
}


@pytest.mark.parametrize("file", READY_VALUES)
def test_ready_values_give_the_operator_every_setting_and_no_other(file):
    given = settings(render(file))
    assert set(given) == {field.alias for field in Settings.model_fields.values()}
    assert set(given["engineImages"]) == {"llama.cpp", "vllm", "ollama"}


def test_the_schema_knows_every_field_of_a_pod():
    schema = json.loads((CHART / "values.schema.json").read_text())
    fields = {field.alias for field in Pod.model_fields.values()}
    assert set(schema["definitions"]["pod"]["properties"]) == fields == set(EVERYTHING)


def test_values_for_engines_and_steps_reach_the_operator():
    passed_on = {
        "imagePullPolicy": "Always",
        "imagePullSecrets": [{"name": "login"}],
        "engines": EVERYTHING,
        "allSteps": EVERYTHING,
        "steps": dict.fromkeys(
            ("prepare", "evidence", "ground", "train", "validate", "tune", "compare"), EVERYTHING
        ),
        "gpu": {"resource": "amd.com/gpu", "pod": EVERYTHING, "required": False}
        | {"compileCacheClaim": "kernels"},
    }
    assert passed_on.items() <= settings(render(**passed_on)).items()


def test_defaults_can_be_taken_away():
    given = settings(render(sidecar={"resources": None}, steps={"ground": None}, engines=None))
    assert given["sidecarResources"] == given["engines"] == {}
    assert "ground" not in given["steps"]


def test_a_reference_to_a_variable_is_left_for_the_step_to_expand():
    env = [{"name": "WHERE", "value": "$(ERRATA_NAMESPACE) costs $$1"}]
    manifests = render(allSteps={"env": env})
    assert "$" not in environment(pod(manifests, "operator"))["ERRATA_SETTINGS"]
    assert settings(manifests)["allSteps"]["env"] == env


def test_the_nvidia_values_give_one_gpu_to_engines_and_training_only():
    given = settings(render("values-nvidia.yaml"))
    pods = given["steps"] | {name: given[name] for name in ("engines", "allSteps")}
    limits = {name: each.get("resources", {}).get("limits") for name, each in pods.items()}
    one = {given["gpu"]["resource"]: 1}
    assert {name: each for name, each in limits.items() if each} == dict.fromkeys(
        ("engines", "prepare", "train", "tune"), one
    )
    assert "cuda" in given["engineImages"]["llama.cpp"]
    assert "cpu" not in given["engineImages"]["vllm"]


@pytest.mark.parametrize("component", ["operator", "gateway"])
def test_placement_reaches_the_pod(component):
    spread = {"store": {"accessMode": "ReadWriteMany"}, "history": {"enabled": False}}
    spec = pod(render(**spread, **{component: PLACEMENT}), component)["spec"]
    assert PLACEMENT.items() <= spec.items()


@pytest.mark.parametrize(("component", "claim"), [("operator", "store"), ("gateway", "history")])
def test_affinity_adds_to_the_term_that_keeps_a_pod_by_its_volume(component, claim):
    own = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "shop"}}}
    affinity = PLACEMENT["affinity"] | {"podAffinity": {REQUIRED: [own]}}
    found = pod(render(**{component: {"affinity": affinity}}), component)["spec"]["affinity"]
    beside = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchLabels": {"errata.dev/store": f"errata-{claim}"}},
    }
    assert found == affinity | {"podAffinity": {REQUIRED: [own, beside]}}


@pytest.mark.parametrize("component", ["operator", "gateway"])
def test_labels_cannot_take_a_pod_from_its_deployment(component):
    labels = {"team": "true", "app.kubernetes.io/component": "other"}
    manifests = render(**{component: {"labels": labels, "annotations": {"note": "1"}}})
    metadata = pod(manifests, component)["metadata"]
    selector = manifests[f"Deployment/errata-{component}"]["spec"]["selector"]["matchLabels"]
    assert (selector | {"team": "true"}).items() <= metadata["labels"].items()
    assert metadata["annotations"] == {"note": "1"}
