"""Drafts graphs whose nodes of all types share a table: Neo4j's and Gremlin's CSV exports, GraphML and NetworkX."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stencil_core.errors import quote
from stencil_tables.columns import TEXT, Column, flags
from stencil_tables.counts import Tally
from stencil_tables.drafting.events import edge_details, keep_other_columns
from stencil_tables.drafting.keys import Keyed, written
from stencil_tables.drafting.profiles import Profile, words_of
from stencil_tables.drafting.roles import node_entry
from stencil_tables.drafting.tables import Entry, Table
from stencil_tables.drafting.words import DRAWING
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import SAMPLED_ROWS, Places
from stencil_tables.sources.files import bare_name
from stencil_tables.sources.rows import Upload

_SPACE = r"(?:\((.*)\))?(?:\{.*\})?"
_ID = rf"(?i)~id|_id|.*:ID{_SPACE}"
_SOURCE, _TARGET = rf"(?i:~from|_start|.*:START_ID{_SPACE})", rf"(?i:~to|_end|.*:END_ID{_SPACE})"
_TYPE, _RELATION = r"(?i)~label|_labels|.*:LABEL|labelV", r"(?i)~label|_type|.*:TYPE|labelE"
_TYPE_ATTRIBUTE = r"(?i:(node_?)?type|kind|labels|bipartite)"
_MOST_TYPES, _LONGEST_NAME = 100, 80


def is_property_table(table: Table, tables: list[Table]) -> bool:
    """`_id` alone is no sign, since MongoDB's exports have it too."""
    return bool(_ends(table) or (_find(table, _ID) and any(map(_ends, tables))))


def property_entries(tables: list[Table], files: Places, options: dict[str, Any]) -> list[Entry]:
    listed: list[tuple[Keyed, str | None]] = []
    for table in tables:
        key = _find_key(table, _ID)
        if key and (not _ends(table) or _find(table, "_labels")):
            listed += [(one, _space(key, _ID)) for one in _by_type(table, key, files, options)]
    edges = [_edge_entry(table, *ends, listed) for table in tables if (ends := _ends(table))]
    entries = []
    for one, space in listed:
        if len(listed) > 1 and _is_note(one, tables):
            edges[0].comments.append(f"The one {quote(one.type)} is left out, since no edge names it.")
            for entry in edges:
                entry.keys.update({end: _without(entry.keys[end], one.type) for end in ("source_type", "target_type")})
        else:
            entries.append(node_entry(one, links_from="none"))
            if len(one.key) > 1 and _is_named_by_one_column(space, tables):
                entries[-1].keys["alias"] = written(one.key)
                entries[-1].comments.append("Edges name a node by the parts of its id, run together.")
    return entries + edges


def _find(table: Table, pattern: str) -> Profile | None:
    return next((column for column in table.columns if re.fullmatch(pattern, column.name)), None)


def _find_key(table: Table, pattern: str) -> list[Profile]:
    """In Neo4j's files, and in no others, several such columns make one id."""
    found = [column for column in table.columns if re.fullmatch(pattern, column.name)]
    return found if all(":" in column.name for column in found) else found[:1]


def _is_named_by_one_column(space: str | None, tables: list[Table]) -> bool:
    ends = (pair for table in tables for pair in zip(_ends(table) or (), (_SOURCE, _TARGET), strict=False))
    return any(len(end) == 1 and _space(end, pattern) == space for end, pattern in ends)


def _ends(table: Table) -> tuple[list[Profile], list[Profile]] | None:
    source, target = _find_key(table, _SOURCE), _find_key(table, _TARGET)
    return (source, target) if source and target else None


def _space(key: list[Profile], pattern: str) -> str | None:
    """Neo4j's id space, as in `:ID(Person)`."""
    return found[1] if (found := re.fullmatch(pattern, key[0].name)) else None


def _by_type(table: Table, key: list[Profile], files: Places, options: dict[str, Any]) -> list[Keyed]:
    if (kinds := _type_column(table)) is None:
        own_name = "" if "table" in table.layout else "_".join(noun for noun in table.nouns if noun != "part")
        key_name = key[0].noun if len(key) == 1 and key[0].name.endswith("ID") else ""
        node_type = _space(key, _ID) or key_name or own_name or "node"
        return [_keyed(table, [column for column in table.columns if _is_property(column.name)], key, node_type)]
    layout, groups = Layout(**table.layout, **options), defaultdict(list)
    for value in _all_values(table, layout, kinds, files):
        labels = [label.strip() for label in re.split("[;:]", value.lstrip(":"))]
        name = next((label for label in labels if label == _space(key, _ID)), labels[0] or value)
        groups[f"{kinds.noun}_{name}" if name.isdigit() else name].append(value)
    found = []
    for name, values in groups.items():
        profiles = {one.name: Profile.of(one) for one in _rows_of_type(table, layout, kinds, values, files)}
        label = table.label and profiles.pop(table.label.name)
        where = {kinds.name: values[0] if len(values) == 1 else {"in": values}}
        part = replace(table, layout=table.layout | {"where": where}, label=label if label and label.count else None)
        found.append(
            _keyed(part, [one for one in profiles.values() if one.count], [profiles[one.name] for one in key], name)
        )
    return found


