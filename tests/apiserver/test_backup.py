"""Restoring under a running operator, and backing up again. tests/backup has slower cases."""

from errata_cli.backup import archive
from tests.apiserver.pod_exec import pods, resources
from tests.support import backups
from tests.support.backups import PHASES, refusal, served, served_from, stored, succeeds
from tests.support.kubectl import get, names, reaches, status

__all__ = ["pods"]


def test_an_interrupted_restore_serves_nothing_and_is_finished_by_another(
    installation, pods, tmp_path, monkeypatch
):
    origin, file = backups.write_state(backups.eventful_world(), tmp_path), tmp_path / "backup"
    succeeds("backup", file, "--state", origin, "--no-history")
    with monkeypatch.context() as broken:
        broken.setenv("LOST_CALL", "--subresource=status")
        assert "connection lost" in refusal("restore", file)
    assert status("ms/chat")["reason"] == "Restoring"
    assert not served(resources())

    succeeds("restore", file)
    installation.roll_out("chat")
    reaches("ms/chat", "Serving")
    found = resources()
    assert served(found) == served_from(origin)
    assert {each.name: each.phase for each in found if each.kind == "RepairRequest"} == PHASES
    assert stored(installation.store) == stored(origin / "store")
    assert not names("jobs")
    assert {each["involvedObject"]["kind"] for each in get("events")["items"]} == {"ModelSource"}

    succeeds("backup", file, "--force", "--no-history")
    with archive.reading(file) as again:
        assert served(again.models[0].resources) == served_from(origin)
