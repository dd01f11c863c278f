"""Each table's key, and the type of its rows."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations, permutations
from typing import Any, NamedTuple

from stencil_core.errors import quote
from stencil_tables.drafting.ends import edge_ends, has_own_id, is_own_id
from stencil_tables.drafting.overlaps import AGREEING, SETTLING, has_telling_values, holds_long_numbers, overlaps
from stencil_tables.drafting.profiles import Profile, distinct_share, words_of
from stencil_tables.drafting.shapes import (
    is_frame_index,
    is_mostly,
    is_variant_of,
)
from stencil_tables.drafting.tables import Table
from stencil_tables.drafting.things import is_descriptive
from stencil_tables.drafting.words import (
    ADDRESS_WORDS,
    CODE_WORDS,
    EVENTS,
    GOODS,
    LONG_CODE,
)
from stencil_tables.headers import column_key

_ANY_ROW = ("record", "row", "object", "unique", "internal", "sys", "sourced", "external", "primary")
_MOST_NOUNS = 3
_MOST_OF_A_PAIR = 3  # columns
_UNIT = re.compile(r"\([a-zA-Z]+\)$")  # as in `Size (bytes)`


@dataclass(frozen=True)
class Reference:
    columns: list[Profile]
    type: str
    why: str
    is_by_domain: bool = False
    """Whether it is no id, and all that tells of it is that other columns hold the same values."""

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
    restated: list[Profile] = field(default_factory=list)
    """Columns that only name again what a reference does."""

    @property
    def others(self) -> list[Profile]:
        """The columns that are neither its key nor references."""
        taken = [*self.key, *self.restated, *(column for reference in self.references for column in reference.columns)]
        return [column for column in self.table.columns if column not in taken]

    @property
    def naming(self) -> list[Profile]:
        """The columns that name what it refers to."""
        return [*(reference.columns[0] for reference in self.references), *self.restated]

    def refer(self, *references: Reference) -> None:
        """They are kept in the order of their columns."""
        self.references += references
        self.references.sort(key=lambda other: self.table.columns.index(other.columns[0]))

    def set_aside(self, restated: Profile) -> None:
        self.restated.append(restated)
        self.table.comments.append(
            f"{quote(restated.name)} is left out, since another column links to the same things."
        )
        if restated in (self.ends or ()) and len(self.references) < 2:
            self.ends = None


def written(columns: list[Profile]) -> Any:
    return [column.name for column in columns] if len(columns) != 1 else columns[0].name


def with_keys(tables: list[Table], target: str | None) -> list[Keyed]:
    table_types = {"_".join(table.nouns) for table in tables}
    referred = _referred_columns(tables)
    keyed = [_keyed(table, tables, table_types, referred) for table in tables]
    if target and len(keyed) == 1 and not keyed[0].ends and target not in (c.noun for c in tables[0].columns):
        keyed[0].type = target
    _name_by_files([one for one in keyed if len(one.key) == 1 and not one.table.is_in_database])
    _tell_types_apart([one for one in keyed if one.table.is_in_database])
    _join_twin_tables([one for one in keyed if len(one.key) == 1 and not one.table.sample.foreign_keys])
    return keyed


def _referred_columns(tables: list[Table]) -> set[Profile]:
    """Those in which no value repeats, and whose values another column repeats."""
    columns = [column for table in tables if not table.sample.foreign_keys for column in table.columns]
    telling = [column for column in columns if has_telling_values(column) or holds_long_numbers(column)]
    pairs = [(column, key) for column, key, share in overlaps(telling) if share >= SETTLING]
    # Serial numbers agree by chance, so they need the same name too.
    by_name = defaultdict(list)
    for column in columns:
        if column.holds_integers and (column.is_named_as_id or column.is_named_as_code) and column.noun:
            by_name[column_key(column.name)].append(column)
    namesakes = (pair for group in by_name.values() for pair in permutations(group, 2))
    pairs += [(column, key) for column, key in namesakes if is_unique(key) and _refers_to(column, key)]
    table_of = {column: table for table in tables for column in table.columns}
    return {
        key
        for column, key in pairs
        if column.has_repeats and is_unique(key) and not is_descriptive(key)
        if not (table_of[column] is table_of[key] and is_variant_of(column, key))
    }


def is_unique(column: Profile) -> bool:
    is_text_or_integer = column.kind in ("category", "text") or column.holds_integers
    return column.could_be_id and len(column.distinct) == column.count and is_text_or_integer


def _is_only_list(table: Table, tables: list[Table], referred: set[Profile]) -> bool:
    """Whether it alone lists the things that other rows name, as a table of admissions does with its `hadm_id`."""
    keys = [column for column in table.columns if column in referred and column.kind != "text"]
    is_listed_twice = any(_lists(other, key) for other in tables if other is not table for key in keys)
    return bool(keys) and len(table.columns) > _MOST_OF_A_PAIR and not is_listed_twice


def _lists(table: Table, key: Profile) -> bool:
    named_alike = (c for c in table.columns if c.noun == key.noun or (is_own_id(c, table) and key.noun in table.nouns))
    return any(is_unique(column) and key.share_among(column.distinct) >= SETTLING for column in named_alike)


def _keyed(table: Table, tables: list[Table], table_types: set[str], referred: set[Profile]) -> Keyed:
    declared = [column for name in table.sample.primary_key if (column := table.column(name))]
    is_listing = len(declared) == 1 or table.label or _is_only_list(table, tables, referred)
    ends = None if is_listing else edge_ends(table, table_types)
    if (
        ends
        and not EVENTS & set(table.nouns)
        and not any(end.is_named_as_id or end.noun in table_types for end in ends)
    ):
        ends = None if _shared_pair(table, [one for one in tables if has_own_id(one)]) else ends
    key = declared or ([] if ends else _guessed_key(table, tables, referred))
    return Keyed(table, key, _type_name(table, key), ends)


def _type_name(table: Table, key: list[Profile]) -> str:
    """An export's long name, such as `crm-exports-all-contacts`, has one plural that says what it lists."""
    if table.is_in_database and table.nouns:
        # A long name, such as `wp_wc_customer_lookup`, has the word that its key has.
        is_long = len(table.nouns) > _MOST_NOUNS and len(key) == 1 and key[0].noun in table.nouns
        return key[0].noun if is_long else "_".join(table.nouns)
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


