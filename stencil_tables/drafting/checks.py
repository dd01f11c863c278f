"""Tests a draft against the sampled rows, and says where it may be wrong."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from stencil_core.errors import listing, quote
from stencil_tables.columns import TEXT, all_match, matches
from stencil_tables.drafting.ends import hardly_repeats, names_few_kinds
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.shapes import FEW_VALUES
from stencil_tables.drafting.tables import Table, table_of
from stencil_tables.drafting.words import MOMENT_WORDS
from stencil_tables.mapping import EdgeTable, Mapping, NodeTable

_HUB_SHARE, _HUB_LEAD = 0.2, 3
_FEWEST_LISTED, _FEWEST_LINKED = 0.5, 0.75
_ROWS_UNDER_A_HEADER = 10
_RARE_SEPARATORS = "$^~#!"
_WITH_A_YEAR = r"\b(19|20)\d\d\b"
_LIKE_NOBODY = ("0", "999", "9999", "99999", "999999")


def doubts_about_draft(mapping: Mapping, tables: list[Table]) -> list[str]:
    listed = _listed_ids(mapping, tables)
    naming = {pair for entry in mapping.tables for pair in _naming_columns(entry, table_of(entry.layout, tables))}
    uses = Counter(node_type for node_type, _ in naming)
    doubts: list[str | None] = []
    for entry in mapping.tables:
        table = table_of(entry.layout, tables)
        for node_type, column in _naming_columns(entry, table):
            if node_type not in listed:
                is_end = isinstance(entry, EdgeTable) and len(set(entry.types)) > 1
                is_seen = table.sample.is_whole or not column.is_named_as_id  # a sorted file starts with few ids
                if names_few_kinds(column) and is_seen and (is_end or column.is_named_as_id):
                    doubts.append(_about_few_values(node_type, column, is_end=is_end))
                doubts.append(_about_lone_values(node_type, column) if uses[node_type] == 1 and is_seen else None)
                doubts.append(None if column.name in entry.layout.missing_in else _about_hub(column))
            elif (ids := listed[node_type]) is not None:
                doubts.append(_about_unlisted(node_type, column, ids))
    edges = [(entry, table_of(entry.layout, tables)) for entry in mapping.tables if isinstance(entry, EdgeTable)]
    doubts += starmap(_about_many_relations, edges)
    doubts += (_about_lost_rows([entry for entry, read in edges if read is table], table) for table in tables)
    doubts += map(_about_first_row, tables)
    doubts += map(_about_separator, tables)
    timed = {table_of(entry.layout, tables) for entry in mapping.tables if entry.time}
    doubts += (_about_unread_times(table) for table in tables if table not in timed)
    doubts += _about_unlike_tables(mapping, tables)
    doubts.append(_about_separate_parts(mapping))
    if all(len(entry.types) == 1 for entry in mapping.tables):
        doubts.append(
            "Unsure: no column links one row to another, so there is no graph yet. Add 'links', or a table of pairs. "
            "A matrix with a column for each item must first be given a row for each pair."
        )
    return list(dict.fromkeys(filter(None, doubts)))


def _listed_ids(mapping: Mapping, tables: list[Table]) -> dict[str, pa.Array | None]:
    """For each type with a table, its ids and aliases in lower case. None where the sample does not show them all."""
    listed: dict[str, pa.Array | None] = {}
    for entry in mapping.tables:
        if not isinstance(entry, NodeTable):
            continue
        table = table_of(entry.layout, tables)
        columns = [table.column(key) for key in (entry.id, entry.alias) if isinstance(key, str)]
        earlier = listed.get(entry.type, pa.array([], TEXT))
        if earlier is None or not table.sample.is_whole or not isinstance(entry.id, str):
            listed[entry.type] = None
        else:
            listed[entry.type] = pa.concat_arrays([earlier, *(pc.utf8_lower(c.distinct) for c in columns if c)])
    return listed


def _naming_columns(entry: NodeTable | EdgeTable, table: Table) -> Iterator[tuple[str, Profile]]:
    """Each of its own columns that names nodes of one type in every row, with that type."""
    if isinstance(entry, NodeTable):
        keys = [(link.type, key) for link in entry.links for key in link.columns]
    else:
        ends = (entry.source_types, entry.source), (entry.target_types, entry.target)
        keys = [(types[0], key) for types, key in ends if len(types) == 1]
    for node_type, key in keys:
        column = table.column(key) if isinstance(key, str) else None
        if column and not any(table.column(name) in _type_columns(table) for name in entry.layout.where):
            yield node_type, column


def _type_columns(table: Table) -> list[Profile]:
    """A `where` on one of these picks the rows that name one type, so the whole column says nothing of them."""
    return [column for column in table.columns if column.last_word == "type"]


def _about_few_values(node_type: str, column: Profile, *, is_end: bool) -> str:
    mend = "remove its entries, or name another column as that end" if is_end else "make it a feature"
    return (
        f"Unsure of the type {quote(node_type)}: {quote(column.name)} has only {len(column.distinct)} values, so it "
        f"joins nearly everything. If it is a rating or a category, and no thing, {mend}."
    )


def _about_lone_values(node_type: str, column: Profile) -> str | None:
    if not hardly_repeats(column):
        return None
    return (
        f"Unsure of the type {quote(node_type)}: hardly a value of {quote(column.name)} repeats, so it joins next to "
        "nothing. If it only tells the rows apart, link by another column."
    )


def _about_many_relations(entry: EdgeTable, table: Table) -> str | None:
    """Between two kinds of thing there are a few kinds of link. A gym's `Type` of class is a third thing."""
    column = table.column(entry.relation_column) if entry.relation_column else None
    if column is None or len(column.distinct) <= FEW_VALUES or set(entry.source_types) == set(entry.target_types):
        return None
    return (
        f"Unsure of {quote(column.name)}: each of its {len(column.distinct)} values is a relation. If they name "
        "things, make it a 'target'."
    )


