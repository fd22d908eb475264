"""Whatever a request's author writes is only text, and costs the others nothing."""

import socket
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.resources import Document, is_blank
from errata.text import composed
from errata_gateway.resources.cache import ResourceCache
from errata_trainer.evidence import documents
from errata_trainer.evidence.matching import Subject
from tests.support.lifecycle import invariants
from tests.support.lifecycle.world import World

PIECES = ["{", "}", "{0}", "%s", "\\", "(", "[a-", "$(A)", "../", "\0", "\n", " ", "?", "!", "¿"]
PIECES += ["<think>", "</think>", "\u0301", "\u0f73", "ﬃ", "İ", "\U0001f600", "not", "to", "A", "1"]
ANY = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
TEXT = ANY.filter(lambda text: not is_blank(text))
TURNS = st.fixed_dictionaries(
    {"role": st.sampled_from(["system", "user", "assistant"]), "content": ANY}
)
SPECS = st.fixed_dictionaries(
    {"question": TEXT, "answer": st.none() | TEXT},
    optional={
        "note": ANY,
        "paraphrases": st.lists(TEXT, max_size=2),
        "context": st.lists(TURNS, max_size=2),
        "thinking": st.booleans(),
        "lookup": st.booleans(),
    },
)


@settings(max_examples=25)
@given(SPECS)
def test_no_text_stops_a_pass_or_the_gateways_table(spec):
    world = World()
    world.apply_model("hf://org/thinker")
    world.apply("odd", **spec)
    assert world.repair("plain", "Who?", "Her").phase == "Accepted"
    invariants.serving_needs_only_the_resources(world, ResourceCache())


@given(st.text(max_size=31))
def test_text_is_composed_as_unicode_says(text):
    assert composed(text) == unicodedata.normalize("NFC", text)


def test_an_endless_run_of_accents_is_put_in_order_piece_by_piece():
    assert composed("\u0301" * 32 + "\u0316" * 32) == "\u0301" * 32 + "\u0316" * 32


@pytest.mark.parametrize("suffix", [".html", ".xhtml", ".md", ".rst", ".pdf"])
def test_a_document_names_no_file_and_no_address(tmp_path, suffix):
    (secret := tmp_path / f"secret{suffix}").write_text("Quillon's password is swordfish.")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        given = [Document(name=str(secret), text=str(secret)), Document(name=url, text=url)]
        for target in (secret.as_uri(), url):
            text = (
                f'<?xml version="1.0"?><!DOCTYPE a SYSTEM "{target}" '
                f'[<!ENTITY e SYSTEM "{target}">]>'
                f'<style>@import "{target}";</style><iframe src="{target}"></iframe>'
                f'<p>Quillon has a password: &e;<img src="{target}">\n\n'
                f"![a]({target})\n\n.. include:: {target}"
            )
            given.append(Document(name=f"a{suffix}", text=text))
        found = documents.inline(given).index.best(Subject("What is Quillon's password?"))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert found
    assert "swordfish" not in str(found)
