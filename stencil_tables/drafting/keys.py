"""Each table's key, and the columns that refer to other tables: as declared, or else by names and shared values."""

import re
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stencil_core.errors import listing, quote
from stencil_tables.columns import flags, matches
from stencil_tables.drafting.ends import (
    FEW_VALUES,
    FEWEST_TELLING,
    edge_ends,
    has_own_id,
    is_own_id,
    names_actor,
    names_goods,
)
from stencil_tables.drafting.profiles import Profile, distinct_share, nouns_of, words_of
from stencil_tables.drafting.shapes import is_frame_index, tells_when
from stencil_tables.drafting.tables import Table
from stencil_tables.drafting.words import (
    ACTORS_ROLES,
    ADDRESS_WORDS,
    CODE_WORDS,
    END_WORDS,
    EVENTS,
    GOODS,
    NOBODY,
    PARENT_WORDS,
    is_actor,
)
from stencil_tables.headers import column_key

AGREEING, SETTLING = 0.5, 0.9
"""Shares of a column's values that are another's: enough beside a fitting name, and enough with none."""
_ANY_ROW = ("record", "row", "object", "unique", "internal")
_MOST_NOUNS = 3
_SPARSE = 10
_SOME_LISTED = 0.1
_UNIT = re.compile(r"\([a-zA-Z]+\)$")  # as in `Size (bytes)`


@dataclass(frozen=True)
class Reference:
    columns: list[Profile]
    type: str
    why: str

    @property
    def key(self) -> Any:
        return written(self.columns)


@dataclass(eq=False)
class Keyed:
    table: Table
    key: list[Profile]
    type: str
    ends: tuple[Profile, Profile] | None
    """Where it has no key of its own, the two columns that look like an edge's ends."""
    references: list[Reference] = field(default_factory=list)
    alias: Profile | None = None
    fallback_name: list[Profile] = field(default_factory=list)

    @property
    def others(self) -> list[Profile]:
        """The columns that are neither its key nor references."""
        taken = [*self.key, *(column for reference in self.references for column in reference.columns)]
        return [column for column in self.table.columns if column not in taken]


def written(columns: list[Profile]) -> Any:
    return [column.name for column in columns] if len(columns) != 1 else columns[0].name


def with_keys(tables: list[Table], target: str | None) -> list[Keyed]:
    table_types = {"_".join(table.nouns) for table in tables}
    keyed = [_keyed(table, tables, table_types) for table in tables]
    if target and len(keyed) == 1 and not keyed[0].ends and target not in (c.noun for c in tables[0].columns):
        keyed[0].type = target
    _tell_types_apart([one for one in keyed if one.table.is_in_database])
    _join_twin_tables([one for one in keyed if len(one.key) == 1 and not one.table.sample.foreign_keys])
    for one in keyed:
        one.references += _declared(one, keyed)
    parents = [one for one in keyed if one.key and not one.ends]
    for one in keyed:
        one.references += [found for parent in parents if (found := _of_several_columns(one, parent))]
        key_parts = one.key if len(one.key) > 1 else []
        for column in one.others + key_parts:
            is_taken = any(column in reference.columns for reference in one.references)
            if not is_taken and (found := _inferred(one, column, [p for p in parents if len(p.key) == 1])):
                one.references.append(found)
        one.references.sort(key=lambda reference: one.table.columns.index(reference.columns[0]))
    return keyed


def _keyed(table: Table, tables: list[Table], table_types: set[str]) -> Keyed:
    declared = [column for name in table.sample.primary_key if (column := table.column(name))]
    ends = None if len(declared) == 1 or table.label else edge_ends(table, table_types)
    if (
        ends
        and not EVENTS & set(table.nouns)
        and not any(end.is_named_as_id or end.noun in table_types for end in ends)
    ):
        ends = None if _shared_pair(table, [one for one in tables if has_own_id(one)]) else ends
    key = declared or ([] if ends else _guessed_key(table, tables))
    return Keyed(table, key, _type_name(table, key), ends)


def _type_name(table: Table, key: list[Profile]) -> str:
    """An export's long name, such as `crm-exports-all-contacts`, has one plural that says what it lists."""
    if table.is_in_database and table.nouns:
        return "_".join(table.nouns)
    by_key = key[0].noun if len(key) == 1 and key[0].is_named_as_id else ""
    if by_key and not (by_key in _ANY_ROW and table.nouns):
        return by_key
    stem, _, last = key[0].noun.rpartition("_") if len(key) == 1 else ("", "", "")
    if stem in GOODS and last in ADDRESS_WORDS:  # `Track URI`
        return stem
    if len(key) == 1 and key[0].noun in table.nouns:  # `Employee #` in an `Employee Roster Report`
        return key[0].noun
    plurals = set(table.nouns) - set(words_of(table.title)) - {"export", "report"}
    if len(table.nouns) > _MOST_NOUNS and len(plurals) == 1:
        return plurals.pop()
    return "_".join(table.nouns) or "node"


