"""From files, as people save them, to the passages that match a question."""

import io
import os
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from errata import steps
from errata.resources import Document, Library
from errata.store import Store
from errata_trainer.evidence import documents, formats
from errata_trainer.evidence.matching import Subject
from errata_trainer.evidence.passages import cut

RETURNS = "How many days do I have to return an order at Brindle Outfitters?"
TITLE = "Brindle Outfitters"
SENTENCE = (
    "You can return an order to our café in Newcastle upon Tyne within 45 days, and the well-known "
    "“no quibble” promise costs £0."
)
TEXT = f"{TITLE}\n\n{SENTENCE}\n"
HTML = f"<h1>{TITLE}</h1><p>{SENTENCE}</p>"
WRONG = "Orders go back within 7 days."


def pdf(*pages, password=None):
    """Each page is a list of lines."""

    def names(**entries):
        values = {k: NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer = PdfWriter()
    font = names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding")
    for lines in pages:
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        shown = "".join(f"<{line.encode('cp1252').hex()}> Tj T* " for line in lines)
        content = ContentStream(None, None)
        content.set_data(f"BT /F1 11 Tf 14 TL 50 800 Td {shown}ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def shown(name, content):
    content = content.encode() if isinstance(content, str) else content
    return [passage.shown for passage in cut(name, "", formats.of_file(name, content))]


def matching(question, text, name="a.md"):
    return documents.inline([Document(name=name, text=text)]).index.best(Subject(question))


LINES = textwrap.wrap(SENTENCE, 42)
SAVED = {
    "plain.txt": TEXT,
    "README": TEXT,
    "bom.TXT": TEXT.encode("utf-8-sig"),
    "utf-16.txt": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "windows.txt": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "old-mac.txt": TEXT.replace("\n", "\r"),
    "decomposed.txt": TEXT.replace("é", "e\u0301").replace("45 ", "45\xa0"),
    "coloured.txt": TEXT.replace("45", "\x1b[32m45\x1b[0m"),
    "indented.txt": textwrap.indent(TEXT, "    "),
    "underlined.txt": f"{TITLE}\n=====\n{SENTENCE}",
    **{f"{width}.txt": f"{TITLE}\n\n{textwrap.fill(SENTENCE, width)}" for width in (36, 50, 96)},
    "marked.md": f"# {TITLE}\n" + SENTENCE.replace("45 days", "~~7 days~~ **45** [days](a.md)"),
    "wrapped.MD": f"# {TITLE}\n" + "\n".join(LINES),
    "matter.md": f'---\ntitle: "{TITLE}"\ndraft: {WRONG}\n---\n<!-- {WRONG} -->\n\n{SENTENCE}',
    "page.html": HTML,
    "entities.HTM": HTML.encode("ascii", "xmlcharrefreplace"),
    "undeclared.html": HTML.encode("cp1252"),
    "declared.html": f'<meta charset="macintosh">{HTML}'.encode("mac-roman"),
    "latin.html": f'<meta charset="ISO-8859-1">{HTML}'.encode("cp1252"),
    "strict.xhtml": f'<?xml version="1.0"?><html><body>{HTML}</body></html>',
    "titled.html": f"<title>{TITLE}</title><table><tr><td>" + "\n".join(LINES),
    "footnote.html": HTML.replace("45", '45<sup><a href="#n">1</a></sup>'),
    "hidden.html": "<style>.old, #gone { display: none } @media print { p { display: none } }"
    f"</style><script>{WRONG}</script><nav>{WRONG}</nav>{HTML}<!-- {WRONG} --><p hidden>{WRONG}"
    f'<p style="DISPLAY:none">{WRONG}<p class=old>{WRONG}</p><template>{WRONG}</template>',
    "one.pdf": pdf([TITLE, *LINES]),
    "paged.PDF": pdf([TITLE, *LINES[:2], "Page 1 of 2"], [TITLE, *LINES[2:], "Page 2 of 2"]),
    "hyphenated.pdf": pdf([TITLE, *SENTENCE.replace("prom", "prom-\n").splitlines()]),
    "no-printing.pdf": pdf([TITLE, *LINES], password=""),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(name):
    assert shown(name, SAVED[name]) == [f"{TITLE}:\n\n{SENTENCE}"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.md",
            "|Plan|Price|\n|-|-|\n|Basic|$5|\n|Pro|$20|",
            ["Plan: Basic; Price: $5", "Plan: Pro; Price: $20"],
        ),
        (
            "a.html",
            "<table><tr><th>A<th>B<th>C<tr><td rowspan=2>1<td colspan=2>2<tr><td>3<td>4</table>",
            ["A: 1; B: 2; C: 2", "A: 1; B: 3; C: 4"],
        ),
        (
            "a.html",
            "<table><tr><td>Port<td>7411<tr><td>Host<td>db</table>",
            ["Port: 7411; Host: db"],
        ),
        ("a.txt", "port: 7411\nhost: db", ["port: 7411; host: db"]),
        (
            "a.md",
            "- Brindle\n  - 45 days\n- Alder\n  - 30 days",
            ["Brindle", "Brindle:\n\n45 days", "Alder", "Alder:\n\n30 days"],
        ),
        ("a.html", "<dl><dt>Port<dd>It is 7411.</dl>More.", ["Port:\n\nIt is 7411.", "More."]),
        ("a.html", "It holds 10<sup>6</sup> rows.", ["It holds 10⁶ rows."]),
        ("a.txt", "Type <name> or *.log in __init__.", ["Type <name> or *.log in __init__."]),
        ("a.md", "Run:\n\n```sh\ntarn restart -n data\n```", ["Run:\n\n`tarn restart -n data`"]),
        ("a.html", "https://a.example/", ["https://a.example/"]),
    ],
)
def test_structure_keeps_each_value_with_its_name(name, text, expected):
    assert shown(name, text) == expected


def test_a_long_paragraph_is_cut_between_sentences():
    passages = shown("a.txt", "The prize went to Dr. Mara Quill that autumn. " * 100)
    assert len(passages) > 1
    assert all(each.startswith("The prize") and each.endswith("autumn.") for each in passages)


def test_a_table_cannot_multiply_a_document():
    page = f"<table><tr><th>{'long ' * 2000}<th>b" + "<tr><td colspan=99 rowspan=99>1<td>2" * 200
    assert sum(map(len, shown("a.html", page))) < 2 * len(page)


FRAGMENTS = ["# ", "- ", "|", "|-|-|\n", "\n", "\n\n", "---\n", "<table>", "<tr>", "<td>", "<h1>"]
FRAGMENTS += ["<ul><li>", "<sup>", "<style>", "{", "}", ": ", "-\n", "Word", "x" * 900, "a b " * 90]


@settings(max_examples=40)
@given(
    st.sampled_from(["a.txt", "a.md", "a.html"]),
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=30).map("".join),
)
def test_any_text_becomes_passages_that_the_reader_takes(name, text):
    for passage in cut(name, "n" * 253, formats.of_text(name, text)):
        assert passage.text.strip()
        assert len(passage.under_label().shown) <= 2000


