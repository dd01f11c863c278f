"""Scores recommendations through a real service, beside ALS, item cosine and popularity, and times them.

    python -m benchmarks.links --data DIR

Run it on an otherwise idle machine.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import numpy as np
from scipy import sparse

from benchmarks.peers import als
from benchmarks.service import Service, running_service
from benchmarks.suite import LINK_SETS, LinkTask, link_task
from benchmarks.timing import report
from benchmarks.timing.asking import Asker
from stencil_core import Graph
from stencil_core.evaluation.links import is_within_type
from stencil_core.evaluation.ranking_metrics import RankingBaselines, recall_and_ndcg
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sampling import sample_rows
from stencil_core.links.interactions import Rows
from stencil_core.tuning.links import CUTOFF

_QUERIES = 200
_CROSSING_SHARE = 0.05
_COLUMNS = [
    "",
    "Stencil",
    "ALS",
    "Item cosine",
    "Popular",
    "Job, s",
    "ALS fit, s",
    "Peak GB",
    "`/recommend`, ms",
    "`/neighbors`, ms",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="a folder with suite/ and tables/lastfm")
    add("--sets", nargs="+", choices=LINK_SETS, default=LINK_SETS)
    add("--sources", type=int, default=10**9, help="score only a sample of so many")
    add("--copies", type=int, default=1, help="only time a job, on so many joined copies of each set's links")
    arguments = parser.parse_args()
    rows = []
    with running_service() as service:
        for name in arguments.sets:
            task = link_task(arguments.data, name)
            if arguments.copies > 1:
                rows.append([name, *_cost(service, copies_of(task, arguments.copies), task.predict)])
            else:
                rows.append([name, *compare(service, task, arguments.sources)])
            report.note(" | ".join(rows[-1]))
    columns = ["", "Links", "Job, s", "Its recommender, s", "Peak GB"] if arguments.copies > 1 else _COLUMNS
    print(report.section(f"Recall@{CUTOFF} / NDCG@{CUTOFF}, time and memory", report.table(columns, rows)))


def compare(service: Service, task: LinkTask, most: int) -> list[str]:
    hop, known, sources = resolve_hop(task.graph, task.predict), task.known, task.sources
    sources = sources[sample_rows(len(sources), most)]
    source_ids, item_ids = (list(task.graph.nodes[kind].ids) for kind in hop.step[:2])
    job, seconds = _train(service, task.graph, task.predict)
    asked = [source_ids[row] for row in sources]
    delays = [_delay(service, route, job, ids) for route, ids in (("recommend", asked), ("neighbors", item_ids))]
    by_als, als_seconds = als.recommend(known, sources, CUTOFF, is_within_type=is_within_type(hop))
    baselines = RankingBaselines(known, is_within_type=is_within_type(hop))
    lists = (
        served_lists(service, job, asked, item_ids),
        by_als,
        baselines.item_cosine(sources),
        baselines.popular(sources),
    )
    scores = (recall_and_ndcg(one, task.hidden[sources]) for one in lists)
    cells = [f"{100 * recall.mean():.1f} / {100 * ndcg.mean():.1f}" for recall, ndcg in scores]
    memory = report.gigabytes(service.metrics(job)["peak_memory_bytes"])
    return [*cells, report.seconds(seconds), report.seconds(als_seconds), memory, *delays]


def copies_of(task: LinkTask, count: int) -> Graph:
    """The predicted links alone, `count` times over. A twentieth lead to the same item of another copy."""
    relation, rng = resolve_hop(task.graph, task.predict).relation, np.random.default_rng(0)
    edges, (sources, items) = relation.edges(), relation.matrix.shape
    own = np.repeat(np.arange(count), len(edges.source))
    other = np.where(rng.random(len(own)) < _CROSSING_SHARE, rng.integers(count, size=len(own)), own)
    places = np.tile(edges.source, count) + own * sources, np.tile(edges.target, count) + other * items
    matrix = sparse.csr_array((np.ones(len(own)), places), shape=(count * sources, count * items))
    sizes = dict(zip((relation.source_type, relation.target_type), matrix.shape, strict=True))
    nodes = {kind: Nodes(list(map(str, range(size)))) for kind, size in sizes.items()}
    return Graph(nodes, [replace(relation, matrix=matrix, times=None)])


def _cost(service: Service, graph: Graph, predict: str) -> list[str]:
    job, seconds = _train(service, graph, predict)
    metrics = service.metrics(job)
    times = map(report.seconds, (seconds, metrics["phase_seconds"]["ranking"]))
    return [f"{graph.edge_count:,}", *times, report.gigabytes(metrics["peak_memory_bytes"])]


def _train(service: Service, graph: Graph, predict: str) -> tuple[str, float]:
    """The job, and the seconds from upload to `succeeded`."""
    with TemporaryDirectory() as folder:
        graph.save(file := Path(folder) / "graph.npz")
        start = time.perf_counter()
        job = service.train({"graph_id": service.upload(file), "predict": predict})
        return job["id"], time.perf_counter() - start


def served_lists(service: Service, job: str, sources: list[str], item_ids: list[str]) -> list[Rows]:
    rows, results = {node: row for row, node in enumerate(item_ids)}, list[Any]()
    for block in row_blocks(len(sources), 1000):
        reply = service.client.post("/recommend", json={"job": job, "nodes": sources[block], "k": CUTOFF})
        results += reply.raise_for_status().json()["results"]
    return [np.array([rows[item["node"]] for item in result["recommendations"]]) for result in results]


def _delay(service: Service, route: str, job: str, ids: list[str]) -> str:
    asker, seconds = Asker(service), []
    for row in sample_rows(len(ids), _QUERIES):
        start = time.perf_counter()
        asker.get(f"/{route}/{quote(ids[row], safe='')}?job={job}")
        seconds.append(time.perf_counter() - start)
    asker.close()
    return f"{1000 * median(seconds):.1f}"


if __name__ == "__main__":
    main()
