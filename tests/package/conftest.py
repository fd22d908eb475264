"""The built distributions, and virtual environments that know nothing of this checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from errata_cli.programs import install
from tests.support.manual import ROOT


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Environment:
    def __init__(self, directory):
        run(sys.executable, "-m", "venv", "--without-pip", directory)
        self.bin = directory / "bin"
        (self.packages,) = directory.glob("lib/*/site-packages")

    def install(self, *arguments):
        """As a user does, without constraints.txt. Compiling every module would take a minute."""
        pip = sys.executable, "-m", "pip", "--python", self.bin / "python"
        return run(*pip, "install", "--no-compile", *arguments)

    def errata(self, *arguments):
        return run(self.bin / "errata", *arguments)


@pytest.fixture(scope="module", autouse=True)
def _elsewhere(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        patch.chdir(tmp_path_factory.mktemp("elsewhere"))
        yield


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    directory = tmp_path_factory.mktemp("dist")
    run(install("uv") / "uv", "build", "--python", sys.executable, "--out-dir", directory, ROOT)
    return directory


@pytest.fixture(scope="session")
def wheel(built):
    return next(built.glob("*.whl"))


@pytest.fixture(scope="session")
def light(tmp_path_factory, wheel):
    environment = Environment(tmp_path_factory.mktemp("light"))
    environment.install(wheel)
    return environment


@pytest.fixture(scope="session")
def from_wheel(tmp_path_factory, wheel):
    environment = Environment(tmp_path_factory.mktemp("wheel"))
    if sys.platform == "linux":
        python = {"PIP_PYTHON": str(environment.bin / "python"), "PIP_COMPILE": "false"}
        run("scripts/install-cpu-torch", sys.executable, cwd=ROOT, env=os.environ | python)
    environment.install(f"{wheel}[local]")
    return environment


@pytest.fixture(scope="session")
def from_git(tmp_path_factory, from_wheel):
    """The working tree as one commit. The libraries are linked in, which saves a minute."""
    repository = tmp_path_factory.mktemp("repository")
    run("git", "init", repository)
    git = "git", f"--git-dir={repository / '.git'}", f"--work-tree={ROOT}"
    run(*git, "add", "--all", cwd=ROOT)
    author = "-c", "user.name=test", "-c", "user.email=test@example.com"
    run(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message", "As it is now")

    def ours(directory, names):
        at_the_top = Path(directory) == from_wheel.packages
        return [name for name in names if at_the_top and name.startswith("errata")]

    environment = Environment(tmp_path_factory.mktemp("git"))
    shutil.copytree(
        from_wheel.packages,
        environment.packages,
        ignore=ours,
        copy_function=os.link,
        dirs_exist_ok=True,
    )
    # Older releases of pip want a host in such a requirement.
    environment.install(f"errata-operator[local] @ git+file://localhost{repository}")
    return environment
