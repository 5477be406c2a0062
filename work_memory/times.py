"""Times: epoch milliseconds inside the product, ISO 8601 in UTC in records, several spellings from users."""

import re
import time
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from work_memory.errors import InputError

DAY_MS = 86_400_000
_CLOCK_DRIFT_MS = 600_000
_AGO = re.compile(r"(\d{1,5}) ?([hdw])")
_UNIT_MS = {"h": DAY_MS // 24, "d": DAY_MS, "w": 7 * DAY_MS}
_ZONED_YEARS = range(1971, 3000)  # Windows knows no local time outside these, yet people use such years as bounds
_DAYS_BACK = {"today": 0, "yesterday": 1}


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def is_future(ms: int, now: int | None = None) -> bool:
    """Whether a time is so far ahead that the clock which gave it was wrong."""
    return ms > (now or now_ms()) + _CLOCK_DRIFT_MS


def to_timestamp(ms: int) -> str:
    """The form that records hold: `2026-03-06T09:00:00+00:00`."""
    day, second = divmod(ms // 1000, 86_400)
    return f"{_day(day)}T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}+00:00"


@lru_cache(maxsize=1024)
def _day(number: int) -> str:
    return (date(1970, 1, 1) + timedelta(days=number)).isoformat()


def to_local(timestamp: str) -> datetime:
    moment = datetime.fromisoformat(timestamp)
    return moment.astimezone() if moment.year in _ZONED_YEARS else moment


def from_timestamp(text: str) -> int:
    """Read an ISO time, as local if it has no zone. Raises ValueError."""
    moment = datetime.fromisoformat(text)
    if not moment.tzinfo and moment.year not in _ZONED_YEARS:
        moment = moment.replace(tzinfo=UTC)
    return round(moment.timestamp() * 1000)


def parse_time(text: str, *, end: bool = False) -> int:
    """Read a time that a user typed. With `end`, a day, month or year means its last millisecond."""
    word = text.strip().lower()
    if ago := _AGO.fullmatch(word):
        return now_ms() - int(ago[1]) * _UNIT_MS[ago[2]]
    try:
        span = _days(word)
        if span is None:
            ms = from_timestamp(word.upper())
        else:
            ms = from_timestamp(f"{span[1]}T23:59:59.999" if end else span[0].isoformat())
        to_timestamp(ms)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"cannot read the date {text!r}: use 2026-03-06, 2026-03-06T09:30, 2026-03, today, yesterday, "
            "or an age such as 12h, 7d or 2w"
        ) from None
    return ms


def _days(word: str) -> tuple[date, date] | None:
    """The first and the last day that `word` names, or None if it is not made of whole days."""
    if word in _DAYS_BACK:
        first = date.today() - timedelta(days=_DAYS_BACK[word])
    elif re.fullmatch(r"\d{4}", word):
        return date(int(word), 1, 1), date(int(word), 12, 31)
    elif re.fullmatch(r"\d{4}-\d\d", word):
        first = date.fromisoformat(f"{word}-01")
        return first, (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    elif len(word) <= len("2026-03-06"):
        first = date.fromisoformat(word.upper())
    else:
        return None
    return first, first
