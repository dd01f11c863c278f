"""The longest waits besides the fit of the vectors: recommending jobs, their export, and predictors."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.datasets import dblp
from benchmarks.generated import planted
from benchmarks.links import served_lists
from benchmarks.peers import als
from benchmarks.service import Service, running_service
from benchmarks.suite import link_task
from benchmarks.timing import report
from benchmarks.timing.graph_files import saved_by
from benchmarks.timing.plan import Plan
from benchmarks.timing.watching import MemoryWatch, wait_until_idle
from stencil_core.evaluation.links import is_within_type
from stencil_core.evaluation.ranking_metrics import recall_and_ndcg
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.tuning.links import CUTOFF

_EXPORTED = "gowalla"
_POLL_SECONDS = 0.05


class Wait(NamedTuple):
    work: str
    seconds: float
    outcome: str = report.DASH
    """Its score, or what else it cost."""
    beside: str = report.DASH


def run(plan: Plan) -> str:
    today = list(_waits(plan, None))
    earlier = list(_waits(plan, plan.earlier)) if plan.earlier else [None] * len(today)
    rows = []
    for wait, before in zip(today, earlier, strict=True):
        cells = [wait.work, report.seconds(wait.seconds), wait.outcome, wait.beside]
        if before:
            cells += [report.seconds(before.seconds), before.outcome, f"{wait.seconds / before.seconds:.2f}"]
        rows.append(cells)
    columns = ["", "Seconds", "Score", "Beside"]
    if plan.earlier:
        columns += ["Earlier, seconds", "Its score", "Share of its time"]
    return report.section(
        "The longest waits",
        f"SQLite, {plan.threads} threads. A job is timed from its upload to `succeeded`, and a predictor from then "
        f"until it is ready. Scores are Recall@{CUTOFF} on the test links, and a predictor's own held-out score.",
        report.table(columns, rows),
    )


def _waits(plan: Plan, checkout: Path | None) -> Iterator[Wait]:
    sources = plan.data / "sources"
    with running_service(source=checkout) as service:
        for name in "air-routes", _EXPORTED:
            yield from _recommending(service, plan.data, name, checkout)
        graph = f"datasets.dblp(Path({str(sources)!r})).graph"
        yield _predictor(service, "DBLP", graph, dblp(sources).metapaths, checkout)
        graph = f"generated.planted({plan.nodes}).graph"
        yield _predictor(service, f"{plan.nodes:,} nodes", graph, planted(100).metapaths, checkout)


def _recommending(service: Service, data: Path, name: str, checkout: Path | None) -> Iterator[Wait]:
    task = link_task(data, name)
    with saved_by(checkout, f"suite.link_task(Path({str(data)!r}), {name!r}).graph") as file:
        job, seconds = _timed_job(service, file, {"predict": task.predict})
    hop = resolve_hop(task.graph, task.predict)
    source_ids, item_ids = (list(task.graph.nodes[kind].ids) for kind in hop.step[:2])
    lists = served_lists(service, job, [source_ids[row] for row in task.sources], item_ids)
    recalls, _ = recall_and_ndcg(lists, task.hidden[task.sources])
    beside = report.DASH
    if checkout is None:
        _, als_seconds = als.recommend(task.known, task.sources[:1], CUTOFF, is_within_type=is_within_type(hop))
        beside = f"ALS's fit, {report.seconds(als_seconds)} s"
    yield _noted(Wait(f"A recommending job on `{name}`", seconds, report.percent(recalls.mean()), beside))

    if name == _EXPORTED:
        wait_until_idle(service.pid)
        start = time.perf_counter()
        service.client.get(f"/jobs/{job}/recommendations", params={"format": "csv"}).raise_for_status()
        yield _noted(Wait("Exporting all its lists", time.perf_counter() - start))


def _predictor(service: Service, name: str, graph: str, metapaths: list[str], checkout: Path | None) -> Wait:
    with saved_by(checkout, graph) as file, MemoryWatch(service.pid, descendants=True) as of_job:
        job, job_seconds = _timed_job(service, file, {"metapaths": metapaths})
    route = f"/jobs/{job}/labels/graph"
    start = time.perf_counter()
    with MemoryWatch(service.pid, descendants=True) as memory:
        while service.client.get(route).json()["status"] == "improving":
            time.sleep(_POLL_SECONDS + (time.perf_counter() - start) / 100)
    seconds = time.perf_counter() - start
    labels = service.client.get(route, params={"scores": True}).json()
    outcome = f"{report.percent(labels['evaluation']['score'])}, in {report.gigabytes(memory.peak)} GB"
    beside = f"Its job, {report.seconds(job_seconds)} s and {report.gigabytes(of_job.peak)} GB"
    return _noted(Wait(f"The predictor of {name}", seconds, outcome, beside))


def _timed_job(service: Service, file: Path, body: dict[str, Any]) -> tuple[str, float]:
    wait_until_idle(service.pid)
    start = time.perf_counter()
    job = service.train({"graph_id": service.upload(file), "config": {"device": "cpu"}, **body})
    return job["id"], time.perf_counter() - start


def _noted(wait: Wait) -> Wait:
    report.note(f"waits: {wait}")
    return wait
