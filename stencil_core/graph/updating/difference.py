"""The update that turns one graph into another. Nodes are matched by id, and events by key, in any order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import SchemaError, listing, quote
from stencil_core.graph.attributes import PLURALS, Attributes
from stencil_core.graph.columns import Coded, take
from stencil_core.graph.derivation import derived_again
from stencil_core.graph.events import EventTable, fed_edge_types, pair_codes
from stencil_core.graph.graph import Graph
from stencil_core.graph.labels import classes_in
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import Relation
from stencil_core.graph.subgraph import Rows
from stencil_core.graph.updating import in_memory, without_nodes
from stencil_core.graph.updating.node_edits import features_differ
from stencil_core.graph.updating.update import Given, Removal, RemovedEdges, RemovedEvents, Update
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.hashing import GOLDEN_RATIO, Hashes, hash_numbers, mixed
from stencil_core.linalg.sets import sorted_unique

_FEATURES_AT_ONCE = 2**22
_ROUNDING_ERROR = 1e-12  # as a share of a weight, whose rows may be summed in another order


def difference(old: Graph, new: Graph) -> Update:
    """The update that makes one graph hold just what another does.

    Args:
        old: The graph that `update_graph` will be given.
        new: What it is to hold. If it is from tables, read them with the transforms of `old`, so that features compare.

    Returns:
        The nodes, edges and events that were added, changed or removed. It `is_empty` if the graphs are equal.

    Raises:
        SchemaError: If the graphs differ in their node types, their relations, or the form of their nodes' values.
    """
    _require_same_schema(old, new)
    new = in_memory(new)
    new_rows = {node_type: _rows_in(new.nodes[node_type].ids, nodes.ids) for node_type, nodes in old.nodes.items()}
    lost_rows = {node_type: np.flatnonzero(rows < 0) for node_type, rows in new_rows.items() if (rows < 0).any()}
    dropped = {node_type: list(take(old.nodes[node_type].ids, rows)) for node_type, rows in lost_rows.items()}
    # An update removes nodes first, which also alters their events. So it is what remains that is compared.
    old = without_nodes(old, lost_rows)
    new_rows = {node_type: rows[rows >= 0] for node_type, rows in new_rows.items()}

    tables, removed_events = _event_difference([table.renumbered(new_rows) for table in old.events], new.events)
    relations, removed_edges = _edge_difference(old, new, new_rows)
    described = {
        node_type: _new_or_changed_rows(old.nodes[node_type], nodes, new_rows[node_type])
        for node_type, nodes in new.nodes.items()
    }

    stated = Graph(new.nodes, derived_again(relations, tables, fed_edge_types(tables)), events=tables)
    named = _with_ends(described, stated)
    given = []
    for node_type, rows in described.items():
        places = np.searchsorted(named[node_type], rows).tolist()
        given += _all_fields(node_type, places, old.nodes[node_type], new.nodes[node_type])
    removal = Removal(edges=removed_edges, events=removed_events, dropped_nodes=dropped)
    return Update(stated.subgraph(named), given, removal, is_exact=True)


def _require_same_schema(old: Graph, new: Graph) -> None:
    if odd_types := sorted(old.nodes.keys() ^ new.nodes.keys()):
        raise SchemaError(f"The node types {listing(odd_types)} are new or gone.")
    old_counts = {str(relation.edge_type): relation.matrix.nnz for relation in old.relations}
    new_counts = {str(relation.edge_type): relation.matrix.nnz for relation in new.relations}
    if odd_relations := sorted(old_counts.keys() ^ new_counts.keys()):
        raise SchemaError(f"The relations {listing(odd_relations)} are new or gone.")
    if emptied := [name for name, count in old_counts.items() if count and not new_counts[name]]:
        raise SchemaError(f"The relations {listing(emptied)} have no edges any more.")
    for node_type, nodes in old.nodes.items():
        _require_same_form(node_type, nodes, new.nodes[node_type])


def _require_same_form(node_type: str, old: Nodes, new: Nodes) -> None:
    nodes = f"The {quote(node_type)} nodes"
    if len(old) and not len(new):
        raise SchemaError(f"{nodes} are all gone.")
    if old.feature_width != new.feature_width:
        raise SchemaError(f"{nodes} have {new.feature_width} feature columns, and had {old.feature_width}.")
    if (old.labels and new.numbers is not None) or (new.labels and old.numbers is not None):
        raise SchemaError(f"{nodes} have changed between classes and numbers as labels.")
    for name in old.attributes.keys() & new.attributes.keys():
        old_kind = old.attributes[name].kind
        new_kind = new.attributes[name].kind
        if old_kind != new_kind:
            raise SchemaError(f"{nodes} have {PLURALS[new_kind]} in {quote(name)}, and had {PLURALS[old_kind]}.")


def _rows_in(ids: Sequence[str], wanted: Sequence[str]) -> NDArray[np.intp]:
    """-1 for an id that is not there."""
    row_of = {node: row for row, node in enumerate(ids)}
    return np.fromiter((row_of.get(node, -1) for node in wanted), np.intp, len(wanted))


def _new_or_changed_rows(old: Nodes, new: Nodes, new_rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """In `new`, where `new_rows` has the row of each old node."""
    is_changed = np.zeros(len(old), dtype=bool)
    for old_values, new_values in _paired_columns(_node_columns(old), _node_columns(new), len(old), len(new)):
        is_changed |= old_values != new_values[new_rows]
    if old.features is not None and new.features is not None:
        for block in row_blocks(len(old), _FEATURES_AT_ONCE // old.feature_width):
            is_changed[block] |= features_differ(old.features[block], new.features[new_rows[block]])
    return np.delete(np.arange(len(new)), new_rows[~is_changed])


def _node_columns(nodes: Nodes) -> dict[Any, Any]:
    columns: dict[Any, Any] = {"names": nodes.names, "numbers": nodes.numbers, "times": nodes.times}
    if nodes.labels:  # a class alone is the same as a list of it
        labels = Coded.of(nodes.labels)
        columns["labels"] = Coded(labels.codes, [classes_in(label) or None for label in labels.distinct])
    return columns | _attribute_columns(nodes.attributes)


def _attribute_columns(attributes: Attributes) -> dict[Any, Any]:
    return {("attributes", name): attribute.values for name, attribute in attributes.items()}


def _paired_columns(
    old: dict[Any, Any], new: dict[Any, Any], old_count: int, new_count: int
) -> Iterator[tuple[Hashes, Hashes]]:
    """Each column of both sides as integers, which are equal just where the values are. An empty cell is 0."""
    for name in old | new:
        codes: dict[Any, int] = {None: 0}
        yield _as_integers(old.get(name), old_count, codes), _as_integers(new.get(name), new_count, codes)


def _as_integers(column: Any, count: int, codes: dict[Any, int]) -> Hashes:
    if column is None:
        return np.zeros(count, dtype=np.uint64)
    if isinstance(column, np.ndarray):
        return hash_numbers(column)
    coded = Coded.of(column)
    values = (tuple(value) if isinstance(value, list) else value for value in coded.distinct)
    return coded.spread([codes.setdefault(value, len(codes)) for value in values], np.uint64)


def _all_fields(node_type: str, rows: list[int], old: Nodes, new: Nodes) -> list[Given]:
    if not rows:
        return []
    fields = ["names", "labels", "times", *(["features"] if new.feature_width else [])]
    attributes = [Given(node_type, rows, "attributes", name) for name in old.attributes | new.attributes]
    return [*(Given(node_type, rows, field) for field in fields), *attributes]


def _event_difference(old: list[EventTable], new: list[EventTable]) -> tuple[list[EventTable], list[RemovedEvents]]:
    """The events to give, and those to remove. Both sides have the new graph's rows."""
    given, removed = [], []
    unmatched = list(old)
    for table in new:
        earlier = next((one for one in unmatched if one.name == table.name), None)
        is_ambiguous = sum(one.name == table.name for one in [*old, *new]) > 2  # one with keys, and one without
        if earlier is None or is_ambiguous or not _have_one_form(earlier, table):
            given.append(table)
            continue
        old_differs, new_differs = _differing_events(earlier, table)
        if earlier.keys is not None and table.keys is not None:
            # Rows that are alike share a key, so they are all given again, or all removed.
            changed_keys = np.union1d(earlier.keys[old_differs], table.keys[new_differs])
            restated = table.where(np.isin(table.keys, changed_keys))
            gone_keys = np.setdiff1d(changed_keys, np.asarray(restated.keys))
            if restated.count:
                given.append(restated)
            if len(gone_keys):
                removed.append(RemovedEvents(table.name, gone_keys.tolist()))
        elif old_differs.any() or new_differs.any():  # with no keys to name events by, it is replaced whole
            given.append(table)
            continue
        unmatched.remove(earlier)
    return given, [*removed, *(RemovedEvents(table.name, None) for table in unmatched)]


