"""The cap itself, without which the other tests here would prove nothing."""

import sys

import pytest

from tests.limits.capped import MIB, run

HOLD = "import time; held = b'x' * (80 * 2**20); time.sleep({})"


def test_a_command_under_the_cap_ends_by_itself():
    ended = run([sys.executable, "-c", HOLD.format(0.3) + "; print('done')"], 128 * MIB)
    assert (ended.code, ended.output) == (0, "done\n")
    assert ended.peak > 80 * MIB


def test_descendants_count_together_and_are_killed():
    forked = "import os; os.fork(); " + HOLD.format(600)
    with pytest.raises(AssertionError, match="MiB of 128"):
        run([sys.executable, "-c", forked], 128 * MIB)
