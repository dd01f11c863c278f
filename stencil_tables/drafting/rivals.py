"""Looks in the values for other readings of a table than the one that was drafted.

Keys between tables settle what their rows are. A flat export has none, so there the draft is a guess, and the columns
that it leaves unexplained show where it may be wrong.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from stencil_core.errors import listing, quote
from stencil_tables.columns import flags, matches
from stencil_tables.drafting.ends import has_own_id
from stencil_tables.drafting.noise import gives_away, why_noise
from stencil_tables.drafting.overlaps import has_telling_values
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.shapes import (
    FEW_VALUES,
    FEWEST_TELLING,
    are_synonyms,
    is_as_full,
    is_copy_of,
    is_settled_by,
    tells_when,
)
from stencil_tables.drafting.tables import Table, table_of
from stencil_tables.drafting.things import may_name_things
from stencil_tables.drafting.words import A_CONTACT, AN_ID, PLACES, REGIONS
from stencil_tables.mapping import EdgeTable, Key, Mapping, NodeTable

Entries: TypeAlias = list[NodeTable | EdgeTable]
Types: TypeAlias = dict[Profile, str]
"""The columns that name nodes, with their types."""

_LEAST_OVERLAP = 0.5
_LEAST_FILL = 0.8  # of the numbers in a column's range
_WIDE = 8  # columns
_MANY_KINDS = 12
_MAY_BE_KEYS = (AN_ID, A_CONTACT)


def doubts_about_readings(mapping: Mapping, tables: list[Table]) -> Iterator[str]:
    entries_of: dict[Table, Entries] = defaultdict(list)
    for entry in mapping.tables:
        entries_of[table_of(entry.layout, tables)].append(entry)
    types_of = {table: _types_of(table, entries) for table, entries in entries_of.items()}
    titles = {column: table.title for table in entries_of for column in table.columns}
    for table, types in types_of.items():
        # Where rows are divided by the table that they refer to, a whole column says nothing of one type.
        is_divided = any(name.endswith("type") for entry in entries_of[table] for name in entry.layout.where)
        if table.sample.foreign_keys or is_divided:
            continue
        elsewhere = {c: kind for other, theirs in types_of.items() if other is not table for c, kind in theirs.items()}
        yield from _about_shared_values(table, types, elsewhere, titles)
        yield from _about_one_thing_twice(types)
        yield from _about_dropped_keys(table, types)
        entry = entries_of[table][0]
        yield from _about_key(table, entry)
        if set(types.values()).isdisjoint(elsewhere.values()):
            doubts = [*_about_own_rows(table, entry, types), *_about_flat_table(table, entry, types)]
            yield from doubts or _about_wide_table(table, types)
        elif isinstance(entry, NodeTable):
            rivals = _rivals(_unexplained(table, entry, types), types)
            yield from _about_unlinked(list(filter(_has_many_kinds, rivals)))


def _types_of(table: Table, entries: Entries) -> Types:
    named = []
    for entry in entries:
        if isinstance(entry, NodeTable):
            named += [(entry.id, entry.type), (entry.alias, entry.type)]
            named += [(key, link.type) for link in entry.links for key in link.columns]
        else:
            named += [(entry.source, entry.source_types[0]), (entry.target, entry.target_types[0])]
    columns = ((table.column(key), kind) for key, kind in named if isinstance(key, str))
    return {column: kind for column, kind in columns if column}


def _about_shared_values(table: Table, types: Types, elsewhere: Types, titles: dict[Profile, str]) -> Iterator[str]:
    """A column that holds another's ids names the same things, whatever it is called."""
    told: set[frozenset[Profile]] = set()
    for column in filter(has_telling_values, table.columns):
        if table.label and gives_away(column, table.label):
            continue
        if column not in types and any(are_synonyms(column, key) or is_copy_of(column, key) for key in types):
            continue
        for other, kind in (types | elsewhere).items():
            if other is column or kind == types.get(column) or frozenset([column, other]) in told:
                continue
            place = quote(other.name) if other in types else f"{quote(other.name)} of {quote(titles[other])}"
            if (share := column.share_among(other.distinct)) >= _LEAST_OVERLAP and has_telling_values(other):
                told.add(frozenset([column, other]))
                role = f"the type {quote(types[column])}" if column in types else "no link"
                yield (
                    f"Unsure of {quote(column.name)}: it is {role}, but {share:.0%} of its values are also in "
                    f"{place}. If both name the same things, link it to the type {quote(kind)}."
                )
                break
            if column not in types and column.could_be_id and _names_some_of(other, column):
                yield (
                    f"Unsure of {place}: it is the type {quote(kind)}, but many of its values are in "
                    f"{quote(column.name)} of {quote(table.title)}. If it names those rows, link it to them."
                )
                break
            if column not in types and _lists_values_of(column, other):
                yield (
                    f"Unsure of {quote(column.name)}: it is no link, but it lists values of {place}. If "
                    f"they name the same things, link it to the type {quote(kind)}, and 'split' it at commas."
                )
                break


