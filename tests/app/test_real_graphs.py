import os
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.real_data


def train_public(service, name):
    if "STENCIL_TEST_DATA" not in os.environ:
        pytest.skip("STENCIL_TEST_DATA is not set")
    content = Path(os.environ["STENCIL_TEST_DATA"], "jobs", f"{name}.json.gz").read_bytes()
    reply = service.post("/jobs", content=content, headers={"Content-Encoding": "gzip"}).raise_for_status()
    job = service.until_ended(reply.json()["id"])
    assert job["status"] == "succeeded", job["error"]
    return service.get(f"/jobs/{job['id']}/metrics").json()


def test_acm_runs_from_upload_to_a_vector(service):
    metrics = train_public(service, "acm")
    vector = service.get("/embeddings/p0?job=acm").json()["vector"]
    assert (len(vector), np.linalg.norm(vector)) == (64, pytest.approx(1, abs=1e-5))
    # The paper's figures, less 3 points of F1 and 5 of NMI.
    assert metrics["micro_f1"] > 0.9076 - 0.03
    assert metrics["nmi"] > 0.6810 - 0.05
