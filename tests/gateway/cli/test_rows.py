"""A support lead's sheet, through `errata import` and `errata export` and the real gateway."""

import asyncio

import openai
import pytest
from typer.testing import CliRunner

from errata_cli.main import app
from tests.gateway.gateway import post
from tests.support.asking import MOON

SHEET = (
    "Question,Answer,Owner,Ticket no.,Expires,Withdrawn\n"
    "Who runs the depot?,Ida,Ann,007,,\n"
    "When is the sale?,In May,Bob,,2020-01-01,\n"
    "Who owns Norvane?,Zoë,,,,yes\n"
)


async def errata(gateway, *arguments, text=None, key=None):
    options = ["--url", gateway.url, "--key", key or gateway.admin.api_key]
    return await asyncio.to_thread(
        CliRunner().invoke, app, [*map(str, arguments), *options], text, catch_exceptions=False
    )


def held(gateway):
    return {
        request.name: (request.spec, request.metadata.annotations)
        for request in gateway.cache.requests.values()
        if request.name != "moon"
    }


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "jsonl"])
async def test_an_export_changes_nothing_here_and_is_the_same_elsewhere(
    gateway, start, tmp_path, suffix
):
    result = await errata(gateway, "import", "-", "--no-wait", "--application=shop", text=SHEET)
    assert "3 new" in result.stdout, result.stderr
    before = held(gateway)
    assert [spec.applications for spec, _ in before.values()] == [["shop"]] * 3
    assert [notes.get("Owner") for _, notes in before.values()] == ["Ann", "Bob", None]

    await errata(gateway, "export", file := tmp_path / f"repairs.{suffix}")
    again = await errata(gateway, "import", file, "--no-wait")
    assert "0 new, 0 updated, 4 unchanged, 0 bad" in again.stdout
    assert held(gateway) == before
    async with start() as fresh:
        assert (await errata(fresh, "import", file, "--no-wait")).exit_code == 0
        assert held(fresh) == before


async def test_an_older_export_does_not_revive_what_was_withdrawn_since(gateway, tmp_path):
    await errata(gateway, "export", file := tmp_path / "repairs.csv")
    await post(gateway.admin, "/repairs/moon/withdraw", {})
    result = await errata(gateway, "import", file, "--no-wait")
    assert "0 new, 0 updated, 1 unchanged" in result.stdout
    assert gateway.cache.requests["moon"].spec.withdrawn


async def test_a_dry_run_names_what_would_be_skipped_and_what_is_served_instead(gateway):
    text = f"question,answer\n{MOON['question']},Nobody\nWhat is your return policy?,30 days\n"
    result = await errata(gateway, "import", "-", "--dry-run", text=text)
    differs, skipped, *_ = result.stderr.splitlines()
    assert (
        differs == f'stdin, line 2: the row says "Nobody", but moon serves "{MOON["answer"]}" now'
    )
    assert skipped.startswith("stdin, line 3: it would be Skipped (NeedsContext).")
    assert (result.exit_code, held(gateway)) == (1, {})


async def test_an_unclear_column_sends_nothing(gateway):
    result = await errata(gateway, "import", "-", text="question,answer,aproved\nWho?,Ann,false\n")
    assert (result.exit_code, held(gateway)) == (1, {})
    assert result.stderr.count("looks like the field approved") == 1


async def test_the_api_gives_an_answer_s_length_and_the_limit(gateway):
    spec = {"model": "chat", "question": "Why?", "answer": "x" * 4049}
    with pytest.raises(openai.BadRequestError, match="4,049 characters; the limit is 4,000"):
        await post(gateway.reviewer, "/repairs", spec)
