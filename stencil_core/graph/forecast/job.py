"""A whole job: its method's phases and the storing, on top of the graph that it holds throughout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias, cast

from stencil_core.config import Config
from stencil_core.graph.forecast.agreement import agreement_phases
from stencil_core.graph.forecast.gpu import GpuMemory, vectors_gpu_memory
from stencil_core.graph.forecast.links import recommender_phase
from stencil_core.graph.forecast.paper import paper_phases
from stencil_core.graph.forecast.phases import SMALLER_FEATURES, SMALLER_GRAPH, SMALLER_TABLES, Phase, added, in_bytes
from stencil_core.graph.forecast.sizes import FeatureSize, Sizes
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import MetapathSpec
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.graph.views import View, select_views
from stencil_core.tuning.analysis import SCORED_NODES
from stencil_core.tuning.costs import (
    EDGE_BYTES,
    GPU_FIT_SHARE,
    HOP_EDGE_BYTES,
    HOP_EDGE_SECONDS,
    JOB_SECONDS,
    NODE_BYTES,
    PROCESS_BYTES,
    SCORED_NODE_SECONDS,
    STORED_NODE_SECONDS,
    VALUE_SECONDS,
)

Views: TypeAlias = Sequence[View] | Sequence[MetapathSpec]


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
    """For the whole job on one worker: reading, preparing, training, embedding, scoring and storing.

    `views` are metapaths, in any form that `Stencil` takes, or their views if those are built already. `budget_bytes`
    is that of a `Scratch`, if the job has one. It is for a GPU if `config.device` names one, and otherwise for the CPU.
    """
    views = _as_views(graph, views)
    phases = _phases(graph, views, config, predict)
    peak = max(sum(phase.within(budget_bytes).values()) for phase in phases)
    disk = max(sum(phase.memory.values()) - sum(phase.within(budget_bytes).values()) for phase in phases)
    seconds = sum(phase.seconds for phase in phases)
    if not config.device.startswith("cuda"):
        return Forecast(round(PROCESS_BYTES + peak), seconds, round(disk))

    sizes = Sizes.of(graph, views)
    fit = _fit_phases(sizes, config)
    seconds -= (1 - GPU_FIT_SHARE) * sum(phase.seconds for phase in fit)
    step_bytes = max(phase.step_bytes for phase in fit)
    gpu_memory = vectors_gpu_memory(graph, sizes, config, step_bytes)
    return Forecast(round(PROCESS_BYTES + peak), seconds, round(disk), gpu_memory)


def largest_cost(
    graph: Graph, views: Views, config: Config, predict: MetapathSpec | None = None, budget_bytes: int | None = None
) -> str:
    """One sentence that says what to lower to need less memory."""
    phases = _phases(graph, views, config, predict)
    peak = max((phase.within(budget_bytes) for phase in phases), key=lambda memory: sum(memory.values()))
    return f"The most memory goes to {max(peak, key=peak.__getitem__)}."


def _phases(graph: Graph, given: Views, config: Config, predict: MetapathSpec | None) -> list[Phase]:
    views = _as_views(graph, given)
    sizes = Sizes.of(graph, views)
    labels = graph.nodes[views[0].metapath.target_type].labels
    phases = _fit_phases(sizes, config)
    phases.append(_storing_phase(sizes, config, graph.node_count, is_scored=labels is not None))
    phases += [recommender_phase(graph, resolve_hop(graph, predict))._replace(can_spill=False)] if predict else []
    features = [FeatureSize.of(nodes.features) for nodes in graph.nodes.values() if nodes.features is not None]
    held: dict[str, float] = {
        SMALLER_GRAPH: graph.node_count * NODE_BYTES + graph.edge_count * EDGE_BYTES + sizes.edges * HOP_EDGE_BYTES,
        SMALLER_FEATURES: sum(source.stored_bytes for source in features),
    }
    return [phase._replace(memory=added(held, phase.memory)) for phase in phases]


def _fit_phases(sizes: Sizes, config: Config) -> list[Phase]:
    method = paper_phases if config.method == "paper" else agreement_phases
    return list(method(sizes, config))


def _as_views(graph: Graph, given: Views) -> list[View]:
    if given and all(isinstance(view, View) for view in given):
        return list(cast(Sequence[View], given))
    return list(select_views(graph, cast(Sequence[MetapathSpec], given))[0].values())


def _storing_phase(sizes: Sizes, config: Config, all_nodes: int, *, is_scored: bool) -> Phase:
    floats = ((1.5 * sizes.views + 3) * sizes.nodes + 2 * all_nodes) * config.dimensions
    scored = min(sizes.nodes, SCORED_NODES) * is_scored
    seconds = (
        JOB_SECONDS + all_nodes * STORED_NODE_SECONDS + sizes.edges * HOP_EDGE_SECONDS + 4 * floats * VALUE_SECONDS
    )
    return Phase(
        in_bytes({SMALLER_TABLES: floats}), seconds + scored * SCORED_NODE_SECONDS * (0.5 + config.dimensions / 128)
    )
