"""Reads the tables of a mapping into a graph."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from stencil_core.errors import choices, quote
from stencil_core.graph.assembly import assemble
from stencil_core.graph.columns import take
from stencil_core.graph.derivation import Source
from stencil_core.graph.events import EventTable
from stencil_core.graph.graph import Graph
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import EdgeList, EdgeType, Relation
from stencil_core.graph.updating.update import Given, Removal, RemovedEdges, Update
from stencil_tables.cells.keys import run_together
from stencil_tables.cells.rules import RuleBook
from stencil_tables.columns import Rows
from stencil_tables.counts import Tally
from stencil_tables.coverage import Coverage
from stencil_tables.edges import Edges, Gatherers, Indices, read_edges, read_links
from stencil_tables.errors import TableError
from stencil_tables.events import EventReader
from stencil_tables.features.matrix import require_fitted
from stencil_tables.features.transforms import Transforms
from stencil_tables.headers import column_key
from stencil_tables.mapping import EdgeTable, Feature, Mapping, NodeTable, parts_of
from stencil_tables.nodes import NodeGatherer
from stencil_tables.parents import time_parents, with_parents_times
from stencil_tables.sources.base import Places
from stencil_tables.sources.objects import Files, located
from stencil_tables.sources.references import doubts_of, with_databases_open
from stencil_tables.sources.rows import Upload, joined, with_ids
from stencil_tables.sources.urls import is_url
from stencil_tables.withdrawals import Withdrawals

_TOTALS = ("total", "totals", "grandtotal", "sum")


@dataclass(frozen=True)
class Reading:
    """What `read_tables` gives."""

    graph: Graph
    transforms: Transforms
    counts: list[dict[str, Any]]
    """What became of each table's rows, in the mapping's order."""
    listed: dict[str, int]
    """For each type, how many of its first nodes are from node tables."""
    given: list[Given]
    removal: Removal
    """The links that the rows of node tables state in full, and the rows that no longer belong in the graph."""

    def as_update(self, removal: Removal | None = None) -> Update:
        """Each row replaces what its columns say of its node, links included."""
        asked = removal or Removal()
        edges = [*asked.edges, *self.removal.edges]
        return Update(self.graph, self.given, replace(self.removal, nodes=asked.nodes, edges=edges))


def read_tables(
    mapping: Mapping,
    files: Files,
    *,
    transforms: Transforms | None = None,
    earlier: Graph | None = None,
    is_update: bool = False,
    first_mapping: Mapping | None = None,
) -> Reading:
    """Read tables into a graph.

    Args:
        mapping: What the tables' columns are, from `parse_mapping`.
        files: The files or databases, by the names that the mapping gives them.
        transforms: For rows that extend or update a graph, those of its first reading. Cells are read by their
            rules, and features get their columns.
        earlier: That graph. Ids are spelled as in it, and attributes keep its kinds.
        is_update: Whether the rows are for `Reading.as_update`. They may then lack some of the features.
        first_mapping: For an update, the mapping that the graph came with. A row that now fails its `where` is removed,
            and so is one that has gone from a database's table which both mappings read whole. Without it, all of
            `mapping`'s own `where` counts so, and no absent row is removed.

    Raises:
        TableError: If a file is missing, or a cell cannot be read. It names the row, and says what to do.
    """
    _require_files(mapping, files)
    if transforms is not None:
        require_applicable(mapping, transforms, is_update=is_update)
    with located(files) as given, with_databases_open(mapping, given) as places:
        coverage = Coverage(first_mapping, mapping, places) if is_update else None
        return _read(mapping, places, transforms, earlier or Graph({}, []), coverage)


def _read(
    mapping: Mapping, places: Places, transforms: Transforms | None, earlier: Graph, coverage: Coverage | None
) -> Reading:
    rules = RuleBook(transforms.cell_rules if transforms else {})
    parents = transforms.time_parents if transforms else {}
    tallies = [_tally_for(table) for table in mapping.tables]
    node_types = dict.fromkeys(node_type for table in mapping.tables for node_type in table.types)
    gatherers = {one: NodeGatherer(one, earlier.nodes.get(one, Nodes([]))) for one in node_types}

    upload = Upload(places, rules, mapping.columns_by_origin(), is_first=transforms is None)
    # Node tables go before any edge, so that listed nodes keep their order and unlisted ones are known.
    links, relinked = _read_node_tables(mapping, upload, gatherers, tallies)
    event_reader = EventReader(upload, gatherers, earlier.events, parents, coverage)
    edges, edge_types = _read_edge_tables(mapping, upload, gatherers, tallies, event_reader)
    for tally in tallies:
        if not tally.counts["rows"]:
            tally.remark("it has no rows")

    nodes, encoders = {}, {}
    for node_type, gatherer in gatherers.items():
        fitted = None if transforms is None else transforms.encoders.get(node_type, [])
        nodes[node_type], encoders[node_type] = gatherer.finish(fitted)
    edges = [_dated(source, parents, nodes, earlier) for source in edges]
    warnings = [warning for tally in tallies for warning in tally.warnings()]
    warnings += [f"{quote(name)}: {doubt}" for name, doubt in doubts_of(places).items()]
    graph = assemble(nodes, [*links, *edges], warnings)
    _put_in_order(graph.relations, [*(edge_type for edge_type, _ in links), *edge_types])
    unused = [name for name in places if name not in mapping.files]
    graph.warnings.extend(f"{quote(name)} is not in the mapping, and was not read." for name in unused)

    if transforms is None:
        _require_edges(graph, warnings)
        encoders = {node_type: group for node_type, group in encoders.items() if group}
        transforms = Transforms(encoders, rules.found(), time_parents(mapping))
    counts = [tally.counts for tally in tallies]
    listed = {node_type: gatherer.ids.listed for node_type, gatherer in gatherers.items()}
    if coverage is None:
        return Reading(graph, transforms, counts, listed, given=[], removal=Removal())
    given = [one for node_type, gatherer in gatherers.items() for one in gatherer.given(encoders[node_type])]
    removed = [
        RemovedEdges(edge_type, list(take(nodes[edge_type.source_type].ids, rows)), None)
        for edge_type, rows in relinked
        if len(rows)
    ]
    withdrawals = Withdrawals(coverage, upload, transforms, earlier, graph, listed)
    removal = withdrawals.find(tallies)
    graph.warnings.extend(withdrawals.warnings)
    return Reading(graph, transforms, counts, listed, given, replace(removal, edges=[*removal.edges, *removed]))


def _read_node_tables(
    mapping: Mapping, upload: Upload, nodes: Gatherers, tallies: list[Tally]
) -> tuple[list[tuple[EdgeType, EdgeList]], list[tuple[EdgeType, Indices]]]:
    """The edges of each link; and for each link, the nodes whose rows state it."""
    listed = []
    for table, tally in zip(mapping.tables, tallies, strict=True):
        if isinstance(table, NodeTable):
            rows = _node_rows(table, upload, tally)
            owners = nodes[table.type].add_table(table, rows, tally)
            listed.append((table, rows, owners, tally))
    for table, rows, owners, tally in listed:
        if table.alias:
            nodes[table.type].add_aliases(run_together(rows, table.alias), owners, tally)
    links, relinked = [], []
    for table, rows, owners, tally in listed:
        for edge_type, edges in read_links(table, rows, owners, nodes, tally):
            links.append((edge_type, edges))
            relinked.append((edge_type, owners))
    return links, relinked


def _read_edge_tables(
    mapping: Mapping, upload: Upload, nodes: Gatherers, tallies: list[Tally], event_reader: EventReader
) -> tuple[list[Source], list[EdgeType]]:
    """Each table's events or bare pairs; and the edge types, in the order in which the mapping gives them."""
    entries: dict[str, list[EdgeTable]] = defaultdict(list)
    for table in mapping.tables:
        if isinstance(table, EdgeTable):
            entries[table.layout.name].append(table)

    sources: dict[str, list[Source]] = {name: [] for name in entries}
    parts: dict[str, list[Edges]] = defaultdict(list)
    edge_types = []
    for table, tally in zip(mapping.tables, tallies, strict=True):
        if not isinstance(table, EdgeTable):
            continue
        name = table.layout.name
        is_bare = event_reader.are_bare_pairs(entries[name])
        slabs = upload.slabs(table.layout, table.edge_columns, tally)
        parts[name].append(read_edges(table, slabs, nodes, tally, with_rows=not is_bare))
        edge_types += parts[name][-1].edge_types
        if is_bare:
            sources[name] += parts.pop(name)[0].as_lists()
    for name in list(parts):
        sources[name].append(event_reader.read(parts.pop(name)))
    return [source for of_table in sources.values() for source in of_table], edge_types


