"""Adds later events to a graph's tables, so that the same rows give the same graph however they arrive."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import GraphError, listing, quote
from stencil_core.graph.events import NO_KEY, EventLinks, EventTable, fed_edge_types, pair_codes
from stencil_core.graph.relations import EdgeType, Relation

_LARGEST_DAMPED = 700  # past this, a weight cannot be a logarithm of anything that 64 bits hold


class EventLog:
    """A graph's tables, as later ones are added. `changed` names the relations that must then be derived again."""

    def __init__(self, tables: Sequence[EventTable]) -> None:
        self.tables = list(tables)
        self.changed: set[EdgeType] = set()

    def feeds(self, relation: Relation) -> bool:
        return relation.edge_type in fed_edge_types(self.tables)

    def take_over(self, relation: Relation, incoming: EventTable) -> None:
        """Make events of the edges of a relation that no table fed, before `incoming` adds to it.

        They join the incoming table where they can, with its damping undone, so that no weight is damped twice.
        """
        table = EventTable.of_relation(relation)
        like = next(links for links in incoming.links if links.edge_type == relation.edge_type)
        weights = relation.matrix.data
        if like.weights is None:
            can_join = not relation.has_weights
        else:
            can_join = not like.damp or weights.max(initial=0) < _LARGEST_DAMPED
        if incoming.keys is not None and can_join:
            raw_weights = np.expm1(weights) if like.damp else weights
            links = replace(table.links[0], weights=None if like.weights is None else raw_weights)
            links = replace(links, damp=like.damp, repeats=like.repeats)
            keys = np.full(table.count, NO_KEY, dtype=np.uint64)
            table = replace(table, name=incoming.name, links=[links], keys=keys)
        self._append(table, self._number_of(table, [table]))

    def add(self, incoming: Sequence[EventTable], *, replace_known: bool) -> None:
        """The tables of one addition, or with `replace_known` of one update."""
        numbers = [self._number_of(table, incoming) for table in incoming]
        if replace_known:  # for all first, or one table could replace what another has just added
            for table, number in zip(incoming, numbers, strict=True):
                if number is None:
                    self._require_new_rows(table, incoming)
                self._remove_known(table, number)
        for table, number in zip(incoming, numbers, strict=True):
            self._append(self._dated(table), number)
            self.changed |= fed_edge_types([table])

    def remove(self, name: str, keys: Sequence[int] | None) -> None:
        """The events of a table that have these keys, or with None, the table itself."""
        remaining = []
        for table in self.tables:
            if table.name != name:
                remaining.append(table)
                continue
            self.changed |= fed_edge_types([table])
            if keys is not None:
                unwanted = np.array(keys, dtype=np.uint64)
                remaining.append(table if table.keys is None else table.where(~np.isin(table.keys, unwanted)))
        self.tables = remaining

    def put(self, incoming: EventTable) -> None:
        """Into the table of its name and no other, in place of the events that have its keys."""
        number = self._number_by_name(incoming)
        if number is not None:
            table = self.tables[number]
            self.tables[number] = table.where(~_has_key_of(table, incoming))
        self._append(incoming, number)
        self.changed |= fed_edge_types([incoming])

    def _require_new_rows(self, incoming: EventTable, upload: Sequence[EventTable]) -> None:
        """Under a new name, a known key may be a row that is sent again, or another table's row with the same id."""
        candidates = [self.tables[number] for number in self._unnamed_feeders(incoming, upload)]
        names = [table.name for table in candidates if _has_key_of(table, incoming).any()]
        if names:
            raise GraphError(
                f"The table {quote(incoming.name)} is new, but has keys of rows in {listing(names)}. "
                "Set table_name to the table that it continues, or add it as a new one by an extension."
            )

    def _remove_known(self, incoming: EventTable, number: int | None) -> None:
        """Take out the events that an update gives anew. `number` is that of the table that it continues."""
        for place, table in enumerate(self.tables):
            kept = table
            if place == number:
                kept = kept.where(~_has_key_of(table, incoming))
            kept = kept.with_links_where([~_are_restated(kept, links, incoming) for links in kept.links])
            if kept is not table:
                self.tables[place] = kept
                self.changed |= fed_edge_types([table])

    def _dated(self, incoming: EventTable) -> EventTable:
        """Events with no time, in a relation that has times, count as its latest."""
        if incoming.times is not None:
            return incoming
        latest = self._latest_time(fed_edge_types([incoming]))
        if not np.isfinite(latest):
            return incoming
        return replace(incoming, times=np.full(incoming.count, np.nextafter(latest, np.inf)))

    def _append(self, incoming: EventTable, number: int | None) -> None:
        if number is None:
            self.tables.append(incoming)
        else:
            self.tables[number] = self.tables[number].followed_by(incoming)

    def _number_of(self, incoming: EventTable, upload: Sequence[EventTable]) -> int | None:
        """The table that it continues: that of its name, or else the only one that feeds the same relations."""
        number = self._number_by_name(incoming)
        if number is not None:
            return number
        feeders = self._unnamed_feeders(incoming, upload)
        known_names = {table.name for table in self.tables}
        new_tables = [table for table in upload if table.name not in known_names and table is not incoming]
        has_rival = any(self._unnamed_feeders(table, upload) == feeders for table in new_tables)
        return feeders[0] if len(feeders) == 1 and not has_rival else None

    def _number_by_name(self, incoming: EventTable) -> int | None:
        for number, table in enumerate(self.tables):
            if table.name == incoming.name and _are_keyed_alike(table, incoming):
                return number
        return None

    def _unnamed_feeders(self, incoming: EventTable, upload: Sequence[EventTable]) -> list[int]:
        """The tables that feed all its relations, but for those that the same upload continues by name."""
        names = {table.name for table in upload}
        edge_types = fed_edge_types([incoming])
        return [
            number
            for number, table in enumerate(self.tables)
            if table.name not in names and _are_keyed_alike(table, incoming) and fed_edge_types([table]) >= edge_types
        ]

    def _latest_time(self, edge_types: set[EdgeType]) -> float:
        latest = -np.inf
        for table in self.tables:
            if table.times is not None and fed_edge_types([table]) & edge_types:
                latest = np.fmax.reduce(table.times, initial=latest)
        return float(latest)


