from contextlib import closing

import pytest

from stencil_service.names.log import Kind
from stencil_service.names.queue import accept
from stencil_service.settings import Settings
from stencil_service.store.migrate import migrate
from stencil_service.store.models import Job, StoredGraph, new_id
from stencil_service.store.store import Store


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    with closing(Store(Settings(data_dir=tmp_path, database_url=url, hnsw_min_rows=2000, ivf_min_rows=2000))) as empty:
        migrate(empty.database)
        empty.mark_artifacts()
        yield empty


@pytest.fixture
def queue(store):
    def add(name=None, needs_gpu=False):
        graph = StoredGraph(id=new_id(), status="succeeded", standalone=False, summary={})
        blank = {"metapaths": [], "metapath_specs": [], "config": {}, "request_digest": "", "warnings": []}
        job = Job(name=name, graph_id=graph.id, target_type="paper", needs_gpu=needs_gpu, **blank)
        with store.database.write() as session:
            session.add(graph)
            session.flush()
            session.add(job)
            session.flush()
            accept(store, session, job, Kind.TRAINING, has_own_graph=True)
        return job.id

    return add