def _type_column(table: Table) -> Profile | None:
    attribute = _find(table, _TYPE_ATTRIBUTE)
    is_type = attribute and attribute.column.filled.all() and len(attribute.distinct) <= _MOST_TYPES
    return _find(table, _TYPE) or (attribute if is_type else None)


def _is_property(name: str) -> bool:
    return bool(name) and not re.fullmatch(f"{_SOURCE}|{_TARGET}|_type|.*:IGNORE", name)


def _rows_of_type(table: Table, layout: Layout, kinds: Profile, values: list[str], files: Places) -> list[Column]:
    columns = [column for column in table.sample.columns if column.name != kinds.name and _is_property(column.name)]
    if (kept := flags(pc.is_in(kinds.column.text(), pa.array(values, TEXT)))).any():
        return [column.where(kept) for column in columns]
    slabs = Upload(files).slabs(
        replace(layout, where={kinds.name: {"in": values}}), [c.name for c in columns], Tally("")
    )
    rows = next(slab for slab in slabs if len(slab[columns[0].name].rows))
    return [column.take(np.arange(min(len(column.rows), SAMPLED_ROWS))) for column in rows.values()]


def _keyed(table: Table, columns: list[Profile], key: list[Profile], node_type: str) -> Keyed:
    columns = [Profile.of(c.column, ";") if c.name.endswith("[]") and c not in key else c for c in columns]
    if (named := {c.name for c in columns}) >= {"r", "g", "b"} or "shape_type" in named:  # as Gephi and yEd write
        drawn = [column.name for column in columns if column.name in DRAWING]
        table = replace(
            table,
            comments=[*table.comments, f"Left out, since it is how a node is drawn: {', '.join(map(quote, drawn))}."],
        )
        columns = [column for column in columns if column.name not in drawn]
    names = [
        c
        for c in columns
        if c.noun in ("desc", "description") and c.could_be_id and len(c.values[0].as_py()) < _LONGEST_NAME
    ]
    return Keyed(replace(table, columns=columns), key, node_type, None, fallback_name=names[:1])


def _all_values(table: Table, layout: Layout, column: Profile, files: Places) -> list[str]:
    """Exports are sorted by type, so the whole column is read. A file that was cut short gives those of its sample."""
    values = dict.fromkeys(column.column.values.drop_null().unique().to_pylist())
    with suppress(TableError):
        for slab in () if table.sample.is_whole else Upload(files).slabs(layout, [column.name], Tally("")):
            values |= dict.fromkeys(slab[column.name].text().drop_null().unique().to_pylist())
    return list(map(str, values))


def _edge_entry(
    table: Table, source: list[Profile], target: list[Profile], listed: list[tuple[Keyed, str | None]]
) -> Entry:
    def types(end: list[Profile], pattern: str) -> Any:
        space = _space(end, pattern)
        found = list(dict.fromkeys(one.type for one, own in listed if own == space)) or [space or "node"]
        return found if len(found) > 1 else found[0]

    is_mixed = _find(table, "_labels")
    relation = _find(table, _RELATION) or (table.label if table.label and table.label.column.filled.all() else None)
    others = [c for c in table.columns if c not in (*source, *target, relation) and not is_mixed]
    keys = {
        "source": written(source),
        "target": written(target),
        "source_type": types(source, _SOURCE),
        "target_type": types(target, _TARGET),
    }
    details, reasons = edge_details(
        [c for c in others if not (relation and c.names_relations)],
        [*source, *target, *filter(None, [relation])],
        is_bare=False,
    )
    if relation:
        details["relation"] = {"column": relation.name}
        reasons.insert(0, f"Each value of {quote(relation.name)} is a relation of its own.")
    elif "relation" not in details and "table" not in table.layout:
        details["relation"] = "_".join(words_of(bare_name(table.title)[0]))
    opening = "Each row is an edge. An end has the type of the table that lists its id."
    entry = table.entry(keys | details, [opening, *reasons])
    keep_other_columns(entry, others)
    return entry


def _is_note(one: Keyed, tables: list[Table]) -> bool:
    """A lone row of its own type that no edge names, such as one with the data's version."""
    ends = [column for table in tables for end in _ends(table) or () for column in end]
    return (
        len(one.key) == one.key[0].count == 1
        and one.table.sample.is_whole
        and not any(one.key[0].share_among(end.distinct) for end in ends)
        and len(one.table.sample.columns[0].rows) > _MOST_TYPES
    )


def _without(types: Any, node_type: str) -> Any:
    rest = [kind for kind in types if kind != node_type] if isinstance(types, list) else [types]
    return rest if len(rest) > 1 else rest[0]
