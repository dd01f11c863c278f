"""Fits the `fast` and `default` presets, in the steps that docs/method.md lists."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from stencil_core.config import Config
from stencil_core.graph.graph import Graph
from stencil_core.graph.ordering import in_order_of_ids
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.group import LEADER
from stencil_core.model.agreement.fitting import AgreementFitting
from stencil_core.model.agreement.network import AgreementNetwork
from stencil_core.model.baselines import Baselines
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.method import Encoding, Fitted, Network, fuse
from stencil_core.model.residual.maps import fit_maps, residual_growth
from stencil_core.model.residual.network import ResidualNetwork, blank_nodes, given_rows_of
from stencil_core.model.residual.trust import link_trust
from stencil_core.model.training import Trainer
from stencil_core.propagation.random_walk import RandomWalkOperator, typed_hops_of
from stencil_core.tuning import model as tuning


class ResidualFitting:
    """A vector is `[u ‖ w v]`, which is found in these steps:

    1. The head `u` is prepared and trained, by `AgreementFitting`. It keeps only its leading directions.
    2. `Q`, the random walk over all relations, is built. It gives each node degrees and spectral coordinates.
    3. `link_trust` judges the links. The less they are trusted, the more the head gives way to the features.
    4. `fit_maps` diffuses the features, degrees and coordinates by `Q`. `v` is the PCA of what `u` leaves of them.
    5. The network that holds these maps encodes the fitted graph.

    Throughout, nodes are in the order of their ids, so that no result depends on the order of a table's rows.
    """

    def __init__(
        self, graph: Graph, views: list[View], config: Config, device: torch.device, recipe: tuning.Recipe
    ) -> None:
        graph, views, sorted_rows = in_order_of_ids(graph, views)
        target_type = views[0].metapath.target_type
        self._views = views
        self._config = config
        self._device = device
        self._recipe = recipe.for_graph(len(sorted_rows))
        self._sorted_rows = torch.from_numpy(sorted_rows).to(device)
        """For each node as it was given, its row in the order of ids."""
        self._hops = typed_hops_of(graph, target_type)
        self._is_blank = blank_nodes(graph, target_type, self._hops, device)

        head_recipe = self._recipe
        # A walk of an odd number of hops may flip between two sides for ever, unless it is lazy.
        if any(len(view.transitions) % 2 == 1 for view in views):
            head_recipe = replace(head_recipe, position_self_weight=tuning.LAZY_POSITION_SELF_WEIGHT)
        head_config = replace(config, dimensions=head_recipe.head_width(config.dimensions, config.heads))
        self._head = AgreementFitting(graph, views, head_config, device, head_recipe)
        self.warnings = self._head.warnings

    def start_from(self, previous: Network) -> bool:
        if isinstance(previous, ResidualNetwork):
            previous = previous.head
        return self._head.start_from(previous)

    def trainer(self) -> Trainer:
        return self._head.trainer()

    @torch.no_grad()
    def finish(self, trained: nn.Module | None, baselines: Baselines | None = None) -> Fitted | None:
        """Each matrix with a row for every node is deleted once it has served, so that the next can have its memory."""
        head_network, head, view_weights, _ = self._head.finish(trained, width=self._kept_head_width())
        assert isinstance(head_network, AgreementNetwork)
        x = self._head.features
        neighbours_agree = self._head.neighbours_agree
        agreement = self._head.agreement()
        has_lone_number = self._head.has_lone_number
        del self._head

        walk = RandomWalkOperator(self._hops, self._device)
        trust = 1.0
        if not has_lone_number:
            trust = link_trust(x, agreement, self._views, walk, seeded(CPU, self._config.seed, Use.TRUST))
        if trust < 1:  # the head leaves columns to the features
            head = head_network.narrow(head, width=max(1, round(trust * head.own.shape[1])))

        generator = seeded(CPU, self._config.seed, Use.RESIDUAL)
        spectral = walk.spectral_coordinates(generator, self._spectral_recipe(x))
        if baselines and baselines.can_use_inputs_of(self._config):
            baselines.fill(x, walk, spectral, self._sorted_rows)

        maps = fit_maps(
            head,
            view_weights,
            x,
            spectral,
            walk,
            width=self._config.dimensions - head.own.shape[1],
            neighbours_agree=neighbours_agree,
            trust=trust,
            recipe=self._recipe,
            generator=generator,
        )
        del spectral
        network = ResidualNetwork(head_network, [hop.step for hop in self._hops], maps)

        feature_term = network.feature_term(x)
        given_rows = given_rows_of(self._sorted_rows)
        del x
        shard = walk.shard
        # Several workers can put the rows back in their given order only as they collect them.
        encoding = network.with_residual(
            head, feature_term, maps.messages, walk, given_rows if shard.is_whole else None
        )
        del head, feature_term, walk, maps
        if not shard.is_whole:
            encoding = encoding.collected(shard, given_rows)
            network.collect(shard)
        if shard.rank != LEADER:
            return None

        encoding = encoding._replace(is_blank=self._is_blank[self._sorted_rows])
        return Fitted(network, encoding, view_weights, _mean_vector(encoding, view_weights))

    def _kept_head_width(self) -> int:
        """`k`. The head's share of the dimensions falls as the residual's weight grows."""
        share = self._recipe.head_share / residual_growth(len(self._sorted_rows)) ** 0.5
        return max(1, round(share * self._config.dimensions))

    def _spectral_recipe(self, x: FeatureStore[Tensor]) -> tuning.Recipe:
        """Where the spectral coordinates stand in for features, no graph is too large for them all."""
        if x.width > 0:
            return self._recipe
        return replace(self._recipe, spectral_columns=tuning.Recipe.spectral_columns)


def _mean_vector(encoding: Encoding, view_weights: Tensor) -> Tensor:
    """The mean over the nodes of `Σ_p β_p h^p + own + relations`."""
    means = encoding.means()
    view_means = means[:-1]
    relations_mean = means[-1]
    return fuse(view_means, view_weights) + encoding.own.mean(dim=0) + relations_mean
