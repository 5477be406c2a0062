"""Dates that a query mentions. They lift the events of that time and never filter."""

import re
from datetime import date, timedelta

from work_memory.times import DAY_MS, from_timestamp
from work_memory.util.patterns import lazy_pattern

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
_MONTH += "|nov(?:ember)?|dec(?:ember)?"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_HINT = lazy_pattern(r"20\d\d|day|week|month|\b(?:in|on|of|during) [ADFJMNOS]")
_DAYS_AGO = {"today": (0, 0), "yesterday": (1, 1), "this week": (7, 0), "last week": (14, 0), "last month": (62, 0)}


def mentioned_period(text: str, today: date) -> tuple[int, int] | None:
    """The first period that the text names, in epoch milliseconds."""
    if not _HINT.search(text):
        return None
    try:
        days = _named_days(text.lower(), today)
        return days and (_start(days[0]), _start(days[1]) + DAY_MS)
    except (ValueError, OverflowError, OSError):
        return None


def _named_days(text: str, today: date) -> tuple[date, date] | None:
    if iso := re.search(r"\b20\d\d-\d\d-\d\d\b", text):
        return (date.fromisoformat(iso[0]),) * 2
    for named in re.finditer(
        rf"(\b(?:in|on|of|during) )?\b(?:{_DAY} (?:of )?)?({_MONTH})\b(?: {_DAY}\b)?,? ?(20\d\d)?", text
    ):
        lead, day_before, name, day_after, year = named.groups()
        month, day = _MONTHS.index(name[:3]) + 1, day_before or day_after
        if lead or year:
            first = date(int(year or today.year - (month > today.month)), month, int(day or 1))
            return first, first if day else (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    if year_alone := re.search(r"\b(?:in|of|during) (20\d\d)\b", text):
        return date(int(year_alone[1]), 1, 1), date(int(year_alone[1]), 12, 31)
    for words, (first_ago, last_ago) in _DAYS_AGO.items():
        if words in text:
            return today - timedelta(days=first_ago), today - timedelta(days=last_ago)
    return None


def _start(day: date) -> int:
    return from_timestamp(day.isoformat())
