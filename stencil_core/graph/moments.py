"""Moments and durations, as users write and read them. Both are held as seconds."""

import math
import re
from datetime import UTC, datetime
from typing import Any

from stencil_core.errors import StencilError, quote
from stencil_core.graph.times import COMPACT_DATE, TIME_MEND, seconds_of

HOUR = 3600
DAY = 24 * HOUR
YEAR = 365.25 * DAY

_UNITS = {"second": 1, "minute": 60, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 30 * DAY, "year": 365 * DAY}
_DURATION = re.compile(rf"\s*(\d+(?:\.\d+)?)\s*({'|'.join(_UNITS)})s?\s*", re.IGNORECASE)
_EARLIEST = datetime(1, 1, 2, tzinfo=UTC).timestamp()
_LATEST = datetime(9999, 12, 31, tzinfo=UTC).timestamp()


def read_moment(value: Any, place: str) -> float:
    """ISO 8601 text, a date, or seconds since 1970. A date alone is its 00:00 UTC."""
    seconds = seconds_of(COMPACT_DATE.sub(r"\1-\2-\3", value) if isinstance(value, str) else value)
    if seconds is None or not _EARLIEST <= seconds <= _LATEST:
        raise StencilError(f"{place} is {quote(value)}, which is not a date or a time. {TIME_MEND}")
    return seconds


def read_duration(value: Any, place: str) -> float:
    """Such as "90 days". A month is 30 days, and a year 365."""
    match = _DURATION.fullmatch(value) if isinstance(value, str) else None
    seconds = float(match[1]) * _UNITS[match[2].lower()] if match else 0
    if not 0 < seconds < math.inf:
        raise StencilError(f'{place} is {quote(value)}. Give a length of time, such as "90 days" or "12 hours".')
    return seconds


def moment_text(seconds: float) -> str:
    """ISO 8601; only the date, at midnight."""
    moment = datetime.fromtimestamp(min(max(seconds, _EARLIEST), _LATEST), UTC)
    return moment.isoformat().removesuffix("T00:00:00+00:00").replace("+00:00", "Z")


def duration_text(seconds: float) -> str:
    """In the largest unit of which it has a few, rounded down."""
    for unit, fewest in ("year", 3), ("day", 2), ("hour", 2), ("minute", 2):
        if seconds >= fewest * _UNITS[unit] or seconds == _UNITS[unit]:
            return _counted(int(seconds // _UNITS[unit]), unit)
    return _counted(int(seconds), "second")


def window_text(seconds: float) -> str:
    """To follow "the last". It is in a unit that divides it, so that what is said of the window is true."""
    units = [unit for unit in ("year", "day", "hour", "minute") if seconds % _UNITS[unit] == 0]
    if not units:
        return f"{seconds:,.10g} seconds"
    return _counted(int(seconds // _UNITS[units[0]]), units[0]).removeprefix("1 ")


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}" if count == 1 else f"{count:,} {unit}s"
