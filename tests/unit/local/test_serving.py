"""What `errata serve` makes of a damaged state directory before it starts."""

import pytest

from errata_cli import programs
from errata_cli.local import serve
from errata_gateway.resources.cache import ResourceCache
from tests.support.backups import refusal
from tests.support.lifecycle.world import World


def test_a_garbled_record_does_not_keep_it_from_starting(tmp_path, monkeypatch):
    world, cache = World(), ResourceCache()
    world.apply_model()
    cache.put(world.model)
    (tmp_path / "v1/chat").mkdir(parents=True)
    (tmp_path / "v1/chat/record.json").write_text('{"version": 1, "ba')
    monkeypatch.setattr(programs, "command", lambda engine: [engine])
    assert not world.model.prepared
    assert serve._commands(cache, tmp_path) == {"llama.cpp": ["llama.cpp"]}


@pytest.mark.parametrize("words", [("serve",), ("backup", "file", "--no-history")])
def test_a_garbled_database_is_named(words, tmp_path, monkeypatch):
    (tmp_path / "resources.db").write_text("garbled" * 100)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ERRATA_LOG_FORMAT", "text")
    monkeypatch.setattr(serve.logs, "configure", lambda: None)
    assert "not a database" in refusal(*words, "--state", tmp_path)
