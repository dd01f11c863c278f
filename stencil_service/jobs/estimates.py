"""What a job would take, without training."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from stencil_core import Graph
from stencil_core.analysis.diagnostics import warn_of_views
from stencil_core.graph.extent import measure_view
from stencil_core.graph.forecast import forecast, largest_cost
from stencil_service.jobs.plans import plan_job
from stencil_service.jobs.specs import JobSpec
from stencil_service.memory import budget_of
from stencil_service.scheduler.workers import online_workers
from stencil_service.store.graphs import load_graph
from stencil_service.store.store import Store


@dataclass(frozen=True)
class Estimate:
    target: str
    views: list[dict[str, Any]]
    """Each one's `metapath`, and the fields of its extent."""
    memory_bytes: int
    disk_bytes: int
    device: str
    device_memory_bytes: int | None
    seconds: float
    warnings: list[str]


def estimate_job(store: Store, spec: JobSpec) -> Estimate:
    graph = spec.graph if isinstance(spec.graph, Graph) else load_graph(store, spec.graph.id)
    plan = plan_job(graph, spec.target, spec.metapaths, spec.predict, store.settings)
    with store.database.read() as session:
        workers = online_workers(store, session)
    gpu_sizes = [worker.device_memory_bytes for worker in workers if worker.device_memory_bytes]
    device = spec.config.device.partition(":")[0]
    if device == "auto":
        device = "cuda" if gpu_sizes else "cpu"
    budget = budget_of(store.settings)
    cost = forecast(graph, plan.views, replace(spec.config, device=device), spec.predict, budget)
    warnings = [*plan.warnings, *warn_of_views(plan.views, [1 / len(plan.views)] * len(plan.views))]
    if cost.gpu_memory and gpu_sizes and cost.gpu_memory.streamed > max(gpu_sizes):
        warnings.append(
            f"The job needs about {cost.gpu_memory.streamed / 1e9:.1f} GB on a GPU, and the largest online has "
            f"{max(gpu_sizes) / 1e9:.1f} GB. Lower config.dimensions, or set config.device to 'cpu'."
        )
    most = max((worker.memory_bytes for worker in workers), default=None)
    if most is not None and cost.memory_bytes > most:
        warnings.append(
            f"The job needs about {cost.memory_bytes / 1e9:.1f} GB, and the largest worker online has "
            f"{most / 1e9:.1f} GB. {largest_cost(graph, plan.views, spec.config, spec.predict, budget)}"
        )
    return Estimate(
        target=plan.target_type,
        views=[{"metapath": view.name, **asdict(measure_view(view))} for view in plan.views],
        memory_bytes=cost.memory_bytes,
        disk_bytes=cost.disk_bytes,
        device=device,
        device_memory_bytes=cost.gpu_memory.whole if cost.gpu_memory else None,
        seconds=cost.seconds,
        warnings=warnings,
    )
