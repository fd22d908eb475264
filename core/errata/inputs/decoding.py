"""Turns the bytes of a user's file into text, or says why that cannot be done safely.

chardet names the encoding. The rest of this module only refuses what it may have got wrong, because
garbage that is read would be trained and served.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import chardet
import ftfy

from errata.errors import ErrataError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What editors, spreadsheets and web pages are saved in. Rarer encodings only add false guesses.
_ENCODINGS = (
    *_UNICODE,
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("iso8859-1", "iso8859-2", "mac-roman", "koi8-r", "cp866"),
    *("gb18030", "big5hkscs", "cp932", "cp949", "euc_jis_2004", "iso2022_jp_2"),
)
# A second reading with this share of the best one's confidence makes the file ambiguous.
_CLOSE = 0.92
# chardet is this sure only of a byte order mark or a declaration, such as HTML's.
_DECLARED = 0.9

# chardet weighs only the start of a file, so later lines of ASCII are kept out of its way.
_ASCII_LINE = re.compile(rb"(?<=\n)[\t\r -~]*\n")
_START = 1024

_NOT_TEXT = "it is not text in a known encoding; save it as UTF-8"
_WORD = re.compile(r"[^\s,;\"]+", re.ASCII)
# A few accents in English text score alike in most encodings. These signs and letters, one or two
# at a time, are so usual in Windows-1252 that no other reading is likely.
_USUAL_IN_ENGLISH = re.compile(
    r"(?:[\0-\x7f]++|[\u2019“”\u2013—…•€£°©®™\xa0áäçéëíñóöúüßÉÖÜ]{1,2}+(?![^\0-\x7f]))*+"
)
# Text that was once misread has two such characters side by side, or a control character.
_MAYBE_GARBLED = re.compile(r"[\x80-\u25ff\ufb01\ufb02]{2}|[\x80-\x84\x86-\x9f]")


class DecodingError(ErrataError, ValueError):
    """The message says why, and what to do. It is written to follow the file's name."""


class UnknownEncodingError(DecodingError):
    """The encoding cannot be told for sure. Naming it would settle that."""


class GarbledTextError(DecodingError):
    """The text looks damaged. Naming the encoding has it read as it is."""


@dataclass(frozen=True)
class Decoded:
    text: str
    """The text without byte order marks, and with each line ended by a line feed alone."""
    notice: str | None = None
    """Names the encoding, if it was not Unicode and had to be worked out."""


def decode(content: bytes, encoding: str | None = None, *, mend: bool = False) -> Decoded:
    """Reads a file in the given encoding, or else in the one that it is surely in.

    Text that was garbled before it was saved, such as "JosÃ©", is refused. With `mend` it is put
    right instead, which suits a document but not an answer that must hold to the letter.
    """
    if encoding:
        try:
            return Decoded(_tidy(content.decode(encoding)))
        except (LookupError, UnicodeError) as error:
            raise DecodingError(f"it cannot be read as {encoding}: {error}") from error
    guesses = chardet.detect_all(
        (content[:_START] + _ASCII_LINE.sub(b"", content[_START:])).removesuffix(b"\x1a"),
        ignore_threshold=True,
        max_bytes=len(content) + 1,
        include_encodings=_ENCODINGS,
        prefer_superset=True,
        compat_names=False,
        no_match_encoding=None,
    )
    found = guesses[0]["encoding"]
    if found is None:
        raise UnknownEncodingError(_NOT_TEXT)
    legacy = found not in _UNICODE and not content.isascii()
    if legacy:
        _refuse_if_mixed(content)
        found = _sure(content, guesses) if guesses[0]["confidence"] < _DECLARED else found
    try:
        text = _ungarbled(_tidy(content.decode(found)), mend)
    except UnicodeError as error:
        raise DecodingError(f"it starts as {found}, but is damaged; save it as UTF-8") from error
    notice = (
        f"it is not UTF-8, so it is read as {found}, as in {_sample(text)!r}" if legacy else None
    )
    return Decoded(text, notice)


def _tidy(text: str) -> str:
    """Evens out line ends, and drops the byte order marks of joined files and DOS's last Ctrl-Z."""
    text = text.rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise UnknownEncodingError(f"line {line} has a zero byte, so {_NOT_TEXT}")
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n")


def _ungarbled(text: str, mend: bool) -> str:
    if (lost := text.find("\ufffd")) >= 0:
        number = text.count("\n", 0, lost) + 1
        raise GarbledTextError(
            f"line {number} has lost a character, which now shows as \ufffd; type it again"
        )
    if not _MAYBE_GARBLED.search(text):
        return text
    lines = text.split("\n")
    for index, line in enumerate(lines):
        mended = ftfy.fix_encoding(line) if _MAYBE_GARBLED.search(line) else line
        # ftfy takes Unicode's "next line" for an ellipsis, though it may be meant.
        if mended not in (line, line.replace("\x85", "…")):
            if not mend:
                raise GarbledTextError(
                    f"line {index + 1} was garbled before it was saved: "
                    f"{_sample(line, mended)!r} should probably be {_sample(mended, line)!r}. "
                    "Correct it"
                )
            lines[index] = mended
    return "\n".join(lines)


def _refuse_if_mixed(content: bytes) -> None:
    """Refuses a file that is partly UTF-8, as after pasting rows. Any one encoding would garble
    it."""
    lines = [
        (number, line) for number, line in enumerate(content.splitlines(), 1) if not line.isascii()
    ]
    readings = {number: line.decode(errors="replace") for number, line in lines}
    valid = [number for number, text in readings.items() if "\ufffd" not in text]
    # Among many lines, one with few such characters can be valid UTF-8 by chance.
    telling = [n for n in valid if len(lines) < 20 or len(re.findall("[^ -~]", readings[n])) > 3]
    if (telling or len(valid) > len(lines) / 4) and len(valid) < len(lines):
        other = min(readings.keys() - valid)
        raise DecodingError(
            f"it mixes encodings: line {(telling or valid)[0]} is UTF-8, and line {other} is not. "
            "Correct the lines that look wrong in an editor, and save it as UTF-8"
        )


def _sure(content: bytes, guesses: list[chardet.DetectionDict]) -> str:
    """The best guess, unless another that reads differently is nearly as good."""
    least = _CLOSE * guesses[0]["confidence"]
    close = [g["encoding"] for g in guesses if g["encoding"] and g["confidence"] >= least]
    texts = {content.decode(name, "replace"): name for name in reversed(close)}
    text = content.decode(close[0], "replace")
    if len(texts) == 1:
        return close[0]
    if "cp1252" in close and _USUAL_IN_ENGLISH.fullmatch(content.decode("cp1252", "replace")):
        return "cp1252"
    others = [(_sample(other, text), name) for other, name in texts.items() if other != text]
    readings = [(_sample(text), close[0]), *others[::-1][:3]]
    shown = ", or ".join(f"{word!r} ({name})" for word, name in readings)
    raise UnknownEncodingError(
        f"it is not UTF-8, and its encoding is not certain: it might read {shown}. Save it as UTF-8"
    )


def _words(text: str) -> Iterator[str]:
    """The words that are not ASCII, which are all that differs between two readings."""
    lines = (line for line in text.split("\n") if not line.isascii())
    return (word for line in lines for word in _WORD.findall(line) if not word.isascii())


def _sample(text: str, other: str = "") -> str:
    """The first such word that the other text does not have."""
    known = set(_words(other))
    return next((word for word in _words(text) if word not in known), "")[:40]
