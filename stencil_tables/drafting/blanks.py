"""Values that stand for nothing in one column: an id such as 0, or an odd cell among numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stencil_core.errors import listing, quote
from stencil_tables.cells.keys import as_integers
from stencil_tables.columns import flags, matches
from stencil_tables.drafting.ends import names_goods
from stencil_tables.drafting.keys import Keyed, Reference
from stencil_tables.drafting.noise import is_readable, why_noise
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.tables import Table
from stencil_tables.drafting.words import MONEY_WORDS, NOBODY, QUANTITY_WORDS, WEIGHT_WORDS
from stencil_tables.sources.rows import without_values

_NOBODY_UNLESS_LISTED = r"^(0+|9{3,}|-\d+)$"
_ORDINARY_CELLS = (r"\d", r"^[+-]?[\d.,]+$")
_ODD_SHARE, _MOST_ODD_VALUES, _ROWS_FOR_TWO = 0.02, 5, 20
_MOST_MARKS, _MOST_CLASSES = 2, 20


def blank_placeholders(one: Keyed, keyed: list[Keyed]) -> None:
    """An id for nobody would become a node, and join all the rows that have it."""
    referred = {r.columns[0]: r.type for r in one.references if len(r.columns) == 1}
    loose = [column for column in one.others if column.is_named_as_id or column in (one.ends or ())]
    for column in (*referred, *loose):
        if column.kind == "list":
            continue
        parents = [other for other in keyed if other.type == referred.get(column) and len(other.key) == 1]
        if parents:
            _blank_ids(one.table, column, _unlisted_placeholders(column, parents))
        else:
            blank_plain_placeholders(one.table, column)


def _blank_ids(table: Table, column: Profile, values: list[str]) -> None:
    if values:
        _add_missing(table, column, values)
        table.comments.append(f"In {quote(column.name)}, {listing(values)} is not an id, and gives no link.")


def _unlisted_placeholders(column: Profile, parents: list[Keyed]) -> list[str]:
    listed = pa.concat_arrays([ids.distinct for parent in parents for ids in (parent.key[0], parent.alias) if ids])
    named = as_integers(column.distinct)
    unlisted = named.filter(pc.invert(pc.is_in(named, as_integers(listed))))
    if len(unlisted) == len(named):
        return []
    is_nobody = matches(unlisted, NOBODY)
    if matches(listed, r"\d").all():
        is_nobody |= ~matches(unlisted, r"\d")
    if all(parent.table.sample.is_whole for parent in parents):
        is_nobody |= matches(unlisted, _NOBODY_UNLESS_LISTED)
    elif all(parent.key[0].holds_integers and (np.diff(parent.key[0].numbers) > 0).all() for parent in parents):
        is_nobody |= matches(unlisted, r"^0$")  # it would have come first
    # Among many ids that the table lacks, 999 is just one more.
    if np.count_nonzero(~is_nobody) > _MOST_ODD_VALUES:
        is_nobody &= ~matches(unlisted, r"^9+$")
    return sorted(unlisted.filter(is_nobody).to_pylist()) if is_nobody.sum() <= _MOST_ODD_VALUES else []


def blank_plain_placeholders(table: Table, column: Profile) -> None:
    """With no table to ask, 0 may be a first id. A lone -1 or `Unassigned` is none, except among other words."""
    is_nobody = matches(column.distinct, NOBODY)
    others = column.distinct.filter(~is_nobody)
    is_lone = np.count_nonzero(matches(column.distinct, r"^-\d")) <= 1
    # `Unknown` may be a film, and `guest` a keyword.
    if names_goods(column) or matches(others, r"^\p{Ll}+$").all():
        is_nobody &= matches(others, r"\d").all() or ~matches(column.distinct, r"^\pL")
    if is_lone and len(others) > _MOST_ODD_VALUES and column.kind != "list":
        _blank_ids(table, column, sorted(column.distinct.filter(is_nobody).to_pylist()))


def measures_of(one: Keyed, parties: list[Reference]) -> list[Profile]:
    """The columns that must stay numbers or dates. An event's other columns may as well be kept as text."""
    others = [c for c in one.others if c is not one.alias and not any(c in party.columns for party in parties)]
    if not parties or len(others) == 1:
        return others
    return [c for c in others if c.kind == "date" or c.words & (WEIGHT_WORDS | QUANTITY_WORDS | MONEY_WORDS)]


def blank_odd_cells(table: Table, columns: list[Profile]) -> None:
    """A slip among numbers or dates is one gap, and does not change what the whole column is."""
    for column in columns:
        is_amount = column.kind in ("number", "date") and not (column.is_named_as_id or column.is_named_as_code)
        if not is_amount or is_readable(column) or why_noise(column):
            continue
        most_cells = max(1 + (column.count >= _ROWS_FOR_TWO), _ODD_SHARE * column.count)
        for pattern in _ORDINARY_CELLS:
            odd = column.distinct.filter(~matches(column.distinct, pattern))
            is_rare = len(odd) <= _MOST_ODD_VALUES and flags(pc.is_in(column.values, odd)).sum() <= most_cells
            if not (is_rare or _are_marks_for_gaps(odd, column)):
                continue
            values = sorted(odd.to_pylist())
            mended = Profile.of(without_values(column.column, values)).named(column.name)
            if mended.kind == column.kind and is_readable(mended):
                table.columns[table.columns.index(column)] = mended
                _add_missing(table, column, values)
                table.comments.append(
                    f"Unsure of {quote(column.name)}: it holds {column.kind}s, so {listing(values)} counts as missing."
                )
                break


def _are_marks_for_gaps(odd: pa.Array, column: Profile) -> bool:
    """A word or two, such as `absent`, among too many different values for a category."""
    return len(odd) <= _MOST_MARKS and len(column.distinct) > _MOST_CLASSES and not matches(odd, r"\d").any()


def _add_missing(table: Table, column: Profile, values: list[str]) -> None:
    table.layout["missing_in"] = table.layout.get("missing_in", {}) | {column.name: values}
