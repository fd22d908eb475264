"""Shows a workbook's number or date as its format does: 0.15 as 15%, and 7 as 007.

openpyxl reads the formats but does not apply them. A format that is not understood here gives
None, so that the cell is refused and not misread.
"""

import calendar
import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext

from errata.errors import ErrataError

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[-+]0+|y+|m+|d+|h+|s+|[#0?][#0?,.]*|\.[#0?]+|.',
    re.IGNORECASE | re.DOTALL,
)
_DIGITS = re.compile(r"\.?[#0?]")
# A spreadsheet shows these two in each reader's own order of day and month.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_FOREIGN = re.compile(r"\[\$-(?![0-9a-f]*09\]|f[48]00\]|en-|x-sys)", re.IGNORECASE)


class _NotUnderstood(ErrataError):
    pass


def shown(value: float | datetime | time | timedelta, code: str) -> str | None:
    """Returns the value as the format `code` shows it, or None if that is not understood."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(_LOCAL_DATES.get(code, code)[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    try:
        if isinstance(value, int | float):
            return _number(Decimal(f"{value:.15g}"), sections).strip()
        return _moment(value, sections[0], bool(_FOREIGN.search(code))).strip()
    except (_NotUnderstood, ArithmeticError):
        return None


def _literal(token: str) -> str:
    if token[0] in '"\\':
        return token[1:].removesuffix('"') if token[0] == '"' else token[1:]
    if token[0] in "_*":  # Padding.
        return ""
    if currency := re.fullmatch(r"\[\$([^-]*).*\]", token):
        return currency[1]
    if re.fullmatch(r"\[(?!db|nat)[a-z]+ ?\d*\]", token, re.IGNORECASE):  # A colour.
        return ""
    if token[0] == "[" or (token.isascii() and token[0].isalpha()):
        raise _NotUnderstood
    return token


def _number(value: Decimal, sections: list[list[str]]) -> str:
    """Formats a number. The format's sections are for positive numbers, negative ones and zero."""
    section = 1 if value < 0 and len(sections) > 1 else 2 if not value and len(sections) > 2 else 0
    tokens, sign = sections[section], "-" if value < 0 and not section else ""
    value = abs(value) * 100 ** tokens.count("%")
    places = [index for index, token in enumerate(tokens) if _DIGITS.match(token)]
    texts = [
        ""
        if index in places
        else f"{value:f}"
        if token.lower() in ("general", "@")
        else _literal(token)
        for index, token in enumerate(tokens)
    ]
    if len(places) == 1:
        texts[places[0]] = _digits(value, tokens[places[0]])
    elif places:
        # As for a telephone number: the digits fill the groups from the right.
        pattern = "".join(tokens[index] for index in places)
        if "/" in tokens or re.search("[,.]", pattern):
            raise _NotUnderstood
        digits = _digits(value, pattern)
        for index in reversed(places[1:]):
            digits, texts[index] = digits[: -len(tokens[index])], digits[-len(tokens[index]) :]
        texts[places[0]] = digits
    return sign + "".join(texts)


def _digits(value: Decimal, pattern: str) -> str:
    stem = pattern.rstrip(",")
    whole, point, fraction = stem.partition(".")
    if re.search("[,.]", fraction):
        raise _NotUnderstood
    with localcontext(rounding=ROUND_HALF_UP):
        scaled = value / 1000 ** (len(pattern) - len(stem))
        before, _, after = f"{scaled:.{len(fraction)}f}".partition(".")
    before = before.lstrip("0").zfill(whole.count("0"))
    if "," in whole:
        before = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", before)
    return before + point + after.rstrip("0").ljust(fraction.count("0"), "0")


def _moment(value: datetime | time | timedelta, tokens: list[str], foreign: bool) -> str:
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    elapsed = int(value.total_seconds()) if isinstance(value, timedelta) else None
    moment = datetime.min + value if isinstance(value, timedelta) else value  # noqa: DTZ901
    codes = [token.lower() for token in tokens]
    units = [code.strip("[]")[:1] for code in codes if re.fullmatch(r"\[?[ymdhs]+\]?", code)]
    texts, seen = [], 0
    for token, code in zip(tokens, codes, strict=True):
        if code == "am/pm":
            texts.append("AM" if moment.hour < 12 else "PM")
        elif re.fullmatch(r"\[[hms]+\]", code) and elapsed is not None:
            seconds = {"h": 3600, "m": 60, "s": 1}[code[1]]
            texts.append(str(elapsed // seconds).zfill(len(code) - 2))
            seen += 1
        elif re.fullmatch("[ymdhs]+", code):
            # An m is the minute after an hour or before a second, and otherwise the month.
            minute = units[max(seen - 1, 0)] == "h" or units[seen + 1 : seen + 2] == ["s"]
            if foreign and len(code) > 2 and code[0] in "md":
                raise _NotUnderstood
            texts.append(_part(moment, code, minute, "am/pm" in codes))
            seen += 1
        elif _DIGITS.match(code) or code[0] == "[" != code[1:2] != "$":
            raise _NotUnderstood
        else:
            texts.append(_literal(token))
    return "".join(texts)


def _part(moment: datetime, code: str, minute: bool, twelve_hours: bool) -> str:
    if code[0] == "y":
        return str(moment.year)[-2 if len(code) < 3 else 0 :]
    if code[0] in "md" and len(code) > 2:
        name = calendar.month_name[moment.month] if code[0] == "m" else f"{moment:%A}"
        return name[: {3: 3, 5: 1}.get(len(code))]
    number = {
        "m": moment.minute if minute else moment.month,
        "d": moment.day,
        "h": (moment.hour % 12 or 12) if twelve_hours else moment.hour,
        "s": moment.second,
    }[code[0]]
    return str(number).zfill(min(len(code), 2))
