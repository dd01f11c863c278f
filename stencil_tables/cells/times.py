"""Dates and times as people write them. A column's own values show whether the day or the month comes first."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from stencil_core.graph.times import COMPACT_DATE, TIME_MEND, Times, seconds_of, with_plain_dates
from stencil_tables.cells.epochs import as_seconds
from stencil_tables.cells.gaps import without_gap_words
from stencil_tables.cells.numbers import read_numbers, share_of_numbers
from stencil_tables.cells.zones import without_zone
from stencil_tables.columns import Column, all_match, matches

_WRITTEN = re.compile(
    r"(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?:,? +(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s?([AP]M)?)?",
    re.ASCII | re.IGNORECASE,
)
_MONTH_NAME = re.compile(
    r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}(?![a-z])", re.IGNORECASE
)
_NUMBER_OR_VERSION = re.compile(r"[+-]?\d*\.?\d*([eE][+-]?\d+)?|\d\.\d\d?\.\d\d?|\d\d\.\d\.\d\d?")
_RESPELLINGS = {
    r"\s*(UTC|GMT)$": "",
    r"^(\d{4})\s*[年년]\s*(\d\d?)\s*[月월]\s*(\d\d?)\s*[日일]": r"\1-\2-\3",
    r"^([12]\d{3})-(0[1-9]|1[0-2])$": r"\1-\2-01",
}
_DATES_AS_NUMBERS = {r"^([12]\d{3})$": r"\1-01-01", COMPACT_DATE.pattern: r"\1-\2-\3"}
# In these centuries a float holds every microsecond, so Arrow's reading is Python's, bit for bit.
_ISO_DAY = r"(1[89]|2[01])\d\d-\d\d-\d\d"
_ISO_CLOCK = r"[T ]([01]\d|2[0-3]):\d\d:[0-5]\d(\.\d{1,6})?"
_ISO_FORMS = {
    rf"^{_ISO_DAY}({_ISO_CLOCK})?$": pa.timestamp("us"),
    rf"^{_ISO_DAY}{_ISO_CLOCK}(Z|[+-]\d\d:\d\d)$": pa.timestamp("us", "UTC"),
}
_COMPACT_TIME = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)([01]\d|2[0-3])([0-5]\d)([0-5]\d)?$"
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?")
_LONGEST, _TRIED, _FIRST_OF_1900S = 100, 200, 69
_UNKNOWN_ZONE = "has a time zone that could mean several, or none. Give its offset, as in 'zones: {IST: \"+05:30\"}'."


def share_of_dates(column: Column) -> float:
    """Among the first cells that are no gaps. Numbers are not counted as dates."""
    if column.holds_lists or column.holds_numbers:
        return 0
    texts = without_gap_words(column).drop_null()[:_TRIED].to_pylist()
    local = (without_zone(text[: _LONGEST + 1], {})[0] for text in texts)
    is_date = (not _NUMBER_OR_VERSION.fullmatch(text) and min(_local_readings(text)) < np.inf for text in local)
    return sum(is_date) / max(len(texts), 1)


def read_dates(column: Column) -> Times:
    """As `read_times`, where a number must be a year, a date such as 20240317, or Unix time."""
    seconds = _iso_times(column)
    if seconds is not None:
        return seconds
    texts = without_gap_words(column)
    for pattern, plain in _DATES_AS_NUMBERS.items():
        texts = pc.replace_substring_regex(texts, pattern, plain)
    is_unsure = matches(texts, r"^[+-]?\d*[.,]?\d+$") & ~matches(texts, r"^-?(\d{9,10}|\d{12,13})(\.\d+)?$")
    if column.time_unit is None:
        mend = "Write it as 2024-03-17; in a spreadsheet, format it as a date, or set 'time_unit: days'."
        column.refuse(is_unsure, f"is a number, not a date. {mend}")
    return read_times(replace(column, values=texts))


def read_times(column: Column) -> Times:
    """Seconds since 1970, or NaN for a gap. Numbers are read as `as_seconds` says."""
    seconds = _iso_times(column)
    if seconds is not None:
        return seconds
    if not column.filled.any():
        return read_numbers(column)
    column = _with_compact_times_spelled(column)
    if share_of_numbers(column) == 1:
        return as_seconds(read_numbers(column), column)
    cells = pc.dictionary_encode(without_gap_words(column), null_encoding="encode")
    texts = with_plain_dates(cells.dictionary.to_pylist())
    codes = cells.indices.to_numpy()
    zoned = [_local_and_offset(text, column.zones) for text in texts]
    readings = np.array([_local_readings(local) for local, _ in zoned], dtype=np.float64)
    is_number = np.array([bool(text and _PLAIN_NUMBER.fullmatch(text)) for text in texts])
    # Beside dates they are dates too, so they settle no unit for later uploads.
    readings[is_number] = as_seconds(readings[is_number, 0], replace(column, findings=None))[:, None]
    readings = readings[codes]
    column.refuse(np.isinf(readings).all(axis=1), f"is not a time. {TIME_MEND}")
    offsets = np.array([offset for _, offset in zoned], dtype=np.float64)[codes]
    column.refuse(np.isnan(offsets), _UNKNOWN_ZONE)
    day_first, month_first = readings.T - offsets
    order = _date_order(column, day_first, month_first)
    if order and column.findings is not None:
        column.findings.dates = order
    return np.array(month_first if order == "month-first" else day_first)


def _with_compact_times_spelled(column: Column) -> Column:
    """Where all are written as 20240317 or 20240317101700 is, they are no counts of seconds."""
    if column.holds_lists or (column.time_unit or column.stored_rules.time_unit) == "seconds":
        return column
    first = without_gap_words(column.take(np.flatnonzero(column.filled)[:_TRIED]))
    for pattern, plain in (COMPACT_DATE.pattern, r"\1-\2-\3"), (_COMPACT_TIME, r"\1-\2-\3T\4\5\6"):
        if all_match(first, pattern) and all_match(texts := without_gap_words(column), pattern):
            return replace(column, values=pc.replace_substring_regex(texts, pattern, plain))
    return column


def _local_and_offset(text: str | None, zones: dict[str, str] | None) -> tuple[str | None, float | None]:
    """ISO 8601 keeps its zone, which Python reads."""
    if text is None or len(text) > _LONGEST or seconds_of(text) is not None:
        return text, 0
    return without_zone(text, zones or {})


def _iso_times(column: Column) -> Times | None:
    """A fast path, for a column that is all written as databases write times. None for any other."""
    if column.holds_lists or column.holds_numbers:
        return None
    cells = pc.dictionary_encode(column.text())
    for pattern, arrow_type in _ISO_FORMS.items():
        if all_match(cells.dictionary, pattern):
            try:
                microseconds = cells.dictionary.cast(arrow_type).cast(pa.int64()).take(cells.indices)
            except pa.ArrowInvalid:  # a day that does not exist, whose row the slow path names
                return None
            if column.findings is not None and column.dates:
                column.findings.dates = column.dates
            return np.asarray(microseconds.to_numpy(zero_copy_only=False) / 1e6)
    return None


def _date_order(column: Column, day_first: Times, month_first: Times) -> str | None:
    """The mapping's; or the first upload's, if a date could be read in both ways; or what the dates show, if any do."""
    is_wrong = {"day-first": np.isinf(day_first), "month-first": np.isinf(month_first)}
    is_telling = is_wrong["day-first"] | is_wrong["month-first"]
    is_ambiguous = (day_first != month_first) & ~np.isnan(day_first) & ~is_telling
    order = column.dates or (column.stored_rules.dates if is_ambiguous.any() else None)
    if order:
        column.refuse(is_wrong[order], f"is no date with the {order.replace('-', ' ')}. Write all alike.")
    elif is_telling.any():
        order = "month-first" if is_wrong["day-first"][is_telling.argmax()] else "day-first"
        problem = "has its day and month the other way round than the rows before. Write all alike."
        column.refuse(is_wrong[order], problem)
    else:
        column.refuse(is_ambiguous, "could begin with the day or the month. Set 'dates' to day-first or month-first.")
    return order


def _local_readings(text: str | None) -> tuple[float, float]:
    """With the day first, and with the month first. Infinity where that gives no time."""
    if (seconds := seconds_of(text)) is not None:
        return seconds, seconds
    if not text or len(text) > _LONGEST:
        return np.inf, np.inf
    for pattern, plain in _RESPELLINGS.items():
        text = re.sub(pattern, plain, text)
    if not (found := _WRITTEN.fullmatch(text)):
        seconds = _with_month_name(text) if _MONTH_NAME.search(text) else seconds_of(text)
        return (np.inf, np.inf) if seconds is None else (seconds, seconds)
    first, _, second, third, hour, minute, second_of_minute, half = found.groups()
    hours = int(hour or 0)
    if half:
        hours = hours % 12 + (12 if half.upper() == "PM" else 0)

    def moment(year: str, month: str, day: str) -> float:
        clock = hours, int(minute or 0), int(second_of_minute or 0)
        with suppress(ValueError):
            if len(year) > 1:
                full_year = int(year) if len(year) == 4 else _with_century(int(year))
                return datetime(full_year, int(month), int(day), *clock, tzinfo=UTC).timestamp()
        return np.inf

    if len(first) == 4:
        return moment(first, second, third), moment(first, second, third)
    day_first = moment(third, second, first)
    # No locale writes the month first with points.
    return day_first, day_first if found[2] == "." else moment(third, first, second)


def _with_century(year: int) -> int:
    """As POSIX has it: 69 is 1969, and 68 is 2068."""
    return year + (1900 if year >= _FIRST_OF_1900S else 2000)


class _FixedCenturies(parser.parserinfo):
    """dateutil would choose the century by today's date."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year >= 100 else _with_century(year)


_PARSER = parser.parser(_FixedCenturies())


def _with_month_name(text: str) -> float | None:
    """The parser fills in what a text lacks, so its year must be the same under two defaults."""
    with suppress(ValueError, OverflowError, Warning), warnings.catch_warnings(action="error"):
        first, second = (_PARSER.parse(text, default=datetime(year, 1, 1, tzinfo=UTC)) for year in (1904, 1908))
        return first.timestamp() if first == second else None
    return None
