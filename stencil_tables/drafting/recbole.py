"""Drafts RecBole's atomic files, whose headers declare each column's kind, as in `user_id:token`."""

import re
from dataclasses import replace

from stencil_tables.drafting.blanks import blank_odd_cells
from stencil_tables.drafting.events import edge_details, keep_other_columns
from stencil_tables.drafting.keys import Keyed
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.roles import node_entry
from stencil_tables.drafting.tables import Entry, Table


def is_recbole_table(table: Table) -> bool:
    return len(table.columns) > 1 and all(re.search(r":(token|float)(_seq)?$", c.name) for c in table.columns)


def recbole_entries(tables: list[Table]) -> list[Entry]:
    tables = [replace(table, layout=table.layout | {"quote": False, "decimal": "."}) for table in tables]
    for table in tables:
        blank_odd_cells(table, [column for column in table.columns if column.name.endswith(":float")])
    is_linked = any(column.noun == "entity" for table in tables for column in table.columns)
    return [_entry(table, is_linked) for table in tables]


def _entry(table: Table, is_linked: bool) -> Entry:
    first, second, *others = sorted(table.columns, key=lambda c: (not c.is_named_as_id, c.noun != "user"))
    by_noun = {column.noun: column for column in table.columns}
    if {"head", "relation", "tail"} <= set(by_noun):
        kinds = ["item", "entity"] if is_linked else "entity"
        keys = {
            "source": by_noun["head"].name,
            "target": by_noun["tail"].name,
            "source_type": kinds,
            "target_type": kinds,
        }
        why = "Each row is a fact."
        if is_linked:
            why += " An entity that stands for an item is that item."
        return table.entry(keys | {"relation": {"column": by_noun["relation"].name}}, [why])
    if {"item", "entity"} <= set(by_noun):
        keys = {"type": "item", "id": by_noun["item"].name, "alias": by_noun["entity"].name}
        return table.entry(keys, ["Each row gives an item the second id by which the facts name it."])
    if second.is_named_as_id and second.noun in ("item", "target") and first.noun != second.noun:
        kinds = ["user", "item" if second.noun == "item" else "user"]
        details, reasons = edge_details(others, [first, second], is_bare=False, by_actor=True)
        keys = {"source": first.name, "target": second.name, "source_type": kinds[0], "target_type": kinds[1]}
        entry = table.entry(
            keys | details, [f"Each row joins two nodes: {' and '.join(kinds)}.", *reasons, *table.comments]
        )
        keep_other_columns(entry, others)
        return entry
    columns = [first, *map(_with_lists, [second, *others])]
    return node_entry(
        Keyed(
            replace(table, columns=columns, label=table.label and _with_lists(table.label)),
            [first],
            first.noun or "item",
            None,
            fallback_name=[c for c in columns if c.last_word == "title"][:1],
        ),
        links_from="none",
    )


def _with_lists(column: Profile) -> Profile:
    is_list = column.name.endswith("_seq") and column.last_word not in ("title", "name", "description")
    return Profile.of(column.column, " ") if is_list else column
