"""`kubectl errata` on a real API server, with the resources of a simulated lifecycle."""

import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from errata.resources import RepairRequest, RepairRequestSpec, crds
from errata_cli import defaults
from errata_cli.connect.cluster import Cluster
from errata_cli.connect.kubectl import Kubectl
from errata_cli.main import app
from errata_cli.output import terminal
from tests.apiserver.installation import run_pod, set_status
from tests.support.asking import MOON
from tests.support.kubectl import apply, get, kubectl, names, patch, run
from tests.support.lifecycle.world import World
from tests.support.services.server import ERRATA
from tests.support.waiting import eventually


def errata(*arguments, program="kubectl-errata"):
    return CliRunner().invoke(app, arguments, prog_name=program, catch_exceptions=False)


def parsed(*arguments, **more):
    return json.loads(errata(*arguments, "-o", "json", **more).stdout)


def diagnosis(*more):
    result = errata("doctor", "-o", "json", *more)
    findings = json.loads(result.stdout)["findings"]
    assert result.exit_code == any(each["level"] == "fault" for each in findings)
    found = [each for each in findings if each["level"] != "ok"]
    return "\n".join(f"{f['level']} {f['check']}: {f['message']} {f['fix']}" for f in found)


def create(resource):
    document = resource.document() | {"metadata": {"name": resource.name}}
    made = kubectl("create", "--filename=-", "--output=json", stdin=json.dumps(document))
    set_status(f"{resource.kind}/{resource.name}", document["status"])
    return json.loads(made)["metadata"]["uid"]


@pytest.fixture(scope="module", autouse=True)
def installed(namespace, tmp_path_factory):
    template = "helm", "template", "errata", "charts/errata", "--set", "crds.install=false"
    chart = run(*template, "--namespace", namespace)
    kubectl("apply", "--filename", "-", stdin=chart)
    world = World()
    world.apply_model()
    world.repair("moon", **MOON)
    revision = world.revisions["chat-r1"]
    (entry,) = revision.spec.repairs
    entry.request = entry.request.model_copy(update={"uid": create(world.requests["moon"])})
    create(revision)
    create(world.model)

    programs = tmp_path_factory.mktemp("programs")
    for name in ("kubectl-errata", "kubectl_complete-errata"):
        (programs / name).symlink_to(ERRATA)
    with pytest.MonkeyPatch.context() as patched, socket.create_server(("127.0.0.1", 0)) as local:
        patched.setenv("PATH", str(programs), prepend=os.pathsep)
        patched.setattr(defaults, "LOCAL_URL", f"http://127.0.0.1:{local.getsockname()[1]}")
        patched.delenv("ERRATA_URL", raising=False)
        patched.delenv("ERRATA_API_KEY", raising=False)
        yield


def test_kubectl_runs_it_and_completes_it(namespace, monkeypatch):
    monkeypatch.setenv("ERRATA_URL", defaults.LOCAL_URL)
    shown = json.loads(kubectl("errata", "-n", namespace, "describe", "moon", "-o", "json"))
    place = {"kind": "cluster", "context": "test", "namespace": namespace, "url": None}
    assert (shown["target"], shown["after"], shown["verdict"]["accepted"]) == (
        place,
        MOON["answer"],
        True,
    )
    offered = kubectl("__complete", "errata", "--context", "test", "rollback", "ch")
    assert offered.split() == ["chat", "chat-r1", ":4"]
    for words, first in [
        (["rol"], "rollback"),
        (["describe", "repair", ""], "moon"),
        (["status", "--context", ""], "test"),
        (["edit", ""], "moon"),
        (["delete", "moon", "model/"], "model/chat"),
    ]:
        assert errata(*words, program="kubectl_complete-errata").stdout.split()[0] == first


def test_errata_reads_the_context_but_writes_only_where_it_is_sure(tmp_path):
    assert parsed("status", program="errata")["models"][0]["served"] == 1
    unsure = errata("rollback", "chat", program="errata")
    assert (unsure.exit_code, "This could mean" in unsure.stderr) == (1, True)
    assert "There are: test" in errata("status", "--context", "prod").stderr
    (tmp_path / "empty").touch()
    assert "no current context" in errata("status", "--kubeconfig", str(tmp_path / "empty")).stderr


def test_the_only_installation_is_found_from_the_default_namespace(control_plane, namespace):
    plain = "--kubeconfig", control_plane.kubeconfig("default")
    # Other modules leave theirs behind.
    held = {each["metadata"]["namespace"] for each in get("ms,deployments", "-A")["items"]}
    expected = namespace if held == {namespace} else "default"
    assert parsed("status", *plain)["target"]["namespace"] == expected
    assert namespace in errata("status", "-n", "default").stderr


