"""kubectl and helm, as a user runs them."""

import json
import subprocess
import time
from collections.abc import Callable
from typing import Any, TypeVar

Manifest = dict[str, Any]
# Generous: on two cores, a step shares them with the engine and the whole control plane.
PATIENCE = 300

_T = TypeVar("_T")


def run(*command: str, stdin: str | None = None) -> str:
    result = subprocess.run(
        command, input=stdin, capture_output=True, text=True, timeout=PATIENCE + 30
    )
    assert result.returncode == 0, f"{' '.join(command)}\n{result.stdout}{result.stderr}"
    return result.stdout


def kubectl(*arguments: str) -> str:
    return run("kubectl", *arguments)


def get(*what: str) -> Manifest:
    return json.loads(kubectl("get", *what, "--output", "json"))


def status(resource: str) -> Manifest:
    return get(resource).get("status", {})


def pods(component: str) -> list[Manifest]:
    return get("pods", "--selector", f"app.kubernetes.io/component={component}")["items"]


def apply(kind: str, name: str, spec: Manifest, api_version: str = "errata.dev/v1alpha1") -> None:
    manifest = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}
    run("kubectl", "apply", "--filename", "-", stdin=json.dumps(manifest))


def patch(resource: str, spec: Manifest) -> None:
    kubectl("patch", resource, "--type", "merge", "--patch", json.dumps({"spec": spec}))


def wait(resource: str, condition: str, seconds: int = PATIENCE) -> None:
    kubectl("wait", resource, "--for", f"condition={condition}", "--timeout", f"{seconds}s")


def eventually(check: Callable[[], _T], what: str, seconds: int = PATIENCE) -> _T:
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.5)
    return value


def diagnostics() -> list[tuple[str, str]]:
    """What someone would look at after a failure, by the command that shows it."""
    components = "app.kubernetes.io/component in (operator,gateway,engine,step)"
    statuses = 'jsonpath={range .items[*]}{.metadata.name}: {.status}{"\\n"}{end}'
    commands = [
        ["get", "modelsources,repairrequests,adapterrevisions,jobs,deployments,pods", "-o", "wide"],
        ["get", "modelsources,repairrequests,adapterrevisions", "-o", statuses],
        ["get", "events", "--sort-by", ".metadata.creationTimestamp"],
        ["logs", "--selector", components, "--prefix", "--tail", "40", "--ignore-errors"],
    ]
    report = []
    for command in commands:
        result = subprocess.run(["kubectl", *command], capture_output=True, text=True, timeout=60)
        lines = (result.stdout + result.stderr).splitlines()
        report.append((" ".join(["kubectl", *command[:2]]), "\n".join(lines[-200:])))
    return report
