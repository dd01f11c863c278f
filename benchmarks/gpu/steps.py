"""The jobs. Each is sent as a user would send it, and then again with the device `cpu`."""

import gzip
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import mean
from typing import Any, TypeAlias

import numpy as np

from benchmarks.datasets import Dataset
from benchmarks.generated import planted
from benchmarks.gpu.driver import Driver
from benchmarks.gpu.rows import Bar, Row, Run
from stencil_core.analysis.scores import score

Step: TypeAlias = Callable[[Driver], Iterator[Row]]

_DEVICES = ("auto", "cpu")
_MILLION = 1_000_000
_CHANGED_NODES = 200
_NEIGHBOURS = 10

_SMALL_F1 = Bar("Micro-F1", tolerance=1, floor=90)
_DBLP_F1 = Bar("Micro-F1", tolerance=1, floor=92)
_MILLION_F1 = Bar("Micro-F1", tolerance=1, floor=95)
_LIKE_NEIGHBOURS = Bar("Neighbours of its class", tolerance=4, floor=50)
_ACCURACY = Bar("Accuracy", tolerance=1.5, floor=70)
_FEW_LABELS_ACCURACY = Bar("Accuracy", tolerance=6, floor=70)  # one label is worth over a point
_RECALL = Bar("Recall@20", tolerance=1, floor=25)


@dataclass(frozen=True)
class Sizes:
    nodes: int
    steps: int
    """Enough that a job can be killed while it trains."""
    labelled_graph: int
    labels: int
    accuracy: Bar


SMALL = Sizes(nodes=600, steps=50, labelled_graph=600, labels=90, accuracy=_FEW_LABELS_ACCURACY)
# A predictor takes the card only from 50,000 nodes.
FULL = Sizes(nodes=5_000, steps=200, labelled_graph=60_000, labels=4_000, accuracy=_ACCURACY)