def _tell_types_apart(tables: list[Keyed]) -> None:
    """Files of one name hold one type. In a database, `user` and `user_data` each number their own rows."""
    for first, second in combinations(tables, 2):
        if first.type == second.type and first.table.title != second.table.title:
            max(second, first, key=lambda one: len(one.table.title)).type = ""
    for one in tables:
        one.type = one.type or one.table.title


def _join_twin_tables(tables: list[Keyed]) -> None:
    """Two with one key and the same ids describe the same things. Serial numbers would agree by chance."""
    for first, second in combinations(tables, 2):
        ids, others = first.key[0], second.key[0]
        is_telling = column_key(ids.name) == column_key(others.name) and not ids.holds_integers
        if is_telling and min(ids.share_among(others.distinct), others.share_among(ids.distinct)) >= SETTLING:
            second.type = first.type


def _guessed_key(table: Table, tables: list[Table]) -> list[Profile]:
    columns = table.columns
    if table.label and len(columns) == 1:
        return columns

    def rank(column: Profile) -> tuple[bool, ...]:
        is_serial = column.holds_integers and len(column.distinct) == column.rows and not is_frame_index(column)
        is_serial &= not _UNIT.search(column.name)
        namesakes = [found for other in tables if other is not table and (found := other.column(column.name))]
        is_referred = any(column is columns[0] or _refers_to(namesake, column) for namesake in namesakes)
        return (
            is_own_id(column, table),
            column.is_named_as_id,
            is_serial and is_referred,
            column.last_word in ADDRESS_WORDS or (is_serial and column.noun in CODE_WORDS),
        )

    def is_measure(column: Profile) -> bool:
        return column.kind == "number" and not (any(rank(column)) or (column is columns[0] and column.holds_integers))

    best = max((c for c in columns if rank(c)[0] or (c.could_be_id and not is_measure(c))), key=rank, default=None)
    if best and any(rank(best)[:3]):
        return [best]
    return _shared_pair(table, tables) or ([best] if best else [])


def _refers_to(column: Profile, key: Profile) -> bool:
    return column.has_repeats and column.share_among(key.distinct) >= SETTLING


def _shared_pair(table: Table, tables: list[Table]) -> list[Profile]:
    """Its first two columns, if they tell its rows apart only together, and another table repeats them."""
    first = table.columns[:2]
    if len(first) < 2 or not all(c.has_repeats and c.count == c.rows and c.kind != "list" for c in first):
        return []
    others = ([column for part in first if (column := other.column(part.name))] for other in tables)
    is_repeated = any(len(pair) == 2 and distinct_share(pair) < 1 for pair in others)
    return first if distinct_share(first) == 1 and is_repeated else []


def _declared(one: Keyed, keyed: list[Keyed]) -> list[Reference]:
    found, unread = [], []
    for foreign in one.table.sample.foreign_keys:
        beside = (other for other in keyed if other.table.layout["file"] == one.table.layout["file"])
        parent = next((other for other in beside if other.table.title.lower() == foreign.table.lower()), None)
        columns = [column for name in foreign.columns if (column := one.table.column(name))]
        if len(columns) < len(foreign.columns):
            continue
        if parent is None:
            unread.append(Reference(columns, "_".join(nouns_of(foreign.table)), "whose own table is not read"))
            continue
        referred = [parent.table.column(name) for name in foreign.referred] or [*parent.key]
        if set(referred) == set(parent.key):
            columns = [columns[referred.index(part)] for part in parent.key]
        elif (
            len(referred) == 1
            and referred[0]
            and parent.alias in (None, referred[0])
            and not referred[0].holds_integers
        ):
            parent.alias = referred[0]
        else:
            one.table.comments.append(
                f"Unsure: {listing(foreign.columns)} refers to {quote(foreign.table)}, but not to its key. "
                "Link them by a 'join'."
            )
            continue
        if columns == one.key and parent is not one:
            one.type = parent.type  # it adds columns to that table's rows
        else:
            found.append(Reference(columns, parent.type, "as declared"))
    # Postgres repeats a key for each partition of the table that it refers to.
    return found + [new for new in unread if new.type and all(new.columns != old.columns for old in found)]


def _of_several_columns(one: Keyed, parent: Keyed) -> Reference | None:
    columns = [column for part in parent.key if (column := one.table.column(part.name)) in (*one.others, *one.key)]
    is_linked = any(reference.type == parent.type for reference in one.references)
    if 1 < len(columns) == len(parent.key) and one.type != parent.type and not is_linked:
        return Reference([column for column in columns if column], parent.type, "by their names")
    return None


