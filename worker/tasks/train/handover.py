"""Once a shared fit has ended, the first helper scores and stores the vectors, while the leader does the rest."""

import math
from contextlib import suppress
from dataclasses import astuple, fields

import numpy as np
import torch
import torch.distributed as dist

from stencil_core import Graph, StencilError
from stencil_core.analysis.scores import Scores, score
from stencil_core.linalg import scratch
from stencil_core.linalg.tensors.group import LEADER
from stencil_service.jobs.plans import Plan
from stencil_service.scheduler.leases import Lease
from stencil_service.store.models import Job
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.store import Store
from worker.tasks.train.results import JobVectors, store_vectors

_HELPER = 1


def hand_over(target: Vectors) -> None:
    dist.send(torch.from_numpy(target), _HELPER)


def take_over(store: Store, lease: Lease[Job], graph: Graph, plan: Plan, dimensions: int) -> None:
    if lease.rank != _HELPER:
        return
    nodes = graph.nodes[plan.target_type]
    scores = _no_scores()
    target = scratch.empty((len(nodes), dimensions), np.float32)
    dist.recv(torch.from_numpy(target), LEADER)
    scratch.release()
    store_vectors(store, lease, graph.nodes, JobVectors(graph, plan, target), unfilled={})
    with suppress(StencilError):  # which the leader then meets itself, and reports
        found = astuple(score(target, nodes.labels or []))
        scores = scores.new_tensor([math.nan if figure is None else figure for figure in found])
    dist.send(scores, LEADER)


def helpers_scores() -> Scores | None:
    """Waits until the vectors are stored."""
    received = _no_scores()
    dist.recv(received, _HELPER)
    micro_f1, macro_f1, *of_clusters, count = received.tolist()
    nmi, ari = (None if math.isnan(figure) else figure for figure in of_clusters)
    return None if math.isnan(count) else Scores(micro_f1, macro_f1, nmi, ari, int(count))


def _no_scores() -> torch.Tensor:
    return torch.full([len(fields(Scores))], math.nan, dtype=torch.float64)
