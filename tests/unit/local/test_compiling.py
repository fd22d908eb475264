"""Compiling the engine in the background. A script stands in for the compiler's 17 minutes."""

import pytest

from errata_cli import native, programs
from errata_cli.local import compiling

CMAKE = """#!/bin/sh
[ "$1" = --build ] || exit 0
/bin/mkdir -p "$2/bin"
printf '#!/bin/sh\\nexit {status}' >"$2/bin/llama-server"
/bin/chmod +x "$2/bin/llama-server"
"""


@pytest.fixture
def compile_in_background(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CXX", "cmake")
    monkeypatch.delenv(compiling.VARIABLE)
    monkeypatch.setattr(compiling, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(compiling, "_SLOW", True)
    (native.folder() / native.INSIDE).mkdir(parents=True)

    async def compile_in_background(status):
        (tmp_path / "cmake").write_text(CMAKE.format(status=status))
        (tmp_path / "cmake").chmod(0o755)
        commands = {"llama.cpp": ["fetched"]}
        await compiling.compile_in_background(commands, tmp_path)
        return commands["llama.cpp"]

    return compile_in_background


async def test_the_compiled_engine_is_used_now_and_after_a_restart(compile_in_background):
    assert await compile_in_background(0) == [str(native.built())] == programs.command("llama.cpp")


async def test_one_that_does_not_run_is_never_used(compile_in_background, caplog):
    assert (await compile_in_background(1), native.built()) == (["fetched"], None)
    assert "stays in use" in caplog.text


async def test_it_can_be_turned_off(compile_in_background, monkeypatch):
    monkeypatch.setenv(compiling.VARIABLE, "0")
    assert (await compile_in_background(0), native.built()) == (["fetched"], None)
