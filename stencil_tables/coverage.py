"""Which of a graph's rows an update speaks for, judged against the mapping that the graph came with.

A condition that both mappings have says which rows belong in the graph. One that only the update has picks the rows
to send, and says nothing of the others.
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

from stencil_tables.headers import column_key
from stencil_tables.mapping import Condition, EdgeTable, Layout, Mapping, NodeTable
from stencil_tables.sources.base import Places
from stencil_tables.sources.registry import is_database

Entry: TypeAlias = NodeTable | EdgeTable


@dataclass(frozen=True)
class Coverage:
    first: Mapping | None
    """If it is not known, it is taken to have had the update's conditions, but no table is known to be whole."""
    update: Mapping
    places: Places

    @property
    def first_entries(self) -> list[Entry]:
        return (self.first or self.update).tables

    def picking_layout(self, entry: Entry) -> Layout:
        """Reads all the rows that the update speaks for, whether or not they belong in the graph."""
        first = self.first_entry(entry)
        known = {column_key(name): tests for name, tests in first.layout.where.items()} if first else {}
        where: dict[str, Condition] = {}
        for name, tests in entry.layout.where.items():
            known_tests = known.get(column_key(name), {})
            own_tests = {test: operand for test, operand in tests.items() if known_tests.get(test) != operand}
            if own_tests:
                where[name] = own_tests
        return replace(entry.layout, where=where)

    def first_entry(self, entry: Entry) -> Entry | None:
        """The entry that it continues: of those that give the same, the one of its name, or else the only one."""
        alike = [first for first in self.first_entries if _purpose(first) == _purpose(entry)]
        named = [first for first in alike if first.layout.name == entry.layout.name]
        same_rows = [first for first in named if first.layout.where == entry.layout.where]
        return next((found[0] for found in (same_rows, named, alike) if len(found) == 1), None)

    def continuing(self, first: Entry) -> list[Entry]:
        return [entry for entry in self.update.tables if self.first_entry(entry) is first]

    def is_whole(self, first: Entry) -> bool:
        """Whether the update reads all of the very table that the entry did. A query may give other rows each time."""
        return any(
            self._reads_all(entry) and _is_same_table(entry.layout, first.layout) for entry in self.continuing(first)
        )

    def may_be_whole(self, first: Entry) -> bool:
        """Also true of a table in another database, and of the entry's own query."""
        return any(
            self._reads_all(entry) and (not entry.layout.is_query or entry.layout.identity == first.layout.identity)
            for entry in self.continuing(first)
        )

    def _reads_all(self, entry: Entry) -> bool:
        layout = entry.layout
        is_in_database = layout.copy_of or is_database(layout, self.places[layout.file])
        return bool(self.first and is_in_database) and not self.picking_layout(entry).where


def _purpose(entry: Entry) -> tuple[object, ...]:
    if isinstance(entry, NodeTable):
        return (entry.type,)
    return entry.source_types, entry.target_types, entry.relation


def _is_same_table(layout: Layout, first: Layout) -> bool:
    if layout.is_query or layout.identity != first.identity:
        return False
    if layout.join is None or first.join is None:
        return layout.join is None and first.join is None
    joined = layout.join.layout
    return joined.where == first.join.layout.where and _is_same_table(joined, first.join.layout)
