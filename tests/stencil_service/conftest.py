import shutil
from contextlib import closing

import pytest

from stencil_service.names.log import Kind
from stencil_service.names.queue import accept
from stencil_service.settings import Settings
from stencil_service.store.migrate import migrate
from stencil_service.store.models import Job, StoredGraph, new_id
from stencil_service.store.store import Store


def migrated(**settings):
    with closing(Store(Settings(**settings))) as store:
        migrate(store.database)
        return store.database.url.database


# The migrations take longer than most tests, so each test gets a copy of their result.
@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    return migrated(data_dir=tmp_path_factory.mktemp("migrated"))


@pytest.fixture(scope="session")
def migrated_database(postgres):
    return migrated(database_url=postgres.new_database())


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").new_database(template=request.getfixturevalue("migrated_database"))
    else:
        url = None
        shutil.copy(request.getfixturevalue("migrated_file"), tmp_path)
    with closing(Store(Settings(data_dir=tmp_path, database_url=url, hnsw_min_rows=2000, ivf_min_rows=2000))) as empty:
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
