"""The client libraries, in an environment of their own, and a real server with one repair."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from errata.cache import cache_directory
from errata_cli.programs import install
from tests.support.asking import MOON
from tests.support.services.llama_cpp import converted
from tests.support.services.server import Server
from tests.support.suites.embeddings import MINILM

HERE = Path(__file__).parent
SPEC = {
    "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
    "runtime": {"contextSize": 4096, "maxTokens": 40, "queueSeconds": 300},
    "evidence": {"web": {"enabled": False}},
}
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "DO_NOT_TRACK": "1",
}


@pytest.fixture(scope="session")
def interpreters():
    """By language, the command that runs a program from its standard input, and where."""
    wanted = (HERE / "requirements.txt").read_bytes() + (HERE / "package.json").read_bytes()
    home = cache_directory() / "clients" / hashlib.sha256(wanted).hexdigest()[:12]
    python, node = home / "bin/python", install("nodejs=22")
    if not (home / "done").exists():
        uv = install("uv") / "uv"
        subprocess.run([uv, "venv", "--clear", "--python", sys.executable, home], check=True)
        subprocess.run(
            [uv, "pip", "install", "-p", python, "-r", HERE / "requirements.txt"], check=True
        )
        shutil.copy(HERE / "package.json", home)
        path = {"PATH": f"{node}:{os.environ['PATH']}"}
        npm = [node / "npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(npm, cwd=home, env=os.environ | path, check=True)
        (home / "done").touch()
    return {"python": [python, "-"], "js": [node / "node", "--input-type=module"]}, home


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    server, spec = Server(directory, SPEC), {"source": {"uri": f"file://{converted(MINILM)}"}}
    embed = {"kind": "ModelSource", "metadata": {"name": "embed"}, "spec": spec}
    (directory / "embed.yaml").write_text(json.dumps(embed))
    server.command += ["-f", str(directory / "embed.yaml")]
    with server.prepared().running():
        assert server.outcome(server.request(MOON))["phase"] == "Accepted"
        yield server


@pytest.fixture(scope="session")
def run(server, interpreters):
    """Runs a program that is written for local mode's usual address, and gives its output."""
    commands, home = interpreters
    with server.client_with_new_key("client-shop") as client:
        environment = NO_TELEMETRY | {"ERRATA_CLIENT_KEY": client.api_key, "HOME": str(home)}

    def run(language, program):
        program = program.replace("localhost:8080", server.address)
        done = subprocess.run(
            commands[language],
            input=program,
            env=environment,
            cwd=home,
            text=True,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
