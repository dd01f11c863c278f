import gzip
import io
import json
import zipfile

import pytest

from tests.services import LocalService, few_labels, small_job

LIMITS = {
    "max_body_bytes": "8MiB",
    "max_query_bytes": 2000,
    "max_query_brackets": 40,
    "max_parse_bytes": "64MiB",
    "max_nesting": 8,
    "max_nodes": 150,
    "max_edges": 500,
    "max_edge_lists": 4,
    "max_feature_width": 40,
    "max_metapaths": 3,
    "max_metapath_hops": 4,
    "max_dimensions": 64,
    "max_steps": 10,
    "max_k": 20,
    "max_request_nodes": 5,
    "max_request_neighbors": 50,
    "max_queued_jobs": 2,
}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with LocalService(tmp_path_factory.mktemp("limited"), device="cpu", **LIMITS) as running:
        running.train(small_job())
        yield running


def with_graph(**parts):
    return small_job() | {"graph": small_job()["graph"] | parts}


def complete(count):
    pairs = [(a, b) for a in range(count) for b in range(count)]
    return {"source_type": "a", "target_type": "b", "source": [a for a, _ in pairs], "target": [b for _, b in pairs]}


PAST = {
    "max_body_bytes": ("/jobs", {"name": "x" * 2**23}, 413),
    "max_query_bytes": ("/embeddings", {"nodes": ["x" * 2000]}, 413),
    "max_parse_bytes": ("/graphs", [[]] * 2_000_000, 413),
    "max_nesting": ("/neighbors", {"nodes": [[[[[[[[]]]]]]]]}, 422),
    "max_nodes": ("/jobs", small_job(130), 413),
    "max_edges": ("/graphs", {"edges": [complete(23)]}, 413),
    "max_edge_lists": ("/graphs", {"edges": [complete(1)] * 5}, 413),
    "max_feature_width": (
        "/graphs",
        {"nodes": {"a": {"ids": [0], "features": [[1] * 41]}}, "edges": [complete(1)]},
        413,
    ),
    "max_metapaths": ("/jobs", small_job() | {"metapaths": ["PAP"] * 4}, 422),
    "max_metapath_hops": ("/jobs", small_job() | {"metapaths": ["PAPAPAP"]}, 422),
    "max_dimensions": ("/jobs", small_job(dimensions=72), 422),
    "max_steps": ("/jobs", small_job(steps=11), 422),
    "max_k": ("/neighbors", {"nodes": ["p0"], "k": 21}, 422),
    "max_request_nodes": ("/classify", {"nodes": ["p0"] * 6}, 413),
    "max_request_neighbors": ("/neighbors", {"nodes": ["p0"] * 3, "k": 20}, 413),
}


@pytest.mark.parametrize("limit", PAST)
def test_a_request_past_a_limit_is_told_the_setting(limited, limit):
    path, body, status = PAST[limit]
    before = limited.settled_contents()
    reply = limited.post(path, json=body)
    assert reply.status_code == status
    assert f"STENCIL_{limit.upper()}" in reply.json()["detail"]
    assert limited.contents() == before


def test_the_body_limit_holds_after_gunzip(limited):
    bomb = gzip.compress(b" " * 2**24) * 256
    assert limited.post("/jobs", content=bomb, headers={"Content-Encoding": "gzip"}).status_code == 413


def test_the_body_limit_holds_with_no_declared_length(limited):
    assert limited.post("/jobs", content=(b" " * 2**20 for _ in range(9))).status_code == 413


def test_a_full_queue_says_when_to_retry_and_still_honours_an_idempotency_key(limited):
    body, key = json.dumps(small_job(device="cuda")), {"Idempotency-Key": "kept"}
    replies = [limited.post("/jobs", content=body, headers=headers) for headers in (key, {}, {}, key)]
    for reply in replies[:2]:
        limited.delete(reply.headers["Location"])
    assert [reply.status_code for reply in replies] == [202, 202, 429, 202]
    assert "Retry-After" in replies[2].headers


