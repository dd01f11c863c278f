"""The size of a knowledge graph's factorisation, which its fit and its forecast share, and what that costs."""

import math
from dataclasses import dataclass
from typing import Self

from stencil_core.graph.graph import Graph
from stencil_core.tuning import costs
from stencil_core.tuning import triples as tuned


@dataclass(frozen=True)
class FactorisationSize:
    entities: int
    relations: int
    triples: int
    rank: int
    negatives: int
    batch: int
    steps: int
    """Of the main run, which comes after the trials and before the final steps."""

    @classmethod
    def of(cls, graph: Graph, *, on_gpu: bool) -> Self:
        entities = graph.node_count
        triples = graph.edge_count
        room = (tuned.GPU_MOST_VALUES if on_gpu else tuned.MOST_VALUES) // (2 * entities)
        rank = min(tuned.GPU_RANK if on_gpu else tuned.RANK, room, 2 * entities)
        negatives = min(tuned.GPU_NEGATIVES if on_gpu else tuned.NEGATIVES, entities)
        batch = min(tuned.BATCH, math.ceil(triples / tuned.FEWEST_BATCHES))
        steps = max(tuned.FEWEST_STEPS, tuned.EPOCHS * triples // batch)
        steps = min(steps, tuned.GPU_MOST_STEPS if on_gpu else tuned.MOST_STEPS)
        return cls(entities, len(graph.relations), triples, max(rank, tuned.LEAST_RANK), negatives, batch, steps)

    @property
    def trial_steps(self) -> int:
        return round(tuned.TRIAL_SHARE * self.steps)

    @property
    def final_steps(self) -> int:
        return round(tuned.FINAL_SHARE * self.steps)

    @property
    def all_steps(self) -> int:
        return len(tuned.PENALTIES) * self.trial_steps + self.steps + self.final_steps

    @property
    def memory_bytes(self) -> float:
        return costs.COMPLETER_BYTES + self.triples * costs.TRIPLE_BYTES + costs.ENTITY_TABLES * self._table_bytes

    @property
    def gpu_memory_bytes(self) -> int:
        scores = 2 * self.batch * self.negatives * costs.GPU_SCORE_BYTES
        step_rows = min(self.entities, 2 * self.batch + self.negatives) / self.entities
        tables = costs.GPU_ENTITY_TABLES + costs.GPU_STEP_TABLES * step_rows
        return round(costs.GPU_LEAST_BYTES + scores + tables * self._table_bytes)

    def seconds(self, *, on_gpu: bool) -> float:
        """Of the whole completer."""
        step_seconds = costs.GPU_FACTORISING_STEP_SECONDS
        if not on_gpu:
            step_seconds = self.batch * self.rank * (costs.STEP_VALUE_SECONDS + self.negatives * costs.PRODUCT_SECONDS)
        held_out = min(tuned.HELD_OUT_SHARE * self.triples, tuned.MOST_HELD_OUT)
        ranking = held_out * (costs.HELD_OUT_SECONDS + self.entities * costs.HELD_OUT_ENTITY_SECONDS)
        return self.all_steps * step_seconds + self.relations * costs.MINING_SECONDS + ranking

    @property
    def _table_bytes(self) -> int:
        return 2 * self.rank * self.entities * costs.FLOAT_BYTES
