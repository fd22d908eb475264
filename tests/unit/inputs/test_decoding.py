"""From a file's bytes to its text."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.inputs.decoding import DecodingError, decode

HEAD = "question,answer\n"
SAVED = [
    ("gbk", "退货期限是多久？,三十天\n客服在哪个城市？,杭州\n"),
    ("cp950", "退貨期限是多久？,三十天\n客服在哪個城市？,台北\n"),
    ("cp932", "返品の期限はいつですか？,三十日以内です\n"),
    ("cp949", "반품 기한은 언제까지입니까?,삼십일 이내입니다\n"),
    ("cp1251", "Где находится склад?,В Москве\n"),
    ("cp1250", "Gdzie mieści się główny magazyn?,W Łodzi\n"),
    ("cp1253", "Πού βρίσκεται η αποθήκη;,Στην Αθήνα\n"),
    ("cp1254", "İade süresi kaç gündür?,Otuz gün içinde yapılır\n"),
    ("cp1252", "Who’s the owner?,“Zoë Müller” – for €20\n"),
    ("mac-roman", "Où se trouve le dépôt?,À côté de la gare de Besançon\n"),
]


@pytest.mark.parametrize(("encoding", "rows"), SAVED)
def test_a_spreadsheet_s_own_encoding_is_read_and_named(encoding, rows):
    decoded = decode((HEAD + rows).replace("\n", "\r\n").encode(encoding))
    assert decoded.text == HEAD + rows
    assert "not UTF-8" in decoded.notice


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("rows", [rows for _, rows in SAVED])
def test_unicode_is_read_with_or_without_a_mark(encoding, rows):
    decoded = decode((HEAD + rows).encode(encoding))
    assert (decoded.text, decoded.notice) == (HEAD + rows, None)


@pytest.mark.parametrize(("encoding", "rows"), SAVED)
def test_rows_from_two_encodings_are_refused(encoding, rows):
    with pytest.raises(DecodingError, match="mixes encodings: line 2 is UTF-8"):
        decode((HEAD + rows).encode() + rows.encode(encoding))


@pytest.mark.parametrize("before", [3, 20_000])
@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1251", "Москва"),
        ("gbk", "杭州"),
        ("cp1250", "Łódź"),
        ("mac-roman", "Müller"),
        ("cp1250", "Dvořák"),
        ("cp1254", "Erdoğan"),
    ],
)
def test_one_foreign_word_among_english_is_read_or_refused(encoding, word, before):
    text = HEAD + "Where is the depot?,Leeds\n" * before + f"What is it called?,{word}\n"
    with suppress(DecodingError):
        assert decode(text.encode(encoding)).text == text
    assert decode(text.encode(encoding), encoding).text == text


def test_garbled_text_is_refused_unless_it_may_be_mended():
    content = "Who is the owner?\nJosÃ© MÃ¼ller\n".encode()
    with pytest.raises(DecodingError, match=r"line 2 .* 'JosÃ©' should probably be 'José'"):
        decode(content)
    assert decode(content, mend=True).text == "Who is the owner?\nJosé Müller\n"
    assert "JosÃ©" in decode(content, "utf-8").text


def test_a_lost_character_is_refused():
    with pytest.raises(DecodingError, match="line 2 has lost a character"):
        decode("Who?\nRen\ufffd\n".encode(), mend=True)


def test_a_page_s_declaration_is_followed():
    page = '<meta charset="iso-8859-2"><p>The depot is in Łódź.'
    assert decode(page.encode("iso8859-2")).text == page


def test_marks_and_line_ends_of_joined_files_go():
    assert decode("\ufeffa\r\n\ufeffb\rc\n\x1a".encode()).text == "a\nb\nc\n"


@settings(derandomize=True)
@given(st.binary(max_size=60), st.sampled_from([None, None, "utf-16", "hex", "nonsense"]))
def test_any_bytes_give_text_or_a_message(content, encoding):
    with suppress(DecodingError):
        assert "\0" not in decode(content, encoding).text