def _dated(source: Source, parents: dict[str, str], nodes: dict[str, Nodes], earlier: Graph) -> Source:
    if not isinstance(source, EventTable) or parents.get(source.name) not in nodes:
        return source
    parent_type = parents[source.name]
    return with_parents_times(source, parent_type, nodes[parent_type], earlier.nodes.get(parent_type, Nodes([])))


def _put_in_order(relations: list[Relation], edge_types: list[EdgeType]) -> None:
    """Other entries may stand between those that read one table."""
    places = {edge_type: place for place, edge_type in enumerate(dict.fromkeys(edge_types))}
    relations.sort(key=lambda relation: places[relation.edge_type])


def _node_rows(table: NodeTable, upload: Upload, tally: Tally) -> Rows:
    if table.label and column_key(table.label) in map(column_key, table.training_columns):
        tally.remark(f"the label {quote(table.label)} is also a link or a feature, so scores will be too high")
    rows = joined(upload.slabs(table.layout, table.used_columns, tally))
    if table.id is None:
        return rows
    rows = with_ids(rows, parts_of(table.id), tally)
    ids = rows[parts_of(table.id)[0]]
    last = str(ids.values[-1]) if len(ids.rows) else ""
    if column_key(last) in _TOTALS:
        tally.remark(f"row {ids.rows[-1]} became the node {quote(last)}; remove it if it sums up the others")
    return rows


