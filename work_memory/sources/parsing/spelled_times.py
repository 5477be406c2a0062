"""Times as people and programs spell them. dateutil would guess where this refuses, as at `03/06/2026`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from work_memory.sources.parsing.files import Unreadable, to_ms

_DAYS = ("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y")
_EITHER_ORDER = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y")
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p")
_SPELLED_TIME = re.compile(
    r"(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]* )?(?P<day>.+?)"
    r"(?:(?: AT |[ T])(?P<clock>\d\d?:[\d:.]+(?: [AP]M)?) ?(?P<zone>Z|UTC|GMT|[+-]\d\d:?\d\d)?)?"
)


def read_time(value: object) -> int:
    """Epoch milliseconds from any spelling that has one meaning. A time without a zone is local."""
    if (ms := to_ms(str(value).strip())) is not None:
        return ms
    spelled = _SPELLED_TIME.fullmatch(
        " ".join(str(value)[:80].upper().replace(",", " ").replace("SEPT ", "SEP ").split())
    )
    readings = set()
    if spelled:
        zone = (spelled["zone"] or "").replace("UTC", "Z").replace("GMT", "Z")
        for day in _readings(spelled["day"], (*_DAYS, *_EITHER_ORDER)):
            for clock in _readings(spelled["clock"] or "0:00", _CLOCKS):
                readings.add(to_ms(f"{day.date()}T{clock.time()}{zone}"))
    if len(readings) > 1:
        raise Unreadable("the time could be day first or month first, and was left out: write it as 2026-03-06T09:30")
    if not readings or (ms := readings.pop()) is None:
        raise Unreadable("the time cannot be read, and was left out: write it as 2026-03-06T09:30")
    return ms


def _readings(text: str, forms: tuple[str, ...]) -> Iterator[datetime]:
    for form in forms:
        with suppress(ValueError):
            yield datetime.strptime(text, form)
