"""Numbers as people write them. A column's own values show which mark is the decimal one."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stencil_tables.cells.gaps import without_gap_words
from stencil_tables.columns import TEXT, Column, flags, matches

_CODES = r"USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|KRW|kr\.?|zł|Kč|Rs\.?"
CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|{_CODES})"
_UNIT = rf"^(?P<sign>[+-]?)(?P<before>{CURRENCY}?)\pZ*(?P<digits>.*?)\pZ*(?P<after>(?:{CURRENCY}|%)?)$"
# Accounts write a negative amount in parentheses, or with a minus or CR after it.
_NEGATIVES = rf"^({CURRENCY}?)\pZ*\((.*\d.*)\)(\pZ*{CURRENCY}|)$", r"^()([^-]*\d[^-]*?)\pZ*(?:-|CR|Cr)()$"
_LARGEST = float(np.finfo(np.float32).max)
_SHARED_GROUP_MARKS = r"\pZ'\x{2019}"
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def read_numbers(column: Column) -> NDArray[np.float64]:
    """The column's numbers, with NaN for its gaps. An infinity, as from a division by 0, is a gap."""
    values = column.values if column.holds_numbers else _parsed(column)
    numbers = np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    if column.holds_numbers and np.isinf(numbers).any():
        numbers = np.where(np.isinf(numbers), np.nan, numbers)
    column.refuse(np.abs(numbers) > _LARGEST, "is too large. Give a finite number within ±3.4e38.")
    return numbers


def share_of_numbers(column: Column) -> float:
    """Among the cells that are no gaps. Codes with a leading zero, such as 007, make it 0."""
    if column.holds_numbers:
        return 1
    texts = _bare(column).drop_null()
    if not len(texts) or matches(texts, r"^0\d+$").any():
        return 0
    return float((matches(texts, _pattern(".")) | matches(texts, _pattern(","))).mean())


def _parsed(column: Column) -> pa.Array:
    texts = column.text()
    expected = column.decimal or column.stored_rules.decimal
    may_be_plain = expected == "." or not (expected or column.may_group_by_points)
    if np.count_nonzero(matches(texts, _PLAIN if may_be_plain else r"^\d+$")) == len(texts) - texts.null_count:
        _note_mark(column, texts, ".")
        return texts
    texts = _bare(column)
    fits = {mark: matches(texts, _pattern(mark)) for mark in ".,"}
    filled = flags(texts.is_valid())
    column.refuse(
        filled & ~fits["."] & ~fits[","],
        "is not a number. Correct it or leave the cell empty; for a feature, you may give the kind 'category'.",
    )
    decimal = column.decimal or _decimal_mark(replace(column, values=texts), fits["."], fits[","])
    column.refuse(filled & ~fits[decimal], f"is not a number with the decimal mark {decimal!r}. Write all in one way.")
    _note_mark(column, texts, decimal)
    ungrouped = pc.replace_substring_regex(texts, f"[{_other(decimal)}{_SHARED_GROUP_MARKS}]", "")
    return pc.replace_substring(ungrouped, decimal, ".")


def _decimal_mark(column: Column, fits_point: NDArray[np.bool_], fits_comma: NDArray[np.bool_]) -> str:
    """The first upload's, wherever a value could be read in both ways. Otherwise what the values show."""
    stored = column.stored_rules.decimal
    if stored and (fits_point & fits_comma & matches(column.values, "[.,]")).any():
        return stored
    is_telling = fits_point != fits_comma
    if is_telling.any():
        return "." if fits_point[is_telling.argmax()] else ","
    column.refuse(
        matches(column.values, "[.,]" if column.may_group_by_points else ","),
        """could have a decimal mark or a thousands mark. Set 'decimal' to "." or ",".""",
    )
    return "."


def _note_mark(column: Column, texts: pa.Array, decimal: str) -> None:
    """Whole numbers show no mark."""
    if column.findings is None:
        return
    if column.decimal:
        column.findings.decimal = column.decimal
    elif any(pc.any(pc.match_substring(texts, mark)).as_py() for mark in ".,"):
        column.findings.decimal = decimal


def _bare(column: Column) -> pa.Array:
    """Without words for a gap, and without a currency or percent sign that every value shares."""
    texts = pc.replace_substring(without_gap_words(column), "−", "-")
    if not matches(texts, r"[^\d.,+-]|-$").any():
        return texts
    # Typed on a Chinese or Japanese keyboard. Other texts are left alone, or 2² would be 22.
    is_full_width = matches(texts, r"[\x{ff10}-\x{ff19}]")
    if is_full_width.any():
        texts = pc.if_else(is_full_width, pc.utf8_normalize(texts, "NFKC"), texts)
    for pattern in _NEGATIVES:
        texts = pc.replace_substring_regex(texts, pattern, r"-\1\2\3")
    texts = pc.replace_substring_regex(texts, r"(\d)\pZ*(DR|Dr)$", r"\1")
    texts = pc.replace_substring_regex(texts, rf"^({CURRENCY})\pZ*-$", r"\1 0")  # their way to write nought
    sign, before, digits, after = pc.extract_regex(texts, _UNIT).flatten()
    if any(len(set(unit.unique().to_pylist()) - {None, ""}) > 1 for unit in (before, after)):
        return texts
    return pc.coalesce(pc.binary_join_element_wise(sign, digits, pa.scalar("", TEXT)), texts)


def _pattern(decimal: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{_other(decimal)}{_SHARED_GROUP_MARKS}]\d{{3}})+"
    if decimal == ".":
        grouped += r"|[1-9]\d?(,\d\d)+,\d{3}"  # lakhs and crores
    return rf"^[+-]?((\d+|{grouped})([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


def _other(decimal: str) -> str:
    return "," if decimal == "." else "."
