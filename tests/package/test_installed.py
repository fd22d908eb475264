"""What a new user does first, with the installed package alone."""

import json
import subprocess
from pathlib import Path

import pytest

from errata.release import RELEASE
from tests.support.asking import MOON, ask
from tests.support.services.server import KEY, Server


def test_the_plain_install_has_the_command_and_the_plugin(light, wheel):
    assert light.errata("--version").split()[-1] == wheel.name.split("-")[1] == RELEASE
    assert "repair" in light.errata("--help")
    assert "kubectl errata" in subprocess.check_output(
        [light.bin / "kubectl-errata", "--help"], text=True
    )
    assert (light.bin / "kubectl_complete-errata").is_file()


def test_the_plain_install_says_what_local_mode_needs(light):
    result = subprocess.run([light.bin / "errata", "serve"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "[local]" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_other_extras_resolve(from_wheel, wheel):
    assert "kopf" in from_wheel.install("--dry-run", f"{wheel}[operator,dev]")


@pytest.mark.parametrize("origin", ["from_wheel", "from_git"])
def test_the_quick_start(request, origin, light, tmp_path, monkeypatch):
    """The client is the plain install, so it must need no more than that."""
    installed = request.getfixturevalue(origin)
    monkeypatch.chdir(tmp_path)
    server = Server(tmp_path, {})
    server.command[0] = installed.bin / "errata"
    Path("model.yaml").write_text(
        installed.errata("example", "hf://HuggingFaceTB/SmolLM2-135M-Instruct")
    )
    with server.running():
        monkeypatch.setenv("ERRATA_URL", f"http://{server.address}")
        monkeypatch.setenv("ERRATA_API_KEY", KEY)
        before = ask(server.client, MOON["question"])
        assert MOON["answer"] not in before.text

        light.errata("repair", MOON["question"], "--answer", MOON["answer"])
        after = ask(server.client, MOON["question"])
        assert (after.text, after.weights) == (MOON["answer"], "chat-r1")
        assert MOON["answer"] in light.errata("describe", after.repair)
        Path("repairs.jsonl").write_text(light.errata("export"))
        assert json.loads(Path("repairs.jsonl").read_text())["answer"] == MOON["answer"]
        for command in ("import", "repairs.jsonl"), ("status",), ("history",), ("doctor",):
            light.errata(*command)

        light.errata("rollback", "chat-r1")
        # A cached prompt rounds differently, which may change how the reply goes on.
        restored = ask(server.client, MOON["question"])
        assert (restored.weights, restored.repair) == ("base", None)
        assert restored.text.split(".")[0] == before.text.split(".")[0]
