"""The context of the adapters' own llama-server."""

from types import SimpleNamespace

import aiohttp
import pytest

from errata.resources import Control
from errata.store import CHECKPOINT
from errata_cli.local.engines import small_context


def longest(world, *more):
    revisions = world.revisions.values()
    return small_context.longest(world.model, revisions, [*(r.digest for r in revisions), *more])


def test_it_covers_the_longest_repair_and_control_in_bytes(world):
    world.apply("short", "Where is the depot?", "Oslo")
    world.settle()
    assert longest(world) < 300
    world.apply("long", "What does the sign say?", "\u754c" * 500)
    world.settle()
    assert 1500 < longest(world) < 1800
    world.model.spec.validation.controls = [Control(question="Why? " * 380, answer="So")]
    assert longest(world) > 2000


def test_there_is_no_telling_for_an_unknown_adapter_or_a_repair_that_thinks(world):
    world.apply("short", "Where is the depot?", "Oslo")
    world.settle()
    assert longest(world, "f" * 64) is None
    (revision,) = world.revisions.values()
    revision.spec.repairs[0].thinking = True
    assert longest(world) is None


@pytest.mark.parametrize(
    ("config", "preamble", "wanted"),
    [
        ("{}", "x" * 1000, 1456),
        ("{}", "x" * 9000, 8192),
        ("{}", None, 8192),
        ('{"rope_scaling": {"long_factor": [1]}}', "", 8192),
    ],
)
async def test_it_adds_the_template_s_own_text_and_in_doubt_is_whole(
    tmp_path, config, preamble, wanted
):
    async def call(*_):
        if preamble is None:
            raise aiohttp.ClientError
        return {"prompt": preamble}

    (tmp_path / CHECKPOINT).mkdir()
    (tmp_path / CHECKPOINT / "config.json").write_text(config)
    engine = SimpleNamespace(context=8192, base=tmp_path)
    assert await small_context.size(engine, SimpleNamespace(call=call), 200) == wanted