@settings(max_examples=30)
@given(st.integers(0, len(SAVED["one.pdf"])), st.integers(1, 200))
def test_a_damaged_pdf_is_read_or_refused(start, length):
    try:
        assert shown("a.pdf", SAVED["one.pdf"][:start] + SAVED["one.pdf"][start + length :])
    except formats.UnreadableError as error:
        assert str(error).startswith(("is damaged", "has no text"))  # noqa: PT017


PORT = "Which port does Quillstore 2.1 listen on?"


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        (RETURNS, "# Alder Outfitters\nReturn an order within 30 days.", []),
        (RETURNS, f"# {TITLE}\nYou have 45 days.\n# Alder\nReturn orders in 30 days.", ["45"]),
        (RETURNS, f"# {TITLE}\n# Returns\nYou have 45 days.", ["45"]),
        (RETURNS, "# BRINDLE OUTFITTERS' TERMS\n## Returns\nYou have 45 days.", ["45"]),
        (RETURNS, f"|Shop|Days to return|\n|-|-|\n|Alder|30|\n|{TITLE}|45|", ["45"]),
        (PORT, "# Quillstore\n## v2.10\nPort 7000.\n## v2.1\nPort 7411.", ["7411"]),
        (PORT, "Quillstore 3 needs 2.1 GB and listens on port 7000.", []),
        ("Who won the Harlow Cup in 2024?", "Ashby won the Harlow Cup in 2023.", []),
        ("Who founded Café Müller?", "Cafe Muller was founded by Ilse.", ["Ilse"]),
        ("When does the office open?", "Lunch is at noon.", []),
    ],
)
def test_a_passage_matches_only_with_the_names_and_numbers(question, text, expected):
    found = matching(question, text)
    assert len(found) == len(expected)
    assert all(word in each.text for word, each in zip(expected, found, strict=True))


def test_a_file_name_can_name_the_subject():
    (passage,) = matching(RETURNS, "You have 45 days.", "brindle_outfitters.txt")
    assert passage.shown == "brindle outfitters:\n\nYou have 45 days."


def test_one_document_does_not_crowd_out_another():
    parts = (f"## Part {n}\nReturn an order within 45 days.\n" for n in range(9))
    texts = [f"# {TITLE}\n{''.join(parts)}", f"{TITLE} gives you 30 days."]
    shelf = documents.inline([Document(text=text) for text in texts])
    found = shelf.index.best(Subject(RETURNS))
    assert [each.source for each in found] == ["document (1)"] * 3 + ["document (2)"]


