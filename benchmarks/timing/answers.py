"""What an explanation costs on DBLP; and the extensions and updates that `million` times."""

import time
from typing import Any

import numpy as np

from benchmarks.generated import planted
from benchmarks.service import Service, running_service
from benchmarks.timing import report
from benchmarks.timing.asking import Asker
from benchmarks.timing.graph_files import saved
from benchmarks.timing.jobs import setting, upload_and_train
from benchmarks.timing.plan import Loader, Plan
from benchmarks.timing.watching import wait_until_idle

_PAIRS = 200
_NEW_NODES = 100


def run(plan: Plan) -> str:
    with running_service(plan.database_url) as service:
        explained = [[name, *_explain(service, load)] for name, load in plan.among("dblp").items()]
    return report.section(
        "Explanations",
        f"{setting(plan)}. `GET /explain` for {_PAIRS} nodes, each with its nearest and with another at random.",
        report.table(["Milliseconds", "First, which loads the graph", "Median", "Longest of the rest"], explained),
    )


def _explain(service: Service, load: Loader) -> list[str]:
    with saved(load) as file:
        job_id = upload_and_train(service, file).id
    service.wait_for_predictors(job_id)
    asker, ids, times = Asker(service), load().targets.ids, []
    rng = np.random.default_rng(0)
    for source, stranger in (rng.choice(ids, 2, replace=False) for _ in range(_PAIRS)):
        for target in asker.get(f"/neighbors/{source}?job={job_id}&k=1")["neighbors"][0]["node"], stranger:
            start = time.perf_counter()
            asker.get(f"/explain?job={job_id}&source={source}&target={target}")
            times.append(1000 * (time.perf_counter() - start))
    return [f"{figure:.0f}" for figure in (times[0], np.median(times), max(times[1:]))]


def time_extension(service: Service, job_id: str, new_nodes: int, *, is_idle: bool = True) -> float:
    """The seconds to add so many items to a generated graph's job: once the service is idle, or else at once."""
    ids = [f"new{row}" for row in range(new_nodes)]
    body = {"graph": addition(service.node_counts(job_id), ids)}
    if is_idle:
        _wait_for_quiet(service, job_id)
    return _timed(service, job_id, "extend", body)


def time_update(service: Service, job_id: str, *, removes: bool) -> float:
    """Some items at random get other features, and other edges in place of theirs; or they are removed."""
    counts = service.node_counts(job_id)
    ids = [f"i{row}" for row in np.random.default_rng(0).choice(counts["item"], _NEW_NODES, replace=False)]
    edges = [{"source_type": "item", "target_type": kind, "source": ids} for kind in ("owner", "tag")]
    body = (
        {"remove": {"nodes": {"item": ids}}}
        if removes
        else {"graph": addition(counts, ids), "remove": {"edges": edges}}
    )
    _wait_for_quiet(service, job_id)
    return _timed(service, job_id, "update", body)


def _wait_for_quiet(service: Service, job_id: str) -> None:
    service.wait_for_predictors(job_id)
    wait_until_idle(service.pid)


def _timed(service: Service, job_id: str, route: str, body: dict[str, Any]) -> float:
    start = time.perf_counter()
    job = service.train(body, f"/jobs/{job_id}/{route}")
    seconds = time.perf_counter() - start
    service.client.delete(f"/jobs/{job['id']}")  # and with it the fit of its predictor
    return seconds


def addition(counts: dict[str, int], ids: list[str]) -> dict[str, Any]:
    """The items of a small graph of the same kind, each linked to an owner and a tag at random."""
    features, rng = planted(_NEW_NODES).targets.features, np.random.default_rng(0)
    assert isinstance(features, np.ndarray)
    ends = {kind: [f"{kind[0]}{row}" for row in rng.integers(counts[kind], size=len(ids))] for kind in ("owner", "tag")}
    edges = [{"source_type": "item", "target_type": kind, "source": ids, "target": ends[kind]} for kind in ends]
    return {"nodes": {"item": {"ids": ids, "features": features[: len(ids)].tolist()}}, "edges": edges}
