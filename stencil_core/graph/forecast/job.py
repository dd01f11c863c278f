"""A job's memory and time: each of its sizes, times that size's price."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

from stencil_core.config import Config
from stencil_core.graph.forecast.gpu import GpuMemory, vectors_gpu_memory
from stencil_core.graph.forecast.sizes import GraphSize, RecommenderSize, TrainingSize
from stencil_core.graph.forecast.triples import FactorisationSize
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import EVERY_RELATION, MetapathSpec
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.graph.views import View, select_views
from stencil_core.tuning import costs

Views: TypeAlias = Sequence[View] | Sequence[MetapathSpec]
AnyRecommenderSize: TypeAlias = RecommenderSize | FactorisationSize
Memory: TypeAlias = dict[str, float]
"""Bytes, by the advice that would lower them."""

_SMALLER_GRAPH = "the graph itself: use fewer metapaths, or a graph with fewer nodes and edges"
_FEWER_FEATURES = "the features: give fewer feature columns"
_SMALLER_VECTORS = "the nodes' vectors: lower config.dimensions, or use fewer metapaths"
_FEWER_WEIGHTS = "the model's weights: lower config.dimensions, or give fewer feature columns"
_SMALLER_BATCH = "comparing the nodes of a batch: lower config.batch_size"
_FEWER_WALKS = "the walks of a training step: lower config.walks or config.batch_size"
_FEWER_NEGATIVES = "the hard negatives of a training step: lower config.mixed_negatives or config.batch_size"


@dataclass(frozen=True)
class Forecast:
    memory_bytes: int
    """The peak private memory of the job's process."""
    seconds: float
    disk_bytes: int = 0
    """Of its scratch file."""
    gpu_memory: GpuMemory | None = None
    """Where `config.device` is a GPU."""


def forecast(
    graph: Graph, views: Views, config: Config, predict: MetapathSpec | None = None, budget_bytes: int | None = None
) -> Forecast:
    """Estimate a whole job on one worker, from reading the graph to storing the vectors. Nothing is trained.

    Parameters
    ----------
    graph
        The graph to train on.
    views
        The metapaths, in any form that `Stencil` takes; or their views, if those are built already.
    config
        The job's settings. The forecast is for a GPU if `config.device` names one, and otherwise for two CPU cores.
    predict
        The hop whose links are to be recommended, if any; or "*" for every relation.
    budget_bytes
        That of the job's `Scratch`, past which large arrays go to disk. By default, they all stay in memory.

    Returns
    -------
    Forecast
        The job's peak memory, seconds and scratch disk, and its memory on a GPU.
    """
    size, config = _as_run(graph, views, config)
    recommender = _recommender_size(graph, predict, config)
    memory_bytes = costs.PROCESS_BYTES + _total(_peak_memory(size, config, recommender, budget_bytes))
    disk_bytes = 0 if budget_bytes is None else max(0, _total(_large_arrays(size, config)) - budget_bytes)

    fit_seconds = _embedding_seconds(size, config) + _training_seconds(size, config)
    gpu_memory = None
    if config.device.startswith("cuda"):
        fit_seconds *= costs.GPU_FIT_SHARE
        gpu_memory = vectors_gpu_memory(graph, size, config, _total(_step_memory(size, config)))

    seconds = fit_seconds + _reading_and_scoring_seconds(size)
    if isinstance(recommender, FactorisationSize):
        seconds += recommender.seconds(on_gpu=gpu_memory is not None)
        if gpu_memory:
            gpu_memory = GpuMemory(*(max(count, recommender.gpu_memory_bytes) for count in gpu_memory))
    elif recommender:
        seconds += _recommender_seconds(recommender)
    return Forecast(round(memory_bytes), seconds, round(disk_bytes), gpu_memory)


def largest_cost(
    graph: Graph, views: Views, config: Config, predict: MetapathSpec | None = None, budget_bytes: int | None = None
) -> str:
    """Say what to lower, for a job to need less memory.

    Parameters
    ----------
    graph, views, config, predict, budget_bytes
        As for `forecast`.

    Returns
    -------
    str
        One sentence, which names what takes the most memory and the settings that would shrink it.
    """
    size, config = _as_run(graph, views, config)
    recommender = _recommender_size(graph, predict, config)
    memory = _peak_memory(size, config, recommender, budget_bytes)
    return f"The most memory goes to {max(memory, key=memory.__getitem__)}."


def _as_run(graph: Graph, given: Views, config: Config) -> tuple[GraphSize, Config]:
    """The sizes, and the settings that take effect: a type with no metapath is not trained, whatever the preset."""
    views = _as_views(graph, given)
    if views[0].metapath.is_alone:
        config = replace(config, preset="fast", steps=0)
    return GraphSize.of(graph, views), config


