"""Holds the chosen metapaths against the published ones, and forecasts against real runs.

python benchmarks/choosing.py --data DIR
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

if not __package__:
    # Run as a script, the path starts at this folder; the imports below need its parent.
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from benchmarks.datasets import DATASETS, Dataset
from benchmarks.generated import planted
from stencil_core import Config, Graph, Stencil
from stencil_core.analysis.diagnostics import warn_of_giveaways
from stencil_core.analysis.scores import score
from stencil_core.graph.forecast import forecast
from stencil_core.graph.ranking import choose_metapaths
from stencil_core.graph.views import ViewCache, select_views

_PLANTED = {"planted 10k": 10_000, "planted 100k": 100_000}
JOBS: list[tuple[str, dict[str, Any]]] = [
    ("acm", {"preset": "fast"}),
    ("imdb", {"preset": "default"}),
    ("dblp", {"preset": "default"}),
    ("freebase", {"preset": "default"}),
    ("acm", {"preset": "paper", "steps": 40}),
    ("dblp", {"preset": "paper", "steps": 40, "hardness": "pe"}),
    ("freebase", {"preset": "paper", "steps": 40, "hardness": "none"}),
    ("planted 10k", {"preset": "default"}),
    ("planted 100k", {"preset": "fast"}),
    ("planted 100k", {"preset": "paper", "steps": 10}),
    ("planted 100k", {"preset": "default", "steps": 10, "dimensions": 256}),
    ("imdb", {"preset": "default", "steps": 5, "dimensions": 1024}),
    ("planted 10k", {"preset": "default", "steps": 2, "batch_size": 8192}),
    ("planted 10k", {"preset": "paper", "steps": 2, "batch_size": 4096}),
    ("planted 10k", {"preset": "default", "steps": 2, "walks": 1024}),
    ("planted 10k", {"preset": "default", "steps": 2, "walks": 64, "hardness": "de", "mixed_negatives": 512}),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="a folder with the public files under sources/")
    add("--only", choices=["choice", "forecast"], help="default: both")
    arguments = parser.parse_args()
    sources = arguments.data / "sources"
    if not sources.is_dir():
        parser.error(f"{arguments.data} has no folder named sources")
    _use_one_thread()
    load = cache(lambda name: planted(_PLANTED[name]) if name in _PLANTED else DATASETS[name](sources))
    if arguments.only != "forecast":
        _print_table(["Graph", "Chosen", "Seconds to choose", "Micro-F1 / NMI", "With the published"], _choices(load))
    if arguments.only != "choice":
        _print_table(["Graph", "Config", "GB, forecast", "measured", "Seconds, forecast", "measured"], _forecasts(load))


def _choices(load: Callable[[str], Dataset]) -> Iterator[list[str]]:
    for name in DATASETS:
        dataset, started = load(name), time.process_time()
        chosen = choose_metapaths(dataset.graph, dataset.target_type)
        seconds = time.process_time() - started
        yield [name, ", ".join(chosen), f"{seconds:.1f}", _scores(dataset, chosen), _scores(dataset, dataset.metapaths)]


def _scores(dataset: Dataset, metapaths: list[str]) -> str:
    vectors = Stencil(metapaths, preset="fast", device="cpu").fit(dataset.graph).embed()
    scores = score(vectors, dataset.targets.labels or [])
    return " / ".join(f"{100 * value:.1f}" for value in (scores.micro_f1, scores.nmi) if value is not None)


def _forecasts(load: Callable[[str], Dataset]) -> Iterator[list[str]]:
    for name, options in JOBS:
        dataset = load(name)
        expected = forecast(dataset.graph, dataset.views(), Config.create(**options))
        memory_bytes, seconds = measure(dataset, options)
        config = ", ".join(f"{key} {value}" for key, value in options.items()).removeprefix("preset ")
        gigabytes = [f"{size / 1e9:.2f}" for size in (expected.memory_bytes, memory_bytes)]
        yield [name, config, *gigabytes, f"{expected.seconds:.1f}", f"{seconds:.1f}"]


def measure(dataset: Dataset, options: dict[str, Any]) -> tuple[int, float]:
    """The peak resident bytes of a job in a fresh process, and its CPU seconds once its imports are done."""
    # A spawned process would inherit this one's peak memory.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["worker.runner.preload"])  # as a worker does, so that no import counts in the time
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as pool:
        with (Path(folder) / "graph").open("wb") as file:
            dataset.graph.save(file)
        return pool.submit(_run_job, Path(folder), dataset.metapaths, options).result()


def _run_job(folder: Path, metapaths: list[str], options: dict[str, Any]) -> tuple[int, float]:
    """What a worker does, but for the database."""
    _use_one_thread()
    started = time.process_time()
    with (folder / "graph").open("rb") as source:
        graph = Graph.load(source)
    view_cache = ViewCache()
    views = list(select_views(graph, metapaths, view_cache)[0].values())
    model = Stencil(metapaths, device="cpu", **options).fit(graph, view_cache=view_cache)
    vectors = model.embed()
    if labels := Dataset(graph, metapaths).targets.labels:
        score(vectors, labels)
        warn_of_giveaways(views, labels)
    with (folder / "model").open("wb") as file:
        model.save(file)
    np.savez(folder / "vectors", vectors, model.embed_own(), *model.embed_views().values())
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, time.process_time() - started


def _use_one_thread() -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)


def _print_table(columns: list[str], rows: Iterator[list[str]]) -> None:
    print(f"| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


if __name__ == "__main__":
    main()
