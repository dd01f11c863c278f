"""What fixes a recommender's signals, and so the meaning of its ranker's inputs, whichever graph they are taken on."""

from dataclasses import dataclass, replace
from typing import Self

from stencil_core.evaluation.links import Links, is_within_type, same_hop_in
from stencil_core.evaluation.purchases import Purchases
from stencil_core.evaluation.restatements import Restatements
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.links.candidates import Candidates
from stencil_core.links.collaborative import Collaborative, starts_for
from stencil_core.links.features import FeatureCoding
from stencil_core.links.interactions import Start
from stencil_core.links.item_models import ItemModels
from stencil_core.links.repeats.ranking import RepeatRanker, RepeatRanking
from stencil_core.links.repeats.shop import Shop
from stencil_core.links.side_features import SideFeatures, relation_name
from stencil_core.links.side_paths import SidePath, choose_side_paths
from stencil_core.links.wording import Wording
from stencil_core.tuning import links as tuned


@dataclass(frozen=True)
class SignalSpec:
    graph: Graph
    hop: Hop
    """The one whose links are predicted."""
    starts: list[Start]
    """The weightings of a source's history that signals start from."""
    side_features: SideFeatures
    wording: Wording
    has_all_walks: bool

    @property
    def uses_times(self) -> bool:
        return "recent" in self.starts

    def on(self, graph: Graph) -> Self:
        """The same signals on a graph of the same nodes, with more or fewer events."""
        hop = same_hop_in(graph, self.hop)
        paths = [
            SidePath(path.role, tuple(same_hop_in(graph, side_hop) for side_hop in path.hops))
            for path in self.side_features.paths
        ]
        side_features = SideFeatures(graph, hop, paths, self.side_features.codings, reused=self.side_features)
        return replace(self, graph=graph, hop=hop, side_features=side_features)

    def candidates(self, links: Links, models: ItemModels) -> Candidates:
        """`links` are the graph's along the hop, and `models` were fitted to them."""
        collaborative = Collaborative(self.hop, relation_name(self.hop), links, models, self.starts)
        of_links = collaborative.signals(with_all_walks=self.has_all_walks)
        return Candidates([*of_links, *self.side_features.signals(links, collaborative)], links)

    def repeat_ranking(self, purchases: Purchases, ranker: RepeatRanker) -> RepeatRanking:
        """`purchases` are the graph's along the hop."""
        shop = Shop(purchases, self.hop, ranker.horizon)
        ranking = RepeatRanking(
            Candidates(list(shop.signals(self.side_features)), shop.links),
            ranker,
            is_within_type(self.hop),
            to_new_items=shop.to_new_items(self.side_features),
        )
        return ranking.with_places_for_new_items(ranker.new_item_share)


def choose_signals(
    graph: Graph, hop: Hop, links: Links, restatements: Restatements, *, for_repeats: bool = False
) -> tuple[SignalSpec, list[str]]:
    """Those that the graph has the data for, and a warning for each path that is left out."""
    paths, warnings = choose_side_paths(graph, hop, restatements)
    if for_repeats:  # the baskets are in the purchases already, and paths through them would take most of the time
        paths = [path for path in paths if path.role != "item_shares" or path.hops[0].relation.times is None]
    codings = {}
    for node_type in hop.step.source_type, hop.step.target_type:
        nodes = graph.nodes[node_type]
        if nodes.features is not None and node_type not in codings:
            codings[node_type] = FeatureCoding.fit(nodes.features, nodes.column_kinds)
    side_features = SideFeatures(graph, hop, paths, codings)
    has_all_walks = links.matrix.nnz <= tuned.MOST_LINKS_FOR_ALL_WALKS
    return SignalSpec(graph, hop, starts_for(links), side_features, Wording.of(graph, hop), has_all_walks), warnings
