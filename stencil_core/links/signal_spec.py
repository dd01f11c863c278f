"""What fixes a recommender's signals, and so the meaning of its ranker's inputs, however the graph grows."""

from dataclasses import dataclass
from functools import cached_property

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.links.candidates import Candidates
from stencil_core.links.collaborative import Collaborative
from stencil_core.links.features import FeatureCoding
from stencil_core.links.interactions import Links, Start
from stencil_core.links.item_models import ItemModels
from stencil_core.links.side_features import SideFeatures, relation_name
from stencil_core.links.side_paths import SidePath


@dataclass(frozen=True)
class SignalSpec:
    graph: Graph
    hop: Hop
    starts: list[Start]
    side_paths: list[SidePath]
    codings: dict[str, FeatureCoding]
    """By node type."""

    @cached_property
    def side(self) -> SideFeatures:
        return SideFeatures(self.graph, self.hop, self.side_paths, self.codings)

    def candidates(self, links: Links, models: ItemModels) -> Candidates:
        """Its signals see only these `links`, and never the graph's own edges along the hop."""
        collaborative = Collaborative(self.hop, relation_name(self.hop), links, models, self.starts)
        return Candidates([*collaborative.signals(), *self.side.signals(links, collaborative)], links)
