"""A large generated graph: uploaded, trained, stored, extended and updated."""

import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.datasets import Dataset
from benchmarks.generated import planted
from benchmarks.service import Service, running_service
from benchmarks.timing import report
from benchmarks.timing.answers import time_extension, time_update
from benchmarks.timing.children import in_child
from benchmarks.timing.graph_files import GraphFile, saved, saved_by
from benchmarks.timing.jobs import TimedJob, setting, upload_and_train
from benchmarks.timing.library import scores_of
from benchmarks.timing.plan import Plan
from benchmarks.timing.watching import MemoryWatch
from stencil_core import Graph

_SECONDS, _MEMORY = "Seconds, upload to `succeeded`", "Peak private GB, the whole service"
_PEER_TIMES = 3
_EXTENSIONS = 5
_PAUSE_SECONDS = 1


def run(plan: Plan) -> str:
    with saved(partial(planted, plan.nodes)) as file:
        size = file.path.stat().st_size
        columns = {f"`{preset}`": _column(plan.database_url, file, preset) for preset in ("fast", "default")}
        allowed = _PEER_TIMES * float(columns["`default`"][_SECONDS]) * plan.threads
        columns["PyG's metapath2vec"] = in_child(_sampled_training, file, allowed, plan.threads)
        if plan.earlier:
            with saved_by(plan.earlier, f"generated.planted({plan.nodes}).graph") as path:
                earlier = _column(None, replace(file, path=path), "default", plan.earlier)
            columns["The earlier `default`, on SQLite"] = earlier
    if plan.tenfold:
        with saved(partial(planted, 10 * plan.nodes)) as larger:
            columns["Ten times the graph"] = _column(plan.database_url, larger, "default", is_extended=False)
    rows = [[label, *(one.get(label, report.DASH) for one in columns.values())] for label in columns["`default`"]]
    return report.section(
        f"{plan.nodes:,} nodes",
        f"{setting(plan)}. A generated graph with {file.edges:,} edges, in a file of {report.gigabytes(size)} GB. "
        "The service's memory is the sampled sum over its processes, without a database server. PyG trains on sampled "
        f"walks, in one process and with no service, and is stopped at {_PEER_TIMES} times our CPU budget.",
        report.table(["", *columns], rows),
    )


def _column(
    database_url: str | None, file: GraphFile, preset: str, source: Path | None = None, *, is_extended: bool = True
) -> dict[str, str]:
    with running_service(database_url, source, most_body_bytes=2 * file.path.stat().st_size) as service:
        job = upload_and_train(service, file, preset=preset)
        figures = _figures(job, file)
        if preset == "default":
            with MemoryWatch(service.pid, descendants=True) as behind:
                if is_extended:
                    figures |= _extensions_while_busy(service, job.id)
                service.wait_for_predictors(job.id)
            figures["Peak private GB while its index and predictor are built"] = report.gigabytes(behind.peak)
        if preset == "default" and is_extended:
            idle = median(time_extension(service, job.id, 1) for _ in range(_EXTENSIONS))
            figures["Seconds to extend it by one node, when idle"] = report.seconds(idle)
            figures["… by 100"] = report.seconds(time_extension(service, job.id, 100))
            if source is None:  # an earlier commit may have no updates
                figures["Seconds to update 100 nodes"] = report.seconds(time_update(service, job.id, removes=False))
                figures["… to remove 100"] = report.seconds(time_update(service, job.id, removes=True))
    report.note(f"million: {preset} of {source or 'this commit'}: {figures}")
    return figures


def _extensions_while_busy(service: Service, job_id: str) -> dict[str, str]:
    """One after another from the job's end, for as long as its predictor is being fitted."""
    times = [time_extension(service, job_id, 1, is_idle=False)]
    while len(times) < _EXTENSIONS and service.is_fitting(job_id):
        time.sleep(_PAUSE_SECONDS)
        times.append(time_extension(service, job_id, 1, is_idle=False))
    return {
        "Seconds to extend it by one node, just after the job": report.seconds(times[0]),
        f"… the median of up to {_EXTENSIONS}, while its predictor is fitted": report.seconds(median(times)),
    }


def _sampled_training(file: GraphFile, cpu_seconds: float, threads: int) -> dict[str, str]:
    from benchmarks.peers import metapath2vec
    from benchmarks.peers.base import Budget

    with MemoryWatch(os.getpid()) as memory:
        start, dataset = time.perf_counter(), Dataset(Graph.load(file.path, features=False), file.metapaths)
        vectors = metapath2vec.embed(dataset, 0, Budget(cpu_seconds, threads))
        seconds = time.perf_counter() - start
    scores = report.scores(scores_of(vectors, dataset))
    return {_SECONDS: report.seconds(seconds), _MEMORY: report.gigabytes(memory.peak), report.SCORES: scores}


def _figures(job: TimedJob, file: GraphFile) -> dict[str, str]:
    phases = job.metrics["phase_seconds"]
    assert file.raw_micro_f1 is not None
    return {
        _SECONDS: report.seconds(job.seconds),
        "… uploading, checking and waiting": report.seconds(job.seconds - sum(phases.values())),
        **{f"… {phase}": report.seconds(seconds) for phase, seconds in phases.items()},
        "Steps": str(len(job.metrics["loss"])),
        "Peak GB, the job": report.gigabytes(job.metrics["peak_memory_bytes"]),
        _MEMORY: report.gigabytes(job.service_memory),
        "Scratch GB": report.gigabytes(job.metrics.get("scratch_disk_bytes")),
        report.SCORES: report.scores(job.metrics),
        "Micro-F1 of the raw features": f"{100 * file.raw_micro_f1:.1f}",
    }
