"""`errata export-model` for a base that came as a quantised GGUF file."""

from errata.gguf.file import Header
from errata.store import BASE_GGUF
from tests.export import tiny
from tests.export.states import State, origin
from tests.support.services import llama_cpp
from tests.trainer.bench import Bench


def test_a_revision_is_fused_into_the_user_s_own_tensors(bench, tmp_path):
    file = llama_cpp.quantise(bench.directory / BASE_GGUF, tmp_path / "q.gguf", "Q4_K_M")
    state, out = State(tmp_path / "state"), tmp_path / "out.gguf"
    state.directory.mkdir()
    quantised = Bench.prepare(file, state.directory / "store")
    state.prepare(quantised.base)
    repair = state.request("port", *next(iter(tiny.FACTS.items())))
    state.promote(1, 0, quantised.train(tiny.LESSONS[:1]).adapter, [repair])

    record = origin(out, "--state", state.directory)
    assert record["base"]["fingerprint"] == quantised.base.fingerprint
    before, after = Header.read(file), Header.read(out)
    changed = [n for n in before.tensors if (before.values(file, n) != after.values(out, n)).any()]
    assert changed == ["blk.1.ffn_down.weight"]