def _about_lost_rows(entries: list[EdgeTable], table: Table) -> str | None:
    """A row with an empty end gives no edge."""
    pairs = [[table.column(key) if isinstance(key, str) else None for key in (e.source, e.target)] for e in entries]
    ends = [(first, second) for first, second in pairs if first and second]
    if not ends or len(ends) < len(pairs):
        return None
    share = np.any([first.column.filled & second.column.filled for first, second in ends], axis=0).mean()
    if share >= _FEWEST_LINKED:
        return None
    emptiest = min((column for pair in ends for column in pair), key=lambda column: column.count)
    return (
        f"Unsure of {quote(emptiest.name)}: it is so often empty that only {share:.0%} of the rows of "
        f"{quote(table.title)} give a link. Fill it in, or choose another column as that end."
    )


def _about_separator(table: Table) -> str | None:
    """A file whose columns are divided by a rare mark is read as one column."""
    if len(table.sample.columns) != 1 or not table.columns:
        return None
    (column,) = table.columns
    for mark in _RARE_SEPARATORS:
        if (count := column.name.count(mark)) and pc.min(pc.count_substring(column.values, mark)).as_py() == count:
            return f"Unsure of {quote(table.title)}: it has one column. If {quote(mark)} divides it, set 'separator'."
    return None


def _about_first_row(table: Table) -> str | None:
    """A second header is all words, also above the numbers and the dates."""
    columns = [column for column in table.sample.columns if column.filled.any() and not column.holds_lists]
    if table.is_in_database or not all(column.filled[0] for column in columns):
        return None
    cells = [column.where(column.filled).text() for column in columns]
    has_words = [matches(texts, r"\pL\pL") for texts in cells]
    is_alone = [len(rows) > _ROWS_UNDER_A_HEADER and not rows[1:].any() for rows in has_words]
    if not (all(rows[0] for rows in has_words) and any(is_alone)):
        return None
    return (
        f"Unsure of the first row of {quote(table.title)}: it has words where the others have numbers or dates. "
        "If it is a second header, remove it."
    )


