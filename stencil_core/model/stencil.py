"""The library's front door: fit, embed, save and load."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from stencil_core.analysis.alignment import rotation_onto
from stencil_core.analysis.diagnostics import warn_of_collapse, warn_of_views
from stencil_core.archive import Access, File
from stencil_core.config import Config
from stencil_core.errors import StencilError
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import MetapathSpec
from stencil_core.graph.metapaths import Metapath, resolve_metapaths
from stencil_core.graph.views import View, ViewCache, select_views
from stencil_core.linalg.tensors.group import sharing
from stencil_core.linalg.tensors.memory import empty
from stencil_core.linalg.tensors.sampling import sample_rows
from stencil_core.linalg.tensors.sparse import torch_product
from stencil_core.model.baselines import Baselines
from stencil_core.model.devices import CPU, explaining_memory_errors, resolve_device
from stencil_core.model.formats import ModelKeys, arrays_of, tensors_in
from stencil_core.model.method import Encoding, Network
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
_STARTED_AFRESH = (
    "Training started afresh, since the earlier model has another preset, number of metapaths or features, or too few "
    "of these nodes. The vectors can still be aligned."
)


class Stencil:
    """Zhu et al., "Structure-Enhanced Heterogeneous Graph Contrastive Learning" (SDM 2022).

    `options` are the fields of `Config`: a `preset`, and what overrides it.

        vectors = Stencil(["paper-author-paper"], seed=0).fit(graph).embed()
    """

    def __init__(self, metapaths: Sequence[MetapathSpec], **options: Any) -> None:
        self.metapaths = metapaths
        self.config = Config.create(**options)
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
        """Train on a graph, whose labels are never read.

        `resume` is a file from `save_checkpoint`. Training begins at the model `start_from`, if that fits. Views that
        `view_cache` holds are not built again, and the rest are added to it. `baselines` are for `evaluate`.

        With several `workers`, every process of `torch.distributed` makes this call, and rank 0 gets the model.
        """
        graph, steps = _as_graph(graph).without_labels(), self.config.steps
        on_progress(Progress("preparing", 0, steps))
        transpose_relations(graph.relations, self.device)
        selected, view_warnings = select_views(graph, self.metapaths, view_cache)
        views = list(selected.values())
        run, state = Run(self.config.method, *self._settings(), fingerprint(graph, views) if steps else None), None
        if steps and resume is not None:
            interrupted, state = Run.read(resume)
            interrupted.require_same(run)
            run = replace(run, method=interrupted.method)

        with sharing(self.config.workers):
            fitting = method_named(run.method).fitting(graph, views, self.config, self.device, self.recipe)
            if start_from and steps and not fitting.start_from(start_from.network):
                fitting.warnings.append(_STARTED_AFRESH)
            if trainer := fitting.trainer() if steps else None:
                if state is not None:
                    trainer.restore(state)
                self._train(run, trainer, on_progress)
            losses, training_warnings = (trainer.losses, trainer.warnings) if trainer else ([], [])
            on_progress(Progress("embedding", len(losses), len(losses), losses[-1] if losses else None))
            trained, trainer = trainer.average if trainer else None, None  # which holds the inputs
            if (fitted := fitting.finish(trained, baselines)) is None:
                return self

        self._network, self._encoding, weights, centre = fitted
        self._readout = Readout(weights, centre, self._encoding.means())
        self.method, self.losses = run.method, losses
        self._view_numbers = {view.name: number for number, view in selected.items()}
        some = self._readout(self._encoding, sample_rows(len(self._encoding.own), self.device)).cpu().numpy()
        findings = [*warn_of_views(views, weights.tolist(), torch_product), *warn_of_collapse(some)]
        self.warnings = [*graph.warnings, *view_warnings, *fitting.warnings, *training_warnings, *findings]
        return self

    @property
    def network(self) -> Network:
        if self._network is None:
            raise StencilError(_NOT_TRAINED)
        return self._network

    @property
    def readout(self) -> Readout:
        if self._readout is None:
            raise StencilError(_NOT_TRAINED)
        return self._readout

    @property
    def metapath_weights(self) -> dict[str, float]:
        """Each view's share β of a vector."""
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
        """`[nodes, dimensions]`, in the order of the target type's ids; by default for the graph that was fitted.

        The vectors are centred and of unit length. With `raw`, they are `h_i` as it stands.
        """
        return self.readout.vectors(self.encode(graph), raw=raw)

    def embed_rows(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """`embed()[rows]`, at the cost of those rows alone."""
        vectors: torch.Tensor = self.readout(self.encode(), torch.from_numpy(rows).to(self.device))
        return vectors.cpu().numpy()

    def embed_views(self, graph: "AnyGraph | None" = None) -> dict[str, NDArray[np.float32]]:
        """Each view's `h_i^p`. Weighted by `metapath_weights` and added to `embed_own`, they give the raw vectors."""
        encoding = self.encode(graph)
        return dict(zip(self._view_numbers, _on_host(encoding.padded(encoding.views)), strict=True))

    def embed_own(self, graph: "AnyGraph | None" = None) -> NDArray[np.float32]:
        """The part of each raw vector that comes from no view: from the node's own features, degrees and relations."""
        encoding = self.encode(graph)
        return _on_host(encoding.own if encoding.relations is None else encoding.own + encoding.relations)

    def embed_parts(self, graph: "AnyGraph | None" = None) -> NDArray[np.float16]:
        """`[nodes, views, dimensions]`: what each view adds to the vectors of `embed`."""
        return self.readout.parts(self.encode(graph))[:, : len(self._view_numbers)]

    @explaining_memory_errors()
    def encode(self, graph: "AnyGraph | None" = None, views: list[View] | None = None) -> Encoding:
        """What each `embed` call reads out. `views` are those of `resolve(graph)`, if they are built already."""
        network = self.network
        if graph is None:
            if self._encoding is None:
                raise StencilError("A loaded model holds no graph. Pass one to embed.")
            return self._encoding
        graph = _as_graph(graph)
        return network.encode(graph, views or list(map(ViewCache().view, self.resolve(graph))))

    def drop_encoding(self) -> None:
        """Free what was kept of the fitted graph. From then on `embed` needs a graph, as it does for a loaded model."""
        self._encoding = None

    def resolve(self, graph: Graph) -> list[Metapath]:
        """The metapaths that the model uses, in a graph."""
        return resolve_metapaths(graph, self.used_metapaths)

    def align(self, rows: NDArray[np.intp], earlier: NDArray[np.float32]) -> NDArray[np.float32]:
        """Rotate all vectors from now on, so that those of the fitted `rows`, which it gives, match `earlier`."""
        readout = self.readout
        readout.rotation = None
        vectors = self.embed_rows(rows)
        rotation = rotation_onto(vectors, earlier)
        readout.rotation = torch.from_numpy(rotation).to(self.device)
        return np.asarray(vectors @ rotation)

    def save(self, file: File) -> None:
        """Write the model, without the graph."""
        header, arrays = self.network.state()
        stored = StoredModel(self.method, *self._settings(), self._view_numbers, self.losses, self.warnings, header)
        stored.write(file, arrays | arrays_of(self.readout, ModelKeys.READOUT))

    @classmethod
    def load(cls, file: File, *, device: str = "auto", access: Access = "copy") -> Self:
        stored, arrays = StoredModel.read(file, access)
        network = method_named(stored.method).network
        model = cls(stored.metapaths, **stored.options | {"device": device})
        model.method, model.losses, model.warnings = stored.method, stored.losses, stored.warnings
        model._view_numbers = stored.view_numbers
        model._network = network.restore(stored.network, arrays, model.config, len(stored.view_numbers), model.device)
        model._readout = Readout(**tensors_in(arrays, ModelKeys.READOUT, model.device))
        return model

    def save_checkpoint(self, file: File) -> None:
        """Write the state of the run under way. Call it from `on_progress`, in the training phase."""
        if self._under_way is None:
            raise StencilError("No training is under way. Call save_checkpoint from on_progress, or use save.")
        run, trainer = self._under_way
        run.write(file, trainer.state())

    def _train(self, run: Run, trainer: Trainer, on_progress: Callable[[Progress], None]) -> None:
        self._under_way, self.losses = (run, trainer), trainer.losses
        try:
            trainer.run(on_progress)
        finally:
            self._under_way = None

    def _settings(self) -> tuple[list[Any], dict[str, Any]]:
        """The metapaths and the options, for any device and any number of workers, as JSON gives them back."""
        return json.loads(json.dumps(self.metapaths)), asdict(replace(self.config, device="auto", workers=1))


def _on_host(vectors: torch.Tensor) -> NDArray[np.float32]:
    return empty(*vectors.shape, device=CPU).copy_(vectors).numpy()


def _as_graph(graph: AnyGraph) -> Graph:
    return graph if isinstance(graph, Graph) else Graph.from_pyg(graph)
