"""Vectors for the nodes that are new or have changed, by a fitted model and from their k-hop subgraph alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.spreading import unit_rows
from stencil_core.graph.graph import Graph
from stencil_core.graph.subgraph import k_hop_subgraph
from stencil_core.graph.updating import Change
from stencil_core.graph.views import View, build_views
from stencil_core.model.stencil import Stencil


@dataclass(frozen=True)
class Extension:
    vectors: NDArray[np.float32]
    parts: NDArray[np.float16]
    """As from `Readout.parts`."""
    unplaced: int
    """How many reach no node that has a vector, and so have at most their features to go by."""


def embed_new(
    model: Stencil, graph: Graph, earlier: int, read_earlier: Callable[[NDArray[np.intp]], NDArray[np.float32]]
) -> Extension:
    """Embed the nodes that a graph has gained, and leave the earlier ones as they are.

    Args:
        model: A model that was fitted before the graph grew.
        graph: The grown graph, in which the new target nodes come last.
        earlier: How many target nodes have vectors already.
        read_earlier: Gives the vectors of some of those, by row.

    Returns:
        The new nodes' vectors and parts.
    """
    count = len(graph.nodes[model.resolve(graph)[0].target_type])
    return embed_rows(model, graph, np.arange(earlier, count), read_earlier)


def embed_changed(model: Stencil, change: Change, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Bring the target type's vectors up to date with a change, of which the model takes note.

    Args:
        model: A model that was fitted before the change.
        change: What `update_graph` gave.
        vectors: The target type's vectors before it.

    Returns:
        A vector for each target node of `change.graph`.
    """
    target = retire(model, change)
    rows = change.to_embed(target)
    new_count = len(change.new(target))
    result = np.pad(vectors[change.kept[target]], ((0, new_count), (0, 0)))
    if len(rows):
        result[rows] = embed_rows(model, change.graph, rows, result.__getitem__).vectors
    return result


def retire(model: Stencil, change: Change) -> str:
    """Have the model pass over what it stored of the nodes that are gone or stale. Gives the target type."""
    target = model.resolve(change.graph)[0].target_type
    if fitted := model.network.fitted_ids:
        fitted.retire(fitted.rows(change.retired.get(target, [])))
    return target


def embed_rows(
    model: Stencil, graph: Graph, wanted: NDArray[np.intp], read: Callable[[NDArray[np.intp]], NDArray[np.float32]]
) -> Extension:
    """For these rising rows of the target type. `read` gives the others' vectors."""
    network = model.network
    metapaths = model.resolve(graph)
    target = metapaths[0].target_type
    paths = [*(metapath.hops for metapath in metapaths), *network.feature_paths(graph, metapaths)]
    subgraph, rows = k_hop_subgraph(graph, {target: wanted}, paths)
    views = build_views(model.resolve(subgraph))
    is_wanted = np.isin(rows[target], wanted)

    is_known = network.uses_neighbours(subgraph, views)
    vectors, parts = _embed(model, subgraph, views, is_known)
    is_known |= ~is_wanted
    reaches_known = is_known & np.any([view.linked for view in views], axis=0)
    if not is_known.all():  # the network could not place some, so they join their neighbours' vectors
        known_shares = [view.propagate(is_known.astype(np.float64)) for view in views]
        reaches_known |= np.any(known_shares, axis=0)
        vectors[~is_wanted] = read(rows[target][~is_wanted])
        means = _means_of_known(views, vectors, is_known, known_shares)
        view_weights = np.array(list(model.metapath_weights.values()))
        _add_parts(vectors, parts, ~is_known, means * view_weights[:, None])
    unplaced = 0 if metapaths[0].is_alone else int(np.count_nonzero(~reaches_known[is_wanted]))
    return Extension(unit_rows(vectors[is_wanted]), parts[is_wanted], unplaced)


def _embed(
    model: Stencil, graph: Graph, views: list[View], uses_neighbours: NDArray[np.bool_]
) -> tuple[NDArray[np.float32], NDArray[np.float16]]:
    """Vectors and parts from one encoding. They are zero for a node of which the network reads nothing."""
    is_blank = ~(uses_neighbours | model.network.reads_features)
    if is_blank.all():
        dimensions = model.config.dimensions
        no_vectors = np.zeros((len(is_blank), dimensions), np.float32)
        no_parts = np.zeros((len(is_blank), len(views), dimensions), np.float16)
        return no_vectors, no_parts
    encoding = model.encode(graph, views)
    vectors = model.readout.vectors(encoding)
    parts = model.readout.parts(encoding)
    vectors[is_blank] = 0
    parts[is_blank] = 0
    return vectors, parts


def _means_of_known(
    views: list[View], vectors: NDArray[np.float32], is_known: NDArray[np.bool_], shares: list[NDArray[np.float64]]
) -> NDArray[np.float64]:
    """`P_p (m ⊙ V) / P_p m`, where `m` marks the known nodes: `[the other nodes, views, dimensions]`.

    The network aggregates only fitted nodes, so this serves a node whose neighbours all came with earlier extensions.
    """
    known_vectors = np.where(is_known[:, None], vectors, 0)
    others = ~is_known
    means = []
    for view, share in zip(views, shares, strict=True):
        sums = view.propagate(known_vectors)[others]
        means.append(sums / share[others, None].clip(1e-12))
    return np.stack(means, axis=1)


def _add_parts(
    vectors: NDArray[np.float32], parts: NDArray[np.float16], rows: NDArray[np.bool_], added: NDArray[np.float64]
) -> None:
    """In place, and back to unit length."""
    added = np.pad(added, ((0, 0), (0, parts.shape[1] - added.shape[1]), (0, 0)))
    total = vectors[rows] + added.sum(axis=1)
    lengths = np.maximum(np.linalg.norm(total, axis=1, keepdims=True), 1e-12)
    vectors[rows] = total / lengths
    parts[rows] = (parts[rows] + added) / lengths[..., None]
