"""The target nodes' features as one dense matrix, propagated from other types where they have none."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.archive import Arrays
from stencil_core.features.erasing import medians_within, quantiles_within, sample_of
from stencil_core.features.kinds import ColumnKind, ColumnKinds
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
from stencil_core.tuning import model as tuning

_ROUNDING_ERROR = 1e-5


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
        cls, graph: Graph, views: list[View], rank: int, seed: int, device: torch.device, *, of_every_type: bool = False
    ) -> tuple[Self, FeatureStore[Tensor], list[str]]:
        """The inputs, `X`, and the types whose features say nothing.

        A target with features of its own takes no others, unless they are to be `of_every_type`.
        """
        paths = feature_paths(graph, [view.metapath for view in views])
        transforms, unused = _fit_transforms(graph, paths, rank, seed, device, of_every_type)
        inputs = cls(transforms, mean=torch.empty(0), steps=_steps_of(paths, transforms))
        x = inputs._uncentred(graph, views, device)

        # Features that differ among their own nodes may still come to the same at every target node.
        shard = Shard(len(views[0].linked), device)
        if transforms and shard.inverse_rms(x.values) == 0:
            unused += list(transforms)
            inputs = cls(transforms={}, mean=torch.empty(0), steps={})
            x = inputs._uncentred(graph, views, device)

        inputs.mean = shard.mean(x.values)
        x.values -= inputs.mean
        return inputs, x, unused

    def __call__(self, graph: Graph, views: list[View], device: torch.device) -> FeatureStore[Tensor]:
        x = self._uncentred(graph, views, device)
        x.values -= self.mean.to(x.values.device)
        return x

    def to(self, device: torch.device) -> Self:
        transforms = {node_type: transform.to(device) for node_type, transform in self.transforms.items()}
        return replace(self, transforms=transforms, mean=self.mean.to(device))

    def paths(self, graph: Graph, metapaths: list[Metapath]) -> dict[str, Path]:
        if self.steps is None:
            return {
                node_type: path
                for node_type, path in feature_paths(graph, metapaths).items()
                if node_type in self.transforms
            }
        return {node_type: resolve_path(graph, node_type, steps) for node_type, steps in self.steps.items()}

    def are_one_number(self, graph: Graph) -> bool:
        """Whether all that they hold is one numeric column of a table, with the mark of its empty cells."""
        if len(self.transforms) != 1:
            return False
        ((node_type, transform),) = self.transforms.items()
        kinds = graph.nodes[node_type].column_kinds
        return kinds is not None and len(transform.scaler.columns) == 1 and not _has_words(transform, kinds)

    def column_weights(self, node_type: str, own_map: Tensor) -> NDArray[np.float32] | None:
        """For each of a type's feature columns, the length of what it adds to `X own_map`."""
        start = 0
        for input_type, transform in self.transforms.items():
            if input_type == node_type:
                return transform.column_weights(own_map[start : start + transform.output_width])
            start += transform.output_width
        return None

    def recover_paths(self, graph: Graph, metapaths: list[Metapath], is_fitted: NDArray[np.bool_]) -> None:
        """Fix the paths of a model of version 3, from a graph that has all its nodes."""
        paths = self.paths(graph, metapaths)
        widths = [transform.output_width for transform in self.transforms.values()]
        means = torch.split(self.mean.cpu(), widths)
        for (node_type, features), mean in zip(self._features(graph, paths).items(), means, strict=True):
            if paths[node_type] and candidates(graph, paths[node_type]):
                transformed = self.transforms[node_type](features, CPU).numpy()
                paths[node_type] = recover_path(graph, paths[node_type], is_fitted, transformed, mean.numpy())
        self.steps = _steps_of(paths, self.transforms)

    def erase_medians(self, graph: Graph) -> bool:
        """Move each median that is a value which `graph` has lost. True if any was."""
        has_changed = False
        for node_type, transform in self.transforms.items():
            scaler = transform.scaler
            median = medians_within(scaler.median, self._sample(graph, node_type), scaler.columns)
            has_changed |= not np.array_equal(median, scaler.median)
            self.transforms[node_type] = replace(transform, scaler=replace(scaler, median=median))
        return has_changed

    def quantiles_within(self, quantiles: Tensor, graph: Graph, target_type: str) -> Tensor:
        """`quantiles` of `X`, without the values that `graph` has lost. They are scaled, but that can be undone."""
        widths = [transform.output_width for transform in self.transforms.values()]
        means = torch.split(self.mean.cpu(), widths)
        parts = zip(self.transforms, torch.split(quantiles.cpu(), widths), means, strict=True)
        results = []
        for node_type, fitted, mean in parts:
            values = self.transforms[node_type](self._sample(graph, node_type), CPU) - mean
            if node_type == target_type:
                moved = torch.from_numpy(quantiles_within(fitted.numpy(), values.numpy(), steps=1))
            else:  # each is a mean over some of these nodes, or over none
                values = torch.cat([values, -mean[None]])
                moved = fitted.clamp(values.amin(dim=0)[:, None], values.amax(dim=0)[:, None])
            results.append(torch.where((moved - fitted).abs() > _ROUNDING_ERROR, moved, fitted))
        return torch.cat(results).to(quantiles.device)

    def _sample(self, graph: Graph, node_type: str) -> Features:
        features = require_width(graph.nodes[node_type].features, self.transforms[node_type].width, node_type)
        sample: Features = sample_of(features)
        return sample

    def _features(self, graph: Graph, paths: dict[str, Path]) -> dict[str, Features]:
        """By type. A graph that lacks any of them, or has another width, is refused."""
        found = {}
        for node_type, transform in self.transforms.items():
            features = graph.nodes[node_type].features if node_type in paths else None
            found[node_type] = require_width(features, transform.width, node_type)
        return found

    def _uncentred(self, graph: Graph, views: list[View], device: torch.device) -> FeatureStore[Tensor]:
        paths = self.paths(graph, [view.metapath for view in views])
        features = self._features(graph, paths)
        target_count = len(views[0].linked)
        storage = storage_device(self._bytes_per_worker(features, target_count), device)

        def part_of(node_type: str) -> Tensor:
            """`P_t f_t(X_t)`"""
            walk = SparseChain(transitions_along(paths[node_type]), storage, is_divided=True)
            own_rows = Shard(features[node_type].shape[0], device).rows
            return walk @ self.transforms[node_type](features[node_type], storage, own_rows)

        parts = [part_of(node_type) for node_type in self.transforms]
        if len(parts) == 1:
            return FeatureStore.of(parts[0], device)
        no_columns = torch.empty(len(Shard(target_count, device)), 0, device=storage)  # all of `X`, if there is no part
        return FeatureStore.of(side_by_side([no_columns, *parts]), device)

    def _bytes_per_worker(self, features: dict[str, Features], target_count: int) -> int:
        """Each part is first made for its own type's nodes, and then for the target's."""
        value_count = 0
        for node_type, transform in self.transforms.items():
            row_count = max(target_count, features[node_type].shape[0])
            value_count += row_count * transform.output_width
        return value_count * torch.float32.itemsize // group.size()

    @property
    def widths(self) -> dict[str, int]:
        return {node_type: transform.width for node_type, transform in self.transforms.items()}

    @property
    def stored_paths(self) -> dict[str, list[list[str | None]]] | None:
        if self.steps is None:
            return None
        return {
            node_type: [[step.source_type, step.target_type, step.relation, step.direction] for step in steps]
            for node_type, steps in self.steps.items()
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
            node_type: FeatureTransform(
                width,
                AsinhScaler(**fields_in(arrays, ModelKeys.SCALER, number)),
                TfIdf(**fields_in(arrays, ModelKeys.TFIDF, number)),
                **tensors_in(arrays, ModelKeys.COMPONENTS, device, number),
            )
            for number, (node_type, width) in enumerate(stored["widths"].items())
        }
        paths = stored.get("stored_paths") if transforms else {}
        steps = None
        if paths is not None:
            steps = {node_type: [Step(*step) for step in path] for node_type, path in paths.items()}
        return cls(transforms, steps=steps, **tensors_in(arrays, ModelKeys.INPUTS, device))