class Steps:
    def __init__(self, sizes: Sizes, folder: Path) -> None:
        self._sizes, self._folder = sizes, folder
        self._trained: dict[str, Run] = {}
        """The small graph's jobs, by the device that they asked for."""

    def train(self, driver: Driver) -> Iterator[Row]:
        for device in _DEVICES:
            start = driver.start_clock()
            # Each has a name of its own, since an update goes to the latest job of its name.
            job_id = driver.submit(self._small_file, self._small_job(device) | {"name": device})
            self._trained[device] = driver.finish(job_id, start, partial(self._small_f1, driver))
            driver.kept.add(job_id)
        yield Row(f"Train, {self._sizes.nodes:,} nodes", _SMALL_F1, self._trained["auto"], self._trained["cpu"])

    def resume(self, driver: Driver) -> Iterator[Row]:
        start = driver.start_clock()
        job_id = driver.submit(self._small_file, self._small_job("auto"))
        driver.kill_after_checkpoint(job_id)
        resumed = driver.finish(job_id, start, partial(self._small_f1, driver))
        step = driver.metrics(job_id).get("resumed_from_step")
        if not step:
            raise RuntimeError("The job was killed after a checkpoint, but it has no `resumed_from_step`.")
        yield Row(f"Resume, from step {step}", _SMALL_F1, resumed, self._trained_on("cpu"))

    def extend(self, driver: Driver) -> Iterator[Row]:
        ids = [f"new{row}" for row in range(_CHANGED_NODES)]
        own, cpu = (self._change(driver, device, "extend", ids, {}) for device in _DEVICES)
        yield Row(f"Extend, by {len(ids)} nodes", _LIKE_NEIGHBOURS, own, cpu)

    def update(self, driver: Driver) -> Iterator[Row]:
        ids = list(self._small.targets.ids)[-_CHANGED_NODES:]
        edges = [{"source_type": "item", "target_type": kind, "source": ids} for kind in ("owner", "tag")]
        own, cpu = (self._change(driver, device, "update", ids, {"remove": {"edges": edges}}) for device in _DEVICES)
        yield Row(f"Update, of {len(ids)} nodes", _LIKE_NEIGHBOURS, own, cpu)

    def labels(self, driver: Driver) -> Iterator[Row]:
        dataset = planted(self._sizes.labelled_graph)
        known = dict(list(_classes(dataset).items())[: self._sizes.labels])
        runs = []
        for device in _DEVICES:
            job_id = self._job_to_label(driver, dataset, device)
            start = driver.start_clock()
            driver.ask("PUT", f"/jobs/{job_id}/labels/given", json={"labels": known})
            runs.append(driver.finish_predictor(job_id, "given", start))
        yield Row(f"Labels, {len(known):,} of {self._sizes.labelled_graph:,}", self._sizes.accuracy, *runs)

    def recommend(self, driver: Driver) -> Iterator[Row]:
        runs = []
        for device in _DEVICES:
            start = driver.start_clock()
            job_id = driver.submit(self._small_file, self._small_job(device) | {"predict": "item-owner"})
            runs.append(driver.finish(job_id, start, driver.recall))
            if not driver.ask("GET", "/recommend/i0", params={"job": job_id})["recommendations"]:
                raise RuntimeError(f"The job with device {device!r} recommends nothing.")
        yield Row(f"Recommend, {self._sizes.nodes:,} nodes", _RECALL, *runs)

    def million(self, driver: Driver) -> Iterator[Row]:
        dataset = planted(_MILLION)
        file, metapaths = self._saved(dataset, "million"), dataset.metapaths
        del dataset  # the service may need its memory

        def train(device: str) -> Run:
            start = driver.start_clock()
            job_id = driver.submit(file, {"metapaths": metapaths, "config": {"device": device}})
            return driver.finish(job_id, start, driver.micro_f1)

        cpu = train("cpu")
        driver.delete(cpu.job_id)  # its predictor would take minutes
        own = train("auto")
        yield Row("Train, the million", _MILLION_F1, own, cpu)
        if own.device != "cpu":
            yield Row("Labels, the million", _ACCURACY, driver.finish_predictor(own.job_id, "graph", own.end), None)

    @cached_property
    def _small(self) -> Dataset:
        return planted(self._sizes.nodes)

    @cached_property
    def _small_file(self) -> Path:
        """With labels, each of its jobs and changes would be followed by the fit of a predictor."""
        return self._saved(_unlabelled(self._small), "small")

    def _small_f1(self, driver: Driver, job_id: str) -> float:
        return score(driver.vectors(job_id), self._small.targets.labels or []).micro_f1

    def _small_job(self, device: str) -> dict[str, Any]:
        return {"metapaths": self._small.metapaths, "config": {"device": device, "steps": self._sizes.steps}}

    def _saved(self, dataset: Dataset, name: str) -> Path:
        path = self._folder / f"{name}.npz"
        dataset.graph.save(path)
        return path

    def _trained_on(self, device: str) -> Run:
        if device not in self._trained:
            raise RuntimeError("It needs the jobs of the step `train`, which failed.")
        return self._trained[device]

    def _job_to_label(self, driver: Driver, dataset: Dataset, device: str) -> str:
        if self._sizes.labelled_graph == self._sizes.nodes:
            return self._trained_on(device).job_id
        file = self._saved(_unlabelled(dataset), "unlabelled")
        start = driver.start_clock()
        job_id = driver.submit(file, {"metapaths": dataset.metapaths, "config": {"device": device}})
        driver.finish(job_id, start, lambda _: 0)  # with no labels, it has no score
        return job_id

    def _change(self, driver: Driver, device: str, route: str, ids: list[str], removal: dict[str, Any]) -> Run:
        """`ids` get the features and edges of the first items, so they belong among the classes of those."""
        classes = _classes(self._small)
        classes |= dict(zip(ids, list(classes.values()), strict=False))
        body = {"graph": _like_first_items(self._small, ids)} | removal
        trained = self._trained_on(device)
        start = driver.start_clock()
        job_id = driver.ask("POST", f"/jobs/{trained.job_id}/{route}", json=body)["id"]

        def like_neighbours(job_id: str) -> float:
            results = driver.ask("POST", "/neighbors", json={"job": job_id, "nodes": ids, "k": _NEIGHBOURS})["results"]
            shares = []
            for node, result in zip(ids, results, strict=True):
                alike = [found for found in result["neighbors"] if classes[found["node"]] == classes[node]]
                shares.append(len(alike) / _NEIGHBOURS)
            return mean(shares)

        return driver.finish(job_id, start, like_neighbours)


def dblp(file: Path, driver: Driver) -> Iterator[Row]:
    job = json.loads(gzip.decompress(file.read_bytes()))
    runs = []
    for device in _DEVICES:
        body = gzip.compress(json.dumps(job | {"config": {"device": device}}).encode())
        start = driver.start_clock()
        job_id = driver.ask("POST", "/jobs", content=body, headers={"Content-Encoding": "gzip"})["id"]
        runs.append(driver.finish(job_id, start, driver.micro_f1))
        driver.delete(job_id)
    yield Row("Train, DBLP", _DBLP_F1, *runs)


def _unlabelled(dataset: Dataset) -> Dataset:
    return replace(dataset, graph=dataset.graph.without_labels())


def _classes(dataset: Dataset) -> dict[str, str]:
    return dict(zip(dataset.targets.ids, map(str, dataset.targets.labels or []), strict=True))


def _like_first_items(dataset: Dataset, ids: Sequence[str]) -> dict[str, Any]:
    features = dataset.targets.features
    assert isinstance(features, np.ndarray)
    edges = []
    for relation in dataset.graph.relations:
        rows, columns = relation.matrix[: len(ids)].nonzero()
        targets = dataset.graph.nodes[relation.target_type].ids
        edges.append(
            {
                "source_type": "item",
                "target_type": relation.target_type,
                "source": [ids[row] for row in rows.tolist()],
                "target": [targets[column] for column in columns.tolist()],
            }
        )
    return {"nodes": {"item": {"ids": ids, "features": features[: len(ids)].tolist()}}, "edges": edges}
