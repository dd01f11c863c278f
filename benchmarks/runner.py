"""Runs, times and scores each method, once."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.datasets import Dataset
from benchmarks.methods import Ours, Peer
from benchmarks.peers.base import Budget, Vectors
from benchmarks.results import METRICS, Result, Results, RunLog
from benchmarks.sections import Case, Row, Section
from benchmarks.variants import VARIANTS, has_random_metapath
from stencil_core.analysis.scores import score


@dataclass(frozen=True)
class Runner:
    load: Callable[[str], Dataset]
    log: RunLog
    budget: Budget
    seeds: int

    def run(self, section: Section) -> Results:
        return {row.label: {str(case): self._cell(row, case) for case in section.cases} for row in section.rows}

    def _cell(self, row: Row, case: Case) -> list[Result]:
        if case.graph not in row.graphs:
            return []
        case = Case(case.graph, row.variant or case.variant)
        results = []
        for seed in range(self.seeds):
            if result := self._result(row.method, case, seed):
                print(f"{row.label} on {case}, seed {seed}: {result.scores['micro_f1']:.1f} Micro-F1", file=sys.stderr)
                results.append(result)
        return results

    def _result(self, method: Peer | Ours, case: Case, seed: int) -> Result | None:
        run = {**case._asdict(), "seed": seed, "threads": self.budget.threads, **method.identity(self.budget)}
        result = self.log.find(run)
        if result is None and (result := self._measure(method, case, seed)):
            self.log.add(run, result)
        return result

    def _measure(self, method: Peer | Ours, case: Case, seed: int) -> Result | None:
        dataset = self.load(case.graph)
        if case.variant:
            dataset = VARIANTS[case.variant](dataset)
        if isinstance(method, Peer):
            return _measure_peer(method, dataset, seed, self.budget)
        return _measure_ours(method, dataset, seed)


def _measure_peer(peer: Peer, dataset: Dataset, seed: int, budget: Budget) -> Result | None:
    start = time.process_time()
    vectors = peer.embed(dataset, seed, budget)
    seconds = time.process_time() - start
    return None if vectors is None else Result(_scores(vectors, dataset), seconds)


def _measure_ours(ours: Ours, dataset: Dataset, seed: int) -> Result:
    start = time.process_time()
    model = ours.model(dataset.metapaths, seed)
    vectors = model.fit(dataset.graph).embed()
    seconds = time.process_time() - start
    random_weight = list(model.metapath_weights.values())[-1] if has_random_metapath(dataset) else None
    return Result(_scores(vectors, dataset), seconds, len(model.losses), random_weight)


def _scores(vectors: Vectors, dataset: Dataset) -> dict[str, float]:
    scores = score(vectors, dataset.targets.labels or [])
    return {metric: 100 * getattr(scores, metric) for metric in METRICS}