@pytest.mark.parametrize("path", ["/graphs", "/graphs/draft"])
def test_a_gzipped_table_counts_by_its_unpacked_size(limited, path):
    fields = {"mapping": "tables: [{file: t.csv.gz, source: a, target: b}]"} if path == "/graphs" else {}
    reply = limited.post(path, data=fields, files={"files": ("t.csv.gz", gzip.compress(b"a,b\n" * 2**22))})
    assert (reply.status_code, "STENCIL_MAX_BODY_BYTES" in reply.text) == (413, True)


@pytest.mark.parametrize("path", ["/graphs", "/graphs/draft"])
def test_a_workbook_counts_by_its_unpacked_size(limited, path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * 2**24)
    fields = {"mapping": "tables: [{file: t.xlsx, source: a, target: b}]"} if path == "/graphs" else {}
    reply = limited.post(path, data=fields, files={"files": ("t.xlsx", packed.getvalue())})
    assert (reply.status_code, "STENCIL_MAX_BODY_BYTES" in reply.text) == (413, True)


def test_a_zip_counts_by_all_that_it_unpacks_to(limited):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("t.csv.gz", gzip.compress(b"a,b\n" * 2**22))
    fields = {"mapping": "tables: [{file: t.zip, source: a, target: b}]"}
    reply = limited.post("/graphs", data=fields, files={"files": ("t.zip", packed.getvalue())})
    assert (reply.status_code, "STENCIL_MAX_BODY_BYTES" in reply.text) == (413, True)


@pytest.mark.parametrize("route", ["extend", "update"])
def test_a_change_may_be_as_large_as_a_job(limited, route):
    job_id = limited.train(few_labels(small_job(name=f"a/{route}")))
    edges = [{"source_type": "paper", "target_type": "author", "source": ["p0"], "target": ["new"]}]
    edges[0]["relation"] = small_job()["graph"]["edges"][0].get("relation")
    body = json.dumps({"graph": {"edges": edges}})
    assert limited.post(f"/jobs/{job_id}/{route}", content=body + " " * 2**22).status_code == 202
    reply = limited.post(f"/jobs/a/{route}/{route}", content=body + " " * 2**23)
    assert (reply.status_code, "STENCIL_MAX_BODY_BYTES" in reply.text) == (413, True)


def test_labels_are_held_to_the_limit_on_brackets(limited):
    job_id = limited.get("/jobs", params={"status": "succeeded"}).json()["jobs"][0]["id"]
    reply = limited.put(f"/jobs/{job_id}/labels/many", json={"labels": {f"p{row}": ["a"] for row in range(50)}})
    assert (reply.status_code, "STENCIL_MAX_QUERY_BRACKETS" in reply.text) == (413, True)


def test_a_long_mapping_is_refused_and_not_cut_off(limited):
    mapping = "tables: [{file: t.csv, source: a, target: b}]\n#" + " " * 2**20 + "\ntarget: a"
    reply = limited.post("/graphs", files={"mapping": ("m.yaml", mapping), "files": ("t.csv", "a,b\n1,2\n")})
    assert (reply.status_code, "1 MiB" in reply.text) == (413, True)


@pytest.mark.long("postgres")
def test_lists_of_ids_may_be_longer_than_a_batch(service):
    body = few_labels(small_job()) | {"predict": "paper-author", "config": {"preset": "fast"}}
    job_id = service.train(body)
    unknown = [f"{number:060}" for number in range(20_000)]
    query = {"job": job_id, "nodes": ["p0"], "k": 1}

    def best(route, key, **options):
        return service.post(route, json=query | options).raise_for_status().json()["results"][0][key][0]["node"]

    item = best("/recommend", "recommendations")
    assert best("/recommend", "recommendations", exclude=[*unknown, item]) != item
    assert best("/recommend", "recommendations", ids=[*unknown, item]) == item
    assert best("/neighbors", "neighbors", ids=[*unknown, "p7"]) == "p7"
    removal = json.dumps({"nodes": {"paper": ["p59"]}}) + " " * 2**20
    assert service.post(f"/jobs/{job_id}/update", files={"remove": (None, removal)}).status_code == 202
