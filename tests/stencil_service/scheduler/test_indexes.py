import numpy as np
import pytest
from sqlalchemy import select

from stencil_core.graph.nodes import Nodes
from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import drop_segment
from stencil_service.scheduler.indexes import queue_indexes
from stencil_service.scheduler.leases import LeaseLostError
from stencil_service.store.jobs import get_job
from stencil_service.store.models import IndexBuild, Job
from stencil_service.store.results.segments import write_segment
from stencil_service.store.results.vectors.base import IndexReport
from worker.tasks import build_index


def written(store, lease, kind, count):
    return write_segment(store, lease, kind, Nodes(list(map(str, range(count)))), np.ones((count, 4), "f4") / 2)


def builds(store):
    queue_indexes(store)
    with store.database.read() as session:
        return session.scalars(select(IndexBuild)).all()


@pytest.fixture
def build(store, queue):
    lease = leases.claim(store, Job, queue(), "worker")
    large, _ = written(store, lease, "paper", 2000), written(store, lease, "venue", 1999)
    assert builds(store) == []
    leases.succeed(store, lease)
    (queued,) = builds(store)
    assert queued.segment_id == large.id
    return large, leases.claim(store, IndexBuild, queued.id, "worker")


@pytest.mark.parametrize(("recall", "warnings"), [(0.999, 0), (0.999, 1), (0.9, 1)])
def test_an_index_is_built_once_behind_its_job_which_reports_it(store, build, monkeypatch, recall, warnings):
    segment, lease = build
    monkeypatch.setattr(store.vectors, "index", lambda _: IndexReport(recall, is_served=not warnings))
    build_index.run(store, lease)
    assert [task.status for task in builds(store)] == ["succeeded"]
    with store.database.read() as session:
        job = get_job(session, segment.job_id)
        assert (job.metrics["index_recall"], len(job.warnings)) == ({"paper": recall}, warnings)


def test_dropping_a_segment_ends_its_build(store, build):
    drop_segment(store, build[0])
    with pytest.raises(LeaseLostError):
        leases.renew(store, build[1])
    assert builds(store) == []
