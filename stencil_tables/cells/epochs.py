"""Times that are written as numbers. Their size shows what they count, and from when."""

import numpy as np

from stencil_core.graph.moments import DAY
from stencil_core.graph.times import Times
from stencil_tables.columns import Column

_SECONDS = 1e8, 5e9  # 1973 to 2128, so that no number is such a time in two units
_PER_SECOND = 1, 1e3, 1e6, 1e9
_SERIAL_DAYS = 20_000, 60_000  # 1954 to 2064
_SERIAL_OF_1970 = 25_569
_LAST_SERIAL = 2_958_465
_YEARS = 1500, 2100
_MONTHS = 190_001, 210_012  # as in 202403
_LAST_YEAR = 9999
_LAST_DAY = 253_402_214_400, 253_402_300_800  # 9999-12-31, which databases write for "never"


def as_seconds(numbers: Times, column: Column) -> Times:
    """Seconds since 1970, from Unix time, a spreadsheet's days, years or months. Other numbers stay as they are."""
    unit = column.time_unit or column.stored_rules.time_unit or _unit_of(numbers)
    if column.findings is not None:
        column.findings.time_unit = unit
    if unit == "seconds":
        return numbers
    seconds = _from_unix(numbers)
    if unit == "days" or _are_serial_days(numbers):
        is_day = (numbers > 0) & (numbers <= _LAST_SERIAL)
        # A day's fraction is stored to less than a second's precision, so 10:00 may come as 09:59:59.9997.
        seconds[is_day] = np.round((numbers[is_day] - _SERIAL_OF_1970) * DAY)
    elif unit == "calendar" or _are_years_or_months(numbers):
        is_year = (numbers >= 1) & (numbers <= _LAST_YEAR) & (numbers == np.floor(numbers))
        is_month = _is_month(numbers)
        seconds[is_year] = _start_of(numbers[is_year], 1)
        seconds[is_month] = _start_of(*np.divmod(numbers[is_month], 100))
    return seconds


def is_year_or_month(numbers: Times) -> np.ndarray:
    """Such as 2019 or 202403."""
    is_year = (numbers >= _YEARS[0]) & (numbers <= _YEARS[1]) & (numbers == np.floor(numbers))
    return np.asarray(is_year | _is_month(numbers))


def _is_month(numbers: Times) -> np.ndarray:
    return np.asarray((numbers >= _MONTHS[0]) & (numbers <= _MONTHS[1]) & np.isin(numbers % 100, range(1, 13)))


def _are_years_or_months(numbers: Times) -> bool:
    given = numbers[~np.isnan(numbers) & (numbers != _LAST_YEAR)]
    return bool(len(given) and is_year_or_month(given).all())


def _start_of(years: Times, months: Times | int) -> Times:
    since_1970 = np.asarray((years - 1970) * 12 + months - 1, dtype=np.int64)
    return since_1970.astype("datetime64[M]").astype("datetime64[s]").astype(np.float64)


def _unit_of(numbers: Times) -> str | None:
    """`seconds` also stands for steps, ranks and other counts that are no dates."""
    if np.isnan(numbers).all():
        return None
    if _are_serial_days(numbers):
        return "days"
    if _are_years_or_months(numbers):
        return "calendar"
    return "unix" if _units_per_second(numbers).any() else "seconds"


def _are_serial_days(numbers: Times) -> bool:
    small = numbers[(numbers > 0) & (numbers < _SECONDS[0]) & (numbers != _LAST_SERIAL)]
    return bool(len(small) and ((small >= _SERIAL_DAYS[0]) & (small <= _SERIAL_DAYS[1])).all())


def _units_per_second(numbers: Times) -> Times:
    """For each number, by the unit in which it is a time of our age; 0 if there is none."""
    units = np.zeros(len(numbers))
    for per_second in _PER_SECOND:
        units[(numbers >= _SECONDS[0] * per_second) & (numbers < _SECONDS[1] * per_second)] = per_second
    units[_is_never(numbers)] = 0
    return units


def _from_unix(numbers: Times) -> Times:
    """Each number has its own unit. One that fits none has the column's usual one."""
    units = _units_per_second(numbers)
    counts = [np.count_nonzero(units == per_second) for per_second in _PER_SECOND]
    usual = _PER_SECOND[int(np.argmax(counts))]
    # A clock that started at 0 passes through every size, and has one unit all the same.
    is_between = (units == 0) & (numbers >= _SECONDS[1]) & (numbers < numbers[units > 0].max(initial=0))
    if np.count_nonzero(is_between & ~_is_never(numbers)) > len(numbers) / 100:
        return np.asarray(numbers / usual)
    return np.asarray(numbers / np.where(units > 0, units, usual))


def _is_never(numbers: Times) -> np.ndarray:
    return (numbers >= _LAST_DAY[0]) & (numbers <= _LAST_DAY[1])
