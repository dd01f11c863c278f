from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import asdict

import pytest

from stencil_core import Config, Graph
from stencil_core.graph import ordering, views
from stencil_core.graph.example import example_job
from stencil_core.graph.metapaths import Hop
from stencil_service.scheduler import leases
from stencil_service.settings import Settings
from stencil_service.store.jobs import get_job
from stencil_service.store.migrate import migrate
from stencil_service.store.models import Job, StoredGraph, new_id
from stencil_service.store.store import Store
from worker.runner.devices import Device
from worker.tasks.train import forgetting, task


def finished(store, specs):
    stored = StoredGraph(id=new_id(), status="succeeded", standalone=False, summary={})
    blank = {"metapaths": [], "request_digest": "", "warnings": [], "needs_gpu": False}
    config = asdict(Config.create(steps=2, device="cpu"))
    job = Job(graph_id=stored.id, target_type="paper", metapath_specs=specs, config=config, **blank)
    with store.database.write() as session:
        session.add(stored)
        session.flush()
        session.add(job)
    task.run(store, leases.claim(store, Job, job.id, "worker"), Device())
    with store.database.read() as session:
        job = get_job(session, job.id)
        return job.metapaths, job.metrics


@pytest.mark.parametrize("specs", [[], ["PAP", "PVP"]], ids=["chosen", "named"])
def test_a_job_builds_each_view_and_each_hop_once(tmp_path, monkeypatch, specs):
    built, hops = Counter(), defaultdict(list)
    view, matrix = views.View, Hop.matrix
    monkeypatch.setattr(forgetting, "load_graph", lambda *_: Graph.from_dict(example_job(60)["graph"]))
    monkeypatch.setattr(
        views, "View", lambda path, *rest, **named: built.update([path.name]) or view(path, *rest, **named)
    )
    monkeypatch.setattr(ordering, "View", view)  # which only permutes those that are built
    monkeypatch.setattr(Hop, "matrix", lambda hop: hops[hop].append(matrix(hop)) or hops[hop][-1])
    with closing(Store(Settings(data_dir=tmp_path))) as store:
        migrate(store.database)
        store.mark_artifacts()
        metapaths, metrics = finished(store, specs)
    assert "micro_f1" in metrics
    assert set(metapaths) <= set(built)
    assert set(built.values()) == {len(set(map(id, matrices))) for matrices in hops.values()} == {1}


@pytest.mark.parametrize(
    ("asked", "own", "used"),
    [("cuda", "cuda:1", "cuda:1"), ("auto", "cuda:1", "cuda:1"), ("cpu", "cuda:1", "cpu"), ("cuda", "auto", "cuda")],
)
def test_a_job_that_asks_for_a_gpu_gets_its_workers(asked, own, used):
    assert task.device_for(asked, own) == used
