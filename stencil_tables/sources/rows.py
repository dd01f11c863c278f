"""A table's rows, whatever its format, without the empty ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stencil_tables.cells.gaps import DATABASE_NULL
from stencil_tables.cells.keys import as_integers, key_column, key_text
from stencil_tables.cells.rules import RuleBook
from stencil_tables.columns import TEXT, Column, Rows, flags
from stencil_tables.counts import Tally
from stencil_tables.headers import column_key
from stencil_tables.mapping import Join, Layout, Origin, parts_of
from stencil_tables.sources.base import Place, Places, Sample
from stencil_tables.sources.filters import passing
from stencil_tables.sources.registry import is_database, open_source

_SLAB_BYTES = 2**26


def read_sample(layout: Layout, place: Place) -> Sample:
    with open_source(layout, place) as source:
        sample = source.sample(layout, place)
    return replace(sample, columns=list(map(_without_nulls, sample.columns)))


@dataclass(frozen=True)
class Upload:
    """Some files, and what is needed to read any table in them."""

    files: Places
    rules: RuleBook = field(default_factory=lambda: RuleBook({}))
    columns: dict[Origin, list[str]] = field(default_factory=dict)
    """All that will be read from each table."""
    is_first: bool = True
    """Later uploads may lack the columns that no edge needs."""

    def slabs(self, layout: Layout, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        """The wanted columns, some tens of megabytes at a time. There is at least one slab."""
        other = self._joined_table(layout.join) if layout.join else {}
        for slab in self._own_slabs(layout, layout.own_columns(wanted), tally):
            if layout.join:
                slab |= _taken(slab, layout.join, other, tally)
            if layout.where:
                is_kept = passing(slab, layout.where)
                tally.add("rows_filtered_out", int(np.count_nonzero(~is_kept)))
                slab = {name: slab[name].where(is_kept) for name in wanted}
            yield slab

    def absent_columns(self, layout: Layout, wanted: list[str]) -> list[str]:
        """Those of its own that a later upload's table lacks."""
        if self.is_first or not wanted or layout.columns:
            return []
        sample = read_sample(replace(layout, where={}, join=None), self.files[layout.file])
        if not sample.has_header:
            return []
        present = [*(column.name for column in sample.columns), *sample.binary, *sample.unreadable]
        if layout.join:
            present += layout.join.take
        keys = set(map(column_key, present))
        return [name for name in wanted if column_key(name) not in keys]

    def _own_slabs(self, layout: Layout, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        place = self.files[layout.file]
        with open_source(layout, place) as source:
            waiting: list[Rows] = []
            size = 0
            for block in source.read(layout, place, self._scanned(layout, wanted), tally):
                if size > _SLAB_BYTES:
                    yield _drained(waiting)
                    size = 0
                is_filled = np.logical_or.reduce([block[name].filled for name in wanted])
                tally.add("rows", int(np.count_nonzero(is_filled)))
                tally.add("empty_rows", int(np.count_nonzero(~is_filled)))
                waiting.append({name: self._with_rules(layout, block[name].where(is_filled)) for name in wanted})
                size += sum(block[name].values.nbytes for name in wanted)
            yield _drained(waiting)

    def _scanned(self, layout: Layout, wanted: list[str]) -> list[str]:
        """A database may give other columns in another order, from an index. So it is always asked for the same."""
        if self.is_first:
            wanted = wanted + layout.blanked_beside(wanted)
        if not is_database(layout, self.files[layout.file]):
            return wanted
        others = [name for name in self.columns.get(layout.origin, []) if name not in wanted]
        absent = self.absent_columns(layout, others)
        return [*wanted, *(name for name in others if name not in absent)]

    def _with_rules(self, layout: Layout, column: Column) -> Column:
        stored = self.rules.stored_for(layout.name, column.name)
        if not (self.is_first or self.rules.has_stored):  # such a graph has its numbered times as they were written
            stored = replace(stored, time_unit="seconds")
        findings = self.rules.findings_for(layout.name, column.name) if self.is_first else None
        if findings is not None:
            findings.missing = layout.missing
        missing = stored.missing if layout.missing is None else layout.missing
        column = _without_nulls(replace(column, missing=missing, stored_rules=stored, findings=findings))
        for name, values in layout.missing_in.items():
            if column_key(name) == column_key(column.name):
                column = without_values(column, values)
        return column

    def _joined_table(self, join: Join) -> Rows:
        tally = Tally(join.layout.title)
        rows = with_ids(joined(self.slabs(join.layout, join.used_columns, tally)), parts_of(join.id), tally)
        ids = key_column(rows, join.id)
        firsts = pc.index_in(ids.text(), ids.text()).to_numpy()
        for name in join.take:
            texts = rows[name].text().fill_null("")
            problem = f"is given again with another {name!r}, so a join could take either. Give each id once."
            ids.refuse(flags(pc.not_equal(texts, texts.take(firsts))), problem)
        return rows


def _drained(blocks: list[Rows]) -> Rows:
    """The blocks are let go, or they would be held while their slab is used."""
    slab = joined(blocks)
    blocks.clear()
    return slab


def _without_nulls(column: Column) -> Column:
    if column.values.type != TEXT:
        return column
    words = [DATABASE_NULL] if column.missing is None else column.missing
    return column.without(flags(pc.is_in(column.values, pa.array(words, TEXT))))


def without_values(column: Column, values: list[str]) -> Column:
    """With gaps in their place. `0` is also the `0.0` of a data frame."""
    if column.holds_lists:
        return column
    return column.without(flags(pc.is_in(as_integers(column.text()), as_integers(pa.array(values, TEXT)))))


def _taken(slab: Rows, join: Join, other: Rows, tally: Tally) -> Rows:
    own = key_column(slab, join.by)
    places = pc.index_in(key_text(own), key_text(key_column(other, join.id)))
    tally.add_rows("rows_without_match", own.rows[flags(places.is_null())])
    return {
        name: replace(other[name], file=own.file, values=other[name].values.take(places), rows=own.rows)
        for name in join.take
    }


def joined(slabs: Iterable[Rows]) -> Rows:
    parts = list(slabs)
    return {name: Column.joined([part[name] for part in parts]) for name in parts[0]}


def with_ids(rows: Rows, id_columns: list[str], tally: Tally) -> Rows:
    """The rows in which none of `id_columns` is empty."""
    filled = np.logical_and.reduce([rows[name].filled for name in id_columns])
    tally.add_rows("rows_without_id", rows[id_columns[0]].rows[~filled])
    return {name: column.where(filled) for name, column in rows.items()}
