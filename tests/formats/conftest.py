import shutil

import pytest

from tests.formats.snapshots import INSTALLATIONS, execute


@pytest.fixture(params=INSTALLATIONS, ids=lambda each: each.name)
def snapshot(request, tmp_path):
    """A copy, with its databases made from their SQL."""
    copy = shutil.copytree(request.param, tmp_path / "snapshot")
    for script in copy.glob("*.sql"):
        execute(script.with_suffix(".db"), script.read_text(encoding="utf-8"))
    return copy