def _recommender_size(graph: Graph, predict: MetapathSpec | None, config: Config) -> AnyRecommenderSize | None:
    if predict == EVERY_RELATION:
        return FactorisationSize.of(graph, on_gpu=config.device.startswith("cuda"))
    return RecommenderSize.of(graph, resolve_hop(graph, predict)) if predict else None


def _as_views(graph: Graph, given: Views) -> list[View]:
    if given and all(isinstance(view, View) for view in given):
        return list(cast(Sequence[View], given))
    return list(select_views(graph, cast(Sequence[MetapathSpec], given))[0].values())


def _peak_memory(
    size: GraphSize, config: Config, recommender: AnyRecommenderSize | None, budget_bytes: int | None
) -> Memory:
    """The large arrays that stay in memory, and the largest of the things that are made beside them in turn."""
    arrays = _large_arrays(size, config)
    if budget_bytes is not None:
        kept_share = min(1, costs.UNBUDGETED_SHARE + budget_bytes / _total(arrays))
        arrays = {advice: kept_share * count for advice, count in arrays.items()}
    in_turn = [_sample_memory(size, config), _step_memory(size, config)]
    if recommender:
        in_turn.append(_recommender_memory(recommender))
    largest = max(in_turn, key=_total)
    return {advice: arrays.get(advice, 0) + largest.get(advice, 0) for advice in arrays | largest}


def _large_arrays(size: GraphSize, config: Config) -> Memory:
    """What grows with the graph, and can go to a scratch file."""
    vector_values = (size.views + costs.SPARE_VECTORS) * size.nodes * config.dimensions
    return {
        _SMALLER_GRAPH: size.all_nodes * costs.NODE_BYTES + size.edges * costs.EDGE_BYTES,
        _FEWER_FEATURES: size.feature_entries * costs.ENTRY_BYTES,
        _SMALLER_VECTORS: vector_values * costs.FLOAT_BYTES,
    }


def _sample_memory(size: GraphSize, config: Config) -> Memory:
    prices = costs.METHODS[config.method]
    return {
        _FEWER_FEATURES: size.sampled_entries * prices.sampled_entry_bytes + size.feature_columns * costs.COLUMN_BYTES,
        _SMALLER_VECTORS: size.sampled_nodes * config.dimensions * prices.sampled_value_bytes,
    }


def _step_memory(size: GraphSize, config: Config) -> Memory:
    prices = costs.METHODS[config.method]
    training = TrainingSize.of(config, size.nodes)
    weights = config.dimensions**2
    if config.method == "paper":  # which projects every feature column, in each view
        weights += size.views * size.feature_columns * config.dimensions
    return {
        _FEWER_WEIGHTS: weights * prices.weight_bytes,
        _SMALLER_BATCH: size.views * training.pairs * prices.pair_bytes,
        _FEWER_WALKS: size.views * training.walk_values * prices.walk_value_bytes,
        _FEWER_NEGATIVES: training.negative_values * costs.NEGATIVE_VALUE_BYTES,
    }


def _recommender_memory(size: AnyRecommenderSize) -> Memory:
    if isinstance(size, FactorisationSize):
        return {_SMALLER_GRAPH: size.memory_bytes}
    groups = size.ranking_groups * costs.GROUP_BYTES
    return {_SMALLER_GRAPH: groups + size.links * costs.LINK_BYTES + size.nodes * costs.RANKED_NODE_BYTES}


def _total(memory: Memory) -> float:
    return sum(memory.values())


def _embedding_seconds(size: GraphSize, config: Config) -> float:
    prices = costs.METHODS[config.method]
    features = size.feature_entries * costs.ENTRY_SECONDS
    propagation = size.edges * config.dimensions * costs.EDGE_VALUE_SECONDS
    sample = size.sampled_nodes * config.dimensions * prices.sampled_value_seconds
    decompositions = config.dimensions**3 * prices.cubed_dimension_seconds
    return features + propagation + sample + decompositions


def _training_seconds(size: GraphSize, config: Config) -> float:
    prices = costs.METHODS[config.method]
    training = TrainingSize.of(config, size.nodes)
    contrast = training.pairs * prices.pair_seconds
    walks = training.walk_values * costs.WALK_VALUE_SECONDS
    negatives = training.negative_values * costs.NEGATIVE_VALUE_SECONDS
    return training.steps * size.views * (costs.VIEW_STEP_SECONDS + contrast + walks + negatives)


def _reading_and_scoring_seconds(size: GraphSize) -> float:
    return costs.JOB_SECONDS + size.all_nodes * costs.NODE_SECONDS + size.scored_nodes * costs.SCORED_NODE_SECONDS


def _recommender_seconds(size: RecommenderSize) -> float:
    return costs.RANKER_SECONDS + size.ranking_groups * costs.GROUP_SECONDS + size.links * costs.LINK_SECONDS
