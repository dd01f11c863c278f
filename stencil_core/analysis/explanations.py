"""Why two nodes are close: what joins them in the graph, and what each view adds to their cosine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.paths import Adjacency, Node, Path, reversed_hops, strongest
from stencil_core.analysis.shortest_paths import shortest_paths
from stencil_core.features.kinds import ColumnKind
from stencil_core.features.phrases import is_placeholder
from stencil_core.graph.features import Features, dense
from stencil_core.graph.metapaths import Hop
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg.sampling import sample_rows
from stencil_core.tuning import analysis as tuned

WeightedMetapaths: TypeAlias = Mapping[tuple[Hop, ...], float]


@dataclass(frozen=True)
class FoundPaths:
    paths: list[Path]
    """Strongest first."""
    is_complete: bool
    """False if hubs kept some paths from being searched."""
    are_shortest: bool = False
    """True if they are not along the views."""


def joining_paths(adjacency: Adjacency, views: WeightedMetapaths, source: Node, target: Node, limit: int) -> FoundPaths:
    """Along the views, between nodes of their type. Failing that, the shortest through any relations."""
    found = FoundPaths([], is_complete=True)
    view_types = {hops[0].step.source_type for hops in views}  # none, for a job with no metapath
    if source.type == target.type and source.type in view_types:
        found = _search(adjacency, views, source, target, limit)
    if found.paths:
        return found
    paths, is_complete = shortest_paths(adjacency, source, target, limit)
    return FoundPaths(paths, is_complete and found.is_complete, are_shortest=True)


def shared_neighbours(
    adjacency: Adjacency, views: WeightedMetapaths, source: Node, target: Node, limit: int
) -> list[Node]:
    """Nodes that both have an edge to; or else that both reach in a view."""
    direct = dict.fromkeys(adjacency.schema_paths(source.type, target.type, 2), 1.0)
    out_and_back = {hops + reversed_hops(hops): weight for hops, weight in views.items()}
    for metapaths in direct, out_and_back:
        fitting = {
            hops: weight
            for hops, weight in metapaths.items()
            if hops[0].step.source_type == source.type and hops[-1].step.target_type == target.type
        }
        if paths := _search(adjacency, fitting, source, target, limit).paths:
            middles = (path.nodes[len(path.nodes) // 2] for path in paths)
            return list(dict.fromkeys(middles))
    return []


def shared_features(
    nodes: Nodes,
    source: int,
    target: int,
    limit: int,
    names: Sequence[str] | None,
    weights: NDArray[np.float32] | None = None,
) -> list[str]:
    """The `shared_columns` by name. A number says at which end both are, as in "duration: high"."""
    if nodes.features is None:
        return []
    # Empty cells are nothing in common, and neither are the medians that stand in for them.
    is_empty = np.zeros(nodes.feature_width, dtype=bool)
    if nodes.column_kinds is not None:
        is_gap = (nodes.column_kinds == ColumnKind.GAP) & dense(nodes.features[[source, target]]).any(axis=0)
        is_empty = is_gap | np.roll(is_gap, -1)
    columns = shared_columns(nodes.features, source, target, nodes.feature_width, weights)
    filled = (column for column in columns if not is_empty[column] and not _names_a_placeholder(names, column))
    return shared_names(nodes, source, list(islice(filled, limit)), names)


def _names_a_placeholder(names: Sequence[str] | None, column: int) -> bool:
    value = column_name(names, column).partition(": ")[2]
    return bool(value) and is_placeholder(value)


def shared_names(nodes: Nodes, row: int, columns: Sequence[int], names: Sequence[str] | None) -> list[str]:
    """As `column_names`, with "high" or "low" after each quantity, by where the node of `row` lies in it."""
    texts = {column: column_name(names, column) for column in columns}
    # A word's name holds its value, and the coordinates of a vector all have one name.
    quantities = [column for column, text in texts.items() if names and ": " not in text and names.count(text) == 1]
    if quantities and nodes.features is not None:
        sample = dense(nodes.features[sample_rows(len(nodes), tuned.FEATURE_SAMPLE)][:, quantities])
        ranks = np.sign(dense(nodes.features[[row]][:, quantities]) - sample).mean(axis=0)
        for column, rank in zip(quantities, ranks, strict=True):
            texts[column] += ": high" if rank > 0 else ": low"
    return list(dict.fromkeys(texts.values()))


def shared_columns(
    features: Features, source: int, target: int, limit: int, weights: NDArray[np.float32] | None = None
) -> list[int]:
    """The feature columns in which two nodes are alike and most others are not, the most telling first.

    A column that few nodes fill counts if both fill it. One that most fill counts if both lie to one side of its
    median. `weights` says how far each column moves a vector; without it, the rarest go first.
    """
    pair = dense(features[[source, target]])
    columns = np.flatnonzero((pair != 0).all(axis=0))
    pair = pair[:, columns]
    sample = features[sample_rows(features.shape[0], tuned.FEATURE_SAMPLE)][:, columns]
    is_filled: Any = sample != 0
    filled = np.asarray(is_filled.sum(axis=0))
    is_common = filled > max(2, sample.shape[0] / 2)

    likeness = np.ones(len(columns))
    likeness[is_common] = _likeness_by_rank(pair[:, is_common], dense(sample[:, is_common]))
    if weights is None:
        shares = np.where(is_common, 0, filled / sample.shape[0])
        likeness *= 1.001 - shares  # above 0 even where the pair are the only nodes
    else:
        likeness *= weights[columns] ** 2
    best = np.argsort(-likeness, kind="stable")[:limit]
    return list(columns[best[likeness[best] > 0]].tolist())


def _likeness_by_rank(pair: NDArray[Any], sample: NDArray[Any]) -> NDArray[np.float64]:
    """For each column: near 1 where both values are at one extreme, and 0 where their ranks are far apart."""
    first, second = np.sign(pair[:, None] - sample).mean(axis=1)  # from −1 for the lowest to 1 for the highest
    are_close = np.abs(first - second) < tuned.ALIKE_NUMBERS
    return np.where(are_close, (first * second).clip(min=0), 0)


def column_name(names: Sequence[str] | None, column: int) -> str:
    """`names` are those of all the feature columns, where they have any."""
    return names[column] if names else f"column {column}"


def column_names(names: Sequence[str] | None, columns: Sequence[int]) -> list[str]:
    """As `column_name`, with each name once."""
    return list(dict.fromkeys(column_name(names, column) for column in columns))


def shares_of(vectors: NDArray[np.float32], parts: NDArray[Any], *, has_own: bool) -> list[float]:
    """For two `vectors` and their `parts`, `[2, views, dimensions]`: each view's share of the cosine.

    A vector is the sum of its parts, `z = Σ_p z_p`, so `z · z' = Σ_p (z_p · z' + z'_p · z) / 2`.
    With `has_own`, the share of the nodes' own features comes last. The shares add up to the cosine.
    """
    shares = np.einsum("nvd,nd->v", parts.astype(np.float64), vectors[::-1]) / 2
    rest = float(vectors[0] @ vectors[1]) - shares.sum()
    if has_own:
        return [*shares.tolist(), float(rest)]
    return list((shares + rest / len(shares)).tolist())


def _search(adjacency: Adjacency, metapaths: WeightedMetapaths, source: Node, target: Node, limit: int) -> FoundPaths:
    paths = []
    is_complete = True
    for hops, weight in metapaths.items():
        ends = [(source.row, target.row)]
        # A symmetric metapath is its own reverse, and so is among them.
        if source.type == target.type and reversed_hops(hops) not in metapaths:
            ends.append((target.row, source.row))
        for start, end in ends:
            found, was_complete = adjacency.paths(hops, start, end, 2 * limit)
            paths += [replace(path, strength=weight * path.strength) for path in found]
            is_complete &= was_complete
    # A path that visits a node twice only repeats a shorter one.
    simple = [path for path in paths if len(set(path.nodes)) == len(path.nodes)]
    return FoundPaths(strongest(simple or paths, limit), is_complete)
