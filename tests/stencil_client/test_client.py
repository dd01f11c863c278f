import gzip
import io
import json
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import HeteroData

from stencil_client import Client, ClientError, JobFailedError, ServiceError, Tables, UnreachableError
from stencil_core import Graph, Stencil
from tests.processes import free_port
from tests.services import ENDLESS, FILMS, FILMS_MAPPING, small_job

pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)


@pytest.fixture
def client(service):
    with Client(str(service.client.base_url)) as connected:
        yield connected


def test_a_frame_gives_what_its_file_gives(client, films):
    frame = pd.read_csv(io.BytesIO(FILMS), dtype=str).set_index("id")
    job = client.train(Tables(FILMS_MAPPING, {"films.csv": frame}), preset="fast")
    expected = client.job(films).embeddings().to_frame()
    pd.testing.assert_frame_equal(job.embeddings().to_frame(), expected, atol=1e-5)
    assert (expected.shape, expected.index[7]) == ((48, 64), "007")


def test_a_mapping_finds_its_files_and_its_graph_goes_with_the_job(client, tmp_path):
    (tmp_path / "films.csv").write_bytes(FILMS)
    (tmp_path / "films.yaml").write_text(FILMS_MAPPING)
    job = client.train(tmp_path / "films.yaml", "film-actor-film", preset="fast")
    assert job.info["metapaths"] == ["film-actor-film"]
    job.delete()
    with pytest.raises(ServiceError, match="There is no graph"):
        client.graph(job.info["graph_id"])


def test_hetero_data_gives_the_librarys_vectors_in_row_order(client):
    data, rng = HeteroData(), torch.Generator().manual_seed(0)
    data["paper"].x, data["paper"].y = torch.randn(30, 5, generator=rng), torch.arange(30) % 3 - 1
    data["author", "writes", "paper"].edge_index = torch.stack([torch.arange(60) % 11, torch.arange(60) // 2])
    job = client.train(data, ["PAP"], preset="fast")
    ours, theirs = job.embeddings().vectors, Stencil(["PAP"], preset="fast").fit(data).embed()
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-3)
    assert [answer["known_label"] for answer in job.classify_all(np.arange(3))] == [None, "0", "1"]


def test_a_graph_is_uploaded_once_to_be_advised_on_and_trained(client):
    graph_id = client.upload(Graph.from_dict(small_job()["graph"]))["id"]
    chosen = [candidate["metapath"] for candidate in client.metapaths(graph_id, "paper") if candidate["chosen"]]
    assert [view["metapath"] for view in client.estimate(graph_id=graph_id, target="paper")["views"]] == chosen
    client.delete_graph(graph_id)


def test_queries_keep_the_order_asked_and_refuse_a_missing_node(client, papers):
    job = client.job(papers.id)
    np.testing.assert_array_equal(job.embeddings(["p9", "p2"]).vectors, papers.vectors[[9, 2]])
    assert job.neighbors("p0", 3) == papers.get("/neighbors/p0", k=3).json()["neighbors"]
    assert len(job.neighbors_of(papers.ids * 2, 1)) == 1400
    with pytest.raises(ServiceError, match="has no node 'nobody'"):
        job.embeddings(["p0", "nobody"])


def test_any_name_can_be_pinned(client, papers):
    for name in "..", "a/b?c":
        client.pin(name, papers.id)
        assert client.job(name).id == papers.id
        client.unpin(name)


def test_a_refusal_carries_the_services_message(client, service):
    body = small_job() | {"metapaths": ["paper-planet-paper"]}
    with pytest.raises(ServiceError) as caught:
        client.train(body)
    assert (caught.value.status, str(caught.value)) == (422, service.post("/jobs", json=body).json()["detail"])


def test_tables_that_cannot_be_read_leave_nothing(client, service):
    before = service.get("/graphs").json()["total"]
    with pytest.raises(JobFailedError, match="'title'"):
        client.train(Tables(FILMS_MAPPING, {"films.csv": pd.DataFrame({"id": [1]})}))
    assert service.get("/graphs").json()["total"] == before


def test_waiting_ends_on_a_timeout_and_on_a_cancel(client, tmp_path):
    (path := tmp_path / "job.json.gz").write_bytes(gzip.compress(json.dumps(small_job(**ENDLESS)).encode()))
    job = client.train(path, name=(name := uuid4().hex), wait=False)
    with pytest.raises(TimeoutError):
        job.wait(timeout=0)
    job.cancel()
    with pytest.raises(JobFailedError, match="was cancelled"):
        job.wait()
    assert [other.id for other in client.jobs(name=name)] == [job.id]


def test_an_export_that_fails_leaves_the_old_file(client, papers, tmp_path):
    (path := tmp_path / "vectors.csv").write_text("old")
    with pytest.raises(ServiceError):
        client.job(papers.id).export(path, type="planet")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_what_cannot_be_sent_is_named(client):
    with pytest.raises(ClientError, match="A DataFrame is not a graph"):
        client.train(pd.DataFrame())
    with pytest.raises(ClientError, match="Give each column one type"):
        client.draft({"t": pd.DataFrame({"id": [1, "a"]})})
    with pytest.raises(UnreachableError):
        Client(f"http://127.0.0.1:{free_port()}", retry_seconds=0).jobs()


def test_a_series_with_gaps_gives_whole_labels_and_a_frame_extends(client, films):
    frame = pd.DataFrame({"id": [900, 901], "director": "D0", "actors": "A0", "plot": "joke"})
    job = client.job(films).extend(frame, name=uuid4().hex)
    assert job.put_labels("numbers", pd.Series([0, 1, np.nan], index=[900.0, 901, 7]))["classes"] == {"0": 1, "1": 1}
    with pytest.raises(ClientError, match="a dict or a pandas Series"):
        job.put_labels("numbers", frame)
    job.delete()
