"""Checks the keys that say which rows to read, and how they are written."""

import re
from typing import Any

from stencil_core.errors import quote
from stencil_core.graph.filters import OPERATORS
from stencil_core.graph.values import as_list, as_object, as_text
from stencil_tables.cells.zones import OFFSET
from stencil_tables.errors import TableError
from stencil_tables.mapping import Condition, Join, Layout
from stencil_tables.sources.registry import FORMATS
from stencil_tables.sources.urls import is_url, require_no_password
from stencil_tables.syntax import as_key, as_names, as_switch, converted, entries_in, one_of

_PLACES = ("file", "member", "table", "query", "where", "missing_in", "table_name", "copy_of")


def as_layout(fields: dict[str, Any], place: str, defaults: dict[str, Any]) -> Layout:
    readers = dict.fromkeys(_PLACES, as_text) | {"file": as_file, "where": _where, "missing_in": _missing_in}
    given = defaults | converted(fields, place, readers | SHARED_KEYS)
    if "file" not in given:
        raise TableError(f"{place} lacks the key 'file'. Add it, or give a 'database' at the top.")
    if "table" in given and "query" in given:
        raise TableError(f"{place} has both 'table' and 'query'. Keep one.")
    if "join" in fields:
        # A join with no file of its own is to the same file, and so to the same member of a zip.
        has_file = isinstance(fields["join"], dict) and "file" in fields["join"]
        same = {"file": given["file"], "member": None if has_file else given.get("member")}
        given["join"] = _join(fields["join"], f"{place}.join", defaults | same)
    return Layout(**given)


def as_file(value: Any, place: str) -> str:
    if is_url(name := as_text(value, place)):
        require_no_password(name, place)
    return name


def as_encoding(value: Any, place: str) -> str:
    name = as_text(value, place)
    try:
        # Unlike a look-up, this refuses codecs such as zlib, which are no encodings of text.
        is_usable = "a.\\".encode(name).decode(name, "replace") == "a.\\" and "escape" not in name.lower()
    except (LookupError, UnicodeError):
        is_usable = False
    if not is_usable:
        raise TableError(f"{place} is {quote(name)}. Name an encoding, such as utf-8, cp1252, latin-1 or utf-16.")
    return name


def _join(value: Any, place: str, defaults: dict[str, Any]) -> Join:
    fields = as_object(value, place, required=("by", "take"), optional=("id", *_PLACES, *SHARED_KEYS))
    keys = converted({"id": fields["by"], **fields}, place, {"by": as_key, "id": as_key, "take": as_names})
    return Join(as_layout(fields, place, defaults), **keys)


def _where(value: Any, place: str) -> dict[str, Condition]:
    conditions = {}
    for column, item in entries_in(value, place):
        here = f"{place}.{column[:100]}"
        given = item if isinstance(item, dict) else {"in" if isinstance(item, list) else "eq": item}
        readers = dict.fromkeys(OPERATORS, _operand) | {"in": _operands}
        conditions[column] = converted(as_object(given, here, (), OPERATORS), here, readers)
        if not conditions[column]:
            raise TableError(f"{here} has no value. Give one, or a condition such as {{gte: 2017}}.")
    return conditions


def _missing_in(value: Any, place: str) -> dict[str, list[str]]:
    values = {}
    for column, item in entries_in(value, place):
        here = f"{place}.{column[:100]}"
        if item is None:
            raise TableError(f"{here} has no values. List those that stand for nothing, as in {{user_id: [0]}}.")
        values[column] = _operands(item if isinstance(item, list) else [item], here)
    return values


def _operand(value: Any, place: str) -> str:
    return str(value).lower() if isinstance(value, bool | float) else as_text(value, place)


def _operands(value: Any, place: str) -> list[str]:
    return [_operand(item, f"{place}[{index}]") for index, item in enumerate(as_list(value, place))]


def _zones(value: Any, place: str) -> dict[str, str]:
    zones = {name: as_text(offset, f"{place}.{name[:100]}") for name, offset in entries_in(value, place)}
    for name, offset in zones.items():
        if not OFFSET.fullmatch(offset):
            raise TableError(f'{place}.{name[:100]} is {quote(offset)}. Give an offset from UTC, such as "+05:30".')
    return zones


def _row_count(value: Any, place: str) -> int:
    if not re.fullmatch("[0-9]{1,3}", as_text(value, place)):
        raise TableError(f"{place} is {quote(value)}. Give a number of rows from 0 to 999.")
    return int(value)


def _separator(value: Any, place: str) -> str:
    text = as_text(value, place)
    mark = "\t" if text in ("tab", r"\t") else text
    if not (re.fullmatch(r"[^\w\"\r\n]{1,4}|\w", mark) and mark.isascii()):
        raise TableError(f'{place} is {quote(text)}. Give ASCII marks in quotes, such as ";" or "::", or the word tab.')
    return mark


SHARED_KEYS = {
    "format": one_of(FORMATS),
    "encoding": as_encoding,
    "separator": _separator,
    "quote": as_switch,
    "decimal": one_of([".", ","]),
    "dates": one_of(["day-first", "month-first"]),
    "time_unit": one_of(["seconds", "days"]),
    "zones": _zones,
    "missing": _operands,
    "short_rows": as_switch,
    "skip_rows": _row_count,
    "columns": as_names,
}
"""They may also stand at the top of a mapping, for all its tables."""
LAYOUT_KEYS = (*_PLACES, "join", *SHARED_KEYS)
