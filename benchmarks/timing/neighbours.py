"""`GET /neighbors` against a bare search of the same vectors."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import fmean, median
from typing import TypeAlias

import numpy as np
import psycopg

from benchmarks.service import Service
from benchmarks.timing import report
from benchmarks.timing.asking import Asker
from benchmarks.timing.watching import wait_until_idle
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.results.vectors.postgres import FEWEST_CANDIDATES

Search: TypeAlias = Callable[[int], list[int]]
"""From a row to its nearest rows, with or without itself."""

_K, _QUERIES, _ROUNDS = 10, 100, 5


def run(service: Service, job_id: str, database_url: str | None) -> str:
    export = np.load(io.BytesIO(service.client.get(f"/jobs/{job_id}/embeddings?format=npz").content))
    ids, vectors = export["nodes"].tolist(), export["vectors"]
    rows_by_id = {node: row for row, node in enumerate(ids)}
    wait_until_idle(service.pid)
    asker = Asker(service)

    def ask(row: int) -> list[int]:
        answer = asker.get(f"/neighbors/{ids[row]}?job={job_id}&k={_K}")
        return [rows_by_id[other["node"]] for other in answer["neighbors"]]

    def ask_by_vector(row: int) -> list[int]:
        between = vectors[row] + vectors[row - 1]
        answer = asker.post("/neighbors", {"job": job_id, "k": _K, "vectors": [between.tolist()]})
        return [rows_by_id[other["node"]] for other in answer["results"][0]["neighbors"]]

    def scan(row: int) -> list[int]:
        scores = vectors @ vectors[row]
        best = np.argpartition(scores, -_K - 1)[-_K - 1 :]
        return list(best[np.argsort(-scores[best])].tolist())

    with _pgvector(database_url, vectors) as query:
        peer = "Bare pgvector query" if query else "Bare NumPy scan"
        searches: dict[str, Search] = {
            "`GET /neighbors`": ask,
            peer: query or scan,
            "`POST /neighbors`, for a vector between two nodes": ask_by_vector,
            "`GET /health`": lambda _: asker.get("/health"),
        }
        times: dict[str, list[float]] = {name: [] for name in searches}
        found: dict[str, dict[int, list[int]]] = {name: {} for name in searches}
        # In turns, so that a change in the machine's pace falls on all alike.
        for rows in np.random.default_rng(0).integers(len(ids), size=(_ROUNDS, _QUERIES)).tolist():
            for name, search in searches.items():
                asker.close()  # the server drops a connection that was idle meanwhile
                for row in rows:
                    start = time.perf_counter()
                    found[name][row] = search(row)
                    times[name].append(1000 * (time.perf_counter() - start))

    def recall(name: str) -> str:
        shares = (len(set(others) & set(scan(row)) - {row}) / _K for row, others in found[name].items())
        return f"{fmean(shares):.3f}" if name in ("`GET /neighbors`", peer) else report.DASH

    bare, health = median(times[peer]), median(times["`GET /health`"])
    aim = (
        f"Twice the bare search plus `/health` is {2 * bare + health:.2f}"
        if query
        else f"A fifth of the scan is {bare / 5:.2f}"
    )
    return report.section(
        f"Neighbours among {len(ids):,} vectors, on {'Postgres' if database_url else 'SQLite'}",
        f"k = {_K}; {_ROUNDS * _QUERIES} queries, one at a time. {aim} ms.",
        report.table(
            ["", "Median ms", "Recall"], [[name, f"{median(times[name]):.2f}", recall(name)] for name in times]
        ),
    )


@contextmanager
def _pgvector(database_url: str | None, vectors: Vectors) -> Iterator[Search | None]:
    """On the service's own table and index, with as many candidates, and the query's vector already at hand."""
    if database_url is None:
        yield None
        return
    with psycopg.connect(database_url, autocommit=True) as connection:
        ((segment,),) = connection.execute("SELECT id FROM segments ORDER BY count DESC LIMIT 1")
        connection.execute(f"SET hnsw.ef_search = {FEWEST_CANDIDATES}; SET enable_sort = off")
        query = f"SELECT position FROM vectors.segment_{segment} ORDER BY vector <#> %s::vector LIMIT {_K + 1}"
        yield lambda row: [position for (position,) in connection.execute(query, [str(vectors[row].tolist())])]
