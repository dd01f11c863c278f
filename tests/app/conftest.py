import io

import numpy as np
import pytest

from tests.services import LocalService, small_job

AWKWARD_IDS = ["007", "7", "NA", "a/b", "null", "1e3", "a b?#%2F", "a", "a\n", "Ünï ✓", "=1+1", 'q"u,o', "x" * 3000]


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with LocalService(tmp_path_factory.mktemp("sqlite")) as running:
        yield running


class Trained:
    """A succeeded job, with what was sent and what came of it."""

    def __init__(self, service, body):
        self.id = service.train(body)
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
    return Trained(service, body)


@pytest.fixture(scope="session")
def awkward(service):
    """Ids that are easily mangled; no features and no labels."""
    names = ["Straße", "100%", "a_b", "ÉCOLE"] + [None] * (len(AWKWARD_IDS) - 4)
    tags = [number % 3 for number in range(len(AWKWARD_IDS))]
    edges = {"source_type": "paper", "target_type": "tag", "source": AWKWARD_IDS, "target": tags}
    graph = {"nodes": {"paper": {"ids": AWKWARD_IDS, "names": names}}, "edges": [edges]}
    return Trained(service, {"graph": graph, "metapaths": ["PTP"], "config": {"steps": 2}})
