"""Where `backup` and `restore` work. A script in kubectl's place notes what it is asked."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from errata_cli import defaults
from tests.support.backups import errata

BACKUP = Path(__file__).parents[2] / "formats" / "backup-v1.zip"
KUBECTL = """#!/bin/sh
echo "$@" >> calls
case "$*" in
*"config view"*) echo '{"current-context": "test", "contexts": [{"name": "test", "context": {}}]}';;
*--all-namespaces*) echo '{"items": [{"metadata": {"namespace": "only"}}]}';;
*"get pods"*) echo '{"items": [{"metadata": {"name": "pod"}, "status": {"phase": "Running"}}]}';;
*) echo "error: that is far enough" >&2; exit 1;;
esac
"""
# As in an install without extras.
LIGHT = """
import sys
heavy = "boto3 errata_gateway errata_trainer filelock kubernetes numpy orjson sqlalchemy torch"
sys.modules.update(dict.fromkeys(heavy.split()))
from errata_cli.main import app
for words in ("backup", "new"), ("restore", sys.argv[1]):
    for where in ("-n", "a"), ("--state", "state"):
        assert app([*words, *where], standalone_mode=False) == 1
"""
each_command = pytest.mark.parametrize("words", [("backup", "new"), ("restore", BACKUP)])


@pytest.fixture(autouse=True)
def local_port(tmp_path, monkeypatch):
    (tmp_path / "kubectl").write_text(KUBECTL)
    (tmp_path / "kubectl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in ("ERRATA_URL", "ERRATA_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        monkeypatch.setattr(defaults, "LOCAL_URL", f"http://127.0.0.1:{port.getsockname()[1]}")
        yield port


@each_command
def test_the_namespace_is_chosen_as_for_other_commands_and_then_spelt_out(words):
    for arguments, program, namespace in [
        (("-n", "a", *words), "errata", "a"),
        ((*words, "--namespace=b"), "kubectl-errata", "b"),
        (words, "kubectl-errata", "only"),
        (words, "errata", "only"),
    ]:
        said = errata(*arguments, program=program).stderr
        assert said.startswith(f"Using namespace {namespace} of context test.\n")
        calls = Path("calls").read_text()
        assert calls.splitlines()[-1].startswith(f"--namespace={namespace} --context=test ")
        assert "--request-timeout" not in calls, "in a pod, kubectl would ignore the pod's account"


@each_command
def test_flags_that_leave_a_doubt_are_refused(words):
    for flags in ("-n", ""), ("--state", ""), ("--kubeconfig", ""), ("-n", "a", "--state", "b"):
        assert errata(*words, *flags).exit_code == 2
    assert [each.name for each in Path().iterdir()] == ["kubectl"]


@each_command
@pytest.mark.parametrize("sign", ["variable", "directory", "server"])
def test_errata_alone_does_not_guess_between_a_context_and_local_mode(
    words, sign, local_port, monkeypatch
):
    {
        "variable": lambda: monkeypatch.setenv("ERRATA_API_KEY", "key"),
        "directory": defaults.LOCAL_STATE.mkdir,
        "server": local_port.listen,
    }[sign]()
    assert "This could mean" in errata(*words, program="errata").stderr
    assert "far enough" in errata(*words, program="kubectl-errata").stderr


def test_without_a_cluster_it_is_the_directory_of_errata_serve():
    Path("kubectl").unlink()
    assert errata("restore", BACKUP, "--no-history", program="errata").exit_code == 0
    assert Path(".errata/resources.db").exists()


def test_a_cluster_needs_no_extra():
    result = subprocess.run([sys.executable, "-c", LIGHT, BACKUP], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("far enough") == 2
    assert result.stderr.count("A state directory needs errata-operator[local]") == 2


def test_kubectl_completes_the_flags_and_leaves_the_file_to_the_shell(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    for words, offered in (("backup", "--no-b"), "--no-bases"), (("restore", ""), ":0"):
        assert errata(*words, program="kubectl_complete-errata").stdout.split()[0] == offered
