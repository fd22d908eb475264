"""kubectl, except that `exec` runs on this machine, and that a call can be made to fail."""

import os
import shutil
import sys

import pytest

from errata.resources import KINDS
from tests.apiserver.installation import READY, run_pod
from tests.support.kubectl import get

_SCRIPT = """#!/bin/bash
[[ $LOST_CALL && $* == *$LOST_CALL* ]] && echo "error: connection lost" >&2 && exit 1
[[ " $* " == *" exec "* ]] || exec {kubectl} "$@"
[[ $* == *--stdin* ]] || exec </dev/null
until [[ $1 == python ]]; do shift; done
shift
ERRATA_HISTORY=sqlite:///{directory}/history.db exec {python} "${{@/#\\/store/{directory}/store}}"
"""


@pytest.fixture(scope="module")
def pods(installation, tmp_path_factory):
    for name in ("operator", "gateway"):
        run_pod(get(f"deployment/errata-{name}"), name, READY)
    script = tmp_path_factory.mktemp("bin") / "kubectl"
    real, directory = shutil.which("kubectl"), installation.store.parent
    script.write_text(_SCRIPT.format(kubectl=real, directory=directory, python=sys.executable))
    script.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
        yield


def resources():
    kinds = {kind.__name__: kind for kind in KINDS}
    return [kinds[item["kind"]].model_validate(item) for item in get("errata")["items"]]
