"""Reads GraphML and NetworkX's edge lists as the tables `nodes` and `edges`, with a column for each attribute."""

import warnings
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx

from stencil_core.errors import quote
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.converted import Cells, Converted, with_header
from stencil_tables.sources.files import open_bytes, open_text
from stencil_tables.sources.handles import File

# Gremlin's names, which no attribute is likely to have, and which drafting knows.
_ID, _ENDS = "~id", ["~from", "~to"]


class GraphMl(Converted):
    def tables(self, layout: Layout, place: File) -> list[str]:
        return ["nodes", "edges"]

    def cells(self, layout: Layout, path: File, table: str) -> Cells:
        graph = _read(layout, path)
        if table == "nodes":
            default = graph.graph.get("node_default", {})
            return with_header([default | data | {_ID: node} for node, data in graph.nodes(data=True)], [_ID])
        return _edges(graph)


class EdgeList(Converted):
    """Lines such as `0 1 {'weight': 4}`."""

    def tables(self, layout: Layout, place: File) -> list[str]:
        return ["edges"]

    def cells(self, layout: Layout, path: File, table: str) -> Cells:
        with open_text(path, layout.encoding) as file:
            try:
                lines = (line.lstrip("\ufeff") for line in file)
                return _edges(networkx.parse_edgelist(lines, comments=None, create_using=networkx.MultiDiGraph))
            except TypeError as error:
                raise OSError(error) from error


def _edges(graph: Any) -> Cells:
    default = graph.graph.get("edge_default", {})
    edges = [default | data | dict(zip(_ENDS, ends, strict=True)) for *ends, data in graph.edges(data=True)]
    return with_header(edges, _ENDS)


def _read(layout: Layout, path: File) -> Any:
    try:
        with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):  # of attributes with no type
            return networkx.read_graphml(file, force_multigraph=True)
    except (ParseError, networkx.NetworkXError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise TableError(
            f"{quote(layout.file)} cannot be read as GraphML ({str(error)[:200]}). Save it again."
        ) from error
