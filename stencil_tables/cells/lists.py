"""Lists as programs print them: `['a', 'b']`, `["a"]`, `{a,b}`, `('a',)`, `c("a", "b")`, `['a' 'b']` and `[a, b]`."""

import ast
import json
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stencil_tables.columns import TEXT, Column, all_match, matches, tidied

OPENING = r"(?:(?:np\.)?array\(|tensor\(|c\(|[\[{(])+"
_EMPTY = r"\[\]|\{\}|\(\)|set\(\)|character\(0\)"
# Parentheses with no quotes may be a remark, a negative amount, or a node of a grid.
_PRINTED = rf"""(?s)^(\[.*\]|\{{.*\}}|c\(.*\)|\(['"].*\)|(np\.)?array\(\[.*\].*\)|{_EMPTY})$"""
_SURE = rf"""^\[|[,'"]|^({_EMPTY})$"""  # braces around one word may be a GUID
_TAGGED = r"^(<[^<>/\s]+>)+$"  # as Stack Exchange writes `<python><pandas>`
_INNER = re.compile(r"(?s)(?:np\.)?array\(\[(.*)\].*\)|(?:c\(|[\[{(])(.*).")
_QUOTED = re.compile(r"""(?:np\.str_\(|u)?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\)?""")
_ITEM = re.compile(rf"""\s*(?:{_QUOTED.pattern}|([^,]+))\s*,?""")
_NUMPY_NUMBER = re.compile(r"np\.\w+\((.*)\)")
_NAMING = ("name", "id", "login", "path")
_NOTHING = {"NULL", "null", "None", "nan", "NaN", "NA"}


def with_lists_read(column: Column) -> Column:
    """The column as lists, if all its cells are printed lists, and otherwise as it is."""
    if column.values.type != TEXT:
        return column
    if all_match(column.values, _TAGGED) and matches(column.values, "><").any():
        tags = pc.split_pattern(pc.utf8_trim(column.values, "<>"), "><")
        return replace(column, values=tags.cast(pa.large_list(TEXT)))
    # R prints a list of one with no marks at all.
    is_from_r = matches(column.values[:1000], r'^c\(".*"\)$').any()
    if not is_from_r and not (all_match(column.values, _PRINTED) and matches(column.values, _SURE).any()):
        return column
    cells = pc.dictionary_encode(column.values)
    lists = [_items(text) if re.match(_PRINTED, text) else [text] for text in cells.dictionary.to_pylist()]
    if None in lists:
        return column
    parsed = pa.array([items or None for items in lists], pa.large_list(TEXT))
    parsed = pa.LargeListArray.from_arrays(parsed.offsets, tidied(parsed.values), mask=parsed.is_null())
    return replace(column, values=parsed.take(cells.indices))


def _items(text: str) -> list[str] | None:
    """None if it is no flat list after all."""
    if re.fullmatch(_EMPTY, text) or not (found := _INNER.fullmatch(text)):
        return []
    inner = (found[1] or found[2] or "").strip()
    if inner.startswith(("{", "[")) or re.match(rf"{_QUOTED.pattern}\s*:", inner):
        return _names_of_records(text)
    if re.fullmatch(r"[\d\s.eE+-]+", inner):
        return inner.split()
    items = []
    for quoted, bare in _ITEM.findall(inner):
        if quoted:
            items.append(value if isinstance(value := _literal(quoted), str) else quoted[1:-1])
        elif (bare := bare.strip()) not in _NOTHING:
            items.append(_NUMPY_NUMBER.sub(r"\1", bare))
    return [item.encode(errors="replace").decode() for item in items]  # an escape may give half a surrogate pair


def _names_of_records(text: str) -> list[str] | None:
    """For lists such as `[{"id": 18, "name": "Drama"}]`."""
    records = _literal(text)
    if not isinstance(records, list) or not all(isinstance(one, dict) and one.keys() & _NAMING for one in records):
        return None
    names = (next(one[key] for key in _NAMING if key in one) for one in records)
    return [str(name).encode(errors="replace").decode() for name in names]


def _literal(text: str) -> Any:
    for read in json.loads, ast.literal_eval:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError), warnings.catch_warnings(action="ignore"):
            return read(text)
    return None
