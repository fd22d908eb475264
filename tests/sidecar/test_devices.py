import sys

import pytest

from errata_cli.programs import llama_server_on_cpu


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (r"print('Available devices:\n  (none)')", True),
        (r"print('Available devices:\n  BLAS: MKL (0 MiB, 0 MiB free)')", True),
        (r"print('Available devices:\n  CUDA0: NVIDIA L4 (22478 MiB, 0 MiB free)')", False),
        ("print('usage')", False),
        ("raise SystemExit(1)", False),
    ],
)
def test_the_adapters_get_a_process_only_where_the_engine_lists_no_gpu(program, expected):
    assert llama_server_on_cpu([sys.executable, "-c", program], {}) is expected
