"""Reads the question of `stencil predict`, such as `count(orders) = 0`. Each error says what to write."""

import json
import re
from typing import Any, get_args

from stencil_cli.printing import fail
from stencil_client.forecasts import Aggregate
from stencil_core.errors import StencilError, quote
from stencil_core.graph.moments import read_duration

_AGGREGATES = get_args(Aggregate)
_OPERATORS = {"=": "eq", "==": "eq", "!=": "ne", "<>": "ne", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
_OTHER_WORDS = {"avg": "mean", "average": "mean", "total": "sum", "minimum": "min", "maximum": "max"}

_NAME = r'"(?:[^"]|"")+"|[^".()\s](?:[^".()]*[^".()\s])?'  # in double quotes, it may hold anything
_CALL = re.compile(r'\s*(?P<aggregate>\w+)\s*\((?P<inside>(?:"[^"]*"|[^"()])*)\)(?P<rest>.*)', re.DOTALL)
_INSIDE = re.compile(rf"\s*(?P<table>{_NAME})\s*(?:\.\s*(?P<column>{_NAME})\s*)?")
_COMPARISON = re.compile(r"(?P<operator>[=!<>]+)\s*(?P<number>-?[0-9]{1,15}(?:\.[0-9]+)?)")


def read_question(expression: str, within: str, where: str | None, by: str | None) -> dict[str, Any]:
    """The outcome, as the API takes it."""
    try:
        read_duration(within, "--within")
    except StencilError as error:
        fail(str(error))
    try:
        outcome = _read_expression(expression) | {"within": within}
    except StencilError as mend:
        fail(f"{quote(expression)} cannot be read. {mend}")
    if where is not None:
        outcome["where"] = _read_filter(where)
    if by is not None:
        outcome["by"] = by
    return outcome


def written_question(outcome: dict[str, Any]) -> str:
    """Any outcome that the API has taken, in a line."""
    words = [f"{outcome['aggregate']}({'.'.join(filter(None, [outcome['table'], outcome.get('column')]))})"]
    signs = {operator: sign for sign, operator in reversed(_OPERATORS.items())}
    condition = outcome.get("is", {})
    tests = condition.items() if isinstance(condition, dict) else [("is", condition)]
    if tests:
        words.append(" and ".join(f"{signs.get(operator, operator)} {value}" for operator, value in tests))
    if "where" in outcome:
        words.append(f"where {json.dumps(outcome['where'], ensure_ascii=False)}")
    if "by" in outcome:
        words.append(f"by {outcome['by']}")
    return " ".join([*words, f"within {outcome['within']}"])


def default_name(outcome: dict[str, Any]) -> str:
    """Such as `count-orders-eq-0-90-days`. A question finds its label set again, and replaces no other's."""
    keys = "aggregate", "table", "column", "is", "where", "by", "within"
    parts = [json.dumps(outcome[key], ensure_ascii=False) for key in keys if key in outcome]
    return "-".join(re.findall(r"-?\d+(?:\.\d+)?|\w+", " ".join(parts)))


def _read_expression(expression: str) -> dict[str, Any]:
    """A `StencilError` holds only the mend."""
    if re.search(r"\swhere\s", re.sub('"[^"]*"', "", expression), re.IGNORECASE):
        raise StencilError("""To count only some rows, add an option such as --where '{"state": "paid"}'.""")
    call = _CALL.fullmatch(expression)
    if call is None:
        raise StencilError('Write an aggregate of a table, as in "count(orders) = 0" or "sum(orders.total)".')
    aggregate = call["aggregate"].lower()
    if aggregate in _OTHER_WORDS:
        raise StencilError(f"Write {_OTHER_WORDS[aggregate]} for {aggregate}.")
    if aggregate not in _AGGREGATES:
        raise StencilError(f"Start it with one of: {', '.join(_AGGREGATES)}.")
    outcome: dict[str, Any] = {"aggregate": aggregate, **_read_table_and_column(aggregate, call["inside"])}
    if call["rest"].strip():
        outcome["is"] = _read_condition(call["rest"].strip())
    return outcome


def _read_table_and_column(aggregate: str, text: str) -> dict[str, str]:
    inside = _INSIDE.fullmatch(text)
    if inside is None or inside["table"] == "*":
        form = "count(TABLE)" if aggregate == "count" else f"{aggregate}(TABLE.COLUMN)"
        raise StencilError(f"Write {form}. Put a name in double quotes if it holds a dot or a bracket.")
    if aggregate == "count" and inside["column"]:
        raise StencilError(f"Rows are counted, so write count({inside['table']}). To count only some, add --where.")
    if aggregate != "count" and not inside["column"]:
        raise StencilError(f"Name the table and its column, as in {aggregate}(orders.total).")
    return {key: _unquoted(name) for key, name in inside.groupdict().items() if name}


def _read_condition(text: str) -> dict[str, float]:
    comparison = _COMPARISON.fullmatch(text)
    if comparison is None or comparison["operator"] not in _OPERATORS:
        raise StencilError("After the bracket, write nothing, or one of =, !=, <, <=, > and >= with a number.")
    number = comparison["number"]
    return {_OPERATORS[comparison["operator"]]: float(number) if "." in number else int(number)}


def _read_filter(text: str) -> dict[str, Any]:
    try:
        where = json.loads(text)
    except (ValueError, RecursionError):
        where = None
    if not isinstance(where, dict):
        fail(f"""--where is {quote(text)}. Give a JSON object, such as '{{"state": "paid", "total": {{"gt": 0}}}}'.""")
    return where


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
