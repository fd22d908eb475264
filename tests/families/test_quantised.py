"""A quantised checkpoint becomes a GGUF file of the values that it stands for."""

import numpy as np
import pytest
from gguf import GGMLQuantizationType as Quantisation

from errata.gguf.file import Header
from errata.store import BASE_GGUF
from tests.trainer.bench import Bench, ask
from tests.trainer.formats.test_quantised import CASES, write
from tests.trainer.serving import serve


@pytest.mark.parametrize(("family", "form"), CASES)
def test_the_file_holds_those_values(family, form, tmp_path):
    benches = [Bench.prepare(source, tmp_path) for source in write(tmp_path, family, form)]
    files = [bench.directory / BASE_GGUF for bench in benches]
    plain, quantised = headers = [*map(Header.read, files)]
    assert (quantised.entries, quantised.tensors.keys()) == (plain.entries, plain.tensors.keys())
    for name in plain.tensors:
        expected, found = (h.values(file, name) for h, file in zip(headers, files, strict=True))
        assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected), name
    if form == "mxfp4":  # It alone stays as it is stored.
        assert quantised.tensors["blk.0.ffn_down_exps.weight"].quantisation == Quantisation.MXFP4
        with serve(benches[1], []) as engine:
            assert engine.logprobs(benches[1].chat().prompt(ask("Why?")), None)
