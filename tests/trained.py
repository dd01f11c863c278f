"""Running services and finished jobs that many tests share. `conftest.py` loads it as a plugin."""

import io

import numpy as np
import pytest

from tests.services import Deployment, LocalService, small_job

AWKWARD_IDS = ["007", "7", "NA", "a/b", "null", "1e3", "a b?#%2F", "a", "a\n", "Ünï ✓", "=1+1", 'q"u,o', "x" * 3000]


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def service(request, tmp_path_factory):
    """Every test that takes this is part of the contract, and runs on one machine and deployed."""
    folder = tmp_path_factory.mktemp(request.param)
    # Low enough that `papers` is searched through an index, and the smaller jobs exactly.
    if request.param == "sqlite":
        service = LocalService(folder, device="auto", ivf_min_rows=500)
    else:
        postgres, redis, object_store = map(request.getfixturevalue, ("postgres", "redis", "object_store"))
        service = Deployment(folder, postgres, redis, object_store.new_bucket(), device="auto", hnsw_min_rows=500)
    with service as running:
        yield running


class Trained:
    """A succeeded job, with what was sent and what came of it."""

    def __init__(self, service, body):
        self.id = service.train(body)
        service.until_ready(self.id)
        self.nodes = body["graph"]["nodes"]["paper"]
        self.ids = self.nodes["ids"]
        self.vectors = np.load(io.BytesIO(service.export(self.id, format="npz")))["vectors"]
        self.get = lambda path, **params: service.get(path, params={"job": self.id, **params})
        self.post = lambda path, **fields: service.post(path, json={"job": self.id, **fields})


@pytest.fixture(scope="session")
def papers(service):
    body = small_job(700, steps=40)
    labels = body["graph"]["nodes"]["paper"]["labels"]
    labels[1], labels[2:5] = None, ["rare"] * 3
    trained = Trained(service, body)
    assert service.index_recall(trained.id)["paper"] >= 0.995
    return trained


@pytest.fixture(scope="session")
def awkward(service):
    """Ids that are easily mangled; no features and no labels."""
    names = ["Straße", "100%", "a_b", "ÉCOLE"] + [None] * (len(AWKWARD_IDS) - 4)
    tags = [number % 3 for number in range(len(AWKWARD_IDS))]
    edges = {"source_type": "paper", "target_type": "tag", "source": AWKWARD_IDS, "target": tags}
    graph = {"nodes": {"paper": {"ids": AWKWARD_IDS, "names": names}}, "edges": [edges]}
    return Trained(service, {"graph": graph, "metapaths": ["PTP"], "config": {"steps": 2}})


@pytest.fixture(scope="session")
def films(service):
    """The id of a job on tables, with labels that are lists and metapaths left to the service."""
    return service.train({"graph_id": service.upload_tables()["id"], "config": {"preset": "fast"}})
