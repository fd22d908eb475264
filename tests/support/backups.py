"""A state directory with some history behind it, and the two commands."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from typer.testing import CliRunner

from errata.repair.ledgers import Ledgers
from errata.store import ADAPTER_GGUF, BASE_GGUF, Store
from errata_cli.local import database
from errata_cli.main import app
from errata_gateway.history import tables
from errata_gateway.history.database import Database
from errata_gateway.resources.cache import ResourceCache
from tests.support.lifecycle.world import UNLEARNABLE, World, sha

PHASES = {
    "kept": "Accepted",
    "edited": "Accepted",
    "old": "Superseded",
    "new": "Accepted",
    "undone": "RolledBack",
    "copy": "Skipped",
    "hard": "Rejected",
    "waits": "AwaitingApproval",
}


def errata(*arguments, program="kubectl-errata"):
    words = list(map(str, arguments))
    return CliRunner().invoke(app, words, prog_name=program, catch_exceptions=False)


def succeeds(*arguments):
    result = errata(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def refusal(*arguments):
    result = errata(*arguments)
    assert result.exit_code == 1, result.output
    return result.stderr


def eventful_world(**spec):
    world = World()
    world.now = datetime(2026, 1, 1, tzinfo=UTC)
    world.apply_model(**spec)
    world.repair("kept", "Kept?", note="Noted")
    world.repair("edited", "Edited?", "first")
    world.repair("edited", "Edited?", "second")
    world.repair("old", "Twice?", "older")
    world.repair("new", "Twice?", "newer")
    revision = world.repair("undone", "Undone?", "wrong", paraphrases=["Other words?"]).revision
    world.repair("copy", "Other words?", "another")
    world.withdraw(revision)
    world.repair("hard", "Hard?", UNLEARNABLE)
    world.repair("waits", "Waits?", "later", approved=False)
    assert world.phases() == PHASES, world.phases()
    return world


def write_state(world, directory):
    """As `errata serve` would have left it, with a few bytes for weights."""
    store = Store(directory / "store", "chat")
    store.write_record(world.record)
    # What the world makes its digests of.
    texts = [
        *(task.model_dump_json() for task in world.tasks("train")),
        world.model.spec.source.uri,
    ]
    weights = {sha(text): text for text in texts}
    for area, file in (("bases", BASE_GGUF), ("adapters", ADAPTER_GGUF)):
        for name in getattr(world, area):
            (staged := directory / "staged").mkdir()
            (staged / file).write_text(weights[name])
            store.publish(staged, area, name)
    resources = filter(None, [world.model, *world.requests.values(), *world.revisions.values()])
    with closing(database.Database(directory / "resources.db", ResourceCache())) as held:
        held.restore(resources)
    return directory


def served(resources):
    """What is answered by which weights, in terms that a restore must not change."""
    models, requests, revisions = (
        [each for each in resources if each.kind == kind]
        for kind in ("ModelSource", "RepairRequest", "AdapterRevision")
    )
    routes = (route for each in models for route in Ledgers(revisions, requests).routes(each))
    return {r.repair.name: (r.repair.scope, r.repair.answer, r.revision, r.digest) for r in routes}


def served_from(state):
    return served(database.read(state / "resources.db"))


def stored(root):
    files = (path for path in root.glob("v1/*/*/**/*") if path.is_file())
    return {str(path.relative_to(root)): path.read_bytes() for path in files}


def rows(path, query):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(query).fetchall()


def write_history(url, request):
    """One row of each kind that a restore must do something about."""

    def row(table, **values):
        blanks = {float: 4e9, int: 1, bool: True, str: "{}"}
        required = (each for each in table.c if not each.nullable and each.name not in values)
        filled = {each.name: blanks[each.type.python_type] for each in required}
        connection.execute(table.insert().values(filled | values))

    history = Database(url, 1, 1)
    history.migrate()
    with history.change() as connection:
        uid, generation = request.metadata.uid, request.metadata.generation
        row(tables.completions, number=7, id="chat-1", document='{"text": "Grüße \\u0000"}')
        row(tables.feedback, completion="chat-1", repair=request.name, request=uid)
        row(tables.evidence, request=uid, generation=generation)
        row(tables.items, number=3)
        row(tables.texts, item=3, reply=b"\x00\xff")
        row(tables.decisions, item=3)
        row(tables.accesses, actor="reviewer", action="read")
        row(tables.sessions)
    history.engine.dispose()
