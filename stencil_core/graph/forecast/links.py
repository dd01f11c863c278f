"""Fitting a recommender. Its training lists are bounded, so past a fixed part it grows with the links and the items."""

from stencil_core.graph.forecast.phases import SMALLER_GRAPH, Phase
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.tuning import costs
from stencil_core.tuning.links import MOST_ROUNDS, TRAINING_GROUPS


def recommender_phase(graph: Graph, hop: Hop) -> Phase:
    sources, items = (len(graph.nodes[kind]) for kind in hop.step[:2])
    links, lists = hop.relation.matrix.nnz, min(TRAINING_GROUPS, MOST_ROUNDS * sources)
    memory = lists * costs.LIST_BYTES + links * costs.LINK_BYTES + (sources + items) * costs.RANKED_NODE_BYTES
    seconds = costs.RANKER_SECONDS + lists * costs.LIST_SECONDS + links * costs.LINK_SECONDS
    return Phase({SMALLER_GRAPH: memory}, seconds)