@pytest.mark.parametrize(
    ("question", "before", "quote", "doubted"),
    [
        (RETURNS, f"{TITLE} sells tents. ", "Orders come back within 30 days.", False),
        (RETURNS, f"{TITLE} sells tents. ", "At Alder Goods you have 30 days.", True),
        (RETURNS, f"{TITLE}\n\nWe sell tents.\n\nReturn Policy\n\n", "You have 30 days.", False),
        (RETURNS, f"{TITLE}\n\nWe sell tents.\n\nAlder Goods\n\n", "You have 30 days.", True),
        (RETURNS, f"{TITLE}\n\nHi.\n\nAlder\n\nHi.\n\nReturns\n\n", "You have 30 days.", True),
        (RETURNS.lower(), "", "At Alder Goods, return an order in 30 days.", True),
        (RETURNS.lower(), "", f"At {TITLE}, return an order in 30 days.", False),
        ("How many days for a return at brindle?", "", "At Alder, a return has 30 days.", True),
        ("How many days are allowed for a return?", "", "At Alder, a return has 30 days.", False),
        (PORT, "# Quillstore 2.1\n", "In 1.4, the port was 30.", True),
    ],
)
def test_a_sentence_that_may_be_about_something_else_is_doubted(question, before, quote, doubted):
    (passage,) = [each for each in matching(question, before + quote) if quote in each.text]
    assert Subject(question).doubts(passage, quote, "30") is doubted


@pytest.fixture
def folder(tmp_path):
    """As in local mode: a link to the user's own directory."""
    for name in ("own", "library"):
        (tmp_path / name).mkdir()
    (tmp_path / "library/shop").symlink_to(tmp_path / "own")
    return tmp_path / "own"


def library(root, **parts):
    return documents.library(Library(**parts or {"folders": ["shop/"]}), Store(root, "chat"))


def test_unreadable_files_are_named_and_the_rest_is_read(folder, tmp_path):
    bad = {
        "binary.txt": (b"\0\1\2", "cannot be read: it is not text"),
        "damaged.pdf": (SAVED["one.pdf"][:300], "is damaged"),
        "deep.html": (b"<div>" * 5000, "has elements nested too deeply"),
        "empty.md": (b"", "has no text"),
        "locked.pdf": (pdf([SENTENCE], password="secret"), "needs a password"),
        "scan.pdf": (pdf([]), "has no text. If it is a scan"),
        "terms.docx": (b"PK", "is not a .txt"),
        "vast.txt": (b"", "is larger than 16 MiB"),
    }
    for name, (content, _) in bad.items():
        (folder / name).write_bytes(content)
    os.truncate(folder / "vast.txt", documents.MOST_TEXT_BYTES + 1)
    for name in (".DS_Store", "logo.PNG", "~$terms.docx"):
        (folder / name).write_bytes(b"\0")
    os.mkfifo(folder / "pipe.txt")
    (folder / "was.txt").symlink_to("gone")
    (folder / "2030").mkdir()
    (folder / "2030/loop").symlink_to(folder)
    (folder / "2030/terms.pdf").write_bytes(SAVED["one.pdf"])

    shelf = library(tmp_path)
    assert [each.source for each in shelf.index.best(Subject(RETURNS))] == ["shop/2030/terms.pdf"]
    expected = [f"{name} {why}" for name, (_, why) in bad.items()] + ["was.txt cannot be opened"]
    for error, start in zip(shelf.errors, expected, strict=True):
        assert error.startswith(f"shop/{start}")


def test_a_config_map_is_read_once_through_the_kubelets_links(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "LIBRARY_MOUNT", str(tmp_path))
    for name in ("terms", "absent"):
        (tmp_path / name / "..2030_01_01").mkdir(parents=True)
        (tmp_path / name / "..data").symlink_to("..2030_01_01")
    (tmp_path / "terms/..data/returns.txt").write_text(TEXT)
    (tmp_path / "terms/returns.txt").symlink_to("..data/returns.txt")

    found = library(tmp_path, config_maps=["terms"]).index.best(Subject(RETURNS))
    assert [each.source for each in found] == ["terms/returns.txt"]
    missing = library(tmp_path, config_maps=["terms", "absent"]).unavailable
    assert "ConfigMap absent is missing or empty" in missing


def test_a_library_with_nothing_to_read_is_unavailable(folder, tmp_path):
    assert (
        "library/other in the store is missing" in library(tmp_path, folders=["other"]).unavailable
    )
    (folder / ".DS_Store").touch()
    assert "library/shop in the store is missing or empty" in library(tmp_path).unavailable
    (folder / "scan.pdf").write_bytes(pdf([]))
    assert "shop/scan.pdf has no text" in library(tmp_path).unavailable
    assert "cannot be read" in library(tmp_path, folders=["shop/scan.pdf"]).unavailable


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_BYTES", "MOST_CHARACTERS"])
def test_a_library_past_a_limit_is_not_read_in_part(folder, tmp_path, monkeypatch, limit):
    for name in ("a.txt", "b.txt"):
        (folder / name).write_text(TEXT)
    monkeypatch.setattr(documents, limit, 1)
    assert library(tmp_path).unavailable.startswith("The library has more than")
