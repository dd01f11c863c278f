"""STENCIL's hardness: how alike other nodes are to an anchor, in the structure of one view."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from stencil_core.config import Hardness
from stencil_core.graph.views import View
from stencil_core.model.devices import choose
from stencil_core.model.sampling import Walker
from stencil_core.model.spectral import laplacian_eigenvectors
from stencil_core.tuning import model as tuning


class Candidates(NamedTuple):
    """`[anchors, count]` each. A slot that holds no candidate scores 0 or less."""

    nodes: Tensor
    scores: Tensor

    def hardest(self, count: int) -> "Candidates":
        scores, slots = self.scores.topk(min(count, self.scores.shape[1]))
        return Candidates(self.nodes.gather(1, slots), scores)


class Measure(Protocol):
    def __call__(self, anchors: Tensor, generator: torch.Generator) -> Candidates:
        """Each anchor's candidates: every node at most once, and never the anchor itself."""


class _Visits(ABC):
    """A weighted sum of the walk's landing probabilities `P^t`, estimated by walks from the anchors."""

    def __init__(self, walker: Walker, walks: int, length: int) -> None:
        self.walker = walker
        self.walks = walks
        self.length = length

    @abstractmethod
    def visit_weight(self, steps: Tensor) -> Tensor:
        """The weight of a visit after so many steps."""

    def __call__(self, anchors: Tensor, generator: torch.Generator) -> Candidates:
        nodes = anchors[:, None]
        visits = []
        for _ in range(self.length):
            nodes = self.walker.walk(nodes, self.walker.random_draws(generator, len(anchors), self.walks))
            visits.append(nodes)
        visited, order = torch.cat(visits, dim=1).sort(dim=1)
        steps = order // self.walks + 1
        weights = self.visit_weight(steps) / self.walks
        # Sorting made each node's visits one run; its total goes to the run's first slot.
        firsts = torch.searchsorted(visited, visited)
        scores = torch.zeros_like(weights).scatter_add_(1, firsts, weights)
        return Candidates(visited, scores.masked_fill(visited == anchors[:, None], 0))


class PageRank(_Visits):
    """Personalised PageRank: `Σ_t α (1 − α)^t P^t`."""

    def __init__(
        self, walker: Walker, walks: int = tuning.PAGERANK_WALKS, length: int = tuning.PAGERANK_LENGTH
    ) -> None:
        super().__init__(walker, walks, length)

    def visit_weight(self, steps: Tensor) -> Tensor:
        return tuning.PAGERANK_RESTART * (1 - tuning.PAGERANK_RESTART) ** steps


class Distance(_Visits):
    """Distance encoding: `mean_t P^t`, the landing probabilities of short walks."""

    def __init__(
        self, walker: Walker, walks: int = tuning.DISTANCE_WALKS, length: int = tuning.DISTANCE_LENGTH
    ) -> None:
        super().__init__(walker, walks, length)

    def visit_weight(self, steps: Tensor) -> Tensor:
        return torch.ones_like(steps) / self.length


class Positional:
    """`u_iᵀ u_j` over the lowest Laplacian eigenvectors, against a pool of nodes drawn for each batch."""

    def __init__(self, view: View, generator: torch.Generator) -> None:
        self.positions = laplacian_eigenvectors(view, tuning.EIGENVECTORS, generator)

    def __call__(self, anchors: Tensor, generator: torch.Generator) -> Candidates:
        pool = choose(len(self.positions), tuning.CANDIDATE_POOL, generator)
        scores = self.positions[anchors] @ self.positions[pool].T
        return Candidates(pool.expand_as(scores), scores.masked_fill_(pool == anchors[:, None], 0))


def create_measure(name: Hardness, view: View, walker: Walker, generator: torch.Generator) -> Measure | None:
    match name:
        case "ppr":
            return PageRank(walker)
        case "pe":
            return Positional(view, generator)
        case "de":
            return Distance(walker)
        case "none":
            return None