def test_a_repair_is_made_once_and_followed():
    spec = RepairRequestSpec(model="chat", question="Who?", answer="Her")
    with ThreadPoolExecutor() as pool:
        made = list(pool.map(Cluster(Kubectl()).request, [spec] * 2))
        (name,) = set(names("repairs")) - {"moon"}
        assert sorted((each.name, new) for each, new in made) == [(name, False), (name, True)]
        assert errata("repair", "Who?", "-a", "Her", "--timeout", "0.1").exit_code == 124
    set_status(f"repair/{name}", {"phase": "Rejected", "observedGeneration": 1})
    assert parsed("repair", "Who?", "-a", "Her", "--no-wait")["name"] != name
    kubectl("delete", "repairs", "--field-selector", "metadata.name!=moon")


def test_only_what_was_shown_is_approved(monkeypatch):
    apply(
        "RepairRequest",
        "flag",
        {"model": "chat", "question": "Q?", "answer": "A", "approved": False},
    )
    with monkeypatch.context() as patched:
        patched.setattr(terminal, "confirm", lambda *_, **__: patch("repair/flag", {"answer": "B"}))
        assert "has changed" in errata("approve", "flag").stderr
    assert not get("repair/flag")["spec"]["approved"]
    spec = parsed("approve", "repair/flag", "--answer", "C")["resource"]["spec"]
    assert (spec["approved"], spec["answer"]) == (True, "C")
    kubectl("delete", "repair/flag")


def test_the_documented_role_is_enough_and_doctor_misses_it(control_plane, namespace):
    kubectl("create", "serviceaccount", "person")
    token = kubectl("create", "token", "person").strip()
    person = "--kubeconfig", control_plane.kubeconfig(namespace, token)
    found = diagnosis(*person)
    assert "fault rbac: You may not list" in found
    assert "crds" not in found
    assert "fault access" in diagnosis("--kubeconfig", control_plane.kubeconfig(namespace, "wrong"))

    role = Path("docs/cli.md").read_text().split("```yaml")[1].split("```")[0]
    kubectl("apply", "--filename=-", stdin=role)
    name, account = yaml.safe_load(role)["metadata"]["name"], f"{namespace}:person"
    kubectl("create", "rolebinding", "person", "--role", name, "--serviceaccount", account)
    name = parsed("repair", "Who?", "-a", "Her", "--propose", "--no-wait", *person)["name"]
    assert errata("approve", name, *person).exit_code == 0
    assert "undoes:\n  moon:" in errata("rollback", "moon", *person).stdout
    assert get("repair/moon")["spec"]["withdrawn"]
    assert errata("rollback", "chat-r1", *person).exit_code == 0
    assert get("rev/chat-r1")["spec"]["withdrawn"]
    assert errata("delete", name, *person).exit_code == 0


def test_doctor_finds_what_is_broken():
    for claim in names("pvc"):
        set_status(f"pvc/{claim}", {"phase": "Bound"})
    for component in ("operator", "gateway"):
        set_status(f"deployment/errata-{component}", {"replicas": 1, "readyReplicas": 1})
    assert diagnosis() == ""

    for claim in names("pvc"):
        set_status(f"pvc/{claim}", {"phase": "Pending"})
    assert diagnosis() == "", "no pod uses them"
    kubectl("scale", "deployment/errata-operator", "--replicas=0")
    kubectl("delete", "rolebinding/errata-gateway")
    kubectl("label", "deployment/errata-gateway", "app.kubernetes.io/version=0.0.1", "--overwrite")
    unplaced = {"type": "PodScheduled", "status": "False", "message": "No node has a GPU."}
    killed = {
        "name": "gateway",
        "image": "gateway",
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    }
    killed["lastState"] = {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
    gateway = get("deployment/errata-gateway")
    run_pod(gateway, "unplaced", {"conditions": [unplaced]})
    run_pod(gateway, "killed", {"containerStatuses": [killed]})

    current, older = crds.crd(RepairRequest), crds.crd(RepairRequest)
    parts = older["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    del parts["status"]["properties"]["before"]
    try:
        kubectl("apply", "--filename=-", stdin=json.dumps(older))
        found = eventually(lambda: "crds" in (said := diagnosis()) and said, "the older CRD")
    finally:
        kubectl("apply", "--filename=-", stdin=json.dumps(current))
    for expected in (
        "fault crds: The CRDs are older than this release",
        "would drop RepairRequest.status.before",
        "fault operator: deployment/errata-operator is scaled to zero",
        "fault rbac: The gateway's account errata-gateway may not watch",
        "fault claims: pvc/errata-history is Pending",
        "fault pods: pod/unplaced cannot be scheduled. No node has a GPU.",
        "(OOMKilled, exit code 137). Raise its memory limit.",
        "warning release: The installation is 0.0.1",
    ):
        assert expected in found
