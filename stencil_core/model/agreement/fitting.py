"""Fits the head of `fast` and `default`, in the steps that docs/method.md lists."""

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


class AgreementFitting:
    """Creating it finds the inputs `X`, the CCA basis `B` and the mixing weights. Training refines `Z = X B`.

    `finish` then takes the positional encoding `S`, the first layer `H`, and the maps of the second layer and the PCA.
    """

    def __init__(
        self, graph: Graph, views: list[View], config: Config, device: torch.device, recipe: tuning.Recipe
    ) -> None:
        self._views, self._config, self._recipe, self._device = views, config, recipe, device
        self._ids, self._dimensions = graph.nodes[views[0].metapath.target_type].ids, config.dimensions
        # On the CPU, so that the inputs are the same on whichever device a checkpoint is resumed.
        self._generator = seeded(CPU, config.seed, Use.FEATURES)
        self._operators = operators_of(views, config.seed, device, remove_self_loops=recipe.remove_self_loops)
        self._shard = self._operators[0].shard
        self._inputs, self._x, unused = Inputs.fit(graph, views, components_for(config.dimensions), config.seed, device)
        self.features = self._x
        """`X`, which has no columns where there are no features."""
        self._has_features = bool(self._inputs.transforms)
        self.warnings = [_unused_features(unused)] if unused else []

        prior = torch.ones(len(views), device=device)
        if self._has_features:
            self._basis = cca_basis(self._x, self._operators, config.dimensions, recipe.whitening, recipe.sharpening)
            # Features with few columns leave more room for structure.
            position = min(1.0, recipe.position * max(1.0, config.dimensions / self._x.values.shape[1]) ** 0.5)
        else:
            prior = prior_weights(self._operators, self._generator) if recipe.weigh_views else prior
            self._x = FeatureStore(self._positional_encoding(prior), device)
            self._basis = Basis(torch.eye(self._x.values.shape[1], device=device), is_above_chance=True)
            position = tuning.POSITION_WEIGHT_ALONE
        self._mixing = mixing_weights(self._x @ self._projection(), self._operators, prior, position, recipe)
        if not self._basis.is_above_chance and len(self._ids) >= FEWEST_NODES:
            self.warnings.append(_NO_AGREEMENT)
            self._mixing = reweigh_by_structure(self._mixing, self._operators, recipe, self._generator)

    @property
    def neighbours_agree(self) -> bool:
        """In their features, or else in their positions."""
        return self._basis.is_above_chance or self._mixing.position == 1

    @torch.no_grad()
    def start_from(self, previous: Network) -> bool:
        if not isinstance(previous, AgreementNetwork) or previous.hidden.shape[1] < 2 * self._dimensions:
            return False
        rows, earlier_rows, _ = shared_rows(self._ids, previous.fitted_ids.ids)
        if len(rows) < max(FEWEST_NODES, self._dimensions) or not self._basis.is_above_chance:
            return False
        x = (rows_of_all(self._x, self._shard, torch.from_numpy(rows).to(self._device)) @ self._basis.matrix).cpu()
        self._encoder.correction.copy_(ridge_correction(x, previous.hidden.cpu()[earlier_rows, : self._dimensions]))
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
        positions = self._positions()  # first, while little else is held, since it needs the most
        z = self._x @ projection
        first = self._attention_layer(z) if trained else self._mean_layer(z)

        mixing = self._mixing
        content = second_layer(first, self._operators, mixing.views, mixing.is_homophilous)
        content = with_skip_connection(content, z, mixing.own * self._has_features, self._shard)
        del z
        structure = second_layer(positions, self._operators, mixing.views, mixing.position)
        maps = output_maps(content, structure, width or self._dimensions)
        hidden = side_by_side([first, positions])
        del first, positions, content, structure

        own_map = (projection @ maps.own)[: len(self._inputs.mean)]
        own = self._x @ own_map if self._has_features else own_map.new_zeros(()).expand(len(hidden), own_map.shape[1])
        network = AgreementNetwork(
            self._inputs,
            self._config.seed,
            self._recipe.remove_self_loops,
            FittedIds(self._ids),
            own_map,
            hidden,
            maps.views,
        )
        return Fitted(network, Encoding(network.aggregate(hidden, self._operators), own), mixing.views, maps.centre)

    @cached_property
    def _encoder(self) -> "Encoder":
        from stencil_core.model.agreement.encoder import Encoder

        generator, width = seeded(CPU, self._config.seed, Use.WEIGHTS), self._basis.matrix.shape[1]
        return Encoder(len(self._views), width, self._dimensions, self._config.heads, generator).to(self._device)

    def _projection(self, *, is_trained: bool = False) -> Tensor:
        """`[width, dimensions]`, from `X` to `Z`."""
        basis = self._basis.matrix
        return basis @ self._encoder.projection() if is_trained else basis[:, : self._dimensions]

    def _mean_layer(self, z: Tensor) -> Tensor:
        return first_layer(z, (operator(z) for operator in self._operators), self._mixing, self._shard)

    def _attention_layer(self, z: Tensor) -> Tensor:
        """The first layer with trained attention in place of each `Â_p Z`. Semantic attention updates β."""
        attended = [self._encoder.attend_to_all(view, z, operator) for view, operator in enumerate(self._operators)]
        samples = torch.stack([part * inverse_rms(part) for part in map(self._shard.sample, attended)])
        self._mixing = self._mixing._replace(views=self._encoder.view_weights(samples, self._mixing.views))
        del samples
        return first_layer(z, attended, self._mixing, self._shard)

    def _positions(self) -> Tensor:
        """`S`, of `[nodes, dimensions]`."""
        if not self._has_features:
            return copy_of(self._x.values[:, : self._dimensions])
        if not self._mixing.position:
            return empty(len(self._x), self._dimensions, device=self._device).zero_()
        encoding = self._positional_encoding(self._mixing.views)
        return encoding if encoding.shape[1] == self._dimensions else copy_of(encoding[:, : self._dimensions])

    def _positional_encoding(self, weights: Tensor) -> Tensor:
        recipe = self._recipe
        if not (self._has_features and self._basis.is_above_chance):
            recipe = replace(recipe, position_rounds=tuning.POSITION_ROUNDS_ALONE)
        return positional_encoding(self._operators, weights, self._dimensions, recipe, self._generator)


_NO_AGREEMENT = (
    "Neighbours' features are no more alike than strangers', so either the features or the metapaths say little. "
    "Try other metapaths, or leave the features out."
)


def _unused_features(node_types: list[str]) -> str:
    return (
        f"The features of {listing(node_types)} are not used, since they make no two nodes more alike than others: "
        "all have the same features, or none are shared. Check them, or leave them out."
    )