def _inferred(one: Keyed, column: Profile, parents: list[Keyed]) -> Reference | None:
    if column.kind in ("vector", "date"):
        return None
    ids = {p.type: pa.concat_arrays([q.key[0].distinct for q in parents if q.type == p.type]) for p in parents}
    shares = {kind: _share_listed(column, values) for kind, values in ids.items()}
    is_partly_seen = {p.type for p in parents if not p.table.sample.is_whole}
    for parent in sorted(parents, key=lambda parent: -len(parent.type)):
        is_possible = column.holds_integers == parent.key[0].holds_integers and parent.type in is_partly_seen
        agrees = shares[parent.type] >= AGREEING
        if _is_named_after(column, parent, one) and (agrees or is_possible or _is_exact(column, parent)):
            return Reference([column], parent.type, "by its name and values" if agrees else "by its name")
    # Tables often share a prefix that their keys leave out, as `wp_posts` and `post_id` do.
    suffix = f"_{column.noun.rpartition('_')[2]}"
    prefixed = [kind for kind, share in shares.items() if kind.endswith(suffix) and share >= SETTLING]
    if column.is_named_as_id and len(prefixed) == 1 and prefixed[0] != one.type:
        return Reference([column], prefixed[0], "by its name and values")
    if names_parent(column) and shares.get(one.type, 0) >= SETTLING:
        return Reference([column], one.type, "by its name and values")
    # An extract may list few of a user's friends, and ids with letters do not agree by chance.
    least = _SOME_LISTED if column.kind == "list" and not column.holds_integers else SETTLING
    actors = [kind for kind, share in shares.items() if is_actor(kind) and share >= least]
    if _names_role(column) and len(actors) == 1:
        return Reference([column], actors[0], "by its name and values")
    return _by_long_numbers(one, column, ids) or _by_values(one, column, shares)


def _names_role(column: Profile) -> bool:
    """As `owner_id` and `post_author` do. `followers` is a count."""
    role = column.noun.rpartition("_")[2]
    is_singular = column.last_word == role and role != "following"
    return role in ACTORS_ROLES and (column.is_named_as_id or column.kind == "list" or is_singular)


def _share_listed(column: Profile, ids: pa.Array) -> float:
    """A value for nobody is in no table, so it does not count against the others."""
    named = column.distinct.filter(~matches(column.distinct, f"{NOBODY}|^0+$"))
    share = float(flags(pc.is_in(named, ids)).mean()) if len(named) > 1 else 0
    return max(share, column.share_among(ids))


def _by_long_numbers(one: Keyed, column: Profile, ids: dict[str, pa.Array]) -> Reference | None:
    """A count may be among ids that start at 1, but hardly among a few that start at 100200."""
    is_named_otherwise = names_actor(column) or names_goods(column)
    if is_named_otherwise or not column.holds_integers or len(column.distinct) <= FEW_VALUES or tells_when(column):
        return None
    lowest = column.numbers[column.numbers > 0].min(initial=np.inf)
    fitting = [
        kind
        for kind, values in ids.items()
        if (kind != one.type or column.is_named_as_id)
        and lowest >= _SPARSE * len(values)
        and _share_listed(column, values) >= SETTLING
    ]
    return Reference([column], fitting[0], "by its values") if len(fitting) == 1 else None


def _by_values(one: Keyed, column: Profile, shares: dict[str, float]) -> Reference | None:
    """`shares` has, for each type, how many of the column's values are its ids."""
    is_end = bool(column.words & END_WORDS) and column in (one.ends or ())
    fitting = [kind for kind, share in shares.items() if share >= (AGREEING if is_end else SETTLING)]
    # Small integers are among any table's ids by chance, so a count or an age must not be taken for a key.
    is_telling = is_end or (column.is_named_as_id if column.holds_integers else column.kind != "number")
    if not is_telling:
        return None
    if len(fitting) == 1 and (is_end or (not column.holds_integers and len(column.distinct) >= FEWEST_TELLING)):
        return Reference([column], fitting[0], "by its values")
    if set(fitting) - {one.type} and column.is_named_as_id and not one.ends:
        one.table.comments.append(
            f"Unsure of {quote(column.name)}: its name fits no table, and its values could be ids of "
            f"{listing(fitting)}. If it is one of those, give its link that type."
        )
    return None


def names_parent(column: Profile) -> bool:
    """`reports_to` does, but `replies` and `previous_orders` are counts."""
    is_count = column.holds_integers and (column.last_word.endswith("s") or column.words & {"count", "num", "n"})
    return bool(column.words & PARENT_WORDS) and (column.is_named_as_id or not is_count)


def _is_exact(column: Profile, parent: Keyed) -> bool:
    return column.noun == parent.type and column.holds_integers == parent.key[0].holds_integers


def _is_named_after(column: Profile, parent: Keyed, one: Keyed) -> bool:
    name, key = column_key(column.name), parent.key[0]
    if parent.type == one.type and not (column.is_named_as_id or names_parent(column) or one.ends):
        return False  # `movie_title` is no link to a movie
    is_same_name = name == column_key(key.name) and bool(key.noun) and parent.type != one.type
    nouns = [
        word for word in column.noun.split("_") if word not in END_WORDS | {"code", "no", "nr", "number", "ref", "fk"}
    ]
    is_called = f"_{'_'.join(nouns)}".endswith(f"_{parent.type}") and words_of(column.name)[:1] not in (
        ["num"],
        ["n"],
        ["total"],
    )
    return is_same_name or is_called or name.endswith(column_key(f"{parent.type}id"))
