"""`GET /neighbors` with a `where` that keeps few or many nodes, against the same query with none."""

import io
import json
import time
from statistics import fmean, median
from urllib.parse import quote

import numpy as np

from benchmarks.service import Service
from benchmarks.timing import report
from benchmarks.timing.asking import Asker
from benchmarks.timing.watching import wait_until_idle
from stencil_core.analysis.search import ExactIndex

_K, _QUERIES, _SHARES = 10, 200, (0.001, 0.05, 0.5)


def run(service: Service, job_id: str) -> str:
    export = np.load(io.BytesIO(service.client.get(f"/jobs/{job_id}/embeddings?format=npz").content))
    ids, vectors, rng = export["nodes"].tolist(), export["vectors"], np.random.default_rng(0)
    ranks = {"random": rng.permutation(len(ids)), "regional": (vectors @ vectors[0]).argsort().argsort()}
    attributes = {"ids": ids, "attributes": {name: column.tolist() for name, column in ranks.items()}}
    job_id = service.train({"graph": {"nodes": {"item": attributes}}}, f"/jobs/{job_id}/update")["id"]
    service.wait_for_predictors(job_id)
    wait_until_idle(service.pid)
    asker, queries, rows = Asker(service), rng.integers(len(ids), size=_QUERIES).tolist(), []
    for name, share in [("random", 1.0), *((name, share) for name in ranks for share in _SHARES)]:
        where = f"&where={quote(json.dumps({name: {'lt': share * len(ids)}}))}" if share < 1 else ""
        allowed, times, found = np.flatnonzero(ranks[name] < share * len(ids)), [], []
        asker.close()
        for row in queries:
            start = time.perf_counter()
            found.append(asker.get(f"/neighbors/{ids[row]}?job={job_id}&k={_K}{where}")["neighbors"])
            times.append(1000 * (time.perf_counter() - start))
        exact = ExactIndex(vectors, allowed).nearest(vectors[queries], _K + 1)
        best = (
            [ids[other] for other, _ in matches if other != row][:_K]
            for row, matches in zip(queries, exact, strict=True)
        )
        recall = fmean(
            len({one["node"] for one in some} & set(true)) / _K for some, true in zip(found, best, strict=True)
        )
        rows.append([f"{share:.1%}, {name}" if where else "No filter", f"{median(times):.1f}", f"{recall:.3f}"])
    service.client.delete(f"/jobs/{job_id}")
    return report.section(
        "Filters",
        f"k = {_K}; {_QUERIES} queries. A regional filter keeps the nodes that are farthest from one.",
        report.table(["Kept", "Median ms", "Recall"], rows),
    )
