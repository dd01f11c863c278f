"""`/neighbors` for each kind of vector, against a bare search of the same vectors."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any

import numpy as np
import psycopg

from benchmarks.service import Service
from benchmarks.timing import report
from benchmarks.timing.answers import addition
from benchmarks.timing.asking import Asker
from benchmarks.timing.watching import wait_until_idle
from stencil_core.analysis.search import top_k
from stencil_core.linalg.rows import normalise_rows
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.results.vectors.postgres import FEWEST_CANDIDATES

_K, _QUERIES, _ROUNDS = 10, 100, 5
_COUNT = _ROUNDS * _QUERIES
_NEW_NODES = 100


@dataclass
class _Row:
    """A way to search, for the queries that are numbered up to `_COUNT`."""

    search: Callable[[int], list[str]]
    truth: Callable[[int], list[str]] | None = None
    times: list[float] = field(default_factory=list)
    found: list[list[str]] = field(default_factory=list)

    def recall(self) -> str:
        if self.truth is None:
            return report.DASH
        shares = (len(set(some) & set(self.truth(number))) / _K for number, some in enumerate(self.found))
        return f"{fmean(shares):.3f}"


class _Items:
    """A job's target nodes, searched exactly."""

    def __init__(self, service: Service, job_id: str) -> None:
        export = np.load(io.BytesIO(service.client.get(f"/jobs/{job_id}/embeddings?format=npz").content))
        self.ids: list[str] = export["nodes"].tolist()
        self.vectors: Vectors = export["vectors"]

    def nearest(self, query: Vectors, k: int = _K) -> list[str]:
        return [self.ids[row] for row in top_k(self.vectors @ query, k)]

    def nearest_others(self, row: int) -> list[str]:
        return [node for node in self.nearest(self.vectors[row], _K + 1) if node != self.ids[row]][:_K]


def run(service: Service, job_id: str, database_url: str | None) -> str:
    counts = service.node_counts(job_id)
    new_ids = [f"new{row}" for row in range(_NEW_NODES)]
    grown_id = service.train({"graph": addition(counts, new_ids)}, f"/jobs/{job_id}/extend")["id"]
    service.wait_for_predictors(grown_id)
    items, grown = _Items(service, job_id), _Items(service, grown_id)
    wait_until_idle(service.pid)
    asker = Asker(service)

    rng = np.random.default_rng(1)
    stored, others = rng.integers(len(items.ids), size=(2, _COUNT))
    new = len(items.ids) + rng.integers(_NEW_NODES, size=_COUNT)
    between = items.vectors[stored] + items.vectors[others]
    anywhere = normalise_rows(rng.standard_normal(between.shape, dtype=np.float32))
    texts = [f"o{row}" for row in rng.integers(counts["owner"], size=_COUNT)]  # an owner is known by its id alone

    def of_node(job: str, node: str) -> list[str]:
        return _ids_in(asker.get(f"/neighbors/{node}?job={job}&k={_K}"))

    def of_body(**body: Any) -> list[str]:
        return _ids_in(asker.post("/neighbors", {"job": job_id, "k": _K, **body})["results"][0])

    def raw(vectors: Vectors) -> _Row:
        return _Row(lambda n: of_body(vectors=[vectors[n].tolist()]), lambda n: items.nearest(vectors[n]))

    with _pgvector(database_url, items) as query:
        bare = query or (lambda vector: items.nearest(vector, _K + 1))
        peer = "Bare pgvector query" if query else "Bare NumPy scan"
        rows = {
            peer: _Row(lambda n: bare(items.vectors[stored[n]]), lambda n: items.nearest_others(stored[n])),
            "A stored node": _Row(
                lambda n: of_node(job_id, items.ids[stored[n]]), lambda n: items.nearest_others(stored[n])
            ),
            "A node that was added since": _Row(
                lambda n: of_node(grown_id, grown.ids[new[n]]), lambda n: grown.nearest_others(new[n])
            ),
            "A text, with `by=vector`": _Row(
                lambda n: of_body(texts=[texts[n]], type="owner", among="item", by="vector")
            ),
            "A vector between two nodes": raw(between),
            "A vector at random": raw(anywhere),
            "`GET /health`": _Row(lambda _: asker.get("/health")),
        }
        _time_in_turns(list(rows.values()), asker)
    service.client.delete(f"/jobs/{grown_id}")

    base = median(rows[peer].times)
    cells = [
        [name, f"{median(row.times):.2f}", report.ratio(median(row.times), base), row.recall()]
        for name, row in rows.items()
    ]
    return report.section(
        f"Neighbours among {len(items.ids):,} vectors, on {'Postgres' if database_url else 'SQLite'}",
        f"k = {_K}; {_COUNT} queries, one at a time. The bare search is for a stored node's vector.",
        report.table(["", "Median ms", "Times the bare search", "Recall"], cells),
    )


def _time_in_turns(rows: list[_Row], asker: Asker) -> None:
    """So that a change in the machine's pace falls on all alike."""
    for first in range(0, _COUNT, _QUERIES):
        for row in rows:
            asker.close()  # the server drops a connection that was idle meanwhile
            for number in range(first, first + _QUERIES):
                start = time.perf_counter()
                row.found.append(row.search(number))
                row.times.append(1000 * (time.perf_counter() - start))


def _ids_in(answer: dict[str, Any]) -> list[str]:
    return [other["node"] for other in answer["neighbors"]]


@contextmanager
def _pgvector(database_url: str | None, items: _Items) -> Iterator[Callable[[Vectors], list[str]] | None]:
    """On the service's own table and HNSW index, with as many candidates, and the query's vector already at hand."""
    if database_url is None:
        yield None
        return
    with psycopg.connect(database_url, autocommit=True) as connection:
        ((segment,),) = connection.execute("SELECT id FROM segments ORDER BY count DESC LIMIT 1")
        connection.execute(f"SET hnsw.ef_search = {FEWEST_CANDIDATES}; SET enable_sort = off")
        query = f"SELECT position FROM vectors.segment_{segment} ORDER BY vector <#> %s::vector LIMIT {_K + 1}"
        yield lambda vector: [items.ids[row] for (row,) in connection.execute(query, [str(vector.tolist())])]