def _tally_for(table: NodeTable | EdgeTable) -> Tally:
    if isinstance(table, NodeTable):
        return Tally(table.layout.title, type=table.type)
    name = table.relation_column or table.relation
    edge_type = EdgeType("|".join(table.source_types), name, "|".join(table.target_types))
    return Tally(table.layout.title, relation=str(edge_type))


def _require_files(mapping: Mapping, files: Files) -> None:
    for name in mapping.files:
        if name not in files and is_url(name):
            raise TableError(f"{quote(name)} is a database. `stencil train` reads it, and sends its rows.")
        if name not in files:
            raise TableError(f"The mapping names the file {quote(name)}, which was not given. {choices(name, files)}")


def _require_edges(graph: Graph, warnings: list[str]) -> None:
    if graph.edge_count:
        return
    mend = "Give a node table 'links', or add a table with 'source' and 'target'."
    if graph.relations:
        mend = "Check their rows."
    raise TableError(" ".join(["The tables give no edges.", *warnings[:3], mend]))


def require_applicable(mapping: Mapping, transforms: Transforms, *, is_update: bool) -> None:
    """Refuse a mapping whose rows the transforms of an earlier reading cannot encode."""
    require_ids(mapping)
    features: dict[str, list[Feature]] = defaultdict(list)
    for table in mapping.tables:
        if isinstance(table, NodeTable):
            features[table.type] += table.features
    for kind, mapped in features.items():
        require_fitted(kind, mapped, transforms.encoders.get(kind, []), may_lack=is_update)


def require_ids(mapping: Mapping) -> None:
    """Rows that are read more than once need ids of their own."""
    for table in mapping.tables:
        if isinstance(table, NodeTable) and table.id is None:
            raise TableError(
                f"The mapping gives {quote(table.layout.file)} no 'id', so its rows' numbers would be taken for "
                "earlier nodes. Send a mapping that names a column of ids."
            )
