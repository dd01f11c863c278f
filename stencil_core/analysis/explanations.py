"""Why two nodes are close: what joins them in the graph, and what each view adds to their cosine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.paths import Links, Path, Place
from stencil_core.graph.features import Features, dense
from stencil_core.graph.metapaths import Hop

Routes: TypeAlias = Mapping[tuple[Hop, ...], float]
"""Each with its weight."""

_LONGEST_ROUTE = 4
_SAMPLED_ROWS = 20_000


@dataclass(frozen=True)
class Joins:
    paths: list[Path]
    """Most telling first."""
    is_whole: bool
    """False if hubs kept some paths from being searched."""


def joining_paths(links: Links, views: Routes, source: Place, target: Place, limit: int) -> Joins:
    """Along the views, between nodes of their type. Between other nodes, along the shortest routes that join them."""
    if source.type == target.type == next(iter(views))[0].step.source_type:
        return _search(links, views, source, target, limit)
    joins = Joins([], is_whole=True)
    for length in range(1, _LONGEST_ROUTE + 1):
        found = _search(links, dict.fromkeys(links.routes(source.type, target.type, length), 1), source, target, limit)
        if (joins := Joins(found.paths, joins.is_whole and found.is_whole)).paths:
            break
    return joins


def shared_neighbours(links: Links, views: Routes, source: Place, target: Place, limit: int) -> list[Place]:
    """Nodes that both have an edge to; or else that both reach in a view."""
    direct = dict.fromkeys(links.routes(source.type, target.type, 2), 1.0)
    twice = {(*hops, *_reversed(hops)): weight for hops, weight in views.items()}
    for routes in direct, twice:
        fitting = {hops: w for hops, w in routes.items() if source.type == hops[0].step.source_type}
        fitting = {hops: w for hops, w in fitting.items() if target.type == hops[-1].step.target_type}
        if paths := _search(links, fitting, source, target, limit).paths:
            return list(dict.fromkeys(path.places[len(path.places) // 2] for path in paths))
    return []


def shared_columns(features: Features, source: int, target: int, limit: int) -> list[int]:
    """The feature columns that both nodes fill and most others do not, rarest first."""
    columns = np.flatnonzero((dense(features[[source, target]]) != 0).all(axis=0))
    is_filled: Any = features[:: features.shape[0] // _SAMPLED_ROWS + 1][:, columns] != 0
    counts = is_filled.sum(axis=0)
    rarest = np.argsort(counts, kind="stable")[:limit]
    return list(columns[rarest[counts[rarest] <= max(2, is_filled.shape[0] / 2)]].tolist())


def shares_of(vectors: NDArray[np.float32], parts: NDArray[Any], *, has_own: bool) -> list[float]:
    """For two `vectors` and their `parts`, `[2, views, dimensions]`: each view's share of the cosine.

    With `has_own`, the share of the nodes' own features comes last. The shares add up to the cosine.
    """
    shares = np.einsum("nvd,nd->v", parts.astype(np.float64), vectors[::-1]) / 2
    rest = float(vectors[0] @ vectors[1]) - shares.sum()
    return list(np.append(shares, rest).tolist() if has_own else (shares + rest / len(shares)).tolist())


def _search(links: Links, routes: Routes, source: Place, target: Place, limit: int) -> Joins:
    paths, is_whole = [], True
    for hops, weight in routes.items():
        ends = [(source.row, target.row)]
        if source.type == target.type and not _is_symmetric(hops) and _reversed(hops) not in routes:
            ends.append((target.row, source.row))
        for start, end in ends:
            found, was_whole = links.paths(hops, start, end, 2 * limit)
            paths += [replace(path, strength=weight * path.strength) for path in found]
            is_whole &= was_whole
    # A path that visits a node twice only repeats a shorter one.
    simple = [path for path in paths if len(set(path.places)) == len(path.places)]
    return Joins(sorted(simple or paths, key=lambda path: -path.strength)[:limit], is_whole)


def _reversed(hops: Sequence[Hop]) -> tuple[Hop, ...]:
    return tuple(hop.reverse for hop in reversed(hops))


def _is_symmetric(hops: tuple[Hop, ...]) -> bool:
    return hops == _reversed(hops)
