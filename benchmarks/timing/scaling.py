"""How each phase's time and memory grow with the graph."""

import time
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from benchmarks.generated import planted
from benchmarks.service import Service, running_service
from benchmarks.timing import report
from benchmarks.timing.graph_files import saved
from benchmarks.timing.jobs import setting, upload_and_train
from benchmarks.timing.plan import Plan
from benchmarks.timing.watching import MemoryWatch

_STEPS = 40
_FORMATS = ("npz", "jsonl")


class Cost(NamedTuple):
    seconds: float
    memory: int | None


@dataclass(frozen=True)
class Size:
    nodes: int
    edges: int
    micro_f1: float
    phases: dict[str, Cost]


def run(plan: Plan) -> str:
    parts = []
    for title, hub in ("Without a hub", False), ("With a hub that every node touches", True):
        parts += [f"### {title}", growth_table([_measure(plan, nodes, hub) for nodes in plan.sizes])]
    return report.section(
        "Growth of each phase",
        f"{setting(plan)}. Each cell is seconds / peak GB, and a growth column gives the factor for each. The phases "
        f"are those of one job with the default preset, PPR negatives and {_STEPS} steps; `embedding` is inference. "
        "Memory is all that the process holds: the job's, or for an export the API's.",
        *parts,
    )


def growth_table(sizes: list[Size]) -> str:
    pairs = list(pairwise(sizes))
    edges = [*(f"{size.edges:,}" for size in sizes), *(report.ratio(b.edges, a.edges) for a, b in pairs)]
    rows = [["Edges", *edges]]
    for phase in sizes[0].phases:
        costs = [size.phases[phase] for size in sizes]
        cells = [f"{report.seconds(cost.seconds)} / {report.gigabytes(cost.memory)}" for cost in costs]
        growth = [" / ".join(map(report.ratio, larger, smaller)) for smaller, larger in pairwise(costs)]
        rows.append([phase, *cells, *growth])
    rows.append(["Micro-F1", *(f"{100 * size.micro_f1:.1f}" for size in sizes), *[""] * len(pairs)])
    columns = [*(f"{size.nodes:,} nodes" for size in sizes), *(f"Growth to {b.nodes:,}" for _, b in pairs)]
    return report.table(["", *columns], rows)


def _measure(plan: Plan, nodes: int, hub: bool) -> Size:
    report.note(f"scaling: {nodes:,} nodes and a hub" if hub else f"scaling: {nodes:,} nodes")
    with saved(partial(planted, nodes, hub=hub)) as file, running_service(plan.database_url) as service:
        job = upload_and_train(service, file, hardness="ppr", steps=_STEPS)
        seconds, memory = job.metrics["phase_seconds"], job.metrics["phase_memory_bytes"]
        phases = {phase: Cost(seconds[phase], memory.get(phase)) for phase in seconds}
        phases |= {f"export, {name}": _export(service, job.id, name) for name in _FORMATS}
    return Size(nodes, file.edges, job.metrics["micro_f1"], phases)


def _export(service: Service, job_id: str, file_format: str) -> Cost:
    with MemoryWatch(service.pid) as memory:
        start = time.perf_counter()
        with service.client.stream("GET", f"/jobs/{job_id}/embeddings", params={"format": file_format}) as response:
            for _ in response.raise_for_status().iter_raw():
                pass
        seconds = time.perf_counter() - start
    return Cost(seconds, memory.peak)