def _about_unread_times(table: Table) -> str | None:
    texts = [c for c in table.columns if c.kind in ("category", "text") and c.words & MOMENT_WORDS]
    unread = [column.name for column in texts if all_match(column.distinct, _WITH_A_YEAR)]
    if not unread:
        return None
    return (
        f"Unsure of {listing(unread)}: it cannot be read as dates, so the rows have no time. "
        "Write it as 2024-03-17 14:05, and draft again."
    )


def _about_hub(column: Profile) -> str | None:
    counts = column.values.value_counts()
    sizes = counts.field("counts").to_numpy()
    if len(sizes) <= FEW_VALUES:
        return None
    second, first = np.argsort(sizes)[-2:]
    value = counts.field("values")[first].as_py()
    if value not in _LIKE_NOBODY or sizes[first] < max(_HUB_SHARE * column.count, _HUB_LEAD * sizes[second]):
        return None
    return (
        f"Unsure of {quote(column.name)}: {sizes[first] / column.count:.0%} of it is {value}, which is taken for an "
        f"id. If that means nobody, add missing_in: {{{column.name}: [{value}]}}"
    )


def _about_unlisted(node_type: str, column: Profile, ids: pa.Array) -> str | None:
    share = pc.mean(pc.is_in(pc.utf8_lower(column.distinct), ids)).as_py()
    if share >= _FEWEST_LISTED:
        return None
    return (
        f"Unsure of {quote(column.name)}: only {share:.0%} of its values are ids in a table of {quote(node_type)}. "
        "The others become nodes of which nothing is known. Check that both write the ids alike."
    )


def _about_unlike_tables(mapping: Mapping, tables: list[Table]) -> Iterator[str]:
    """Two tables of one type should share their ids or their columns."""
    entries = [entry for entry in mapping.tables if isinstance(entry, NodeTable) and isinstance(entry.id, str)]
    for first, second in combinations(entries, 2):
        if first.type != second.type or set(first.training_columns) == set(second.training_columns):
            continue
        pair = [table_of(entry.layout, tables) for entry in (first, second)]
        first_ids, second_ids = pair[0].column(str(first.id)), pair[1].column(str(second.id))
        is_seen = pair[0] is not pair[1] and all(table.sample.is_whole for table in pair)
        shared = {column.name for column in pair[0].columns} & {column.name for column in pair[1].columns}
        are_alike = 2 * len(shared) > max(len(table.columns) for table in pair)
        if is_seen and first_ids and second_ids and not first_ids.share_among(second_ids.distinct) and not are_alike:
            yield (
                f"Unsure: {listing([table.title for table in pair])} both hold {quote(first.type)} nodes, but have no "
                "id in common. If they list different things, give each its own type."
            )


def _about_separate_parts(mapping: Mapping) -> str | None:
    types = list(dict.fromkeys(node_type for entry in mapping.tables for node_type in entry.types))
    numbers = {node_type: number for number, node_type in enumerate(types)}
    pairs = [(numbers[entry.types[0]], numbers[other]) for entry in mapping.tables for other in entry.types]
    joins = sparse.coo_array((np.ones(len(pairs)), tuple(np.array(pairs).T)), shape=(len(types), len(types)))
    count, parts = connected_components(joins, directed=False)
    if count == 1:
        return None
    is_main = parts == np.bincount(parts).argmax()
    main = [node_type for node_type in types if is_main[numbers[node_type]]]
    apart = [node_type for node_type in types if not is_main[numbers[node_type]]]
    return (
        f"Unsure: nothing joins {listing(apart)} to {listing(main)}. If a column holds the ids of one of these, "
        "give its link or its end that type."
    )
