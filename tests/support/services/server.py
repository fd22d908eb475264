"""`errata serve`, as a user runs it."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import SIGTERM

import openai
import psutil

from errata.resources import ModelSource
from errata.resources.record import Record
from errata.steps import PrepareTask
from errata.store import Store
from errata_cli.bench.server import borrow_base
from tests.support.asking import client_of
from tests.support.services.llama_cpp import cached
from tests.support.waiting import PATIENCE, eventually

KEY = "admin-key"
ERRATA = str(Path(sys.executable).with_name("errata"))


class Server:
    def __init__(self, directory, spec, patience=PATIENCE):
        self._patience = patience
        self.state, self.log, file = (directory / name for name in ("state", "log", "model.yaml"))
        self._file, self._spec = file, spec
        self.edit()
        self.command = [ERRATA, "serve", "-f", str(file), "--state", str(self.state), "--port", "0"]

    def edit(self, **parts):
        """For the next start."""
        self._spec |= {name: self._spec.get(name, {}) | part for name, part in parts.items()}
        model = {"kind": "ModelSource", "metadata": {"name": "chat"}, "spec": self._spec}
        self._file.write_text(json.dumps(model))

    def prepared(self):
        """Spares it the minute of preparing its base, for a test that is about something else."""
        model = ModelSource.model_validate_json(self._file.read_text())
        uri = model.spec.source.uri

        def make(scratch):
            from errata_trainer.steps.prepare import prepare

            (root := scratch / "state/store").mkdir(parents=True)
            store = Store(root, model.name)
            store.write_record(Record(base=prepare(PrepareTask(uri=uri), store, scratch).base))
            return root.parent

        borrow_base(cached(f"prepared-{uri.rpartition('/')[2]}", make), self.state, model)
        return self

    def start(self, until="chat: Serving"):
        with self.log.open("w") as log:
            environment = os.environ | {"ERRATA_API_KEY": KEY}
            self.process = subprocess.Popen(self.command, env=environment, stdout=log, stderr=log)
        self.address = self.await_log(r"http://(127\.0\.0\.1:\d+)")[1]
        self.client = client_of(self.address, KEY)
        self.await_log(until)

    @contextmanager
    def running(self):
        """It must leave no child and no traceback, however the block has restarted it."""
        try:
            self.start()
            yield self
        finally:
            print(self.log.read_text())
            if self.process.poll() is None:
                assert self.end(SIGTERM) == []
        assert "Traceback" not in self.log.read_text()

    def await_log(self, pattern):
        def found():
            text = self.log.read_text()
            assert self.process.poll() is None, text
            return re.search(pattern, text)

        return eventually(found, f"the log to say {pattern}", self._patience)

    def client_with_new_key(self, name):
        def works():
            with suppress(openai.AuthenticationError):
                return client.models.list()

        key = subprocess.check_output([ERRATA, "key", name, "--state", self.state], text=True)
        client = client_of(self.address, key.strip())
        eventually(works, "the new key to work")
        return client

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def engines(self):
        children = psutil.Process(self.process.pid).children()
        return [each for each in children if each.name() in ("llama-server", "vllm", "ollama")]

    def adapters(self):
        return list(self.state.glob("store/v1/chat/adapters/*"))

    def end(self, signal):
        """Returns the descendants that outlive it."""
        descendants = self.descendants()
        self.client.close()
        self.process.send_signal(signal)
        self.process.wait(30)
        _, alive = psutil.wait_procs(descendants, timeout=10)
        return [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]

    def get(self, path):
        return self.client.get(path, cast_to=object)

    def post(self, path, body=None):
        return self.client.post(path, body=body, cast_to=object)

    def request(self, fact):
        return self.post("/repairs", {"model": "chat", **fact})["metadata"]["name"]

    def status(self, name):
        return self.get(f"/repairs/{name}").get("status", {})

    def outcome(self, name):
        def finished():
            status = self.status(name)
            true = [c["type"] for c in status.get("conditions", []) if c["status"] == "True"]
            return status if "Finished" in true else None

        return eventually(finished, f"the repair {name} to finish", self._patience)
