"""Reads the tables of a mapping into a graph."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from stencil_core.errors import choices, quote
from stencil_core.graph.assembly import assemble
from stencil_core.graph.columns import take
from stencil_core.graph.derivation import as_sources
from stencil_core.graph.graph import Graph
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import EdgeList, EdgeType
from stencil_core.graph.updating.update import Given, Removal, RemovedEdges, Update
from stencil_tables.columns import Rows
from stencil_tables.counts import Tally
from stencil_tables.edges import read_edges, read_links
from stencil_tables.errors import TableError
from stencil_tables.features.matrix import require_fitted
from stencil_tables.features.transforms import Transforms
from stencil_tables.headers import column_key
from stencil_tables.mapping import EdgeTable, Feature, Mapping, NodeTable, parts_of
from stencil_tables.nodes import NodeGatherer
from stencil_tables.sources.base import Places
from stencil_tables.sources.objects import Files, located
from stencil_tables.sources.rows import joined, read_slabs, with_ids
from stencil_tables.sources.urls import is_url

_TOTALS = ("total", "totals", "grandtotal", "sum")


@dataclass(frozen=True)
class Reading:
    graph: Graph
    transforms: Transforms
    counts: list[dict[str, Any]]
    """What became of each table's rows, in the mapping's order."""
    listed: dict[str, int]
    """For each type, how many of its first nodes are from node tables."""
    given: list[Given]
    relinked: list[RemovedEdges]
    """The links that the rows of node tables state in full."""

    def as_update(self, removal: Removal | None = None) -> Update:
        """Each row replaces what its columns say of its node, links included."""
        removal = removal or Removal()
        return Update(self.graph, self.given, replace(removal, edges=[*removal.edges, *self.relinked]))


def read_tables(
    mapping: Mapping,
    files: Files,
    *,
    transforms: Transforms | None = None,
    earlier: Graph | None = None,
    is_update: bool = False,
) -> Reading:
    """`files` is keyed by the mapping's file names.

    For rows that extend a graph: its `transforms` encode the features, and ids are spelled as in the `earlier` graph.
    The rows of an update may lack some of the features.
    """
    for name in mapping.files:
        if name not in files and is_url(name):
            raise TableError(f"{quote(name)} is a database. `stencil train` reads it, and sends its rows.")
        if name not in files:
            raise TableError(f"The mapping names the file {quote(name)}, which was not given. {choices(name, files)}")
    if transforms is not None:
        _require_applicable(mapping, transforms, is_update)
    tallies, known = [_tally_for(table) for table in mapping.tables], earlier.nodes if earlier else {}
    kinds = (kind for table in mapping.tables for kind in table.types)
    gatherers = {kind: NodeGatherer(kind, known.get(kind, Nodes([]))) for kind in kinds}
    with located(files) as places:
        edges, relinked = _gather(mapping, places, gatherers, tallies)
    for tally in tallies:
        if not tally.counts["rows"]:
            tally.remark("it has no rows")

    nodes, encoders = {}, {}
    for kind, gatherer in gatherers.items():
        nodes[kind], encoders[kind] = gatherer.finish(None if transforms is None else transforms.encoders.get(kind, []))
    warnings = [warning for tally in tallies for warning in tally.warnings()]
    unused = [f"{quote(name)} is not in the mapping, and was not read." for name in files if name not in mapping.files]
    graph = assemble(nodes, as_sources(edges), warnings)
    graph.warnings.extend(unused)
    if not graph.edge_count and transforms is None:
        mend = "Give a node table 'links', or add a table with 'source' and 'target'."
        raise TableError(" ".join(["The tables give no edges.", *warnings[:3], "Check their rows." if edges else mend]))
    fitted = transforms or Transforms({kind: group for kind, group in encoders.items() if group})
    given = [one for kind in gatherers for one in gatherers[kind].given(encoders[kind])] if is_update else []
    linking = (RemovedEdges(kind, list(take(nodes[kind.source_type].ids, rows)), None) for kind, rows in relinked)
    listed = {kind: one.ids.listed for kind, one in gatherers.items()}
    counts = [tally.counts for tally in tallies]
    return Reading(graph, fitted, counts, listed, given, [one for one in linking if one.source] if is_update else [])


def _gather(
    mapping: Mapping, files: Places, nodes: dict[str, NodeGatherer], tallies: list[Tally]
) -> tuple[dict[EdgeType, list[EdgeList]], list[tuple[EdgeType, Any]]]:
    """Every node table goes before any edge, so that listed nodes keep their order and unlisted ones are known.

    With the edges comes each link, and the nodes whose rows state it.
    """
    tables = list(zip(mapping.tables, tallies, strict=True))
    listed = []
    for table, tally in tables:
        if isinstance(table, NodeTable):
            rows = _node_rows(table, files, tally)
            listed.append((table, rows, nodes[table.type].add_table(table, rows, tally), tally))
    for table, rows, owners, tally in listed:
        if table.alias:
            nodes[table.type].add_aliases(rows[table.alias], owners, tally)
    found = [pair for table, rows, owners, tally in listed for pair in read_links(table, rows, owners, nodes, tally)]
    for table, tally in tables:
        if isinstance(table, EdgeTable):
            found += read_edges(table, read_slabs(table.layout, files, table.used_columns, tally), nodes, tally)
    edges = defaultdict(list)
    for edge_type, edge_list in found:
        edges[edge_type].append(edge_list)
    links = ((table.type, link, owners) for table, _, owners, _ in listed for link in table.links)
    return edges, [(EdgeType(kind, link.relation, link.type), owners) for kind, link, owners in links]


def _node_rows(table: NodeTable, files: Places, tally: Tally) -> Rows:
    if table.label and column_key(table.label) in map(column_key, table.training_columns):
        tally.remark(f"the label {quote(table.label)} is also a link or a feature, so scores will be too high")
    rows = joined(read_slabs(table.layout, files, table.used_columns, tally))
    if table.id is None:
        return rows
    rows = with_ids(rows, parts_of(table.id), tally)
    ids = rows[parts_of(table.id)[0]]
    if len(ids.rows) and column_key(last := str(ids.values[-1])) in _TOTALS:
        tally.remark(f"row {ids.rows[-1]} became the node {quote(last)}; remove it if it sums up the others")
    return rows


def _tally_for(table: NodeTable | EdgeTable) -> Tally:
    if isinstance(table, NodeTable):
        return Tally(table.layout.title, type=table.type)
    name = table.relation_column or table.relation
    return Tally(
        table.layout.title, relation=str(EdgeType("|".join(table.source_types), name, "|".join(table.target_types)))
    )


def _require_applicable(mapping: Mapping, transforms: Transforms, is_update: bool) -> None:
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
        require_fitted(kind, mapped, transforms.encoders.get(kind, []), may_lack=is_update)