def _names_some_of(link: Profile, key: Profile) -> bool:
    """As a comment's parent does, which may be another comment or the post."""
    return link.has_repeats and has_telling_values(link) and link.share_among(key.distinct) >= _LEAST_OVERLAP


def _lists_values_of(column: Profile, other: Profile) -> bool:
    if column.kind not in ("category", "text") or not matches(column.distinct, ",").any():
        return False
    items = pc.utf8_trim_whitespace(pc.split_pattern(column.distinct, ",").flatten()).unique()
    return bool(flags(pc.is_in(items, other.distinct)).mean() >= _LEAST_OVERLAP) and has_telling_values(other)


def _about_one_thing_twice(types: Types) -> Iterator[str]:
    for first, second in combinations(types, 2):
        are_many = min(len(first.distinct), len(second.distinct)) > FEWEST_TELLING
        are_beside = (first.column.filled & second.column.filled).sum() > FEWEST_TELLING
        if (
            types[first] != types[second]
            and are_many
            and are_beside
            and is_settled_by(first, second)
            and is_settled_by(second, first)
        ):
            yield (
                f"Unsure of {listing([first.name, second.name])}: they are two types, but each value of one always "
                "comes with the same value of the other. If they name one thing twice, remove one."
            )


def _about_dropped_keys(table: Table, types: Types) -> Iterator[str]:
    """A column is taken for noise by its name or its form. Yet what many rows share may be what joins them."""
    unused = [c for c in table.columns if c not in types and why_noise(c) in _MAY_BE_KEYS and c.kind != "date"]
    unused = [column for column in unused if not (table.label and gives_away(column, table.label))]
    shared = [c for c in unused if FEW_VALUES < len(c.distinct) <= c.count / 2 and not c.words & PLACES]
    if names := [column.name for column in shared if not any(_is_explained_by(column, key) for key in types)]:
        yield (
            f"Unsure of {listing(names)} in {quote(table.title)}: it is left out, though many rows share each of its "
            "values. If it names things, link to them."
        )


def _is_explained_by(column: Profile, key: Profile) -> bool:
    return is_as_full(key, column) and is_settled_by(column, key)


def _about_own_rows(table: Table, entry: NodeTable | EdgeTable, types: Types) -> Iterator[str]:
    """Serial numbers overlap by chance, but an id with no table of its own may well name this table's rows."""
    keys = [column for column in table.columns if column.is_named_as_id and len(column.distinct) == column.rows]
    if not keys or not keys[0].holds_integers:
        return
    own_type = entry.type if isinstance(entry, NodeTable) else None
    ids = [column for column in table.columns if column.is_named_as_id and column is not keys[0]]
    others = [column for column in ids if column not in types or types[column] != own_type]
    # Another type's own numbers would run from its first without a gap.
    pointing = [c.name for c in others if c.share_among(keys[0].distinct) == 1 and _has_gaps(c)]
    if pointing:
        yield (
            f"Unsure of {listing(pointing)}: its values are all in {quote(keys[0].name)}. If it names other rows of "
            f"this table, give the table a 'type' with that 'id', and link the column to that type."
        )


