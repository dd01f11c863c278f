"""Fits the `fast` and `default` presets, in the steps that docs/method.md lists."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stencil_core.config import Config
from stencil_core.graph.graph import Graph
from stencil_core.graph.ordering import in_order_of_ids
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.group import LEADER
from stencil_core.linalg.tensors.memory import copy_of, side_by_side
from stencil_core.linalg.tensors.scaling import total_variance
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.agreement.fitting import AgreementFitting
from stencil_core.model.agreement.network import AgreementNetwork
from stencil_core.model.baselines import Baselines
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.method import Encoding, Fitted, Network, fuse
from stencil_core.model.residual.diffusion import Block, Source, messages, sampled_diffusion
from stencil_core.model.residual.network import Maps, ResidualNetwork, blank_nodes, places_of
from stencil_core.model.residual.ranks import quantiles_of, with_normal_scores
from stencil_core.model.training import Trainer
from stencil_core.propagation.random_walk import RandomWalkOperator, hops_of
from stencil_core.tuning import model as tuning

_FEATURES, _DEGREES = 0, 1


class ResidualFitting:
    """The head is prepared and trained first. `finish` keeps its leading directions, and fills the rest of a vector
    with the principal components of what they leave unexplained in `F`, the inputs diffused over every relation."""

    def __init__(
        self, graph: Graph, views: list[View], config: Config, device: torch.device, recipe: tuning.Recipe
    ) -> None:
        graph, views, order = in_order_of_ids(graph, views)
        target, self._order = views[0].metapath.target_type, torch.from_numpy(order).to(device)
        recipe = recipe.for_graph(len(order))
        self._config, self._device, self._recipe = config, device, recipe
        self._hops = hops_of(graph, target)
        self._is_blank = blank_nodes(graph, target, self._hops, device)
        # A walk of an odd number of hops may flip between two sides for ever, unless it is lazy.
        if any(len(view.transitions) % 2 for view in views):
            recipe = replace(recipe, position_self_weight=tuning.LAZY_POSITION_SELF_WEIGHT)
        narrower = replace(config, dimensions=recipe.head_width(config.dimensions, config.heads))
        self._head = AgreementFitting(graph, views, narrower, device, recipe)
        self.warnings = self._head.warnings

    def start_from(self, previous: Network) -> bool:
        return self._head.start_from(previous.head if isinstance(previous, ResidualNetwork) else previous)

    def trainer(self) -> Trainer:
        return self._head.trainer()

    @torch.no_grad()
    def finish(self, trained: nn.Module | None, baselines: Baselines | None = None) -> Fitted | None:
        growth = _growth(len(self._order))
        width = max(1, round(self._recipe.head_share / growth**0.5 * self._config.dimensions))
        head, encoding, weights, _ = self._head.finish(trained, None, width)
        assert isinstance(head, AgreementNetwork)
        x, agrees = self._head.features, self._head.neighbours_agree
        del self._head

        relations, generator = (
            RandomWalkOperator(self._hops, self._device),
            seeded(CPU, self._config.seed, Use.RESIDUAL),
        )
        recipe = self._recipe
        if not x.values.shape[1]:  # where the coordinates stand in for features, no graph is too large for them all
            recipe = replace(recipe, spectral_columns=tuning.Recipe.spectral_columns)
        spectral = relations.spectral_coordinates(generator, recipe)
        if baselines and baselines.can_use_inputs_of(self._config):
            baselines.fill(x, relations, spectral, self._order)
        maps = self._maps(encoding, weights, x, spectral, relations, agrees, generator)
        del spectral
        network, shard = ResidualNetwork(head, [hop.step for hop in self._hops], maps), relations.shard
        of_features, places = network.of_features(x), places_of(self._order)
        del x
        whole = network.with_residual(
            encoding, of_features, maps.messages, relations, places if shard.is_whole else None
        )
        del encoding, of_features, relations, maps
        if not shard.is_whole:
            whole = whole.collected(shard, places)
            for stored in head.hidden, network.maps["messages"]:
                stored.data = shard.collect(stored.data)
        if shard.rank != LEADER:
            return None
        means = whole.means()
        centre = fuse(means[:-1], weights) + whole.own.mean(dim=0) + means[-1]
        return Fitted(network, whole._replace(is_blank=self._is_blank[self._order]), weights, centre)

    def _maps(
        self,
        head: Encoding,
        weights: Tensor,
        x: FeatureStore[Tensor],
        spectral: Tensor,
        relations: RandomWalkOperator,
        agrees: bool,
        generator: torch.Generator,
    ) -> Maps:
        """`W` are the top principal axes of `F − u B`, where `B` regresses `F` on the head `u`."""
        shard, recipe, width = relations.shard, self._recipe, self._config.dimensions - head.own.shape[1]
        view_means, own_mean = torch.stack(list(map(shard.mean, head.views))), shard.mean(head.own)
        views = torch.stack(list(map(shard.sample, head.views))) - view_means[:, None]
        u = F.normalize(fuse(views, weights) + shard.sample(head.own) - own_mean, eps=1e-4)

        x = with_normal_scores(x, quantiles := quantiles_of(shard.sample(x.values)).to(x.device))
        feature_axes, features = _diffused_features(x, width, shard)
        feature_mean, degree_mean = shard.mean(features) * (features is not x.values), shard.mean(relations.log_degrees)
        degrees = copy_of(relations.log_degrees).sub_(degree_mean)
        sources = [
            Source(features if features is x.values else features.sub_(feature_mean), tuning.OWN_FEATURES_WEIGHT, 1),
            Source(degrees, recipe.degrees, recipe.degrees * tuning.DIFFUSED_DEGREES_WEIGHT),
            Source(spectral.sub_(shard.mean(spectral)), 0, recipe.spectral, is_smooth=True),
        ]
        blocks, chance = sampled_diffusion(relations, sources, recipe, generator)
        growth = 1 + (_growth(shard.count) - 1) * _shared_beyond(u, blocks, chance)
        f = side_by_side([u[:, :0], *(block.sample for block in blocks)])
        sizes, blocks = [block.sample.shape[1] for block in blocks], [block._replace(sample=u) for block in blocks]

        f_mean, u_mean = f.mean(dim=0), u.mean(dim=0)
        # Rows count alike, or a few small components, in which nothing averages out, would take the leading axes.
        scales = 1 / f.sub_(f_mean).norm(dim=1, keepdim=True).clamp(min=1e-6).sqrt()
        u, f = (u - u_mean) * scales, f.mul_(scales)
        # Among a handful of nodes, the head would explain away what tells them apart.
        ridge_share = max(tuning.HEAD_RIDGE, (tuning.HANDFUL / len(u)) ** 2)
        ridge = ridge_share * u.square().sum().clamp(min=1e-6) * torch.eye(u.shape[1], device=u.device)
        explained, whole = torch.linalg.solve(u.T @ u + ridge, u.T @ f), total_variance(f)
        axes = principal_axes(f.addmm_(u, explained, alpha=-1), width)
        axes = F.pad(axes, (0, width - axes.shape[1]))
        # Where the head holds only the features' top components, it gets no more than their share of the length.
        natural = (total_variance(f @ axes) / max(whole - total_variance(f), 1e-6)) ** 0.5
        weight = recipe.residual * growth if agrees else min(natural, tuning.MOST_RESIDUAL_WEIGHT)

        parts = torch.split(axes, sizes) if sizes else ()
        maps = {(one.source, one.round): one.from_source(part) for one, part in zip(blocks, parts, strict=True)}
        own = [maps.get((n, 0), axes.new_zeros(sources[n].values.shape[1], width)) for n in (_FEATURES, _DEGREES)]
        unlinked = sum((part for (n, step), part in maps.items() if n == _FEATURES and step), 0 * own[_FEATURES])
        return Maps(
            view_weights=weights,
            view_means=view_means,
            own_mean=own_mean,
            quantiles=quantiles,
            features=feature_axes @ own[_FEATURES],
            unlinked_features=feature_axes @ unlinked,
            degrees=own[_DEGREES],
            messages=messages(relations, blocks, parts, width),
            head=explained @ axes,
            shift=(f_mean - u_mean @ explained) @ axes + feature_mean @ own[_FEATURES] + degree_mean @ own[_DEGREES],
            weight=torch.tensor(weight, device=self._device),
        )


def _diffused_features(x: FeatureStore[Tensor], width: int, shard: Shard) -> tuple[Tensor, Tensor]:
    """Their principal axes and components. A large `X` that needs no narrowing serves as it is, which saves a copy."""
    columns, count = x.values.shape[1], max(tuning.DIFFUSED_COLUMNS, width)
    if shard.count > tuning.LARGE_GRAPH and columns <= count and x.is_on_device:
        return torch.eye(columns, device=x.device), x.values
    axes = principal_axes(shard.sample(x.values).to(x.device), count)
    return axes, x @ axes


def _shared_beyond(u: Tensor, blocks: list[Block], chance: dict[int, float]) -> float:
    """From 0 to 1: how far neighbours share what the head leaves of the features. Noise must not grow."""
    of_features = {block.round: block for block in blocks if block.source == _FEATURES and block.round <= 1}
    if len(of_features) < 2:
        return float(not of_features or not chance)
    gram = (u := u - u.mean(dim=0)).T @ u
    inverse = torch.linalg.pinv(gram, rtol=tuning.HEAD_RIDGE, hermitian=True)
    own, diffused = (
        total_variance(block.sample - u @ (inverse @ (u.T @ block.sample))) / block.scale**2
        for block in of_features.values()
    )
    return min(1, max(0, diffused / max(own, 1e-12) - chance[1]) / tuning.FULL_SHARED_VARIANCE)


def _growth(nodes: int) -> float:
    """How much more the residual counts in a large graph, whose nodes lie closer and differ in finer things."""
    return float(min(tuning.MOST_RESIDUAL_GROWTH, max(1, nodes / tuning.SMALL_GRAPH) ** 0.5))
