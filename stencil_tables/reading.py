"""Reads the tables of a mapping into a graph."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stencil_core.errors import choices, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.relations import EdgeList, EdgeType, build_relations
from stencil_tables.counts import Tally
from stencil_tables.edges import read_edges, read_links
from stencil_tables.errors import TableError
from stencil_tables.features import require_fitted
from stencil_tables.headers import column_key
from stencil_tables.mapping import EdgeTable, Feature, Mapping, NodeTable
from stencil_tables.nodes import NodeGatherer
from stencil_tables.rows import Rows, joined, read_slabs, with_ids
from stencil_tables.transforms import Transforms

_TOTALS = ("total", "totals", "grandtotal", "sum")


@dataclass(frozen=True)
class Reading:
    graph: Graph
    transforms: Transforms
    counts: list[dict[str, Any]]
    """What became of each table's rows, in the mapping's order."""
    listed: dict[str, int]
    """For each type, how many of its first nodes are from node tables."""


def read_tables(mapping: Mapping, files: dict[str, Path], *, transforms: Transforms | None = None) -> Reading:
    """`files` is keyed by the mapping's file names. Given `transforms`, features are encoded by them, not fitted."""
    for name in mapping.files:
        if name not in files:
            raise TableError(f"The mapping names the file {quote(name)}, which was not given. {choices(name, files)}")
    if transforms is not None:
        _require_applicable(mapping, transforms)
    tallies = [_tally_for(table) for table in mapping.tables]
    gatherers = {kind: NodeGatherer(kind) for table in mapping.tables for kind in table.types}
    edges = _gather(mapping, files, gatherers, tallies)
    for tally in tallies:
        if not tally.counts["rows"]:
            tally.remark("it has no rows")

    nodes, encoders = {}, {}
    for kind, gatherer in gatherers.items():
        nodes[kind], encoders[kind] = gatherer.finish(None if transforms is None else transforms.encoders.get(kind, []))
    relations, repeats = build_relations(edges, {kind: len(group) for kind, group in nodes.items()})
    warnings = [warning for tally in tallies for warning in tally.warnings()]
    unused = [f"{quote(name)} is not in the mapping, and was not read." for name in files if name not in mapping.files]
    graph = Graph(nodes, relations, warnings + repeats + unused)
    if not graph.edge_count and transforms is None:
        mend = "Give a node table 'links', or add a table with 'source' and 'target'."
        raise TableError(" ".join(["The tables give no edges.", *warnings[:3], "Check their rows." if edges else mend]))
    fitted = transforms or Transforms({kind: group for kind, group in encoders.items() if group})
    return Reading(
        graph, fitted, [tally.counts for tally in tallies], {kind: one.listed for kind, one in gatherers.items()}
    )


def _gather(
    mapping: Mapping, files: dict[str, Path], nodes: dict[str, NodeGatherer], tallies: list[Tally]
) -> dict[EdgeType, list[EdgeList]]:
    """Every node table goes before any edge, so that listed nodes keep their order and unlisted ones are known."""
    tables = list(zip(mapping.tables, tallies, strict=True))
    listed = []
    for table, tally in tables:
        if isinstance(table, NodeTable):
            rows = _node_rows(table, files[table.layout.file], tally)
            listed.append((table, rows, nodes[table.type].add_table(table, rows, tally), tally))
    found = [pair for table, rows, owners, tally in listed for pair in read_links(table, rows, owners, nodes, tally)]
    for table, tally in tables:
        if isinstance(table, EdgeTable):
            found.append(read_edges(table, files[table.layout.file], nodes, tally))
    edges = defaultdict(list)
    for edge_type, edge_list in found:
        edges[edge_type].append(edge_list)
    return edges


def _node_rows(table: NodeTable, path: Path, tally: Tally) -> Rows:
    if table.label and column_key(table.label) in map(column_key, table.training_columns):
        tally.remark(f"the label {quote(table.label)} is also a link or a feature, so scores will be too high")
    rows = joined(read_slabs(table.layout, path, table.used_columns, tally))
    if table.id is None:
        return rows
    rows = with_ids(rows, [table.id], tally)
    ids = rows[table.id]
    if len(ids.rows) and column_key(last := str(ids.values[-1])) in _TOTALS:
        tally.remark(f"row {ids.rows[-1]} became the node {quote(last)}; remove it if it sums up the others")
    return rows


def _tally_for(table: NodeTable | EdgeTable) -> Tally:
    if isinstance(table, NodeTable):
        return Tally(table.layout.file, type=table.type)
    return Tally(table.layout.file, relation=str(EdgeType(table.source_type, table.relation, table.target_type)))


def _require_applicable(mapping: Mapping, transforms: Transforms) -> None:
    features: dict[str, list[Feature]] = defaultdict(list)
    for table in mapping.tables:
        if isinstance(table, NodeTable):
            if table.id is None:
                raise TableError(
                    f"The mapping gives {quote(table.layout.file)} no 'id', so its rows' numbers would be taken for "
                    "earlier nodes. Send a mapping that names a column of ids."
                )
            features[table.type] += table.features
    for kind, mapped in features.items():
        require_fitted(kind, mapped, transforms.encoders.get(kind, []))
