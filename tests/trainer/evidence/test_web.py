"""The real ddgs against a stand-in, and the rules by which sites agree."""

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.resources import Reading, Web
from errata_trainer.evidence import answers, search, web
from errata_trainer.evidence.matching import Subject
from tests.support.services.search import HOSTS, Search

QUESTION = "What is the capital of Australia?"
PAGE = ("https://atlas.example/australia", "Canberra is the capital.", "Australia")


@pytest.fixture
def services(tmp_path, monkeypatch):
    with Search(tmp_path) as services:
        for name, value in services.variables.items():
            monkeypatch.setenv(name, value)
        yield services


async def test_a_question_reaches_each_service_as_text_and_no_page_is_fetched(services):
    query = search.query_for("\\What !g is ../../a&action=b#c in\nZürich? w!")
    assert query == "What g is ../../a&action=b#c in Zürich? w"
    services.answer(query, PAGE, backends=HOSTS.values())
    responses = await search.search(query, Web())
    assert {each.backend: each.results[0].body for each in responses} == dict.fromkeys(
        HOSTS.values(), PAGE[1]
    )
    assert (services.queries, services.hosts) == ([query], set(HOSTS))
    assert {each.path for each in services.requests if "wiki" in each.host} == {"/w/api.php"}


async def test_only_the_chosen_services_are_asked(services):
    await search.search(QUESTION, Web(backends=["duckduckgo"], region="de-de"))
    assert services.hosts == {"html.duckduckgo.com"}
    assert "l=de-de" in services.requests[0].whole


async def test_each_failure_is_kept_beside_the_results_of_the_others(services):
    services.answer(QUESTION, PAGE)
    services.fail(QUESTION, 429, ["duckduckgo"])
    services.fail(QUESTION, "drop", ["yahoo"])
    responses = {each.backend: each for each in await search.search(QUESTION, Web())}
    assert responses["duckduckgo"].error == "No results found."
    assert "(https://search.yahoo.com) >" in responses["yahoo"].error
    assert responses["startpage"].results[0].href == PAGE[0]


async def test_a_search_that_hangs_is_ended(services, monkeypatch):
    monkeypatch.setattr(search, "DEADLINE_SECONDS", 0.5)
    services.fail(QUESTION, "hang")
    before = set(psutil.Process().children())
    responses = await search.search(QUESTION, Web())
    assert {each.error for each in responses} == {"No answer in 0.5 s."}
    assert set(psutil.Process().children()) <= before


async def test_a_proxy_that_is_not_trusted_gets_no_question(services, monkeypatch):
    monkeypatch.delenv("PRIMP_CA_BUNDLE")
    monkeypatch.setenv("DDGS_PROXY", f"http://ilse:s3cr%40t@{services.address}")
    (response,) = await search.search(QUESTION, Web(backends=["yahoo"]))
    assert "certificate" in response.error
    assert services.queries == []


def test_errors_lose_a_proxys_credentials(monkeypatch):
    monkeypatch.setenv("DDGS_PROXY", "http://ilse:s3cr%40t@127.0.0.1:bad")
    error = search.redacted("Invalid proxy http://ilse:s3cr%40t@127.0.0.1:bad (s3cr@t)")
    assert error == "Invalid proxy http://***@127.0.0.1:bad (***)"


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("bbc.co.uk", "guardian.co.uk", True),
        ("example.com", "example.org", True),
        ("atlas.test", "gazette.test", True),
        ("a.atlas.test", "b.atlas.test", False),
        ("news.example.com", "WWW.Example.com.:8443", False),
        ("example.com", "other.org@example.com", False),
        ("example.com", "example.co.uk", False),
        ("example.de", "example.fr", False),
        ("bücher.com", "xn--bcher-kva.com", False),
        ("en.wikipedia.org", "grokipedia.com", False),
        ("one.github.io", "two.github.io", False),
        ("example.com", "192.0.2.1", False),
        ("example.com", "[bad", False),
    ],
)
def test_which_sites_are_independent(one, other, expected):
    assert web.independent(f"https://{one}/a", f"http://{other}/b") is expected


@settings(max_examples=50)
@given(st.text())
def test_nothing_is_independent_of_itself(rest):
    assert not web.independent(f"https://{rest}", f"https://{rest}")


def test_one_site_does_not_crowd_out_the_others():
    pages = [(f"https://big.example/{n}", "Australia has a capital.") for n in range(9)]
    pages += [("https://other.example/", "Peru has a capital."), (PAGE[0], "On Australia.")]
    results = [search.SearchResult(href=url, body=body, title="") for url, body in pages]
    found = web.excerpts(
        Subject(QUESTION), [search.SearchResponse(backend="a", results=results)] * 2
    )
    assert [(passage.source, matches) for passage, matches in found] == [
        (pages[0][0], True),
        (pages[1][0], True),
        (PAGE[0], True),
        ("https://other.example/", False),
    ]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("The Hague", "hague.", "same"),
        ("45", "45 days", "same"),
        ("twelve", "12", "same"),
        ("42 metres", "42 m", "same"),
        ("1,000", "1000", "same"),
        ("July 20, 1969", "20 July 1969", "same"),
        ("Aldrin", "Buzz Aldrin", "compatible"),
        ("45 days", "45 working days", "compatible"),
        ("York", "New York", "compatible"),
        ("45 days", "45 weeks", "conflict"),
        ("2-1", "1-2", "conflict"),
        ("-5", "5", "conflict"),
        ("$5", "€5", "conflict"),
        ("1.5", "15", "conflict"),
        ("5 mW", "5 MW", "conflict"),
        ("C", "C++", "conflict"),
        ("?", "Canberra", "conflict"),
    ],
)
def test_which_answers_agree(one, other, expected):
    pair = [Reading(source="a", answer=each, quote=each, sure=True) for each in (one, other)]
    for readings in (pair, pair[::-1]):
        assert answers.same("How many days?", *readings) is (expected == "same")
        assert bool(answers.conflict(readings)) is (expected == "conflict")
