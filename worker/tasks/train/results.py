"""Writes what a job has made, under its attempt's number. Nothing is served until the job succeeds."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache, partial
from typing import TypeAlias

import torch

from stencil_core import Graph
from stencil_core.analysis.spreading import spread, types_around
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg import scratch
from stencil_core.linalg.tensors.sparse import torch_product
from stencil_core.model.stencil import Stencil
from stencil_service.errors import UnavailableError
from stencil_service.jobs.plans import Plan
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import MODEL_FILE
from stencil_service.store.models import Job
from stencil_service.store.results.segments import UnfilledSegment, write_nodes, write_segment
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.store import Store
from worker.runner.outages import through_outages
from worker.tasks.shared.model_files import store_parts


class JobVectors(Mapping[str, Vectors]):
    """By type. The others are spread from the target's when they are first asked for, which scoring seldom does."""

    def __init__(self, graph: Graph, plan: Plan, target: Vectors) -> None:
        self.target_type = plan.target_type
        self._kinds = [plan.target_type, *types_around(graph, plan.target_type)]
        self._target = target
        self._others = cache(partial(spread, graph, plan.target_type, target, plan.view_cache, torch_product))

    def __getitem__(self, kind: str) -> Vectors:
        return self._target if kind == self.target_type else self._others()[kind]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kinds)

    def __len__(self) -> int:
        return len(self._kinds)


Unfilled: TypeAlias = Mapping[str, Future[UnfilledSegment]]
"""By type, the segments whose nodes are being written."""


@contextmanager
def writing_nodes(store: Store, lease: Lease[Job], job: Job, graph: Graph) -> Iterator[Unfilled]:
    """Writes the nodes' ids, names and labels while the block fits their vectors, unless a helper is to."""
    kinds = [job.target_type, *types_around(graph, job.target_type)] if lease.size == 1 else []
    write = partial(write_nodes, store, lease)
    thread = ThreadPoolExecutor(1)
    try:
        yield {kind: thread.submit(write, kind, graph.nodes[kind], job.config["dimensions"]) for kind in kinds}
    finally:
        thread.shutdown(cancel_futures=True)


@contextmanager
def storing_results(
    store: Store, lease: Lease[Job], graph: Graph, model: Stencil, vectors: JobVectors, unfilled: Unfilled
) -> Iterator[None]:
    """Stores the model while the block runs; and the vectors, unless a helper does."""
    writes = [partial(_store_model, store, lease, model, vectors.target_type)]
    if lease.size == 1:
        writes.append(partial(store_vectors, store, lease, graph.nodes, vectors, unfilled))
    with ThreadPoolExecutor(len(writes)) as threads:
        written = [threads.submit(copy_context().run, write) for write in writes]
        yield
        for write in written:
            write.result()


def store_vectors(
    store: Store, lease: Lease[Job], nodes: Mapping[str, Nodes], vectors: Mapping[str, Vectors], unfilled: Unfilled
) -> None:
    for kind, rows in vectors.items():
        if kind in unfilled:
            with suppress(UnavailableError):  # after an outage, the segment is written anew
                segment, class_numbers = unfilled[kind].result()
                store.vectors.fill(segment, rows, class_numbers)
                continue
        through_outages(store, partial(write_segment, store, lease, kind, nodes[kind], rows))


def _store_model(store: Store, lease: Lease[Job], model: Stencil, target_type: str) -> None:
    def save() -> None:
        with store.artifacts.create(lease.key(MODEL_FILE)) as file:
            model.save(file)

    store_parts(store, lease, model, target_type, lambda: model.readout.part_blocks(model.encode()))
    # The encoding is most of what the job still holds. The other files can use that memory, and other tasks the GPU's.
    model.drop_encoding()
    scratch.release()
    torch.cuda.empty_cache()
    through_outages(store, save)
