"""Takes data frames and NetworkX graphs where files are expected."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from stencil_core.errors import quote
from stencil_tables.cells.values import as_cell
from stencil_tables.errors import TableError
from stencil_tables.sources.base import Place, Places
from stencil_tables.sources.cache import keeping_files_open
from stencil_tables.sources.handles import File, UnnamedFile, scratch_file

Files: TypeAlias = Mapping[str, Any]
"""By name: a path, a pandas, Polars or PyArrow table, a NetworkX graph, or a database from `connect`."""


@contextmanager
def located(files: Files) -> Iterator[Places]:
    with ExitStack() as stack, keeping_files_open():

        def place(name: str, given: Any) -> Place:
            if isinstance(given, str | os.PathLike):
                return Path(given)
            if isinstance(given, File):
                return given
            if type(given).__name__ == "Database":
                database: Place = given
                return database
            write = _write_graph if hasattr(given, "adjacency") and hasattr(given, "nbunch_iter") else _write_frame
            try:
                write(given, path := stack.enter_context(scratch_file()))
            except (pa.ArrowException, TypeError, ValueError) as error:
                cause = "; ".join(map(str, error.args))[:200]
                raise TableError(f"{quote(name)} cannot be used: {cause}. Give a path, a table or a graph.") from None
            return path

        yield {name: place(name, given) for name, given in files.items()}


def _write_frame(frame: Any, path: UnnamedFile) -> None:
    if any(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))  # a named index is a column
    with path.writer() as file:
        pq.write_table(pa.table(frame), file)


def _write_graph(graph: Any, path: UnnamedFile) -> None:
    import networkx

    def texts(data: dict[Any, Any]) -> dict[str, str]:
        plain = ((key, value.tolist() if hasattr(value, "tolist") else value) for key, value in data.items())
        return {str(key): cell for key, value in plain if (cell := as_cell(value)) is not None}

    copy: Any = networkx.MultiDiGraph()
    copy.add_nodes_from((str(node), texts(data)) for node, data in graph.nodes(data=True))
    if len(copy) < len(graph):
        raise ValueError("two of its nodes are written alike, as 1 and '1' are")
    copy.add_edges_from((str(source), str(target), texts(data)) for source, target, data in graph.edges(data=True))
    with path.writer() as file:
        networkx.write_graphml_xml(copy, file)
