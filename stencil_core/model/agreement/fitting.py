"""Fits the `fast` and `default` presets, in the steps that docs/method.md lists."""

import torch
from torch import Tensor

from stencil_core.analysis.alignment import rotation_onto, shared_rows
from stencil_core.analysis.diagnostics import FEWEST_NODES
from stencil_core.config import Config
from stencil_core.errors import listing
from stencil_core.graph.graph import Graph
from stencil_core.graph.views import View
from stencil_core.model.agreement.algebra import blend, gain, sample, standardise, top_eigenpairs, weighted_sum
from stencil_core.model.agreement.balance import weigh
from stencil_core.model.agreement.basis import Basis, agreement_basis, axes_for
from stencil_core.model.agreement.encoder import Encoder
from stencil_core.model.agreement.inputs import Inputs
from stencil_core.model.agreement.neighbourhood import Neighbourhood
from stencil_core.model.agreement.network import AgreementNetwork
from stencil_core.model.agreement.positions import concur, positions, trust
from stencil_core.model.agreement.recipe import Recipe
from stencil_core.model.agreement.training import AgreementTrainer
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.method import Encoding, Network
from stencil_core.model.table import Table
from stencil_core.model.tall import copy_of, empty
from stencil_core.model.training import Trainer

_START_RIDGE = 0.1
_PLACE_ALONE = 2.0  # with no features, the rest is only the same positions smoothed once more


