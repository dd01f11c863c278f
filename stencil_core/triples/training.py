"""Trains ComplEx with the N3 penalty (Lacroix et al., 2018) and relation prediction (Chen et al., 2021).

A step scores a random set of entities, and corrects each score by the chance of being drawn. Where the device has room
for all entities, every chance is 1, and that is the exact softmax.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from stencil_core.archive import Arrays
from stencil_core.graph.forecast.triples import FactorisationSize
from stencil_core.triples.factors import Factors
from stencil_core.triples.index import TripleIndex, reverse_of
from stencil_core.tuning import triples as tuned

_NEVER = -1e4
_TINY = 1e-12


@dataclass(frozen=True)
class Run:
    """Some steps on one graph. The learning rate holds for the first half, and then falls to 0."""

    index: TripleIndex
    penalty: float
    steps: int
    seed: int


class ComplEx:
    """An entity's vector is its own row of a table, plus a linear map of its features."""

    def __init__(
        self, size: FactorisationSize, hop_count: int, features: NDArray[np.float32], device: torch.device, seed: int
    ) -> None:
        self._size = size
        self._device = device
        self._features = torch.from_numpy(features).to(device)
        self._product_type = torch.bfloat16 if _has_fast_bfloat16(device) else torch.float32
        generator = torch.Generator(device).manual_seed(seed)
        row_counts = {"entities": size.entities, "hops": hop_count, "feature_map": features.shape[1]}
        self._weights = {
            name: tuned.INITIAL_SCALE * torch.randn(rows, 2 * size.rank, generator=generator, device=device)
            for name, rows in row_counts.items()
        }
        self._squared_gradients = {name: torch.zeros_like(weight) for name, weight in self._weights.items()}

    def train(self, run: Run, first_step: int = 0) -> Iterator[int]:
        """Gives the count of steps that are done after each. A run that is resumed draws what a whole one would."""
        triples = torch.from_numpy(np.stack(run.index.triples)).to(self._device)
        chances = self._chances(run.index)
        batches_in_epoch = -(-triples.shape[1] // self._size.batch)
        batches: tuple[Tensor, ...] = ()
        for step in range(first_step, run.steps):
            epoch, batch = divmod(step, batches_in_epoch)
            if batch == 0 or not batches:
                order = np.random.default_rng([run.seed, 0, epoch]).permutation(triples.shape[1])
                batches = torch.from_numpy(order).to(self._device).tensor_split(batches_in_epoch)
            negatives = self._draw_negatives(chances, np.random.default_rng([run.seed, 1, step]))
            rate = tuned.LEARNING_RATE * min(1, 2 * (1 - step / run.steps))
            self._step(triples[:, batches[batch]], *negatives, run.penalty, rate)
            yield step + 1

    def factors(self) -> Factors:
        is_trained = self._squared_gradients["entities"].any(dim=1, keepdim=True)
        entities = is_trained * self._weights["entities"] + self._features @ self._weights["feature_map"]
        return Factors(entities.cpu().numpy(), self._weights["hops"].cpu().numpy().copy())

    def state(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}

    def restore(self, state: Arrays) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]))

    def _tensors(self) -> dict[str, Tensor]:
        return self._weights | {f"{name}.squares": sums for name, sums in self._squared_gradients.items()}

    def _chances(self, index: TripleIndex) -> NDArray[np.float64]:
        """The running sum of each entity's chance of being among a step's negatives.

        One with no triple is never drawn, since it would only learn to be no answer to anything.
        """
        if self._size.negatives >= index.entity_count:
            return (index.total_degrees > 0).cumsum(dtype=np.float64)
        weights = index.total_degrees**tuned.NEGATIVE_POWER
        return np.asarray((self._size.negatives * weights / weights.sum()).clip(max=1).cumsum())

    def _draw_negatives(self, running_chances: NDArray[np.float64], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Different entities in rising order, and the log of each one's chance. One comes from each unit of the sum."""
        strata = np.arange(int(running_chances[-1]))
        drawn = np.unique(np.searchsorted(running_chances, strata + rng.random(len(strata)), side="right"))
        chances = running_chances[drawn] - np.where(drawn > 0, running_chances[drawn - 1], 0)
        return torch.from_numpy(drawn).to(self._device), torch.from_numpy(np.log(chances)).to(self._device)

    def _step(self, triples: Tensor, negatives: Tensor, log_chances: Tensor, penalty: float, rate: float) -> None:
        heads, hops, tails = triples
        # Only the rows that the step uses get a gradient, so that its time does not grow with the graph.
        rows, places = torch.unique(torch.cat([heads, tails, negatives]), return_inverse=True)
        features = self._features.index_select(0, rows)
        vectors = self._weights["entities"].index_select(0, rows).addmm_(features, self._weights["feature_map"])
        hop_vectors = self._weights["hops"]

        inputs = vectors.detach().requires_grad_(), hop_vectors.detach().requires_grad_()
        loss = self._loss(inputs[0].index_select(0, places), inputs[1], triples, negatives, log_chances)
        of_vectors, of_hops = torch.autograd.grad(loss, inputs)

        # The penalty's gradient is simple, and autograd would take several more passes over the rows for it.
        entity_uses = 2 * torch.bincount(places[: 2 * len(hops)], minlength=len(rows))
        hop_uses = torch.bincount(torch.cat([hops, reverse_of(hops)]), minlength=len(hop_vectors))
        of_vectors += _n3_gradient(vectors, penalty * entity_uses)
        of_hops += _n3_gradient(hop_vectors, penalty * hop_uses)

        self._adagrad("feature_map", features.T @ of_vectors, rate)
        self._adagrad("entities", of_vectors, rate, rows)
        self._adagrad("hops", of_hops, rate)

    def _loss(
        self, vectors: Tensor, hop_vectors: Tensor, triples: Tensor, negatives: Tensor, log_chances: Tensor
    ) -> Tensor:
        """`vectors` has those of the heads, of the tails and of the negatives. Each triple is asked both ways."""
        heads, hops, tails = triples
        ends, negative_vectors = torch.split(vectors, [2 * len(hops), len(negatives)])
        queries = _product(ends, hop_vectors.index_select(0, torch.cat([hops, reverse_of(hops)])))
        true_scores = torch.linalg.vecdot(queries, ends.roll(len(hops), dims=0))
        scores = self._dot_products(queries, negative_vectors, -log_chances)
        entity_loss = _softmax_loss(true_scores, scores, torch.cat([tails, heads]), negatives)

        head_vectors, tail_vectors = ends.chunk(2)
        between = _product(head_vectors, tail_vectors, conjugate=True)
        hop_scores = self._dot_products(between, hop_vectors, hop_vectors.new_zeros(1))
        relation_loss = functional.cross_entropy(hop_scores.float(), hops, reduction="sum")
        return entity_loss + 2 * tuned.RELATION_WEIGHT * relation_loss

    def _dot_products(self, left: Tensor, right: Tensor, offsets: Tensor) -> Tensor:
        kind = self._product_type
        return torch.addmm(offsets.to(kind), left.to(kind), right.to(kind).T)

    def _adagrad(self, name: str, gradient: Tensor, rate: float, rows: Tensor | None = None) -> None:
        if rows is None:
            rows = torch.arange(len(gradient), device=self._device)
        sums = self._squared_gradients[name].index_select(0, rows).addcmul_(gradient, gradient)
        self._squared_gradients[name].index_copy_(0, rows, sums)
        self._weights[name].index_add_(0, rows, gradient.mul_(sums.add_(_TINY**2).rsqrt_()), alpha=-rate)


def _has_fast_bfloat16(device: torch.device) -> bool:
    """Where the hardware has it, products are up to five times as fast. Elsewhere they would be far slower."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _product(left: Tensor, right: Tensor, *, conjugate: bool = False) -> Tensor:
    """Of complex rows, which come and go as real ones. With `conjugate`, it is `conj(left) right`."""
    first = torch.view_as_complex(left.view(len(left), -1, 2))
    second = torch.view_as_complex(right.view(len(right), -1, 2))
    return torch.view_as_real((first.conj() if conjugate else first) * second).flatten(1)


def _softmax_loss(true_scores: Tensor, scores: Tensor, targets: Tensor, negatives: Tensor) -> Tensor:
    """`−Σ log p(target)`, among the target and the negatives. A negative that is the target itself is left out."""
    places = torch.searchsorted(negatives, targets).clamp(max=len(negatives) - 1)
    offsets = torch.where(negatives[places] == targets, _NEVER, 0).to(scores.dtype)
    scores = scores.scatter_add_(1, places[:, None], offsets[:, None])
    log_probabilities = torch.cat([true_scores[:, None].to(scores.dtype), scores], dim=1).log_softmax(dim=1)
    return -log_probabilities[:, 0].float().sum()


def _n3_gradient(vectors: Tensor, weights: Tensor) -> Tensor:
    """Of `Σ_i weights_i Σ_d |z_id|³`, which is `3 weights_i |z_id| z_id`."""
    numbers = torch.view_as_complex(vectors.view(len(vectors), -1, 2))
    moduli = (numbers.real.square() + numbers.imag.square()).sqrt_()
    return torch.view_as_real(numbers * moduli.mul_(3 * weights[:, None])).flatten(1)