def _fit_transforms(
    graph: Graph, paths: dict[str, Path], rank: int, seed: int, device: torch.device, of_every_type: bool
) -> tuple[dict[str, FeatureTransform], list[str]]:
    """Each `f_t`, and the types whose features say nothing."""
    generator = seeded(CPU, seed, Use.SVD)
    transforms = {}
    unused = []
    for node_type, path in paths.items():
        nodes = graph.nodes[node_type]
        if nodes.features is None:
            continue
        transform = FeatureTransform.fit(nodes.features, rank, generator, device, nodes.column_kinds)
        if not transform.is_informative:
            unused.append(node_type)
            continue
        if not of_every_type:
            transform = transform.with_numbers_weighted(_weight_of_numbers(transform, nodes.column_kinds))
        transforms[node_type] = transform
        if not path and not of_every_type:  # these are the target's own features, which come first
            break
    return transforms, unused


def _weight_of_numbers(transform: FeatureTransform, kinds: ColumnKinds | None) -> float:
    """Below 1 for a table's few numbers beside its words and categories.

    Every node has a number and few share a word, so the CCA would put a lone number far ahead of any word.
    """
    if kinds is None or not _has_words(transform, kinds):
        return 1.0
    return float(min(1, len(transform.scaler.columns) / tuning.FULL_WEIGHT_NUMBERS) ** 0.5)


def _has_words(transform: FeatureTransform, kinds: ColumnKinds) -> bool:
    """Or categories. The marks of empty cells are weighed as words too, but are none."""
    return bool((kinds[transform.tfidf.columns] != ColumnKind.GAP).any())


def _steps_of(paths: dict[str, Path], node_types: Iterable[str]) -> dict[str, list[Step]]:
    return {node_type: [hop.step for hop in paths[node_type]] for node_type in node_types}
