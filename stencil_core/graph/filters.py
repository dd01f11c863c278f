"""`where`: conditions on attributes. All must hold, and a missing value meets none."""

import math
import operator
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import StencilError, choices, quote
from stencil_core.graph.attributes import PLURALS, Attribute, Attributes, is_date, kind_of
from stencil_core.graph.moments import DAY
from stencil_core.graph.times import Times, seconds_of

ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
OPERATORS = ("eq", "ne", "in", *ORDERS)

_WANTED = {"number": "a number", "boolean": "true or false", "date": "a date such as 2024-03-17"}
_MOST_DESCRIBED = 30
_BARE_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def matching(attributes: Attributes, where: Any, node_type: str) -> NDArray[np.bool_] | None:
    """For each node, whether it passes; or None, if there are no conditions."""
    if not isinstance(where, Mapping):
        raise StencilError(f'where must be an object such as {{"year": {{"gte": 2017}}}}, not {quote(where)}.')
    passes = None
    for name, condition in where.items():
        if name not in attributes:
            raise StencilError(
                f"where names {quote(name)}, which is not an attribute. {_described(attributes, node_type)}"
            )
        tests = condition if isinstance(condition, Mapping) else {"eq": condition}
        if not tests:
            raise StencilError(f"where.{name} has no operator. {choices('', OPERATORS)}")
        if unknown := [test for test in tests if test not in OPERATORS]:
            raise StencilError(f"where.{name} has the operator {quote(unknown[0])}. {choices(unknown[0], OPERATORS)}")
        for test, operand in tests.items():
            try:
                holds = _holds(attributes[name], test, operand)
            except StencilError as error:
                raise StencilError(f"where.{name}: {error} {_described(attributes, node_type)}") from None
            passes = holds if passes is None else passes & holds
    return passes


def text_attribute(attributes: Attributes, name: str, node_type: str) -> Attribute:
    """The attribute of this name, which must hold text or lists of text."""
    if name not in attributes:
        raise StencilError(f"{quote(name)} is not an attribute. {_described(attributes, node_type)}")
    attribute = attributes[name]
    if attribute.kind not in ("text", "list"):
        raise StencilError(f"{quote(name)} holds {PLURALS[attribute.kind]}, and only text has values to list.")
    return attribute


def _holds(attribute: Attribute, test: str, operand: Any) -> NDArray[np.bool_]:
    is_list = isinstance(operand, list | tuple)
    if test != "ne" and is_list != (test == "in"):
        raise StencilError("'in' takes a list of values, 'ne' one value or a list, and the other operators one value.")
    given = operand if is_list else [operand]
    operands = [_operand(attribute, one) for one in given]
    if attribute.kind == "date":
        return dates_passing(attribute.numbers, test, given)
    if attribute.kind == "number":
        if test in ORDERS:
            return np.asarray(ORDERS[test](attribute.numbers, operands[0]))
        is_among = np.isin(attribute.numbers, operands)
        return np.asarray(~is_among & ~np.isnan(attribute.numbers) if test == "ne" else is_among)
    if test in ORDERS:
        raise StencilError(f"It holds {PLURALS[attribute.kind]}, and only numbers and dates have an order.")
    is_among = np.zeros(len(distinct := attribute.values.distinct), dtype=bool)
    is_among[[code for one in set(operands) for code in attribute.codes_having(one)]] = True
    if test == "ne":
        is_among = ~is_among & np.array([value is not None for value in distinct])
    return np.asarray(is_among.take(attribute.values.codes))


def dates_passing(seconds: Times, test: str, moments: Sequence[Any]) -> NDArray[np.bool_]:
    """Compares times with ISO 8601 texts or dates. A date with no time of day stands for its whole day, in UTC."""
    days = [seconds_of(moment) for moment in moments if is_bare_date(moment)]
    instants = [seconds_of(moment) for moment in moments if not is_bare_date(moment)]
    day_starts = np.floor(seconds / DAY) * DAY if days else seconds
    if test in ORDERS:
        return np.asarray(ORDERS[test](day_starts, np.array(days or instants)))
    is_among = np.isin(day_starts, np.array(days)) | np.isin(seconds, np.array(instants))
    return np.asarray(~is_among & ~np.isnan(seconds) if test == "ne" else is_among)


def is_bare_date(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_BARE_DATE.fullmatch(value.strip())) and seconds_of(value) is not None
    return isinstance(value, date) and not isinstance(value, datetime)


def _operand(attribute: Attribute, value: Any) -> Any:
    kind = attribute.kind
    if kind == "date" and (isinstance(value, date) or (isinstance(value, str) and is_date(value))):
        return seconds_of(value)
    if kind == kind_of(value) == "number" and abs(value) < 1e308 and math.isfinite(value):
        return float(value)
    if kind == kind_of(value) == "boolean" or (kind in ("text", "list") and isinstance(value, str)):
        return value
    raise StencilError(
        f"It holds {PLURALS[kind]}, but is compared with {quote(value)}. Give {_WANTED.get(kind, 'text')}."
    )


def _described(attributes: Attributes, node_type: str) -> str:
    if not attributes:
        return f"{quote(node_type)} has none. Give them under 'attributes', with the graph or in an update."
    kinds = [f"{quote(name)} ({attribute.kind})" for name, attribute in attributes.items()]
    more = f" and {len(kinds) - _MOST_DESCRIBED} more" * (len(kinds) > _MOST_DESCRIBED)
    return f"{quote(node_type)} has: {', '.join(kinds[:_MOST_DESCRIBED])}{more}."