def _has_gaps(column: Profile) -> bool:
    return len(column.numbers) > 0 and bool(len(column.distinct) < _LEAST_FILL * np.ptp(column.numbers))


def _about_key(table: Table, entry: NodeTable | EdgeTable) -> Iterator[str]:
    key = table.column(entry.id) if isinstance(entry, NodeTable) and isinstance(entry.id, str) else None
    if key and key.kind != "list" and not key.could_be_id and not (table.label and len(table.columns) == 1):
        yield (
            f"Unsure of the id {quote(key.name)}: the {key.rows:,} rows that were looked at have only "
            f"{len(key.distinct):,} values of it. If each row is a thing of its own, choose another 'id'."
        )
    if key is None or key.kind != "number" or key.is_named_as_id or key.is_named_as_code or table.sample.primary_key:
        return
    if not (np.diff(key.numbers) > 0).all():
        yield f"Unsure of the id {quote(key.name)}: its numbers differ from row to row, but they may be amounts."


def _about_wide_table(table: Table, types: Types) -> Iterator[str]:
    """Such drafts are often wrong in ways that no value shows."""
    if len(table.columns) >= _WIDE and types and not has_own_id(table):
        yield (
            f"Unsure of {quote(table.title)}: no other table says what its rows are. Of its {len(table.columns)} "
            f"columns, only {listing([column.name for column in types])} name nodes. Check that none is missing."
        )


def _unexplained(table: Table, entry: NodeTable | EdgeTable, types: Types) -> list[Profile]:
    has_role: set[Key | None] = {entry.time, *entry.layout.where}
    has_role |= {entry.name} if isinstance(entry, NodeTable) else {entry.relation_column, entry.weight}
    others = [column for column in table.columns if column not in types and column.name not in has_role]
    return [c for c in others if not why_noise(c) and not (table.label and gives_away(c, table.label))]


def _rivals(others: list[Profile], types: Types) -> list[Profile]:
    return [c for c in others if may_name_things(c) and not any(is_settled_by(c, key) for key in types)]


def _has_many_kinds(column: Profile) -> bool:
    """A city or a country serves as well as a feature."""
    is_many = len(column.distinct) > _MANY_KINDS and column.is_spread
    return is_many and column.kind in ("category", "number") and column.last_word not in REGIONS


def _about_unlinked(rivals: list[Profile]) -> Iterator[str]:
    if rivals:
        yield (
            f"Unsure of {listing([column.name for column in rivals])}: rows share their values, but are not linked by "
            "them. If one names things, such as people or places, put it under 'links'."
        )


def _about_flat_table(table: Table, entry: NodeTable | EdgeTable, types: Types) -> Iterator[str]:
    others = _unexplained(table, entry, types)
    columns = _rivals(others, types)
    rivals = [column.name for column in columns]
    if isinstance(entry, NodeTable):
        yield from _about_unlinked(columns)
        linked = [column.name for column, kind in types.items() if column.has_repeats and kind != entry.type]
        is_known = entry.name or any(c.is_named_as_id for c in types if c.name == entry.id)
        if len(linked + rivals) > 1 and not is_known and any(_is_moment(column) for column in table.columns):
            yield (
                f"Unsure whether each row of {quote(table.title)} is a thing. If it is an event that joins two of "
                f"{listing(linked + rivals)}, make those the 'source' and the 'target' of a table of edges."
            )
        return

    if rivals:
        yield (
            f"Unsure of what the rows of {quote(table.title)} join: {listing(rivals)} may name things too. If so, "
            "make one a 'source' or a 'target'."
        )
    if texts := [c.name for c in others if c.kind == "text" and c.could_be_id]:
        yield (
            f"Unsure whether each row of {quote(table.title)} is an event, since it has a text of its own in "
            f"{listing(texts)}. If it is a thing, give the table a 'type', with 'links' and 'features'."
        )


def _is_moment(column: Profile) -> bool:
    return column.kind == "date" or tells_when(column)
