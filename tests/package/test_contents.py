"""What the distributions hold, and what they say that they need."""

import ast
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.manual import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
# Each is part of a declared library, which holds it to its own version.
PARTS = {"pydantic_core", "botocore"}


@pytest.fixture(scope="module")
def sources():
    command = "git", "ls-files", "--cached", "--others", "--exclude-standard", *PACKAGES
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return {name for name in names if (ROOT / name).exists()}


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(wheel, sources):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {name.partition("/")[2] for name in sources}


def test_the_sdist_holds_only_what_builds_the_wheel(built, sources):
    with tarfile.open(next(built.glob("*.tar.gz"))) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    beside = {"pyproject.toml", "constraints.txt", "README.md", "LICENSE", "PKG-INFO", ".gitignore"}
    assert held == sources | beside


def imported(directory):
    for path in (ROOT / directory).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (each.name.partition(".")[0] for each in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("directory", "extra"),
    [
        ("operator", "operator"),
        ("sidecar", "sidecar"),
        ("gateway", "gateway"),
        ("trainer_image", "trainer"),
    ],
)
def test_an_image_is_given_what_its_component_imports(directory, extra):
    command = sys.executable, "scripts/requirements.py", extra
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert undeclared(directory, lines) == set()


def test_what_the_command_imports_is_declared():
    project = PYPROJECT["project"]
    extras = (project["optional-dependencies"][each] for each in ("local", "gateway", "sidecar"))
    assert undeclared("cli", sum(extras, project["dependencies"])) == set()


def undeclared(directory, requirements):
    declared = {canonicalize_name(Requirement(each).name) for each in requirements}
    known = sys.stdlib_module_names | PARTS | {Path(each).name for each in PACKAGES}
    providers = packages_distributions()
    return {
        module
        for module in set(imported(directory)) - known
        if declared.isdisjoint(map(canonicalize_name, providers[module]))
    }
