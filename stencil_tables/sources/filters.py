"""`where` on a table: all conditions must hold, and an empty cell meets none."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stencil_core.errors import quote
from stencil_core.graph.filters import ORDERS, dates_passing, is_bare_date
from stencil_core.graph.times import seconds_of
from stencil_tables.cells.gaps import gaps_in
from stencil_tables.cells.keys import key_text
from stencil_tables.cells.numbers import read_numbers
from stencil_tables.cells.times import read_dates, share_of_dates
from stencil_tables.columns import TEXT, Column, Rows, all_match, flags, matches
from stencil_tables.errors import TableError
from stencil_tables.mapping import Condition

# Neither a code such as 007 or 1e3, nor an id too long for a float.
_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]\d\d?)?$"
_BOUND = r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*"
_UNIX_TIME = r"^(\d{9,10}|\d{12,13})(\.\d+)?$"
_TRUTHS = {"true": ["true", "t", "yes", "1"], "false": ["false", "f", "no", "0"]}


def passing(rows: Rows, where: dict[str, Condition]) -> NDArray[np.bool_]:
    tests = (_holds(rows[name], *test) for name, condition in where.items() for test in condition.items())
    return np.asarray(np.all(list(tests), axis=0))


def _holds(column: Column, name: str, operand: str | list[str]) -> NDArray[np.bool_]:
    operands = operand if isinstance(operand, list) else [operand]
    if name in ORDERS:
        return _is_in_order(column, name, operands[0])
    if operands and all(map(is_bare_date, operands)) and _holds_dates(column):
        return dates_passing(read_dates(column), name, operands)
    if name == "ne":
        return column.filled & ~gaps_in(column) & ~_is_among(column, operands)
    return _is_among(column, operands)


def _holds_dates(column: Column) -> bool:
    return share_of_dates(column) == 1 or (not column.holds_lists and all_match(column.text(), _UNIX_TIME))


def _is_in_order(column: Column, name: str, operand: str) -> NDArray[np.bool_]:
    if re.fullmatch(_BOUND, operand):
        return np.asarray(ORDERS[name](read_numbers(column), float(operand)))
    if seconds_of(operand) is None:
        raise TableError(
            f"{quote(column.file)}: 'where' compares {quote(column.name)} with {quote(operand)}. "
            "Give a number, or a date such as 2024-03-17."
        )
    return dates_passing(read_dates(column), name, [operand])


def _is_among(column: Column, operands: list[str]) -> NDArray[np.bool_]:
    items, owners = column.items(None)
    found = flags(pc.is_in(items.values, pa.array(operands, TEXT)))
    if truths := [word for operand in operands for word in _TRUTHS.get(operand.lower(), ())]:
        found = found | flags(pc.is_in(pc.utf8_lower(items.values), pa.array(truths, TEXT)))
    if numbers := [float(operand) for operand in operands if re.match(_NUMBER, operand)]:
        texts = key_text(items)
        plain = replace(items, values=texts).without(~matches(texts, _NUMBER)).values.cast(pa.float64())
        found = found | flags(pc.is_in(plain, pa.array(numbers)))
    return np.bincount(owners[found], minlength=len(column.rows)) > 0
