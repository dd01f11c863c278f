"""Copies what a mapping needs from databases into Parquet files, which a service can be sent."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from stencil_tables.columns import TEXT
from stencil_tables.counts import Tally
from stencil_tables.mapping import Layout, Mapping, Origin
from stencil_tables.sources.base import Places
from stencil_tables.sources.references import with_databases_open
from stencil_tables.sources.registry import open_source


def extract(mapping: Mapping, databases: Places, folder: Path) -> tuple[Mapping, dict[str, Path]]:
    """The mapping for the copies, and the copies by name. Columns that the mapping does not name are not read."""
    wanted = {origin: columns for origin, columns in mapping.columns_by_origin().items() if origin[0] in databases}
    names: dict[Origin, str] = {}
    copies: dict[str, Path] = {}
    for number, origin in enumerate(wanted, 1):
        layout = Layout(*origin)
        stem = "".join(letter if letter.isalnum() or letter in " -." else "_" for letter in layout.table or "query")
        name = f"{stem}-{number}.parquet" if f"{stem}.parquet" in copies else f"{stem}.parquet"
        names[origin] = name
        copies[name] = folder / str(number)
    with with_databases_open(mapping, databases) as opened:
        for origin, columns in wanted.items():
            _copy(Layout(*origin), opened, columns, copies[names[origin]])

    def moved(layout: Layout) -> Layout:
        if layout.join:
            layout = replace(layout, join=replace(layout.join, layout=moved(layout.join.layout)))
        if layout.origin not in names:
            return layout
        return replace(layout, file=names[layout.origin], table=None, query=None, format=None, copy_of=layout.identity)

    return replace(mapping, tables=[replace(table, layout=moved(table.layout)) for table in mapping.tables]), copies


def _copy(layout: Layout, databases: Places, columns: list[str], path: Path) -> None:
    schema = pa.schema(dict.fromkeys(columns, TEXT))
    place = databases[layout.file]
    with (
        open_source(layout, place) as source,
        pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer,
    ):
        for block in source.read(layout, place, columns, Tally(layout.title)):
            writer.write_table(pa.table([block[name].values for name in columns], schema=schema))
