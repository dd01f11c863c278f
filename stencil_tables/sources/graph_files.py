"""Reads GraphML and NetworkX's edge lists as the tables `nodes` and `edges`, with a column for each attribute."""

import warnings
from typing import Any
from xml.etree import ElementTree

import networkx

from stencil_core.errors import quote
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.files import open_bytes, open_text
from stencil_tables.sources.handles import File
from stencil_tables.sources.records import GraphSource, Record

# Gremlin's names, which no attribute is likely to have, and which drafting knows.
_ID, _ENDS = "~id", ["~from", "~to"]
_NAMESPACE = "{http://graphml.graphdrawing.org/xmlns}"


class GraphMl(GraphSource):
    key_columns = {"nodes": [_ID], "edges": _ENDS}  # noqa: RUF012

    def parse(self, layout: Layout, file: File) -> dict[str, list[Record]]:
        try:
            with open_bytes(file) as stream:
                root = ElementTree.parse(stream).getroot()
            _merge_graphs(root)
            with warnings.catch_warnings(action="ignore"):  # of attributes with no type
                graph = networkx.parse_graphml(ElementTree.tostring(root), force_multigraph=True)
        except (SyntaxError, networkx.NetworkXError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise TableError(
                f"{quote(layout.file)} cannot be read as GraphML ({str(error)[:200]}). Save it again."
            ) from error
        default = graph.graph.get("node_default", {})
        return {
            "nodes": [default | data | {_ID: node} for node, data in graph.nodes(data=True)],
            "edges": _edges(graph),
        }


class EdgeList(GraphSource):
    """Lines such as `0 1 {'weight': 4}`."""

    key_columns = {"edges": _ENDS}  # noqa: RUF012

    def parse(self, layout: Layout, file: File) -> dict[str, list[Record]]:
        with open_text(file, layout.encoding) as text:
            lines = (line.lstrip("\ufeff") for line in text)
            try:
                graph = networkx.parse_edgelist(lines, comments=None, create_using=networkx.MultiDiGraph)
            except TypeError as error:
                raise OSError(error) from error
        return {"edges": _edges(graph)}


def _edges(graph: Any) -> list[Record]:
    default = graph.graph.get("edge_default", {})
    return [default | data | dict(zip(_ENDS, ends, strict=True)) for *ends, data in graph.edges(data=True)]


def _merge_graphs(root: ElementTree.Element) -> None:
    """NetworkX reads only the first graph, so it is given the nodes and edges of the others, nested or not."""
    for element in root.iter():
        if not element.tag.startswith("{"):
            element.tag = _NAMESPACE + element.tag
    graphs = list(root.iter(f"{_NAMESPACE}graph"))
    if not graphs:
        raise ValueError("it has no graph")
    parts = [part for graph in graphs for part in graph if part.tag != f"{_NAMESPACE}data"]
    is_directed = any(graph.get("edgedefault") == "directed" for graph in graphs)
    for part in parts:
        is_directed |= part.attrib.pop("directed", None) == "true"  # NetworkX refuses a mixture
        part.attrib.pop("yfiles.foldertype", None)
    for graph in graphs:
        del graph[:]
    graphs[0].extend(parts)
    graphs[0].set("edgedefault", "directed" if is_directed else "undirected")
