"""How the target type reaches the features of other types."""

from collections import deque
from collections.abc import Sequence

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, Metapath, all_hops


def feature_routes(graph: Graph, metapaths: Sequence[Metapath]) -> dict[str, tuple[Hop, ...]]:
    """The fewest hops to each type, the target first. Ties go to the metapaths' hops, then to larger relations."""
    target = metapaths[0].target_type
    largest_first = sorted(all_hops(graph), key=lambda hop: -hop.relation.matrix.nnz)
    hops = [*(hop for metapath in metapaths for hop in metapath.hops), *largest_first]
    routes: dict[str, tuple[Hop, ...]] = {target: ()}
    waiting = deque([target])
    while waiting:
        here = waiting.popleft()
        for hop in hops:
            if hop.step.source_type == here and hop.step.target_type not in routes and hop.relation.matrix.nnz:
                routes[hop.step.target_type] = (*routes[here], hop)
                waiting.append(hop.step.target_type)
    return routes
