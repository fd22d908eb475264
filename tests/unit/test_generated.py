"""The generated files are current, and the source gives no reason that the manual lacks."""

import ast
import re

import pytest

from errata.resources.reasons import Reason
from errata.steps import StepError
from scripts import generated

FILES = generated.files()
TAKING_A_REASON = {"Failure", "Finding", "StepError", "NotRepairable", "Unrepairable", "Hindrance"}


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(generated.ROOT)))
def test_a_generated_file_is_current(path):
    assert path.read_text() == FILES[path], "run scripts/generate"


def spelt_out_reasons(source):
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and getattr(call.func, "id", None) in TAKING_A_REASON:
            values = [*call.args, *(keyword.value for keyword in call.keywords)]
            texts = (value.value for value in values if isinstance(value, ast.Constant))
            yield from (t for t in texts if isinstance(t, str) and re.fullmatch(r"[A-Z]\w+", t))


def test_no_reason_is_written_as_a_bare_string():
    assert list(spelt_out_reasons("Failure(reason='StoreFul', permanent=True)")) == ["StoreFul"]
    sources = (
        path for package in generated.ROOT.glob("*/errata*") for path in package.rglob("*.py")
    )
    assert [found for path in sources for found in spelt_out_reasons(path.read_text())] == []


def test_a_step_is_not_attempted_again_for_a_reason_that_stalls():
    assert StepError(Reason.HUB_REFUSED, "No.").failure.permanent
    assert not StepError(Reason.HUB_UNREACHABLE, "No.").failure.permanent
    assert not StepError("FromAnotherRelease", "No.").failure.permanent
