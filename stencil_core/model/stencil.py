"""The library's front door: fit, embed, save and load."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from stencil_core.analysis.alignment import rotation_onto
from stencil_core.analysis.diagnostics import warn_of_collapse, warn_of_views
from stencil_core.archive import Arrays, File, read_archive, write_archive
from stencil_core.config import Config
from stencil_core.errors import StencilError
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import MetapathSpec
from stencil_core.graph.metapaths import Metapath, resolve_metapaths
from stencil_core.graph.views import build_view, select_views
from stencil_core.model.agreement.algebra import sample_rows
from stencil_core.model.agreement.fitting import AgreementFitting
from stencil_core.model.agreement.network import AgreementNetwork
from stencil_core.model.agreement.recipe import Recipe
from stencil_core.model.devices import CPU, resolve_device
from stencil_core.model.method import Encoding, Fitting, Network, fuse, unit_rows
from stencil_core.model.paper.network import PaperFitting, PaperNetwork
from stencil_core.model.state import arrays_of, tensors_in
from stencil_core.model.tall import empty, row_blocks
from stencil_core.model.training import Trainer

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

AnyGraph: TypeAlias = "Graph | HeteroData"

FORMAT_VERSION = 3  # before 3, a model has no means of its views and no rotation


@dataclass(frozen=True)
class Progress:
    phase: Literal["preparing", "training", "embedding"]
    step: int
    steps: int
    """The most that may be taken; once training has ended, how many were."""
    loss: float | None = None
    seconds_left: float | None = None


@contextmanager
def _explaining_memory_errors() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise StencilError(
            "The device ran out of memory for the graph's views and vectors, which no smaller batch would mend. Lower "
            "config.dimensions, use fewer metapaths, free the device, or set config.device to 'cpu'."
        ) from error


class Stencil:
    """Zhu et al., "Structure-Enhanced Heterogeneous Graph Contrastive Learning" (SDM 2022).

    `options` are the fields of `Config`: a `preset`, and what overrides it.

        vectors = Stencil(["paper-author-paper"], seed=0).fit(graph).embed()
    """

    def __init__(self, metapaths: Sequence[MetapathSpec], **options: Any) -> None:
        self.metapaths = metapaths
        self.config = Config.create(**options)
        self.device = resolve_device(self.config.device)
        self.recipe = Recipe()
        self.warnings: list[str] = []
        self.losses: list[float] = []
        self._used: dict[str, int] = {}
        """The name of each view, and its place in `metapaths`."""
        self._network: Network | None = None
        self._trainer: Trainer | None = None
        self._encoded: Encoding | None = None
        self._frame: dict[str, torch.Tensor] = {}
        """The `view_means`, and any `rotation` from `align`."""

    @_explaining_memory_errors()
    def fit(
        self,
        graph: AnyGraph,
        *,
        on_progress: Callable[[Progress], None] = lambda _: None,
        resume: File | None = None,
        start_from: "Stencil | None" = None,
    ) -> Self:
        """Train on a graph, whose labels are never read.

        `resume` is a file from `save_checkpoint`. Training begins at the model `start_from`, if that fits.
        """
        graph, steps = _as_graph(graph).without_labels(), self.config.steps
        on_progress(Progress("preparing", 0, steps))
        selected, view_warnings = select_views(graph, self.metapaths)
        views = list(selected.values())
        fitting: Fitting
        if self.config.preset == "paper":
            fitting = PaperFitting(graph, views, self.config, self.device)
        else:
            fitting = AgreementFitting(graph, views, self.config, self.device, self.recipe)
        if start_from and steps and not fitting.start_from(start_from.network):
            fitting.warnings.append(
                "Training started afresh, since the earlier model has another preset, number of metapaths or "
                "features, or too few of these nodes. The vectors can still be aligned."
            )
        trainer = self._train(fitting.trainer(), on_progress, resume) if steps else None
        losses = trainer.losses if trainer else []
        on_progress(Progress("embedding", len(losses), len(losses), losses[-1] if losses else None))
        training_warnings = trainer.warnings if trainer else []
        self._network, self._encoded = fitting.finish(trainer)
        self._frame = {"view_means": self._encoded.views.mean(dim=1)}
        self._used, self.losses = {view.name: number for number, view in selected.items()}, losses
        some = self._vectors(self._encoded, sample_rows(len(self._encoded.own), self.device)).cpu().numpy()
        findings = [*warn_of_views(views, self._network.weights.tolist()), *warn_of_collapse(some)]
        self.warnings = [*graph.warnings, *view_warnings, *fitting.warnings, *training_warnings, *findings]
        return self

    @property
    def metapath_weights(self) -> dict[str, float]:
        """Each view's share β of a vector."""
        return dict(zip(self._used, self.network.weights.tolist(), strict=True))

    @property
    def has_own_part(self) -> bool:
        """Whether a node's own features add to its vector, apart from the views."""
        return self.config.preset != "paper" and self.network.reads_features

    def embed(self, graph: "AnyGraph | None" = None, *, raw: bool = False) -> NDArray[np.float32]:
        """`[nodes, dimensions]`, in the order of the target type's ids; by default for the graph that was fitted.

        The vectors are centred and of unit length. With `raw`, they are `h_i` as it stands.
        """
        encoding = self._encode(graph)
        vectors = empty(*encoding.own.shape, device=CPU)
        for rows in row_blocks(len(vectors), vectors.shape[1], self.device):
            vectors[rows] = self._vectors(encoding, rows, raw=raw)
        return vectors.numpy()

    def embed_views(self, graph: "AnyGraph | None" = None) -> dict[str, NDArray[np.float32]]:
        """Each view's `h_i^p`. Weighted by `metapath_weights` and added to `embed_own`, they give the raw vectors."""
        return dict(zip(self._used, _on_host(self._encode(graph).views), strict=True))

    def embed_own(self, graph: "AnyGraph | None" = None) -> NDArray[np.float32]:
        """The part of each raw vector that comes from the node's own features, apart from any view."""
        return _on_host(self._encode(graph).own)

    def embed_parts(self, graph: "AnyGraph | None" = None) -> NDArray[np.float16]:
        """`[nodes, views, dimensions]`: what each view adds to the vectors of `embed`. Own features add the rest."""
        encoding, network = self._encode(graph), self.network
        means = self._frame.get("view_means", network.centre.expand(len(network.weights), -1))
        parts = torch.empty(len(encoding.own), *means.shape, dtype=torch.float16)
        for rows in row_blocks(len(parts), means.numel(), self.device):
            lengths = self._vectors(encoding, rows, raw=True).sub_(network.centre).norm(dim=1).clamp_(min=1e-3)
            centred = encoding.views[:, rows].transpose(0, 1) - means
            parts[rows] = self._turned(centred.mul_(network.weights[:, None] / lengths[:, None, None]))
        return parts.numpy()

    def align(self, rows: NDArray[np.intp], earlier: NDArray[np.float32]) -> NDArray[np.float32]:
        """Rotate all vectors from now on, so that those of the fitted `rows`, which it gives, match `earlier`."""
        self._frame.pop("rotation", None)
        vectors = self._vectors(self._encode(None), torch.from_numpy(rows).to(self.device)).cpu().numpy()
        rotation = rotation_onto(vectors, earlier)
        self._frame["rotation"] = torch.from_numpy(rotation).to(self.device)
        return np.asarray(vectors @ rotation)

    def resolve(self, graph: Graph) -> list[Metapath]:
        """The metapaths that the model uses, in a graph."""
        return resolve_metapaths(graph, [self.metapaths[number] for number in self._used.values()])

    def save(self, file: File) -> None:
        """Write the model, without the graph."""
        network_header, arrays = self.network.state()
        arrays |= arrays_of("frame", self._frame)
        header = {**self._identity(), "used": self._used, "losses": self.losses, "warnings": self.warnings}
        write_archive(file, "model", FORMAT_VERSION, {**header, "network": network_header}, arrays)

    @classmethod
    def load(cls, file: File, *, device: str = "auto") -> Self:
        header, arrays = _read(file, "model")
        model = cls(header["metapaths"], **header["config"] | {"device": device})
        model._used, model.losses, model.warnings = header["used"], header["losses"], header["warnings"]
        method = PaperNetwork if model.config.preset == "paper" else AgreementNetwork
        model._network = method.restore(header["network"], arrays, model.config, model.device)
        model._frame = tensors_in("frame", arrays, model.device)
        return model

    def save_checkpoint(self, file: File) -> None:
        """Write the state of the run under way. Call it from `on_progress`, in the training phase."""
        if self._trainer is None:
            raise StencilError("No training is under way. Call save_checkpoint from on_progress, or use save.")
        write_archive(file, "checkpoint", FORMAT_VERSION, self._identity(), self._trainer.state())

    def _vectors(self, encoding: Encoding, rows: torch.Tensor | slice, *, raw: bool = False) -> torch.Tensor:
        fused = fuse(encoding.views[:, rows], self.network.weights).add_(encoding.own[rows])
        return fused if raw else self._turned(unit_rows(fused.sub_(self.network.centre)))

    def _turned(self, vectors: torch.Tensor) -> torch.Tensor:
        return vectors @ self._frame["rotation"] if "rotation" in self._frame else vectors

    def _train(self, trainer: Trainer, on_progress: Callable[[Progress], None], resume: File | None) -> Trainer:
        if resume is not None:
            self._restore(trainer, resume)
        started, resumed_at, self._trainer = time.monotonic(), len(trainer.losses), trainer
        try:
            while not trainer.is_done:
                trainer.advance()
                step, loss = len(trainer.losses), trainer.losses[-1]
                steps = step if trainer.is_done else self.config.steps
                pace = (time.monotonic() - started) / (step - resumed_at)
                on_progress(Progress("training", step, steps, loss, pace * (steps - step)))
        finally:
            self._trainer = None
        return trainer

    def _restore(self, trainer: Trainer, file: File) -> None:
        header, arrays = _read(file, "checkpoint")
        if any(header[key] != value for key, value in self._identity().items()):
            raise StencilError("The checkpoint is from other metapaths or another config. Resume with the same ones.")
        trainer.restore(arrays)

    def _identity(self) -> dict[str, Any]:
        """What makes this run, wherever it runs, as JSON gives it back."""
        return {
            "metapaths": json.loads(json.dumps(self.metapaths)),
            "config": asdict(replace(self.config, device="auto")),
        }

    @property
    def network(self) -> Network:
        if self._network is None:
            raise StencilError("The model is not trained yet. Call fit, or use Stencil.load.")
        return self._network

    @_explaining_memory_errors()
    def _encode(self, graph: "AnyGraph | None") -> Encoding:
        network = self.network
        if graph is None:
            if self._encoded is None:
                raise StencilError("A loaded model holds no graph. Pass one to embed.")
            return self._encoded
        graph = _as_graph(graph)
        return network.encode(graph, list(map(build_view, self.resolve(graph))))


def _on_host(vectors: torch.Tensor) -> NDArray[np.float32]:
    return empty(*vectors.shape, device=CPU).copy_(vectors).numpy()


def _as_graph(graph: AnyGraph) -> Graph:
    return graph if isinstance(graph, Graph) else Graph.from_pyg(graph)


def _read(file: File, kind: str) -> tuple[dict[str, Any], Arrays]:
    header, arrays = read_archive(file, kind, FORMAT_VERSION)
    if header["version"] == 1:  # whose only method was the paper's, under either name
        header["config"] |= {"preset": "paper", "early_stopping": False}
    return header, arrays