class AgreementFitting:
    def __init__(self, graph: Graph, views: list[View], config: Config, device: torch.device, recipe: Recipe) -> None:
        self._views, self._config, self._recipe = views, config, recipe
        self._ids, self._width = graph.nodes[views[0].metapath.target_type].ids, config.dimensions
        # On the CPU, so that the inputs are the same on whichever device a checkpoint is resumed.
        self._generator = seeded(CPU, config.seed, Use.FEATURES)
        self._around = [Neighbourhood(v, config.seed, device, drop_own_share=recipe.drop_own_share) for v in views]
        self._inputs, unused = Inputs.fit(graph, views, axes_for(self._width), config.seed, device)
        self.warnings: list[str] = []

        features = self._inputs(graph, views, device)
        if self._inputs.columns and not gain(features.values) > 0:
            unused, self._inputs = [*unused, *self._inputs.columns], Inputs({})
            features = self._inputs(graph, views, device)
        if unused:
            self.warnings.append(
                f"The features of {listing(unused)} are not used, since they make no two nodes more alike than others: "
                "all have the same features, or none are shared. Check them, or leave them out."
            )
        mean = features.values.mean(dim=0)
        self._feature_mean = mean.to(device)
        if self._inputs.columns:
            features.values -= mean
            self._basis = agreement_basis(features, self._around, self._width, recipe.whitening, recipe.sharpening)
            trusted, self._x = torch.ones(len(views), device=device), features
        else:
            trusted = (
                trust(self._around, self._generator) if recipe.weigh_views else torch.ones(len(views), device=device)
            )
            self._x = Table(self._positions(trusted), device)
            self._basis = Basis(torch.eye(self._x.values.shape[1], device=device), is_above_chance=True)
        self._balance = weigh(self._x @ self._basis.matrix[:, : self._width], self._around, trusted, recipe)
        # Features with few columns leave more room for structure.
        room = max(1.0, self._width / self._x.values.shape[1]) ** 0.5
        self._place_weight = min(1.0, recipe.position * room) if self._inputs.columns else _PLACE_ALONE
        if not self._basis.is_above_chance:
            self._settle_disagreement()
        generator = seeded(CPU, config.seed, Use.WEIGHTS)
        self._encoder = Encoder(len(views), self._basis.matrix.shape[1], self._width, config.heads, generator).to(
            device
        )

    @torch.no_grad()
    def start_from(self, previous: Network) -> bool:
        """Start at the projection that best gives its nodes' messages, which needs no columns in common."""
        if not isinstance(previous, AgreementNetwork) or previous.messages.shape[1] != 2 * self._width:
            return False
        rows, earlier_rows, _ = shared_rows(self._ids, previous.ids)
        if len(rows) < max(FEWEST_NODES, self._width) or not self._basis.is_above_chance:
            return False
        x = (self._x[torch.from_numpy(rows).to(self._x.device)] @ self._basis.matrix).cpu()
        untrained, told = x[:, : self._width], previous.messages.cpu()[earlier_rows, : self._width]
        told = told @ torch.from_numpy(rotation_onto(told.numpy(), untrained.numpy()))
        self._encoder.correction.copy_(
            torch.linalg.solve(x.T @ x + _START_RIDGE * len(x) * torch.eye(x.shape[1]), x.T @ (told - untrained))
        )
        return True

    def trainer(self) -> Trainer:
        return AgreementTrainer(
            self._encoder, self._x, self._basis, self._views, self._balance, self._config, self._recipe
        )

    @torch.no_grad()
    def finish(self, trainer: Trainer | None) -> tuple[AgreementNetwork, Encoding]:
        if trainer:
            self._encoder.load_state_dict(trainer.average.state_dict())
        projection, has_features = self._basis.matrix @ self._encoder.projection(), bool(self._inputs.columns)
        place = self._place()  # first, while little else is held, since it needs the most memory
        z = self._x @ projection
        weights, message = self._first_round(z, is_trained=trainer is not None)

        # The second round is kept as explicit scales, so that it can be replayed for new nodes.
        content, content_mean, content_scales = self._second_round(message, weights, self._balance.agrees)
        own_scale = self._balance.own * gain(z) * has_features
        content_gain = gain(content.addcmul_(sample(z), own_scale))
        content_mean += z.mean(dim=0) * own_scale
        del z
        structure, structure_mean, structure_scales = self._second_round(place, weights, self._place_weight)
        joined = torch.cat([content * content_gain, structure], dim=1)
        mean = torch.cat([content_mean * content_gain, structure_mean])
        joined -= mean
        axes = top_eigenpairs(joined.T @ joined, self._width)[1]
        scales = torch.stack([content_scales * content_gain, structure_scales], dim=1)
        own_map = (projection @ axes[: self._width] * own_scale * content_gain)[: len(self._feature_mean)]
        network = AgreementNetwork(
            self._config.seed,
            self._recipe.drop_own_share,
            self._ids,
            self._inputs,
            self._feature_mean,
            own_map=own_map,
            messages=torch.cat([message, place], dim=1, out=empty(len(place), 2 * self._width, device=place.device)),
            view_maps=scales.repeat_interleave(self._width, dim=1)[..., None] * axes.contiguous(),
            weights=weights,
            centre=mean @ axes,
        )
        del message, place
        own = self._x @ own_map if has_features else own_map.new_zeros(()).expand(len(self._x), self._width)
        del self._x
        return network, Encoding(network.hear(network.messages, self._around), own)

    def _place(self) -> Tensor:
        """`[nodes, dimensions]`: each node's position."""
        if not self._inputs.columns:
            return copy_of(self._x.values[:, : self._width])
        if not self._place_weight:
            return torch.zeros(len(self._x), self._width, device=self._x.device)
        return copy_of(self._positions(self._balance.weights)[:, : self._width])

    def _positions(self, weights: Tensor) -> Tensor:
        return positions(self._around, weights, self._width, self._recipe.sharpening, self._generator)

    def _settle_disagreement(self) -> None:
        """The features or the views say little. With several views, whether they concur tells which."""
        if len(self._ids) < FEWEST_NODES:
            return
        self.warnings.append(
            "Neighbours' features are no more alike than strangers', so either the features or the metapaths say "
            "little. Try other metapaths, or leave the features out."
        )
        if len(self._around) == 1 or not self._recipe.position:
            return
        if self._recipe.weigh_views:  # the weights so far rest on the features' noise
            trusted = trust(self._around, self._generator)
            self._balance = self._balance._replace(weights=trusted / trusted.sum())
        if concur(self._around, self._generator):
            self._place_weight = 1.0
        else:
            self._place_weight, self._balance = self._recipe.position, self._balance._replace(agrees=False)

    def _first_round(self, z: Tensor, *, is_trained: bool) -> tuple[Tensor, Tensor]:
        """The views' weights, and what each node will tell its neighbours."""
        weights = self._balance.weights
        if is_trained:
            heard = [self._encoder.attend_to_all(view, z, around) for view, around in enumerate(self._around)]
            weights = self._encoder.weights(torch.stack([sample(part) * gain(part) for part in heard]), weights)
            blended = blend(heard, weights)
        else:
            blended = blend((around(z) for around in self._around), weights)
        blended *= gain(blended) * self._balance.agrees
        own = self._balance.own * gain(z)
        return weights, standardise(blended.addcmul_(z, own).sub_(z.mean(dim=0) * own))

    def _second_round(self, message: Tensor, weights: Tensor, size: float) -> tuple[Tensor, Tensor, Tensor]:
        """A sample and the mean of the weighted sum over the views at the given size, and each view's scale in it."""
        heard = [around.lazily(message) for around in self._around]
        scales = torch.stack([gain(part.sample) for part in heard])
        total = weighted_sum((part.sample for part in heard), weights * scales)
        overall = size * gain(total)
        scales *= overall
        return total.mul_(overall), weighted_sum((part.mean() for part in heard), weights * scales), scales
