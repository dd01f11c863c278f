"""Where a node type finds features: its own, or else those of the types around it."""

from collections import deque

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, all_hops
from stencil_core.graph.views import View


def feature_routes(graph: Graph, views: list[View]) -> dict[str, tuple[Hop, ...]]:
    """For each type whose features stand for the target's, the fewest hops to it. The metapaths' own hops win ties."""
    target = views[0].metapath.target_type
    if graph.nodes[target].features is not None:
        return {target: ()}
    hops = [*(hop for view in views for hop in view.metapath.hops), *all_hops(graph)]
    routes: dict[str, tuple[Hop, ...]] = {target: ()}
    waiting = deque([target])
    while waiting:
        here = waiting.popleft()
        for hop in hops:
            if hop.step.source_type == here and hop.step.target_type not in routes and hop.relation.matrix.nnz:
                routes[hop.step.target_type] = (*routes[here], hop)
                waiting.append(hop.step.target_type)
    return {kind: route for kind, route in routes.items() if graph.nodes[kind].features is not None}
