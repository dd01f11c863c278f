"""What a column's values look like: a row's number, a time, a yes or a no, a rating."""

import re

import numpy as np
import pyarrow.compute as pc

from stencil_tables.columns import all_match, matches
from stencil_tables.drafting.profiles import Profile, distinct_share
from stencil_tables.drafting.words import BEGINNINGS, MOMENT_WORDS, TIME_WORDS

_FRAME_INDEX = re.compile(r"(?i)unnamed:? ?[\d.]*|index|level_0|__index_level_\d+__|\.\.\.\d+|row\.?names?|_c0")
_R_INDEX = re.compile(r"X(\.?\d)?|V1")
_FEWEST_NUMBERED = 10
_SHORTEST_CODE = 5
_FIRST_SECOND, _LAST_SECOND = 6.3e8, 2.3e9  # in 1990 and 2042
_TICKS_A_SECOND = (1, 1e3, 1e6, 1e9)
_FIRST_YEAR, _LAST_YEAR = 1900, 2100
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?$"
_YES, _NO = r"(?i)^(1|true|t|yes|y)$", r"(?i)^(0|false|f|no|n)$"
_TOPS_OF_SCALES = (5, 10)
_PRICED, _DECIMAL = r"[$€£¥] ?\d", r"\d[\d,]*\.\d+([^.\d]|$)"
_WITH_A_UNIT = r"\d[\d,]* ?([%$€£¥]|(?i:min|h|hrs?|days?|kg|g|oz|lbs?|km|mi)$)"
_AMOUNT = rf"^[-+(\[<>~ ]*({_PRICED}|{_DECIMAL}|{_WITH_A_UNIT})"
_MOSTLY, _FEW_EXCEPTIONS = 0.6, 0.1
_JUDGED_VALUES = 1000
FEW_VALUES = 5
FEWEST_TELLING = 3
"""So many different values seldom agree with another column's by chance."""
FEWEST_REPEATS = 20
"""So many rows that repeat an id seldom all agree in another column by chance."""


def is_frame_index(column: Profile) -> bool:
    """As pandas and R write one. Its rows may have been shuffled or filtered since."""
    if not column.holds_integers:
        return False
    if _R_INDEX.fullmatch(column.name):
        return column.count == column.rows and bool((np.diff(column.numbers) > 0).all())
    return bool(_FRAME_INDEX.fullmatch(column.name))


def is_row_number(column: Profile) -> bool:
    is_long_enough = column.holds_integers and column.count == column.rows >= _FEWEST_NUMBERED
    return is_frame_index(column) or (is_long_enough and bool((np.diff(column.numbers) == 1).all()))


def counts_since_1970(column: Profile) -> bool:
    """Seconds, or a finer unit, in the years in which logs have been kept."""
    numbers = column.numbers[column.numbers != 0]
    in_range = [(numbers >= _FIRST_SECOND * ticks) & (numbers <= _LAST_SECOND * ticks) for ticks in _TICKS_A_SECOND]
    return bool(len(numbers)) and bool(np.any(in_range, axis=0).all()) and not _are_shared_codes(column)


def _are_shared_codes(column: Profile) -> bool:
    """Ids of ten digits, such as those of doctors, lie in that range too, but come again and again."""
    is_repeated = len(column.distinct) <= column.count / 3 and bool((column.numbers % 10).any())
    is_named_otherwise = column.noun not in ("", "column") and not column.words & (MOMENT_WORDS | BEGINNINGS)
    return is_repeated and is_named_otherwise and not column.last_word.endswith(("time", "ed"))


def holds_compact_dates(column: Profile) -> bool:
    """Such as 20240317."""
    return all_match(column.distinct, _COMPACT_DATE)


def tells_when(column: Profile) -> bool:
    """Whether numbers are times, dates or years, and so no amounts."""
    numbers = column.numbers
    is_year = (numbers >= _FIRST_YEAR) & (numbers <= _LAST_YEAR)
    are_years = column.holds_integers and len(numbers) > 0 and bool(is_year.all())
    return column.last_word in TIME_WORDS or are_years or holds_compact_dates(column) or counts_since_1970(column)


def looks_like_codes(column: Profile) -> bool:
    """Long numbers of one width that rows share. Prices and salaries would be round, or of several widths."""
    if not column.holds_integers or not _FEWEST_NUMBERED <= len(column.distinct) <= column.count / 3:
        return False
    widths = pc.utf8_length(column.distinct).unique().to_pylist()
    is_long = len(widths) == 1 and widths[0] >= _SHORTEST_CODE
    return is_long and bool((column.numbers % 5).any()) and not tells_when(column)


