"""What the manual names exists, and what it shows is accepted. Helm's part is in tests/chart."""

import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from errata.inputs import manifests
from errata.resources import AdapterRevision, ModelSource, RepairRequest
from errata.resources.model_source import ModelSourceSpec
from errata_cli.main import app
from tests.support import manual
from tests.support.manual import ROOT

ERRATA = typer.main.get_command(app)
KINDS = {each.__name__: each for each in (ModelSource, RepairRequest, AdapterRevision)}
LEAST = {
    ModelSource: {"source": {"uri": "hf://owner/repo"}},
    RepairRequest: {"model": "chat", "question": "Why?"},
}

each_page = pytest.mark.parametrize("page", manual.PAGES, ids=manual.name)


@each_page
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in manual.anchors(target))

    assert [link for link in manual.links(page) if not leads_somewhere(link)] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / link.partition("#")[0] for link in manual.links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - listed == set()


def check_part(kind, spec):
    whole = {"metadata": {"name": "chat"}, "spec": LEAST[kind] | spec}
    kind.model_validate(whole, extra="forbid", by_name=False)


@each_page
def test_resources_and_their_parts_are_valid(page):
    for document in manual.documents(page):
        if document.get("apiVersion", "").startswith("errata."):
            KINDS[document["kind"]].model_validate(document, extra="forbid", by_name=False)
        elif document.keys() - {"kind"} == {"spec"}:
            of_a_request = document["spec"].keys() & {"question", "answer", "note", "documents"}
            check_part(RepairRequest if of_a_request else ModelSource, document["spec"])
        elif document.keys() <= ModelSourceSpec.model_fields.keys() - {"review", "steps"}:
            check_part(ModelSource, document)  # Those two are the chart's values too.
    for words in manual.commands(page):
        for kind, start in (ModelSource, "modelsource/"), (RepairRequest, "repair/"):
            if "-p" in words and any(word.startswith(start) for word in words):
                check_part(kind, json.loads(words[words.index("-p") + 1])["spec"])


def unknown_words(words):
    command, words = ERRATA, iter(words)
    for word in words:
        if word.startswith("-") and word.strip("-"):
            flags = {flag: p for p in command.params for flag in p.opts + p.secondary_opts}
            if word.partition("=")[0] not in {*flags, "--help"}:
                yield word
            elif word in flags and not flags[word].is_flag:
                next(words, None)
        elif hasattr(command, "commands") and not word.isupper():
            if word not in command.commands:
                yield word
            command = command.commands.get(word, command)


def test_a_wrong_command_or_flag_would_be_noticed():
    assert list(unknown_words(["tune", "start", "--rank", "4", "--ranks=4"])) == ["--ranks=4"]
    assert list(unknown_words(["tune", "begin"])) == ["begin"]


@each_page
def test_commands_and_flags_exist(page):
    for words in manual.commands(page):
        program, *rest = words[1:] if words[:2] == ["kubectl", "errata"] else words
        if Path(program).name == "errata" and program != "charts/errata":
            assert list(unknown_words(rest)) == [], words
        elif program == "scripts/test" and rest and rest[0][0].islower():
            assert (ROOT / "tests" / rest[0]).is_dir(), words
        for word in words:
            if word.startswith(("scripts/", "examples/", "charts/", "benchmarks/", "tests/")):
                assert any(ROOT.glob(word.partition("::")[0])), words


def test_the_bundled_example_is_a_model_of_the_source_that_is_given(tmp_path):
    source, file = "file:///models/a: b #1", tmp_path / "model.yaml"
    file.write_text(CliRunner().invoke(app, ["example", source]).stdout)
    (model,) = manifests.read(file)
    assert (model.name, model.spec.source.uri) == ("chat", source)
