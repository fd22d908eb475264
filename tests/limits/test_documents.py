"""The limits of docs/evidence.md. What is refused must fit a smaller cap than what is read."""

import json
import os
import zlib

import pytest

from errata.resources.evidence import DOCUMENTS_LENGTH
from errata_trainer.evidence import documents, formats
from tests.limits import reader
from tests.limits.reader import read
from tests.support.services.search import Search

FACT = "Quillon uses port 7411."
READ, REFUSED = 768, 256


@pytest.fixture
def shelve(tmp_path):
    def shelve(files):
        (folder := tmp_path / "library/all").mkdir(parents=True)
        for name, content in files.items():
            if isinstance(content, int):
                (folder / name).touch()
                os.truncate(folder / name, content)
            else:
                (folder / name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
        return tmp_path

    return shelve


def pdf(pages, drawing=b"", padding=0):
    """Its pages share one compressed stream, which ends with the fact."""
    stream = zlib.compress(drawing + f"BT /F 11 Tf 50 800 Td ({FACT}) Tj ET".encode())
    font = "<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >>"
    kids = " ".join(f"{5 + page} 0 R" for page in range(pages))
    objects = [
        b"<</Type /Catalog /Pages 2 0 R>>",
        f"<</Type /Pages /Count {pages} /Kids [{kids}]>>".encode(),
        b"<</Filter /FlateDecode /Length %d>> stream\n%s\nendstream" % (len(stream), stream),
        b"<</Length %d>> stream\n%s\nendstream" % (padding, bytes(padding)),
        *[f"<</Type /Page /Parent 2 0 R /Contents 3 0 R /Resources {font}>>".encode()] * pages,
    ]
    file, table = bytearray(b"%PDF-1.4\n"), b""
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    end = b"trailer <</Size %d /Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (size, len(file))
    return bytes(file) + b"xref\n0 %d\n0000000000 65535 f \n" % size + table + end


def filled(unit, size):
    return f"{FACT}\n\n{unit * ((size - 100) // len(unit))}"


def numbers(first, characters):
    """Every term is new to the index."""
    terms = range(first, first + characters // 8)
    return "\n\n".join(" ".join(map(str, terms[at : at + 80])) for at in range(0, len(terms), 80))


SPARSE_TABLE = "|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "a\n" * 250 + "\n"
JUST_UNDER = {
    "elements": lambda: {"a.md": f"{FACT}\n\n" + "- a\n" * (formats.MOST_ELEMENTS - 10)},
    "marks": lambda: {"a.md": f"{FACT}\n\n" + ("a" + "_" * 998 + "\n\n") * 999},
    "bytes": lambda: {"a.html": f"<p>{FACT}<!--".ljust(documents.MOST_TEXT_BYTES - 3) + "-->"},
    "characters": lambda: {
        **{f"{n}.html": numbers(n * 2_000_000, 9_500_000).replace("\n\n", "<p>") for n in (1, 2)},
        "fact.txt": FACT,
    },
    "files": lambda: {f"{n}.txt": f"File {n}." if n else FACT for n in range(documents.MOST_FILES)},
    "pages": lambda: {"a.pdf": pdf(formats.MOST_PAGES, padding=documents.MOST_PDF_BYTES - 2**20)},
    "drawing": lambda: {"a.pdf": pdf(1, b"10 10 m 20 20 l S\n" * (formats.MOST_PAGE_BYTES // 19))},
}
JUST_OVER = {
    "elements": (lambda: {"a.html": "<p>a" * (formats.MOST_ELEMENTS + 1)}, "250,000 lines, cells"),
    "marks": (lambda: {"a.md": filled("*", documents.MOST_TEXT_BYTES)}, "1,000,000 line ends"),
    "bytes": (lambda: {"a.txt": documents.MOST_TEXT_BYTES + 1}, "larger than 16 MiB"),
    "files": (lambda: {f"{n}.txt": 0 for n in range(documents.MOST_FILES + 1)}, "20,000 files"),
    "all bytes": (lambda: {f"{n}.pdf": documents.MOST_PDF_BYTES for n in range(21)}, "2 GiB"),
    "PDF bytes": (lambda: {"a.pdf": documents.MOST_PDF_BYTES + 1}, "larger than 100 MiB"),
    "pages": (lambda: {"a.pdf": pdf(formats.MOST_PAGES + 1)}, "5,000 pages"),
    "drawing": (lambda: {"a.pdf": pdf(1, b"q\n" * 30_000_000)}, "4 MiB of drawing"),
    "nesting": (lambda: {"a.html": "<div>" * 200_000 + FACT}, "nested too deeply"),
}
# These show only while they are read.
FOUND_OUT = {
    "missing cells": (lambda: {"a.md": SPARSE_TABLE * 1000}, "250,000 lines, cells"),
    "passages": (
        lambda: {f"{n}.html": "".join(f"<h6>{k}</h6>a." for k in range(126_000)) for n in range(2)},
        "250,000 passages",
    ),
    "characters": (
        lambda: {f"{n}.html": filled("<p>" + "a" * 600, 11_000_000) for n in range(2)},
        "20,000,000 characters",
    ),
}


@pytest.mark.parametrize("limit", JUST_UNDER)
def test_a_library_just_under_a_limit_is_read(shelve, limit):
    said = read(reader.library, shelve(JUST_UNDER[limit]()), READ)
    assert FACT in said
    assert "all/" not in said


@pytest.mark.parametrize("limit", JUST_OVER)
def test_a_library_past_a_limit_is_refused_unread(shelve, limit):
    files, cause = JUST_OVER[limit]
    assert cause in read(reader.library, shelve(files()), REFUSED)


@pytest.mark.parametrize("limit", FOUND_OUT)
def test_reading_stops_at_a_limit(shelve, limit):
    files, cause = FOUND_OUT[limit]
    assert cause in read(reader.library, shelve(files()), READ)


def test_a_requests_documents_are_read_in_their_costliest_shapes(tmp_path):
    """Each of the first three would take minutes, if it were read as it is written."""
    rules = "p:has(~ p ~ b), p ~ p ~ p ~ b ~ p, b i i i i i i i i i {display: none}"
    texts = {
        "style.html": f"<style>{rules}</style>" + "<p>a" * 5000 + "<i>" * 100,
        "accents.txt": "a" + "\u0f73" * 40_000,
        "table.html": "<table><tr><th>a<th>b" + "<tr><td colspan=50 rowspan=50>a<td>b" * 500,
        "fact.txt": FACT,
    }
    texts["list.md"] = "- a\n" * ((DOCUMENTS_LENGTH - sum(map(len, texts.values()))) // 4)
    given = [{"name": name, "text": text} for name, text in texts.items()]
    path = tmp_path / "spec.json"
    path.write_text(json.dumps({"model": "chat", "question": "Q?", "documents": given}))
    assert read(reader.inline, path, REFUSED).strip() == FACT


def test_long_search_results_are_cut(tmp_path):
    question = "Which port does Quillon use?"
    pages = [(f"https://site{n}.example/", f"{FACT} " * 10_000) for n in range(40)]
    with Search(tmp_path) as search:
        search.answer(question, *pages)
        said = read(reader.web, question, 384, env=os.environ | search.variables)
    excerpts, longest = map(int, said.split())
    assert 0 < excerpts <= 12
    assert longest <= 1400