def is_mostly(column: Profile, pattern: str) -> bool:
    return column.count > 0 and bool(matches(column.distinct[:_JUDGED_VALUES], pattern).mean() >= _MOSTLY)


def holds_amounts(column: Profile) -> bool:
    """Written so that they are read as text, as `- $12.50` and `90 min` are."""
    return (
        column.kind != "number"
        and not column.is_named_as_id
        and not column.is_named_as_code
        and is_mostly(column, _AMOUNT)
    )


def is_flag(column: Profile) -> bool:
    """Whether every value is a yes or a no, in any of the usual spellings."""
    return column.kind != "list" and all_match(column.distinct, f"{_YES}|{_NO}")


def flag_values(column: Profile, *, is_yes: bool) -> list[str]:
    is_wanted = pc.match_substring_regex(column.distinct, _YES if is_yes else _NO)
    return sorted(column.distinct.filter(is_wanted).to_pylist())


def is_sign(column: Profile) -> bool:
    """For and against, as 1 and -1."""
    return {-1, 1} <= set(np.unique(column.numbers)) <= {-1, 0, 1}


def is_rating_scale(column: Profile) -> bool:
    """Stars or half stars, up to 5 or 10. Counts may be too, but their lowest value is by far the commonest."""
    values, counts = np.unique(column.numbers, return_counts=True)
    if len(values) < 3 or values[0] <= 0 or (values * 2 % 1).any():
        return False
    return values[-1] in _TOPS_OF_SCALES and bool(counts[0] < 2 * counts[1:].max())


def is_position(column: Profile, owner: Profile) -> bool:
    """Whether it numbers the rows of each of the owner's values, as the tracks of a playlist are numbered."""
    if not column.holds_integers or column.numbers.min(initial=2) not in (0, 1) or not owner.has_repeats:
        return False
    longest = pc.max(owner.values.value_counts().field("counts")).as_py()
    return bool(len(column.distinct) == longest == np.ptp(column.numbers) + 1) and distinct_share([owner, column]) == 1


def is_settled_by(column: Profile, other: Profile) -> bool:
    """Whether each of the other's values always comes with one of its own, as a customer does with a country."""
    if not other.has_repeats or column.kind == "list" or other.kind == "list":
        return False
    both = column.column.filled & other.column.filled
    pair_count = round(distinct_share([other, column]) * both.sum())
    return bool(pair_count == len(other.column.where(both).values.unique()))


def are_synonyms(first: Profile, second: Profile) -> bool:
    """Whether each value of one comes with one value of the other, as an id does with its login.

    One may have gaps where the other has none, and two people may have one name.
    """
    if "list" in (first.kind, second.kind):
        return False
    both = first.column.filled & second.column.filled
    fewer, more = sorted(len(column.column.where(both).values.unique()) for column in (first, second))
    repeats = int(both.sum()) - more
    if repeats < FEWEST_REPEATS or fewer < 2 or 2 * both.sum() < max(first.count, second.count):
        return False
    exceptions = round(distinct_share([first, second]) * both.sum()) - fewer
    return bool(exceptions <= _FEW_EXCEPTIONS * min(repeats, fewer))


def is_as_full(column: Profile, other: Profile) -> bool:
    """Whether it could stand in for the other, with few rows lost."""
    return bool((other.column.filled & ~column.column.filled).mean() <= _FEW_EXCEPTIONS)


def _equal_share(column: Profile, other: Profile) -> float:
    """Of the rows that have both, those with the same value in them."""
    both = column.column.filled & other.column.filled
    if not both.any() or "list" in (column.kind, other.kind):
        return 0
    return float(pc.mean(pc.equal(column.column.where(both).text(), other.column.where(both).text())).as_py())


def is_variant_of(column: Profile, other: Profile) -> bool:
    """As an original title is of a title. A reference to another row would seldom be the row's own."""
    return _equal_share(column, other) > _FEW_EXCEPTIONS


def is_copy_of(column: Profile, other: Profile) -> bool:
    """Whether nearly all rows have the same value in both; or some do, and the rest give one thing another name."""
    share = _equal_share(column, other)
    return share >= 1 - _FEW_EXCEPTIONS or (share > _FEW_EXCEPTIONS and are_synonyms(column, other))
