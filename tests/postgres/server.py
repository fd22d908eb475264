"""A PostgreSQL of the tests' own, which they can stop and freeze."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.apiserver.control_plane import free_port

USER = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.


class Postgres:
    def __init__(self, data, host):
        self.data, self.host, self.port = Path(data), host, free_port()
        self.url = f"postgresql://errata:secret@{host}:{self.port}"

    def run(self, program, *arguments):
        programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        assert programs, "this tier needs Debian's package postgresql"
        command = [programs[-1] / program, "--pgdata", self.data, *arguments]
        subprocess.run(command, user=USER, cwd=self.data, check=True)

    def start(self):
        options = f"-h {self.host} -p {self.port} -k {self.data}"
        self.run("pg_ctl", "start", "--log", "log", "--options", options)

    def stop(self):
        """As in a crash: what was not committed is lost."""
        self.run("pg_ctl", "stop", "--mode", "immediate")

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        first = psutil.Process(int((self.data / "postmaster.pid").read_text().split()[0]))
        first.suspend()
        children = first.children()
        try:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
            yield
        finally:
            for process in (*children, first):
                with suppress(psutil.NoSuchProcess):
                    process.resume()


@contextmanager
def running(host="127.0.0.1"):
    with tempfile.TemporaryDirectory() as data:
        if USER:
            shutil.chown(data, USER)
        server = Postgres(data, host)
        server.run("initdb", "-A", "trust", "-U", "errata", "--encoding", "UTF8", "--no-sync")
        with (server.data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")
        server.start()
        try:
            yield server
        finally:
            server.stop()
