"""Fits the head of `fast` and `default`, in the steps that docs/method.md lists."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from stencil_core.analysis.alignment import shared_rows
from stencil_core.config import Config
from stencil_core.errors import listing
from stencil_core.graph.graph import Graph
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.memory import copy_of, empty, side_by_side
from stencil_core.linalg.tensors.scaling import inverse_rms
from stencil_core.model.agreement.cca import Basis, cca_basis, components_for
from stencil_core.model.agreement.evidence import Agreement, are_uncorrelated, best_likeness
from stencil_core.model.agreement.inputs import Inputs
from stencil_core.model.agreement.layers import first_layer, output_maps, second_layer, with_skip_connection
from stencil_core.model.agreement.mixing import mixing_weights, reweigh_by_structure
from stencil_core.model.agreement.network import AgreementNetwork, operators_of
from stencil_core.model.agreement.positions import positional_encoding
from stencil_core.model.agreement.priors import prior_weights
from stencil_core.model.agreement.warm_start import ridge_correction
from stencil_core.model.baselines import Baselines
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.feature_store import FeatureStore, rows_of_all
from stencil_core.model.fitted_ids import FittedIds
from stencil_core.model.method import Encoding, Fitted, Network
from stencil_core.model.training import Trainer
from stencil_core.tuning import model as tuning
from stencil_core.tuning.analysis import FEWEST_NODES

if TYPE_CHECKING:  # and imported only to train, since PyG takes longer to load than `fast` takes on a small graph
    from stencil_core.model.agreement.encoder import Encoder


_NO_AGREEMENT = (
    "Neighbours' features are no more alike than random nodes', so either the features or the metapaths say little. "
    "Try other metapaths, or leave the features out."
)


class AgreementFitting:
    """With `Â_p` the mean over a node's neighbours in view `p`, and `std` a centring and scaling to an RMS of 1:

        X                                             the inputs (`inputs`)
        Z = X B                                       the directions on which neighbours agree (`cca`)
        H = layer(Z),  Y = layer(H)                   two layers of propagation (`layers`)
        layer(U) = std(α std(Z) + std(Σ_p β_p std(Â_p U)))
        S                                             a positional encoding (`positions`)
        u = PCA([Y ‖ ω std(Σ_p β_p std(Â_p S))])

    Creating it finds `X`, `B`, and the weights `α`, `β` and `ω` (`mixing`). Training refines `Z`, and puts attention
    in place of the first layer's means. `finish` does the rest. In a graph with no features, `S` serves as `X` too.
    """

    def __init__(
        self, graph: Graph, views: list[View], config: Config, device: torch.device, recipe: tuning.Recipe
    ) -> None:
        self._views = views
        self._config = config
        self._recipe = recipe
        self._device = device
        self._ids = graph.nodes[views[0].metapath.target_type].ids
        self._dimensions = config.dimensions
        # On the CPU, so that the inputs are the same on whichever device a checkpoint is resumed.
        self._generator = seeded(CPU, config.seed, Use.FEATURES)
        self._operators = operators_of(views, config.seed, device, remove_self_loops=recipe.remove_self_loops)
        self._shard = self._operators[0].shard

        # X
        self._inputs, self._x, unused = Inputs.fit(graph, views, components_for(config.dimensions), config.seed, device)
        self.features = self._x
        """`X`, which has no columns where there are no features."""
        self._has_features = bool(self._inputs.transforms)
        self.has_lone_number = self._inputs.are_one_number(graph)
        """Such a feature can neither judge the links nor stand in for them, so the positions lead."""
        self.warnings = [_unused_features(unused)] if unused else []

        # B
        prior = torch.ones(len(views), device=device)
        if self._has_features:
            self._basis = cca_basis(self._x, self._operators, config.dimensions, recipe.whitening, recipe.sharpening)
        else:
            if recipe.weigh_views:
                prior = prior_weights(self._operators, self._generator)
            self._x = FeatureStore(self._positional_encoding(prior), device)  # which is in a CCA basis already
            self._basis = Basis(torch.eye(self._x.width, device=device), lead=math.inf)

        # α, β and ω
        z = self._x @ self._projection()
        self._mixing = mixing_weights(z, self._operators, prior, self._position_weight(), recipe)
        del z
        if not self._basis.is_above_chance and len(self._ids) >= FEWEST_NODES:
            self.warnings.append(_NO_AGREEMENT)
            self._mixing = reweigh_by_structure(self._mixing, self._operators, recipe, self._generator)
        if self.has_lone_number:
            self._mixing = self._mixing._replace(position=tuning.POSITION_WEIGHT_BESIDE_A_NUMBER)

    def agreement(self) -> Agreement:
        has_words = any(len(transform.tfidf.columns) for transform in self._inputs.transforms.values())
        return Agreement(
            lead=self._basis.lead,
            correlation=self._mixing.best_correlation,
            likeness=best_likeness(self.features, self._operators),
            are_features_shapeless=not has_words and are_uncorrelated(self.features, self._shard),
        )

    @property
    def neighbours_agree(self) -> bool:
        """In their features, or else in their positions."""
        return self._basis.is_above_chance or self._mixing.position >= 1

    @torch.no_grad()
    def start_from(self, previous: Network) -> bool:
        """Set the encoder's correction so that `Z` is near the earlier first layer, for the nodes that both have."""
        if not isinstance(previous, AgreementNetwork) or not self._basis.is_above_chance:
            return False
        earlier_width = previous.hidden.shape[1] // 2  # of `H`, in `[H ‖ S]`
        if earlier_width < self._dimensions:
            return False
        rows, earlier_rows, _ = shared_rows(self._ids, previous.fitted_ids.ids)
        if len(rows) < max(FEWEST_NODES, self._dimensions):
            return False

        nodes = torch.from_numpy(rows).to(self._device)
        projected = (rows_of_all(self._x, self._shard, nodes) @ self._basis.matrix).cpu()
        earlier = previous.hidden.cpu()[earlier_rows, : self._dimensions]
        self._encoder.correction.copy_(ridge_correction(projected, earlier))
        return True

    def trainer(self) -> Trainer:
        from stencil_core.model.agreement.training import AgreementTrainer

        return AgreementTrainer(
            self._encoder, self._x, self._basis, self._views, self._mixing, self._config, self._recipe
        )

    @torch.no_grad()
    def finish(self, trained: nn.Module | None, _: Baselines | None = None, width: int | None = None) -> Fitted:
        """With the leading `width` columns, or all. Each node matrix is dropped once it has served, to save memory."""
        if trained:
            self._encoder.load_state_dict(trained.state_dict())
        projection = self._projection(is_trained=trained is not None)

        # S first, while little else is held, since it needs the most; then Z and H
        positions = self._positions()
        z = self._x @ projection
        first = self._attention_layer(z) if trained else self._mean_layer(z)

        # Y, the propagated S, and the PCA of both. These are linear, so only their maps are kept.
        mixing = self._mixing
        neighbour_weight = 1.0 if mixing.is_homophilous else 0.0
        own_weight = mixing.own if self._has_features else 0.0
        content = second_layer(first, self._operators, mixing.views, rms=neighbour_weight)
        content = with_skip_connection(content, z, own_weight, self._shard)
        del z
        structure = second_layer(positions, self._operators, mixing.views, rms=mixing.position)
        maps = output_maps(content, structure, width or self._dimensions)
        hidden = side_by_side([first, positions])
        del first, positions, content, structure

        # u = X W_own + Σ_p β_p Â_p [H ‖ S] W_p
        own_map = projection @ maps.own
        if self._has_features:
            own = self._x @ own_map
        else:
            own_map = own_map[:0]
            own = own_map.new_zeros(()).expand(len(hidden), own_map.shape[1])  # zeros that take no memory
        network = AgreementNetwork(
            inputs=self._inputs,
            seed=self._config.seed,
            remove_self_loops=self._recipe.remove_self_loops,
            ids=FittedIds(self._ids),
            own_map=own_map,
            hidden=hidden,
            view_maps=maps.views,
        )
        encoding = Encoding(views=network.aggregate(hidden, self._operators), own=own)
        return Fitted(network, encoding, mixing.views, maps.centre)

    @cached_property
    def _encoder(self) -> "Encoder":
        from stencil_core.model.agreement.encoder import Encoder

        encoder = Encoder(
            views=len(self._views),
            width=self._basis.matrix.shape[1],
            dimensions=self._dimensions,
            heads=self._config.heads,
            generator=seeded(CPU, self._config.seed, Use.WEIGHTS),
        )
        return encoder.to(self._device)

    def _projection(self, *, is_trained: bool = False) -> Tensor:
        """`[width, dimensions]`, from `X` to `Z`."""
        if is_trained:
            return self._basis.matrix @ self._encoder.projection()
        return self._basis.matrix[:, : self._dimensions]

    def _position_weight(self) -> float:
        """`ω`. Features with few columns leave more room for structure."""
        if not self._has_features:
            return tuning.POSITION_WEIGHT_ALONE
        room = max(1.0, self._dimensions / self._x.width)
        return float(min(1.0, self._recipe.position * room**0.5))

    def _mean_layer(self, z: Tensor) -> Tensor:
        means = (operator(z) for operator in self._operators)  # each is made only when it is needed
        return first_layer(z, means, self._mixing, self._shard)

    def _attention_layer(self, z: Tensor) -> Tensor:
        """The first layer with trained attention in place of each `Â_p Z`. Semantic attention updates β."""
        attended = [self._encoder.attend_to_all(view, z, operator) for view, operator in enumerate(self._operators)]
        self._mixing = self._mixing._replace(views=self._semantic_weights(attended))
        return first_layer(z, attended, self._mixing, self._shard)

    def _semantic_weights(self, attended: list[Tensor]) -> Tensor:
        samples = (self._shard.sample(view) for view in attended)
        scaled = torch.stack([sample * inverse_rms(sample) for sample in samples])
        return self._encoder.view_weights(scaled, prior=self._mixing.views)

    def _positions(self) -> Tensor:
        """`S`, of `[nodes, dimensions]`."""
        if not self._has_features:
            return copy_of(self._x.values[:, : self._dimensions])
        if self._mixing.position == 0:
            return empty(len(self._x), self._dimensions, device=self._device).zero_()
        encoding = self._positional_encoding(self._mixing.views)
        if encoding.shape[1] == self._dimensions:
            return encoding
        return copy_of(encoding[:, : self._dimensions])  # a slice would keep the whole alive

    def _positional_encoding(self, view_weights: Tensor) -> Tensor:
        recipe = self._recipe
        features_serve = self._has_features and self._basis.is_above_chance
        if not features_serve:
            recipe = replace(recipe, position_rounds=tuning.POSITION_ROUNDS_ALONE)
        return positional_encoding(self._operators, view_weights, self._dimensions, recipe, self._generator)


def _unused_features(node_types: list[str]) -> str:
    return (
        f"The features of {listing(node_types)} are not used, since they make no two nodes more alike than others: "
        "all have the same features, or none are shared. Check them, or leave them out."
    )