def _name_by_files(tables: list[Keyed]) -> None:
    """Where files that have nothing else in common all call their key alike, that word names no type."""
    for first, second in combinations(tables, 2):
        word = first.key[0].noun
        if word == second.key[0].noun and _are_unrelated(first, second):
            for one in first, second:
                if one.type == word and word not in one.table.nouns:
                    one.type = "_".join(one.table.nouns)


def _are_unrelated(first: Keyed, second: Keyed) -> bool:
    """By their names, their columns and their ids."""
    one, other = first.table, second.table
    if not all(table.nouns and table.sample.is_whole and not table.label for table in (one, other)):
        return False
    shared = {column.name for column in one.columns} & {column.name for column in other.columns}
    are_unlike = set(one.nouns).isdisjoint(other.nouns) and 2 * len(shared) <= len(one.columns)
    return are_unlike and not first.key[0].share_among(second.key[0].distinct)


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
        fewer, more = sorted([ids.share_among(others.distinct), others.share_among(ids.distinct)])
        if is_telling and fewer >= AGREEING and more >= SETTLING:
            second.type = first.type


class _Signs(NamedTuple):
    """That a column is its table's key, the strongest first."""

    is_own_id: bool
    is_referred: bool
    is_named_as_id: bool
    is_shared_serial: bool
    is_address: bool
    is_leading_code: bool


def _guessed_key(table: Table, tables: list[Table], referred: set[Profile]) -> list[Profile]:
    columns = table.columns
    if table.label and len(columns) == 1:
        return columns
    signs = {column: _signs_of(column, table, tables, referred) for column in columns}

    def is_measure(column: Profile) -> bool:
        return column.kind == "number" and not (any(signs[column]) or (column is columns[0] and column.holds_integers))

    candidates = [c for c in columns if signs[c].is_own_id or (c.could_be_id and not is_measure(c))]
    best = max(candidates, key=signs.__getitem__, default=None)
    if best is None:
        return _shared_pair(table, tables)
    found = signs[best]
    if found.is_own_id or found.is_referred or found.is_named_as_id or found.is_shared_serial:
        return [best]
    # A late column that is only nearly distinct, such as a mutation's code, would merge rows.
    is_safe = is_unique(best) or any(found) or best in columns[:2] or best.last_word in ("name", "title")
    return _shared_pair(table, tables) or ([best] if is_safe else [])


def _signs_of(column: Profile, table: Table, tables: list[Table], referred: set[Profile]) -> _Signs:
    ids = [c for c in table.columns if (c.is_named_as_id or c.is_named_as_code) and is_unique(c)]
    has_unique_key = bool(ids or referred.intersection(table.columns))
    is_first = column is table.columns[0]
    is_serial = column.holds_integers and len(column.distinct) == column.rows and not is_frame_index(column)
    is_serial &= not _UNIT.search(column.name)
    namesakes = [found for other in tables if other is not table and (found := other.column(column.name))]
    return _Signs(
        is_own_id=is_own_id(column, table) and (column.could_be_id or not has_unique_key),
        is_referred=column in referred and column.count == column.rows and (column in ids or not ids),
        is_named_as_id=column.is_named_as_id,
        is_shared_serial=is_serial and any(is_first or _refers_to(namesake, column) for namesake in namesakes),
        is_address=column.last_word in ADDRESS_WORDS or (is_serial and column.noun in CODE_WORDS),
        is_leading_code=is_first and column.kind != "number" and is_unique(column) and is_mostly(column, LONG_CODE),
    )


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
