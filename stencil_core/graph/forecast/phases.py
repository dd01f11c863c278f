"""A phase of a job, whose memory is counted by the advice that would lower it."""

from typing import NamedTuple

from stencil_core.tuning.costs import TEMPORARY_SHARE

FLOAT_BYTES = 4

SMALLER_GRAPH = "the graph itself: use fewer metapaths, or a graph with fewer nodes and edges"
SMALLER_FEATURES = "the features: give fewer feature columns"
SMALLER_TABLES = "the nodes' vectors: lower config.dimensions, or use fewer metapaths"
SMALLER_WEIGHTS = "the model's weights: lower config.dimensions, or give fewer feature columns"
SMALLER_BATCH = "comparing the nodes of a batch: lower config.batch_size"
FEWER_WALKS = "the walks of a training step: lower config.walks or config.batch_size"
FEWER_NEGATIVES = "the hard negatives of a training step: lower config.mixed_negatives or config.batch_size"


class Phase(NamedTuple):
    memory: dict[str, float]
    """Bytes at the phase's peak, by the advice that would lower them."""
    seconds: float
    can_spill: bool = True

    @property
    def step_bytes(self) -> float:
        """What does not grow with the graph: the weights, and a training step."""
        parts = SMALLER_WEIGHTS, SMALLER_BATCH, FEWER_WALKS, FEWER_NEGATIVES
        return sum(self.memory.get(advice, 0) for advice in parts)

    def within(self, budget_bytes: int | None) -> dict[str, float]:
        """What stays in memory, once the large arrays past a budget have gone to disk."""
        if budget_bytes is None or not self.can_spill:
            return self.memory
        large = {advice: self.memory.get(advice, 0) for advice in (SMALLER_GRAPH, SMALLER_FEATURES, SMALLER_TABLES)}
        share = min(1, TEMPORARY_SHARE + budget_bytes / max(1, sum(large.values())))
        return self.memory | {advice: share * size for advice, size in large.items()}


def in_bytes(counts: dict[str, float]) -> dict[str, float]:
    return {advice: count * FLOAT_BYTES for advice, count in counts.items()}


def added(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
    return {advice: first.get(advice, 0) + second.get(advice, 0) for advice in first | second}
