"""Ranks a target's candidate metapaths, and chooses among them, without labels."""

from dataclasses import dataclass

import numpy as np

from stencil_core.errors import MetapathError, listing, quote
from stencil_core.graph.candidates import candidate_metapaths
from stencil_core.graph.evidence import gather_evidence
from stencil_core.graph.extent import Extent
from stencil_core.graph.graph import Graph

MOST_CHOSEN = 5


@dataclass(frozen=True)
class Ranked:
    metapath: str
    extent: Extent
    score: float
    chosen: bool
    reason: str


def rank_metapaths(graph: Graph, target: str) -> list[Ranked]:
    """Every candidate, best first."""
    metapaths = candidate_metapaths(graph, target)
    evidence = gather_evidence(graph, metapaths)
    np.fill_diagonal(evidence.by_views, 0)
    scores = evidence.by_features.sum(axis=0) + evidence.by_views.mean(axis=0)
    ranked = []
    for place, number in enumerate(np.argsort(-scores).tolist()):
        extent = evidence.extents[number]
        chosen = extent.coverage > 0 and place < MOST_CHOSEN
        reason = "Its neighbours are alike." if chosen else "Others say more."
        ranked.append(Ranked(metapaths[number].name, extent, float(scores[number]), chosen, reason))
    return ranked


def choose_metapaths(graph: Graph, target: str) -> list[str]:
    """The metapaths to train on, best first."""
    ranked = rank_metapaths(graph, target)
    if chosen := [candidate.metapath for candidate in ranked if candidate.chosen]:
        return chosen
    raise MetapathError(
        f"No metapath joins any pair of different {quote(target)} nodes: "
        f"{listing([candidate.metapath for candidate in ranked])}. "
        "Add edges to nodes that they share, or choose another target."
    )
