"""The runs that give a knowledge graph's factorisation, which can be saved and resumed at any step.

Short trials choose the penalty. The main run then learns the graph without its held-out triples, and the ranker is
fitted on what that gives. Some final steps learn those triples too.
"""

import time
from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np
import torch

from stencil_core.archive import File, read_archive, write_archive
from stencil_core.features.lsa import lsa_sketch
from stencil_core.graph.forecast.triples import FactorisationSize
from stencil_core.triples.evaluation import factorisation_mrr
from stencil_core.triples.factors import Factors, Floats
from stencil_core.triples.holdout import HeldOut
from stencil_core.triples.index import TripleIndex
from stencil_core.triples.training import ComplEx, Run
from stencil_core.tuning import triples as tuned

_FORMAT = "factorisation checkpoint", 1


class Factorising:
    """One fit, from its first step to its last.

    Attributes:
        step: How many of `size.all_steps` are done.
        seconds_left: For the rest, at the pace of the present run.
        before_final_steps: The factors that have seen no held-out triple, once the main run is over.
    """

    def __init__(self, index: TripleIndex, held_out: HeldOut | None, device: torch.device, seed: int) -> None:
        self.size = FactorisationSize.of(index.graph, on_gpu=device.type == "cuda")
        self.step = 0
        self.seconds_left: float | None = None
        self.before_final_steps: Factors | None = None
        self._index = index
        self._held_out = held_out
        self._device = device
        self._seed = seed
        self._features = _feature_columns(index, seed)
        self._trial_scores: list[float] = []
        self._model: ComplEx | None = None

    @property
    def penalty(self) -> float:
        best = int(np.argmax(self._trial_scores)) if self._trial_scores else len(tuned.PENALTIES) // 2
        return tuned.PENALTIES[best]

    def run(self, on_step: Callable[[], None]) -> Factors:
        """The factors of the whole graph. `on_step` may call `save`."""
        size = self.size
        main_start = len(tuned.PENALTIES) * size.trial_steps
        if self._held_out:
            self._run_trials(self._held_out, on_step)
        self.step = max(self.step, main_start)

        known = self._held_out.known if self._held_out else self._index
        model = self._model = self._model or self._new_model()
        self._train(model, Run(known, self.penalty, size.steps, self._seed), main_start, on_step)
        self.before_final_steps = self.before_final_steps or model.factors()
        final = Run(self._index, self.penalty, size.final_steps, self._seed + 1)
        self._train(model, final, main_start + size.steps, on_step)
        return model.factors()

    def save(self, file: File) -> None:
        assert self._model is not None
        header = {"step": self.step, "trial_scores": self._trial_scores, "fit": self._identity()}
        arrays = self._model.state()
        if self.before_final_steps:
            arrays["before.entities"] = self.before_final_steps.entities
            arrays["before.hops"] = self.before_final_steps.hops
        write_archive(file, *_FORMAT, header, arrays)

    def resume(self, file: File) -> None:
        """A checkpoint from a device that sized the model otherwise is of no use, and the fit then starts over."""
        header, arrays = read_archive(file, *_FORMAT)
        if header["fit"] != self._identity():
            return
        self.step = header["step"]
        self._trial_scores = header["trial_scores"]
        self._model = self._new_model()
        self._model.restore(arrays)
        if "before.entities" in arrays:
            self.before_final_steps = Factors(arrays["before.entities"], arrays["before.hops"])

    def _run_trials(self, held_out: HeldOut, on_step: Callable[[], None]) -> None:
        steps = self.size.trial_steps
        sample = held_out.fitted.take(np.random.default_rng(self._seed).permutation(held_out.fitted.size))
        sample = sample.take(np.arange(min(sample.size, tuned.MOST_TRIAL_TRIPLES)))
        for number in range(len(self._trial_scores), len(tuned.PENALTIES)):
            model = self._model = self._model or self._new_model()
            self._train(model, Run(held_out.known, tuned.PENALTIES[number], steps, self._seed), number * steps, on_step)
            self._trial_scores.append(factorisation_mrr(model.factors(), self._index, sample))
            self._model = None

    def _train(self, model: ComplEx, run: Run, start: int, on_step: Callable[[], None]) -> None:
        first_step = self.step - start
        started = time.monotonic()
        for done in model.train(run, first_step):
            self.step = start + done
            step_seconds = (time.monotonic() - started) / (done - first_step)
            self.seconds_left = step_seconds * (self.size.all_steps - self.step)
            on_step()

    def _new_model(self) -> ComplEx:
        is_trial = self._held_out is not None and len(self._trial_scores) < len(tuned.PENALTIES)
        size = replace(self.size, rank=self.size.rank // 2) if is_trial else self.size
        return ComplEx(size, len(self._index.hops), self._features, self._device, self._seed)

    def _identity(self) -> dict[str, int]:
        return asdict(self.size) | {"seed": self._seed}


def _feature_columns(index: TripleIndex, seed: int) -> Floats:
    """`[entities, columns]`, in which each type that has features has columns of its own."""
    width = tuned.FEATURE_WIDTH
    described = {kind: nodes for kind, nodes in index.graph.nodes.items() if nodes.feature_width and len(nodes) > 1}
    columns = np.zeros((index.entity_count, width * len(described)), dtype=np.float32)
    rng = np.random.default_rng(seed)
    for number, (kind, nodes) in enumerate(described.items()):
        assert nodes.features is not None
        sketch = lsa_sketch(nodes.features, nodes.column_kinds, width, rng)
        columns[index.entities_of(kind), number * width : (number + 1) * width] = sketch - sketch.mean(axis=0)
    return columns
