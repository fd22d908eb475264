"""Helm and backups. These come last: in the end, nothing is left of the first installation."""

import itertools
import shutil

import pytest
import yaml

from tests.faults import node
from tests.faults.installation import OPERATOR, active, request, serves, settle, upgrade
from tests.faults.traffic import client, exchange
from tests.faults.witness import watching
from tests.support.asking import MOON, UNRELATED
from tests.support.kubectl import apply, get, kubectl, names, pods, reaches, run, status, wait
from tests.support.services.server import ERRATA
from tests.support.waiting import eventually

CHART, STAND_IN = "charts/errata", "--set=images.llamaCpp=localhost/llama.cpp:stand-in"
KINDS = ("modelsources", "repairrequests", "adapterrevisions")


def engines():
    return [(pod["metadata"]["uid"], pod["status"]["containerStatuses"]) for pod in pods("engine")]


def phases():
    return {each["metadata"]["name"]: each["status"]["phase"] for each in get("repairs")["items"]}


def secret():
    return get("secret/errata-keys")["data"]


def history(key):
    with client(key) as gateway:
        return [each["id"] for each in gateway.get("/history?limit=100", cast_to=object)["data"]]


def test_an_upgrade_to_new_images_and_crds_keeps_the_keys_repairs_and_engine(
    traffic, gateway, tmp_path
):
    chart = shutil.copytree(CHART, tmp_path / "errata")
    file = chart / "definitions" / "repairrequests.yaml"
    crd = yaml.safe_load(file.read_text())
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    spec["properties"]["ticket"] = {"type": "string"}
    file.write_text(yaml.safe_dump(crd))
    version = yaml.safe_load((chart / "Chart.yaml").read_text())["appVersion"]
    for name in ("operator", "gateway", "trainer"):
        image = f"docker.io/library/errata-{name}"
        node.ctr("images", "tag", "--force", f"{image}:{version}", f"{image}:later")

    before = secret(), phases(), active(), engines()
    upgrade("images.tag=later", chart=chart)
    later = {"model": "chat", "question": "Who?", "answer": "Her", "approved": False, "ticket": "7"}
    apply("RepairRequest", "ticketed", later)
    reaches("repair/ticketed", "ApprovalRequired")  # So the new operator has made a pass.
    assert get("repair/ticketed")["spec"]["ticket"] == "7"
    kubectl("delete", "repair/ticketed")
    settle()
    assert get(OPERATOR)["spec"]["template"]["spec"]["containers"][0]["image"].endswith(":later")
    assert (secret(), phases(), active(), engines()) == before

    fact = request("upgraded")
    reaches("repair/upgraded", "Promoted")
    assert serves(gateway, fact)
    traffic.undisturbed()


def test_uninstalling_keeps_repairs_store_and_history(keys, witness, timed):
    before, said = (secret(), phases(), active(), engines()), history(keys["admin-key"])
    run("helm", "uninstall", "errata", "--wait", "--timeout", "2m")
    eventually(lambda: not pods("operator") and not pods("gateway"), "its pods to go")
    with timed("Installing again, until the repair is served"):
        run("helm", "install", "errata", CHART, STAND_IN, "--set=images.tag=later", "--wait")
        with client(keys["client-key"]) as gateway:
            eventually(lambda: serves(gateway, MOON), "the repair")
    settle()
    assert (secret(), phases(), active(), engines()) == before
    assert said[0] in history(keys["admin-key"])


@pytest.fixture(scope="module")
def backup(tmp_path_factory, keys):
    """The file, and what must come back from it."""
    settle()
    file = tmp_path_factory.mktemp("backup") / "errata.backup"
    questions = [UNRELATED, *(each["spec"]["question"] for each in get("repairs")["items"])]

    def state(key):
        with client(key) as gateway:
            replies = (exchange(gateway, each, 16) for each in questions)
            answers = [(each.text, each.weights, each.failure) for each in replies]
        return answers, phases(), names("adapterrevisions")

    expected = state(keys["client-key"])
    said = history(keys["admin-key"])[0]
    run(ERRATA, "backup", str(file), "--namespace=errata")
    return file, state, expected, said


@pytest.mark.parametrize("order", [*itertools.permutations(KINDS)], ids="-".join)
def test_deleting_in_any_order_hangs_on_nothing_and_leaves_nothing(order, backup):
    if not names("modelsources"):
        run(ERRATA, "restore", str(backup[0]), "--no-history", "--namespace=errata")
        wait("modelsource/chat", "Ready")
    assert all(map(names, KINDS))
    for kind in order:
        assert not any(each["metadata"].get("finalizers") for each in get("errata")["items"])
        kubectl("delete", kind, "--all", "--timeout", "30s")
    children = "--selector", "app.kubernetes.io/managed-by=errata-operator", "--output", "name"
    eventually(
        lambda: not kubectl("get", "jobs,deployments,pods,services,pdb", *children), "its children"
    )
    eventually(lambda: not names("errata") and not node.files().exists(), "its files to go")


def test_a_backup_restores_into_an_empty_cluster_without_retraining(backup, timed):
    file, state, expected, said = backup
    run("helm", "uninstall", "errata", "--wait")
    kubectl("delete", "namespace/errata")  # With the volume that the model came from.
    kubectl("delete", "crds", "--all")
    kubectl("create", "namespace", "restored")
    kubectl("config", "set-context", "--current", "--namespace", "restored")
    for claim in ("errata-store", "errata-history"):
        node.sealed("volume", "restored", claim)
    run("helm", "install", "errata", CHART, STAND_IN, "--wait")
    keys = {name: run("base64", "--decode", stdin=value) for name, value in secret().items()}

    with watching("restored") as witness, client(keys["client-key"]) as gateway:
        with timed("Restoring, until the repair is served"):
            run(ERRATA, "restore", str(file), "--namespace=restored")
            wait("modelsource/chat", "Ready")
            eventually(lambda: serves(gateway, MOON), "the repair")
        settle()
    witness.check()
    assert said in history(keys["admin-key"])
    assert state(keys["client-key"]) == expected
    assert status("modelsource/chat")["reason"] == "Serving"
    started = get("events", "--field-selector", "involvedObject.kind=Job")["items"]
    assert started == []
