"""Fits that a group of processes shares. Run as a module, it is one of them."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist

from benchmarks.generated import planted
from benchmarks.variants import no_features, noise_features, random_links
from stencil_core import Graph, Stencil
from stencil_core.graph.example import example_job
from stencil_core.model.baselines import Baselines
from stencil_core.tuning import model as tuning
from tests.stencil_core.graphs import edges, graph_of
from tests.stencil_core.helpers import written

WORKERS = 3
PLANTED = planted(1500)
EXAMPLE = example_job(200)
PAIR = graph_of(edges("a", "a", [(0, 1)]))


def shuffled(dataset):
    ids = np.random.default_rng(0).permutation(len(dataset.targets)).astype(str).tolist()
    nodes = dataset.graph.nodes | {"item": type(dataset.targets)(ids, features=dataset.targets.features)}
    return Graph(nodes, dataset.graph.relations), dataset.metapaths


def of(dataset):
    return dataset.graph, dataset.metapaths


def two_sided():
    """Two relations within one type, each of which joins a node to those with the opposite features."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 6)) + 2 * (np.arange(300) % 2)[:, None]
    blocks = []
    for name in "owes", "sues":
        pairs = [(node, 2 * int(end) + 1 - node % 2) for node in range(300) for end in rng.integers(150, size=3)]
        blocks.append(edges("a", "a", pairs) | {"relation": name})
    return graph_of(*blocks, a={"ids": range(300), "features": features}), ["a-[owes]->a<-[owes]-a"]


SAMPLED = {"SAMPLE_ROWS": 700, "CPU_BLOCK_VALUES": 2**13}
# Each is a graph with its metapaths, and any tuned numbers that make it count as large.
UNTRAINED = {
    "words": ((Graph.from_dict(EXAMPLE["graph"]), EXAMPLE["metapaths"]), {}),
    "another type's features": ((Graph.from_dict(EXAMPLE["graph"]), ["author-paper-author"]), {}),
    "four hops": ((PLANTED.graph, ["item-owner-item-tag-item"]), {}),
    "links within the type": (of(random_links(PLANTED)), SAMPLED),
    "unlike nodes in two relations": (two_sided(), {}),
    "no features": (of(no_features(PLANTED)), SAMPLED),
    "large, in another order": (shuffled(PLANTED), SAMPLED | {"LARGE_GRAPH": 1000}),
}
TRAINED = {"default": {"steps": 12}, "paper": {"preset": "paper", "steps": 20, "mixed_negatives": 2}}


def untrained(name, workers=1):
    (graph, metapaths), tuned = UNTRAINED[name]
    with pytest.MonkeyPatch.context() as patch:
        for key, value in tuned.items():
            patch.setattr(tuning, key, value)
        baselines = Baselines(np.array([9, 40, 3, *range(45, 55)]), 4)
        return Stencil(metapaths, preset="fast", dimensions=16, workers=workers).fit(
            graph, baselines=baselines
        ), baselines


def trained(name, workers=1, **arguments):
    return Stencil(PLANTED.metapaths, workers=workers, **TRAINED[name]).fit(PLANTED.graph, **arguments)


def results():
    for name, ((graph, _), _) in UNTRAINED.items():
        model, baselines = untrained(name, WORKERS)
        yield name, model, {"propagation": baselines.vectors["propagation"]}, graph
    model, files = Stencil(PLANTED.metapaths, workers=WORKERS, **TRAINED["default"]), []
    model.fit(PLANTED.graph, on_progress=lambda p: p.step == 9 and files.append(written(model.save_checkpoint)))
    yield "default", model, {}, PLANTED.graph
    yield "resumed", trained("default", WORKERS, resume=files[0]), {}, PLANTED.graph
    yield "warm", trained("default", WORKERS, start_from=trained("default")), {}, PLANTED.graph
    yield "paper", trained("paper", WORKERS), {}, PLANTED.graph
    yield "noise", Stencil(PLANTED.metapaths, steps=2, workers=WORKERS).fit(g := noise_features(PLANTED).graph), {}, g
    yield "pair", Stencil(["a-a"], steps=2, hardness="pe", workers=WORKERS).fit(PAIR), {}, PAIR


def another_machines_eigh(matrix, eigh=torch.linalg.eigh):
    """With other signs, and a little more than its own rounding."""
    found = eigh(matrix * (1 + 1e-6))
    return type(found)((found.eigenvalues, -found.eigenvectors))


if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), int(sys.argv[2])
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=WORKERS)
    if rank == 1:
        torch.linalg.eigh = another_machines_eigh
    for name, model, more, graph in results():
        if rank == 0:
            again = Stencil.load(written(model.save)).embed(graph)
            np.savez(folder / name, vectors=model.embed(), again=again, losses=model.losses, **more)
    dist.barrier()
