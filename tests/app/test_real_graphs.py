import os
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.real_data


@contextmanager
def train_public(service, name):
    if "STENCIL_TEST_DATA" not in os.environ:
        pytest.skip("STENCIL_TEST_DATA is not set")
    content = Path(os.environ["STENCIL_TEST_DATA"], "jobs", f"{name}.json.gz").read_bytes()
    reply = service.post("/jobs", content=content, headers={"Content-Encoding": "gzip"}).raise_for_status()
    job = service.until_ended(reply.json()["id"])
    assert job["status"] == "succeeded", job["error"]
    yield service.get(f"/jobs/{job['id']}/metrics").json()
    service.delete(f"/jobs/{job['id']}")  # or its predictor would hold up those of other tests


def assert_beats(metrics, published):
    np.testing.assert_array_less(published, [metrics[name] for name in ("micro_f1", "macro_f1", "nmi", "ari")])


@pytest.mark.long("sqlite")
def test_acm_runs_from_upload_to_a_vector(service):
    with train_public(service, "acm") as metrics:
        vector = service.get("/embeddings/p0?job=acm").json()["vector"]
    assert (len(vector), np.linalg.norm(vector)) == (64, pytest.approx(1, abs=1e-5))
    assert_beats(metrics, [0.9076, 0.9072, 0.6810, 0.7315])


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_dblp_beats_the_published_scores(service):
    with train_public(service, "dblp") as metrics:
        assert_beats(metrics, [0.9281, 0.9233, 0.7660, 0.8158])