def _have_one_form(old: EventTable, new: EventTable) -> bool:
    if (old.keys is None) != (new.keys is None):
        return False
    shared_columns = old.columns.keys() & new.columns.keys()
    has_same_kinds = all(old.columns[name].kind == new.columns[name].kind for name in shared_columns)
    return has_same_kinds and set(_link_roles(old)) == set(_link_roles(new))


def _link_roles(table: EventTable) -> list[tuple[Any, ...]]:
    """What tells each of a table's links from the others, in whatever order the relations came."""
    forms = [(links.edge_type, links.weights is None, links.merge_rule, links.is_mirror) for links in table.links]
    return [(*form, forms[:place].count(form)) for place, form in enumerate(forms)]


def _differing_events(old: EventTable, new: EventTable) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For the events of each, whether the other table has more or fewer that are the same in every way."""
    roles = _link_roles(old)
    old_hashes = _hashes_of_edges(old, roles)
    new_hashes = _hashes_of_edges(new, roles)
    old_columns, new_columns = ({"times": one.times} | _attribute_columns(one.columns) for one in (old, new))
    for old_values, new_values in _paired_columns(old_columns, new_columns, old.count, new.count):
        old_hashes = mixed(old_hashes + GOLDEN_RATIO) + old_values
        new_hashes = mixed(new_hashes + GOLDEN_RATIO) + new_values

    distinct, places = np.unique(np.concatenate([old_hashes, new_hashes]), return_inverse=True)
    old_places, new_places = np.split(places, [old.count])
    differs = np.bincount(old_places, minlength=len(distinct)) != np.bincount(new_places, minlength=len(distinct))
    return differs[old_places], differs[new_places]


def _hashes_of_edges(table: EventTable, roles: list[tuple[Any, ...]]) -> Hashes:
    """For each event, a hash of its key and all its edges."""
    hashes = np.zeros(table.count, dtype=np.uint64) if table.keys is None else mixed(table.keys)
    for links, role in zip(table.links, _link_roles(table), strict=True):
        pairs = pair_codes(links.source, links.target).view(np.uint64)
        edge_hashes = mixed(pairs + GOLDEN_RATIO) + np.uint64(roles.index(role))
        if links.weights is not None:
            edge_hashes = mixed(edge_hashes) + hash_numbers(links.weights)
        np.add.at(hashes, links.events, mixed(edge_hashes))
    return hashes


def _edge_difference(old: Graph, new: Graph, new_rows: Rows) -> tuple[list[Relation], list[RemovedEdges]]:
    """Each relation with only its plain edges that are new or weigh otherwise; and the edges to remove."""
    fed_before = fed_edge_types(old.events)
    fed_now = fed_edge_types(new.events)
    earlier = {relation.edge_type: relation for relation in old.relations}
    given, removed = [], []
    for relation in new.relations:
        edge_type = relation.edge_type
        if edge_type in fed_now:
            given.append(replace(relation, matrix=type(relation.matrix)(relation.matrix.shape), times=None))
            continue
        if edge_type in fed_before:  # its tables are removed, and with them every edge
            given.append(relation)
            continue
        before = earlier[edge_type].edges()
        now = relation.edges()
        old_pairs = pair_codes(
            new_rows[edge_type.source_type][before.source], new_rows[edge_type.target_type][before.target]
        )
        new_pairs = pair_codes(now.source, now.target)
        _, old_entries, new_entries = np.intersect1d(old_pairs, new_pairs, assume_unique=True, return_indices=True)
        old_weights = earlier[edge_type].matrix.data[old_entries]
        is_same = np.isclose(old_weights, relation.matrix.data[new_entries], rtol=_ROUNDING_ERROR, atol=0)
        given.append(relation.without_entries(np.sort(new_entries[is_same])))

        gone = np.delete(np.arange(len(old_pairs)), old_entries)
        if len(gone):
            sources = take(old.nodes[edge_type.source_type].ids, before.source[gone])
            targets = take(old.nodes[edge_type.target_type].ids, before.target[gone])
            removed.append(RemovedEdges(edge_type, list(sources), list(targets)))
    return given, removed


def _with_ends(rows: Rows, graph: Graph) -> Rows:
    """These rows, and those of the nodes that the graph's edges and events join."""
    parts = {node_type: [some] for node_type, some in rows.items()}
    ends = [(relation.edge_type, *relation.edges()[:2]) for relation in graph.relations]
    ends += [(links.edge_type, links.source, links.target) for table in graph.events for links in table.links]
    for edge_type, source, target in ends:
        parts[edge_type.source_type].append(source)
        parts[edge_type.target_type].append(target)
    return {node_type: sorted_unique(np.concatenate(some)).astype(np.intp) for node_type, some in parts.items()}