def _are_keyed_alike(table: EventTable, other: EventTable) -> bool:
    return (table.keys is None) == (other.keys is None)


def _has_key_of(table: EventTable, incoming: EventTable) -> NDArray[np.bool_]:
    """For each event of `table`."""
    if table.keys is None or incoming.keys is None:
        return np.zeros(table.count, dtype=bool)
    return np.isin(table.keys, incoming.keys)


def _are_restated(table: EventTable, links: EventLinks, incoming: EventTable) -> NDArray[np.bool_]:
    """For each edge, whether the update gives it anew, where there are no keys on both sides to tell by.

    It does if it has the same pair at the same time, or if either has no time. An event that stands for all the
    earlier rows of its pair is given anew by any row that is no later.
    """
    is_restated = np.zeros(len(links), dtype=bool)
    has_no_key = np.ones(len(links), dtype=bool) if table.keys is None else table.keys[links.events] == NO_KEY
    judged = np.arange(len(links)) if incoming.keys is None else np.flatnonzero(has_no_key)
    if not len(judged):
        return is_restated
    for given in incoming.links:
        if given.edge_type != links.edge_type:
            continue
        given_pairs = pair_codes(given.source, given.target)
        given_times = incoming.times_of(given)
        candidates = judged[np.isin(pair_codes(links.source[judged], links.target[judged]), given_pairs)]
        pairs = pair_codes(links.source[candidates], links.target[candidates])
        times = table.times_of(links)[candidates]

        distinct_pairs, numbers = np.unique(given_pairs, return_inverse=True)
        earliest = np.full(len(distinct_pairs), np.inf)
        np.minimum.at(earliest, numbers, np.nan_to_num(given_times, nan=-np.inf, neginf=-np.inf))
        pair_numbers = np.searchsorted(distinct_pairs, pairs)
        lacks_a_time = np.isnan(times) | np.isneginf(earliest[pair_numbers])
        # A complex number holds a pair's number and a time, so that `isin` compares both.
        is_same_moment = np.isin(pair_numbers + 1j * np.nan_to_num(times), numbers + 1j * np.nan_to_num(given_times))
        # Only in a table with keys does an event with none stand for earlier rows. Elsewhere it is one timed edge.
        stands_for_rows = has_no_key[candidates] & (table.keys is not None)
        is_covered = stands_for_rows & (earliest[pair_numbers] <= times)
        is_restated[candidates[lacks_a_time | is_same_moment | is_covered]] = True
    return is_restated
