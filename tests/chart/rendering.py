"""Helm, run on the chart."""

import json
import subprocess
from pathlib import Path

import yaml

from errata_cli.programs import install
from errata_operator.settings import Settings

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts" / "errata"
READY_VALUES = sorted(path.name for path in CHART.glob("values*.yaml"))
HELM = "kubernetes-helm ==4.2.0"


def helm(*arguments, files=(), values=None, chart=CHART):
    command = [install(HELM) / "helm", *arguments, chart]
    command += [*(f"--values={CHART / file}" for file in files), "--values=-"]
    return subprocess.run(command, input=json.dumps(values or {}), capture_output=True, text=True)


def render(*files, release="errata", namespace="team", chart=CHART, **values):
    """By "Kind/name"."""
    arguments = "template", "--namespace", namespace, release
    result = helm(*arguments, files=files, values=values, chart=chart)
    assert result.returncode == 0, result.stderr
    manifests = filter(None, yaml.safe_load_all(result.stdout))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in manifests}


def pod(manifests, component):
    return manifests[f"Deployment/errata-{component}"]["spec"]["template"]


def environment(template):
    (container,) = template["spec"]["containers"]
    return {each["name"]: each.get("value") or each["valueFrom"] for each in container["env"]}


def settings(manifests):
    """As written, once the operator's own model has taken every field of it."""
    text = environment(pod(manifests, "operator"))["ERRATA_SETTINGS"]
    Settings.model_validate_json(text, extra="forbid", by_name=False)
    return json.loads(text)


def images(manifests):
    """Errata's own."""
    given = settings(manifests)
    return {
        name: pod(manifests, name)["spec"]["containers"][0]["image"]
        for name in ("operator", "gateway")
    } | {"trainer": given["trainerImage"], "sidecar": given["sidecarImage"]}
