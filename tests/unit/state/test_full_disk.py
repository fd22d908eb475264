"""Undoing a repair on a file system that is full to the last byte."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from errata.steps import StepError
from errata_cli.local.database import StateUnwritable
from errata_cli.local.directory import StateDirectory
from tests.support.lifecycle.installed import installed

# In a mount namespace of its own, so that nothing is left behind.
MOUNTED = 'mount -t tmpfs -o size=16m tmpfs "$1" && shift && exec "$@"'


def fill(directory):
    """As another program would, which takes every byte that comes free."""
    with suppress(OSError), (directory / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(os.urandom(4096))


async def undo_on_a_full_disk(directory):
    state = StateDirectory(directory)
    opened = state.resources, state.store
    with state.claimed(), installed(*opened, reserve=state.reserve) as site:
        state.reserve.fill()
        await site.add_model()
        for name in "abcdef":
            await site.repair(name, f"answer-{name}")
        for name in "abc":
            fill(directory)
            await site.database.delete_repair(site.cache.requests[name], only_unchanged=False)
            assert name not in site.answers()
        fill(directory)
        await site.database.withdraw(site.cache.requests["f"].status.revision)
        assert site.answers().keys() == {"d", "e"}
        site.reconciler._watch("chat").look()
        with suppress(StepError):
            await site.settle()
        assert site.cache.models["chat"].status.reason == "StoreFull"

    fill(directory)
    with state.claimed(), installed(*opened, reserve=state.reserve) as site:
        assert site.answers().keys() == {"d", "e"}

        # With no reserve left, the cause is named and nothing changes.
        (directory / "errata-run/reserve").write_bytes(b"")
        fill(directory)
        huge = site.cache.requests["d"].model_copy(deep=True)
        huge.metadata.annotations = {"note": "x" * 2**21}
        with pytest.raises(StateUnwritable, match="its disk is full") as refused:
            site.database.apply(huge)
        assert refused.value.status == 507
        assert not site.cache.requests["d"].metadata.annotations


def test_deleting_and_rolling_back_work_and_last(tmp_path):
    mounted = "unshare", "--map-root-user", "--mount", "sh", "-c", MOUNTED, "sh", tmp_path
    try:
        subprocess.run([*mounted, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("A file system cannot be mounted here.")
    module = "tests.unit.state.test_full_disk"
    done = subprocess.run([*mounted, sys.executable, "-m", module, tmp_path], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


if __name__ == "__main__":
    asyncio.run(undo_on_a_full_disk(Path(sys.argv[1])))
