"""State directories that tests draw up, and the command as a user runs it on them."""

import json
from contextlib import closing

from typer.testing import CliRunner

from errata.resources import (
    ActiveRevision,
    AdapterRevision,
    ModelSource,
    Repair,
    RepairRequest,
    Verdict,
)
from errata_cli.local import database
from errata_cli.main import app
from errata_gateway.resources.cache import ResourceCache


class State:
    def __init__(self, directory):
        self.directory = directory

    def __getitem__(self, name):
        return next(each for each in self.resources() if each.name == name)

    def resources(self):
        return database.read(self.directory / "resources.db")

    def _database(self):
        return closing(database.Database(self.directory / "resources.db", ResourceCache()))

    def put(self, resource):
        with self._database() as held:
            held.apply(resource)
            status = {"status": resource.status}
            held.write_status(self[resource.name].model_copy(update=status))

    def delete(self, name):
        with self._database() as held:
            held.delete(self[name])

    def prepare(self, base):
        spec = {"source": {"uri": base.uri}, "runtime": {"contextSize": 512}}
        self.put(ModelSource(metadata={"name": "chat"}, spec=spec, status={"base": base}))

    def request(self, name, question, answer):
        """Returns its ledger entry."""
        fact = {"question": question, "answer": answer}
        self.put(RepairRequest(metadata={"name": name}, spec={"model": "chat", **fact}))
        return Repair(name=name, request=self[name].version, **fact)

    def promote(self, number, shard, adapter, repairs):
        model, name = self["chat"], f"chat-r{number}"
        for repair in repairs:
            repair.introduced_by = repair.introduced_by or name
        spec = {"model": "chat", "number": number, "shard": shard, "repairs": repairs}
        spec |= {"baseFingerprint": model.status.base.fingerprint}
        spec |= {"engine": model.spec.runtime.engine}
        status = {"adapter": adapter, "verdict": Verdict(digest=adapter.digest, accepted=True)}
        self.put(AdapterRevision(metadata={"name": name}, spec=spec, status=status))
        others = [each for each in model.status.active_revisions or () if each.shard != shard]
        model.status.active_revisions = [*others, ActiveRevision(shard=shard, revision=name)]
        self.put(model)


def export(target, *options, model="chat"):
    arguments = ["export-model", model, *map(str, (target, *options))]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def origin(target, *options):
    """Of an export that must succeed."""
    result = export(target, *options)
    assert result.exit_code == 0, result.output
    assert "no scope routing" in result.stdout
    return json.loads(target.with_name(f"{target.name}.origin.json").read_text())


def refusal(target, *options, **more):
    """Of an export that must fail, and leave nothing."""
    before = set(target.parent.iterdir())
    result = export(target, *options, **more)
    assert result.exit_code == 1, result.output
    assert set(target.parent.iterdir()) == before
    return result.stderr
