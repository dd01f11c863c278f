"""The library's front door: fit, embed, save and load."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from stencil_core.analysis.alignment import rotation_onto
from stencil_core.analysis.diagnostics import warn_of_collapse, warn_of_views
from stencil_core.archive import Access, Arrays, File
from stencil_core.config import Config, Hardness, Preset
from stencil_core.errors import StencilError
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import MetapathSpec
from stencil_core.graph.metapaths import Metapath, resolve_metapaths
from stencil_core.graph.views import View, ViewCache, build_views, select_views
from stencil_core.linalg.tensors.group import sharing
from stencil_core.linalg.tensors.memory import empty
from stencil_core.linalg.tensors.sampling import sample_rows
from stencil_core.linalg.tensors.sparse import torch_product
from stencil_core.model.baselines import Baselines
from stencil_core.model.devices import CPU, explaining_memory_errors, resolve_device
from stencil_core.model.formats import ModelKeys, arrays_of, tensors_in
from stencil_core.model.method import Encoding, Fitted, Fitting, Network
from stencil_core.model.readout import Readout
from stencil_core.model.registry import method_named
from stencil_core.model.storage import Run, StoredModel, fingerprint
from stencil_core.model.training import Progress, Trainer
from stencil_core.propagation.transitions import transpose_relations
from stencil_core.tuning.model import Recipe

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData

AnyGraph: TypeAlias = "Graph | HeteroData | Data"

_NOT_TRAINED = "The model is not trained yet. Call fit, or use Stencil.load."
_NO_GRAPH = "A loaded model holds no graph. Pass one to embed."
_STARTED_AFRESH = (
    "Training started afresh, since the earlier model has another preset, number of metapaths or features, or too few "
    "of these nodes. The vectors can still be aligned."
)


class _Training(NamedTuple):
    """What is left of a trainer once it has run. The trainer itself holds the inputs, and must not outlive them."""

    encoder: nn.Module | None
    losses: list[float]
    warnings: list[str]


class Stencil:
    """Learns a vector for each node of one type, without labels.

        vectors = Stencil(["paper-author-paper"], seed=0).fit(graph).embed()

    The method builds on Zhu et al., "Structure-Enhanced Heterogeneous Graph Contrastive Learning" (SDM 2022). An
    option that is left out, or is None, takes the preset's value.

    Args:
        metapaths: The paths along which nodes are neighbours. Each starts and ends at the type to embed. A type that
            has none, such as customers with only their own orders, takes `["customer alone"]`.
        preset: "default"; "fast", which takes no gradient steps; or "paper", which is the published method alone.
        dimensions: The width of a vector.
        heads: The number of attention heads, which must divide `dimensions`.
        walks: How many neighbours are drawn for each node and view in a training step.
        steps: The most training steps to take.
        early_stopping: Whether to stop once the loss has settled. Giving `steps` turns it off, unless it is given too.
        batch_size: The number of nodes in a training step.
        learning_rate: AdamW's learning rate.
        temperature: The temperature of the contrastive loss.
        hardness: How hard negatives are found: "ppr", "pe", "de", or "none" to do without them.
        hard_candidates: How many of a node's hardest negatives are mixed.
        mixed_negatives: How many negatives are mixed from those, for each node and view.
        seed: The seed of all random numbers.
        device: "auto", "cpu", "cuda" or "cuda:N".
        workers: The number of `torch.distributed` processes that share the fit.
        **unknown: Any other option is refused, with the nearest name that is known.

    Attributes:
        config: Every setting, with the preset's filled in.
        losses: The loss at each training step.
        warnings: What `fit` found amiss, each with its mend.

    Raises:
        ConfigError: If an option is unknown or out of range, or the device is missing.
    """

    def __init__(
        self,
        metapaths: Sequence[MetapathSpec],
        *,
        preset: Preset | None = None,
        dimensions: int | None = None,
        heads: int | None = None,
        walks: int | None = None,
        steps: int | None = None,
        early_stopping: bool | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        temperature: float | None = None,
        hardness: Hardness | None = None,
        hard_candidates: int | None = None,
        mixed_negatives: int | None = None,
        seed: int | None = None,
        device: str | None = None,
        workers: int | None = None,
        **unknown: object,
    ) -> None:
        self.metapaths = metapaths
        self.config = Config.create(
            preset=preset,
            dimensions=dimensions,
            heads=heads,
            walks=walks,
            steps=steps,
            early_stopping=early_stopping,
            batch_size=batch_size,
            learning_rate=learning_rate,
            temperature=temperature,
            hardness=hardness,
            hard_candidates=hard_candidates,
            mixed_negatives=mixed_negatives,
            seed=seed,
            device=device,
            workers=workers,
            **unknown,
        )
        self.method: str = self.config.method
        """The preset's, or that of the file which was loaded or resumed."""
        self.device = resolve_device(self.config.device)
        self.recipe = Recipe()
        self.warnings: list[str] = []
        self.losses: list[float] = []
        self._view_numbers: dict[str, int] = {}
        """The name of each view, and its index in `metapaths`."""
        self._network: Network | None = None
        self._readout: Readout | None = None
        self._encoding: Encoding | None = None
        self._under_way: tuple[Run, Trainer] | None = None

    @explaining_memory_errors()
    def fit(
        self,
        graph: AnyGraph,
        *,
        on_progress: Callable[[Progress], None] = lambda _: None,
        resume: File | None = None,
        start_from: "Stencil | None" = None,
        view_cache: ViewCache | None = None,
        baselines: Baselines | None = None,
    ) -> Self:
        """Fit the model to a graph, whose labels are never read.

        With several `workers`, every process of `torch.distributed` makes this call, and rank 0 gets the model.

        Args:
            graph: A `Graph`, or PyG's `HeteroData` or `Data`.
            on_progress: Called as each phase begins, and after training steps. It may call `save_checkpoint`.
            resume: A file from `save_checkpoint`, at which training goes on.
            start_from: An earlier model at which training begins. If it does not fit, `warnings` says so.
            view_cache: The views that it holds are not built again, and the rest are added to it.
            baselines: Filled in from the fit's own inputs, for `evaluate`.

        Returns:
            The model itself.

        Raises:
            MetapathError: If a metapath is not in the graph, or none joins a pair of nodes.
            StencilError: If `resume` is from another run, training diverges, or the device runs out of memory.
        """
        graph = _as_graph(graph).without_labels()
        on_progress(Progress("preparing", 0, self.config.steps))
        transpose_relations(graph.relations, self.device)
        selected, view_warnings = select_views(graph, self.metapaths, view_cache)
        views = list(selected.values())
        run, checkpoint = self._begin_run(graph, views, resume)

        with sharing(self.config.workers):
            fitting = method_named(run.method).fitting(graph, views, self.config, self.device, self.recipe)
            training = self._train(fitting, run, checkpoint, start_from, on_progress)
            steps_taken = len(training.losses)
            last_loss = training.losses[-1] if training.losses else None
            on_progress(Progress("embedding", steps_taken, steps_taken, last_loss))
            fitted = fitting.finish(training.encoder, baselines)
        if fitted is None:  # in every worker but the leader
            return self

        self.method = run.method
        self.losses = training.losses
        self._view_numbers = {view.name: number for number, view in selected.items()}
        self._network = fitted.network
        self._encoding = fitted.encoding
        self._readout = Readout(fitted.weights, fitted.centre, fitted.encoding.means())
        findings = self._diagnose(fitted, views)
        self.warnings = [*graph.warnings, *view_warnings, *fitting.warnings, *training.warnings, *findings]
        return self

    @property
    def network(self) -> Network:
        """The fitted `nn.Module`, which encodes a graph."""
        if self._network is None:
            raise StencilError(_NOT_TRAINED)
        return self._network

    @property
    def readout(self) -> Readout:
        """The fitted `nn.Module`, which turns the network's encoding into vectors."""
        if self._readout is None:
            raise StencilError(_NOT_TRAINED)
        return self._readout

    @property
    def metapath_weights(self) -> dict[str, float]:
        """Each view's share β of a vector, by the name of its metapath."""
        return dict(zip(self._view_numbers, self.readout.weights.tolist(), strict=True))

    @property
    def used_metapaths(self) -> list[MetapathSpec]:
        """`metapaths`, less those that `fit` left out."""
        return [self.metapaths[number] for number in self._view_numbers.values()]

    @property
    def has_own_part(self) -> bool:
        """Whether a node's own features add to its vector, apart from the views."""
        return self.network.has_own_part

    def embed(self, graph: "AnyGraph | None" = None, *, raw: bool = False) -> NDArray[np.float32]:
        """Give a vector for each node of the target type.

        Args:
            graph: The fitted graph, or one that has grown from it. A model that was loaded needs it.
            raw: Whether to give each `h_i` as it stands. Otherwise the vectors are centred and of unit length.

        Returns:
            `[nodes, dimensions]`, in the order of the target type's ids.

        Raises:
            GraphError: If the graph lacks a relation or features that the model reads.
        """
        return self.readout.vectors(self.encode(graph), raw=raw)

    def embed_rows(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """Give `embed()[rows]`, at the cost of those rows alone.

        Args:
            rows: Rows of the target type in the fitted graph.

        Returns:
            `[rows, dimensions]`.
        """
        vectors: torch.Tensor = self.readout(self.encode(), torch.from_numpy(rows).to(self.device))
        return vectors.cpu().numpy()

    def embed_views(self, graph: "AnyGraph | None" = None) -> dict[str, NDArray[np.float32]]:
        """Give each view's `h_i^p`. Weighted by `metapath_weights` and added to `embed_own`, they are the raw vectors.

        Args:
            graph: As for `embed`.

        Returns:
            `[nodes, dimensions]` for each metapath, by its name.
        """
        encoding = self.encode(graph)
        views = _on_host(encoding.padded(encoding.views))
        return dict(zip(self._view_numbers, views, strict=True))

    def embed_own(self, graph: "AnyGraph | None" = None) -> NDArray[np.float32]:
        """Give the part of each raw vector that is from no view, but the node's own features, degrees and relations.

        Args:
            graph: As for `embed`.

        Returns:
            `[nodes, dimensions]`.
        """
        encoding = self.encode(graph)
        if encoding.relations is None:
            return _on_host(encoding.own)
        return _on_host(encoding.own + encoding.relations)

    def embed_parts(self, graph: "AnyGraph | None" = None) -> NDArray[np.float16]:
        """Give what each view adds to the vectors of `embed`.

        Args:
            graph: As for `embed`.

        Returns:
            `[nodes, views, dimensions]`, with the views in the order of `metapath_weights`.
        """
        parts = self.readout.parts(self.encode(graph))
        return parts[:, : len(self._view_numbers)]

    @explaining_memory_errors()
    def encode(self, graph: "AnyGraph | None" = None, views: list[View] | None = None) -> Encoding:
        """Run the network, and give the tensors that each `embed` call reads out.

        Args:
            graph: As for `embed`.
            views: Those of `resolve(graph)`, if they are built already.

        Returns:
            Each node's parts, on the model's device.
        """
        network = self.network
        if graph is None:
            if self._encoding is None:
                raise StencilError(_NO_GRAPH)
            return self._encoding
        graph = _as_graph(graph)
        return network.encode(graph, views or build_views(self.resolve(graph)))

    def drop_encoding(self) -> None:
        """Free what was kept of the fitted graph. From then on `embed` needs a graph, as it does for a loaded model."""
        self._encoding = None

    def resolve(self, graph: Graph) -> list[Metapath]:
        """Find the metapaths that the model uses among a graph's relations.

        Raises:
            MetapathError: If the graph lacks one of them.
        """
        return resolve_metapaths(graph, self.used_metapaths)

    def align(self, rows: NDArray[np.intp], earlier: NDArray[np.float32]) -> NDArray[np.float32]:
        """Rotate all vectors from now on, so that they match an earlier model's. No cosine changes.

        Args:
            rows: The rows, in the fitted graph, of nodes that the earlier model had too.
            earlier: `[rows, dimensions]`: its vectors for them.

        Returns:
            `[rows, dimensions]`: the rotated vectors of those rows.
        """
        readout = self.readout
        readout.rotation = None
        vectors = self.embed_rows(rows)
        rotation = rotation_onto(vectors, earlier)
        readout.rotation = torch.from_numpy(rotation).to(self.device)
        return np.asarray(vectors @ rotation)

    def save(self, file: File) -> None:
        """Write the model, without the graph, as an npz with no pickle.

        Args:
            file: A path, or a binary file that is open for writing.
        """
        header, arrays = self.network.state()
        stored = StoredModel(
            method=self.method,
            metapaths=self._stored_metapaths(),
            options=self._stored_options(),
            view_numbers=self._view_numbers,
            losses=self.losses,
            warnings=self.warnings,
            network=header,
        )
        stored.write(file, arrays | arrays_of(self.readout, ModelKeys.READOUT))

    @classmethod
    def load(cls, file: File, *, device: str = "auto", access: Access = "copy") -> Self:
        """Read a model that `save` wrote, in this release or an earlier one.

        Args:
            file: A path, or a binary file that is open for reading.
            device: Where the model is to run, wherever it was fitted.
            access: "copy" reads the arrays into memory, and "map" maps the large ones from the file.

        Returns:
            The model. It holds no graph, so `embed` needs one.

        Raises:
            StencilError: If the file is no model, or is from a later release.
        """
        stored, arrays = StoredModel.read(file, access)
        network_class = method_named(stored.method).network
        options: dict[str, Any] = stored.options | {"device": device}
        model = cls(stored.metapaths, **options)
        model.method = stored.method
        model.losses = stored.losses
        model.warnings = stored.warnings
        model._view_numbers = stored.view_numbers
        view_count = len(stored.view_numbers)
        model._network = network_class.restore(stored.network, arrays, model.config, view_count, model.device)
        model._readout = Readout(**tensors_in(arrays, ModelKeys.READOUT, model.device))
        return model

    def save_checkpoint(self, file: File) -> None:
        """Write the state of the run under way, for `fit(resume=)`. Call it from `on_progress`, in the training phase.

        Args:
            file: A path, or a binary file that is open for writing.

        Raises:
            StencilError: If no training is under way.
        """
        if self._under_way is None:
            raise StencilError("No training is under way. Call save_checkpoint from on_progress, or use save.")
        run, trainer = self._under_way
        run.write(file, trainer.state())

    def _begin_run(self, graph: Graph, views: list[View], resume: File | None) -> tuple[Run, Arrays | None]:
        """What a checkpoint of this fit belongs to, and the trainer's state if one is resumed."""
        run = Run(self.config.method, self._stored_metapaths(), self._stored_options())
        if views[0].metapath.is_alone:
            return replace(run, method="profile"), None
        if self.config.steps == 0:
            return run, None
        run = replace(run, fingerprint=fingerprint(graph, views))
        if resume is None:
            return run, None
        interrupted, checkpoint = Run.read(resume)
        interrupted.require_same(run)
        # An earlier release may have begun the run, when the preset stood for another method.
        return replace(run, method=interrupted.method), checkpoint

    def _train(
        self,
        fitting: Fitting,
        run: Run,
        checkpoint: Arrays | None,
        start_from: "Stencil | None",
        on_progress: Callable[[Progress], None],
    ) -> _Training:
        if self.config.steps == 0:
            return _Training(encoder=None, losses=[], warnings=[])
        if start_from is not None:
            is_started = fitting.start_from(start_from.network)
            if not is_started:
                fitting.warnings.append(_STARTED_AFRESH)
        trainer = fitting.trainer()
        if trainer is None:
            return _Training(encoder=None, losses=[], warnings=[])
        if checkpoint is not None:
            trainer.restore(checkpoint)

        self.losses = trainer.losses  # so that `on_progress` sees them grow
        self._under_way = (run, trainer)
        try:
            trainer.run(on_progress)
        finally:
            self._under_way = None
        return _Training(trainer.average, trainer.losses, trainer.warnings)

    def _diagnose(self, fitted: Fitted, views: list[View]) -> list[str]:
        """Warnings of views that are of little use, and of vectors that have collapsed."""
        rows = sample_rows(len(fitted.encoding.own), self.device)
        sample = self.readout(fitted.encoding, rows).cpu().numpy()
        return [*warn_of_views(views, fitted.weights.tolist(), torch_product), *warn_of_collapse(sample)]

    def _stored_metapaths(self) -> list[Any]:
        """As JSON gives them back, so that they compare equal to a file's."""
        metapaths: list[Any] = json.loads(json.dumps(self.metapaths))
        return metapaths

    def _stored_options(self) -> dict[str, Any]:
        """A file serves any device, and any number of workers."""
        return asdict(replace(self.config, device="auto", workers=1))


def _on_host(vectors: torch.Tensor) -> NDArray[np.float32]:
    return empty(*vectors.shape, device=CPU).copy_(vectors).numpy()


def _as_graph(graph: AnyGraph) -> Graph:
    return graph if isinstance(graph, Graph) else Graph.from_pyg(graph)
