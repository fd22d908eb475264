"""The gateway's fixtures, with the history on a server of the tests' own."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.apiserver.control_plane import free_port
from tests.gateway.conftest import engine, gateway, start

__all__ = ["engine", "gateway", "start"]


@pytest.fixture(scope="session")
def server():
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    assert programs, "this tier needs Debian's package postgresql"
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as data:

        def run(program, *arguments):
            command = [programs[-1] / program, "--pgdata", data, *arguments]
            subprocess.run(command, user=user, cwd=data, check=True)

        if user:
            shutil.chown(data, user)
        port = free_port()
        run("initdb", "--auth", "trust", "--username", "errata", "--encoding", "UTF8", "--no-sync")
        run("pg_ctl", "start", "--log", "log", "--options", f"-h 127.0.0.1 -p {port} -k {data}")
        try:
            yield f"postgresql://errata@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode", "immediate")


@pytest.fixture
def history_url(server):
    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"
