"""The operator over a store whose resources have gone, on a real API server."""

import json

from tests.support.backups import errata, stored
from tests.support.kubectl import apply, get, kubectl, reaches
from tests.support.waiting import eventually


def prepared(installation, name):
    apply("ModelSource", name, {"source": {"uri": "hf://org/model"}})
    installation.finish(name, "prepare")
    reaches(f"ms/{name}", "EngineStarting")
    return installation.store / "v1" / name


def reported():
    annotations = get("lease/errata-operator")["metadata"].get("annotations", {})
    return annotations.get("errata.dev/unexplained-files")


def bases(store):
    return {name: content for name, content in stored(store).items() if "/bases/" in name}


def test_a_deleted_model_s_files_go_but_not_those_of_deleted_definitions(installation):
    deleted, kept = prepared(installation, "deleted"), prepared(installation, "kept")
    kubectl("delete", "ms/deleted")
    eventually(lambda: not deleted.exists(), "its files to go", 60)

    before = bases(installation.store)
    try:
        kubectl("delete", "--filename", "crds")
        eventually(lambda: "being deleted" in installation.operator.log.read_text(), "the log", 60)
    finally:
        installation.operator.kill()
        kubectl("apply", "--filename", "crds")
        kubectl("wait", "crds", "--all", "--for", "condition=Established")
    installation.operator.start()
    assert "v1/kept" in eventually(reported, "the Lease to name the files", 60)
    assert kept.exists()
    assert bases(installation.store) == before != {}
    eventually(
        lambda: get("events", "--field-selector", "reason=UnexplainedFiles")["items"],
        "an Event",
        60,
    )
    findings = json.loads(errata("doctor", "-o", "json").stdout)["findings"]
    assert [found["level"] for found in findings if found["check"] == "store"] == ["warning"]
