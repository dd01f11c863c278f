"""The target nodes' features as one dense matrix, propagated from other types where they have none."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.archive import Arrays
from stencil_core.features.tfidf import TfIdf
from stencil_core.graph.feature_paths import feature_paths
from stencil_core.graph.features import Features, require_width
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import Step
from stencil_core.graph.metapaths import Metapath
from stencil_core.graph.views import View, transitions_along
from stencil_core.linalg.tensors import group
from stencil_core.linalg.tensors.memory import side_by_side
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.linalg.tensors.sparse import SparseChain
from stencil_core.model.agreement.features import AsinhScaler, FeatureTransform
from stencil_core.model.agreement.paths import Path, candidates, recover_path, resolve_path
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.feature_store import FeatureStore, storage_device
from stencil_core.model.formats import ModelKeys, arrays_of, fields_in, tensors_in, values_of


@dataclass
class Inputs:
    """`X = [P_t f_t(X_t) for each type t] − mean`, of `[nodes, width]`.

    `f_t` is the type's `FeatureTransform`, and `P_t` the walk along its feature path: the fewest hops from the target.
    """

    transforms: dict[str, FeatureTransform]
    """By node type."""
    mean: Tensor
    steps: dict[str, list[Step]] | None
    """Each type's feature path. A model of version 3 has none until `recover_paths` has seen its nodes."""

    @classmethod
    def fit(
        cls, graph: Graph, views: list[View], rank: int, seed: int, device: torch.device
    ) -> tuple[Self, FeatureStore[Tensor], list[str]]:
        """The inputs, `X`, and the types whose features say nothing. The target's own, if they do, are enough."""
        generator, transforms, unused = seeded(CPU, seed, Use.SVD), {}, []
        paths = feature_paths(graph, [view.metapath for view in views])
        for kind, path in paths.items():
            if (features := graph.nodes[kind].features) is None:
                continue
            transform = FeatureTransform.fit(features, rank, generator, device, graph.nodes[kind].column_kinds)
            if not transform.is_informative:
                unused.append(kind)
                continue
            transforms[kind] = transform
            if not path:
                break
        inputs = cls(transforms, torch.empty(0), _steps_of(paths, transforms))
        x = inputs._uncentred(graph, views, device)
        shard = Shard(len(views[0].linked), device)
        if transforms and not shard.inverse_rms(x.values) > 0:
            unused, inputs = [*unused, *transforms], cls({}, torch.empty(0), {})
            x = inputs._uncentred(graph, views, device)
        inputs.mean = shard.mean(x.values)
        x.values -= inputs.mean
        return inputs, x, unused

    def __call__(self, graph: Graph, views: list[View], device: torch.device) -> FeatureStore[Tensor]:
        x = self._uncentred(graph, views, device)
        x.values -= self.mean.to(x.values.device)
        return x

    def to(self, device: torch.device) -> Self:
        transforms = {kind: transform.to(device) for kind, transform in self.transforms.items()}
        return replace(self, transforms=transforms, mean=self.mean.to(device))

    def paths(self, graph: Graph, metapaths: list[Metapath]) -> dict[str, Path]:
        if self.steps is None:
            return {kind: path for kind, path in feature_paths(graph, metapaths).items() if kind in self.transforms}
        return {kind: resolve_path(graph, kind, steps) for kind, steps in self.steps.items()}

    def column_weights(self, node_type: str, own_map: Tensor) -> NDArray[np.float32] | None:
        """For each of a type's feature columns, the length of what it adds to `X own_map`."""
        start = 0
        for kind, transform in self.transforms.items():
            if kind == node_type:
                return transform.column_weights(own_map[start : start + transform.output_width])
            start += transform.output_width
        return None

    def recover_paths(self, graph: Graph, metapaths: list[Metapath], is_fitted: NDArray[np.bool_]) -> None:
        """Fix the paths of a model of version 3, from a graph that has all its nodes."""
        paths = self.paths(graph, metapaths)
        means = torch.split(self.mean.cpu(), [transform.output_width for transform in self.transforms.values()])
        for (kind, features), mean in zip(self._features(graph, paths).items(), means, strict=True):
            if paths[kind] and candidates(graph, paths[kind]):
                transformed = self.transforms[kind](features, CPU).numpy()
                paths[kind] = recover_path(graph, paths[kind], is_fitted, transformed, mean.numpy())
        self.steps = _steps_of(paths, self.transforms)

    def _features(self, graph: Graph, paths: dict[str, Path]) -> dict[str, Features]:
        return {
            kind: require_width(graph.nodes[kind].features if kind in paths else None, transform.width, kind)
            for kind, transform in self.transforms.items()
        }

    def _uncentred(self, graph: Graph, views: list[View], device: torch.device) -> FeatureStore[Tensor]:
        paths, count = self.paths(graph, [view.metapath for view in views]), len(views[0].linked)
        features = self._features(graph, paths)
        size = sum(max(count, features[kind].shape[0]) * self.transforms[kind].output_width for kind in features)
        storage = storage_device(size * torch.float32.itemsize // group.size(), device)
        parts = [
            SparseChain(transitions_along(paths[kind]), storage, is_divided=True)
            @ transform(features[kind], storage, Shard(features[kind].shape[0], device).rows)
            for kind, transform in self.transforms.items()
        ]
        no_columns = torch.empty(len(Shard(count, device)), 0, device=storage)
        values = parts[0] if len(parts) == 1 else side_by_side([no_columns, *parts])
        return FeatureStore.of(values, device)

    @property
    def widths(self) -> dict[str, int]:
        return {kind: transform.width for kind, transform in self.transforms.items()}

    @property
    def stored_paths(self) -> dict[str, list[list[str | None]]] | None:
        if self.steps is None:
            return None
        return {
            kind: [[step.source_type, step.target_type, step.relation, step.direction] for step in steps]
            for kind, steps in self.steps.items()
        }

    def state(self) -> tuple[dict[str, Any], Arrays]:
        arrays = arrays_of(self, ModelKeys.INPUTS)
        for number, transform in enumerate(self.transforms.values()):
            arrays |= arrays_of(transform.scaler, ModelKeys.SCALER, number)
            arrays |= arrays_of(transform.tfidf, ModelKeys.TFIDF, number)
            arrays |= arrays_of(transform, ModelKeys.COMPONENTS, number)
        return values_of(self, ModelKeys.INPUTS_HEADER), arrays

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays, device: torch.device) -> Self:
        stored = fields_in(header, ModelKeys.INPUTS_HEADER)
        transforms = {
            kind: FeatureTransform(
                width,
                AsinhScaler(**fields_in(arrays, ModelKeys.SCALER, number)),
                TfIdf(**fields_in(arrays, ModelKeys.TFIDF, number)),
                **tensors_in(arrays, ModelKeys.COMPONENTS, device, number),
            )
            for number, (kind, width) in enumerate(stored["widths"].items())
        }
        paths = stored.get("stored_paths") if transforms else {}
        steps = None if paths is None else {kind: [Step(*step) for step in path] for kind, path in paths.items()}
        return cls(transforms, steps=steps, **tensors_in(arrays, ModelKeys.INPUTS, device))


def _steps_of(paths: dict[str, Path], node_types: Iterable[str]) -> dict[str, list[Step]]:
    return {kind: [hop.step for hop in paths[kind]] for kind in node_types}
