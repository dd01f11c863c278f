"""Reads never hold up writes."""

import os
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from select import select

import pytest

from tests.services import few_labels, small_job

READERS = 45  # more than the API has threads


@contextmanager
def stalled(path):
    """Whoever opens the file waits until the block ends, as on a disk that is very slow."""
    kept, pipe = path.with_suffix(".kept"), path.with_suffix(".pipe")
    path.rename(kept)
    os.mkfifo(pipe)
    os.link(pipe, path)
    try:
        yield
    finally:
        kept.replace(path)
        os.close(os.open(pipe, os.O_RDWR))
        pipe.unlink()


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_writes_are_answered_while_reads_that_came_first_still_wait(service):
    body = few_labels(small_job()) | {"config": {"preset": "fast"}}
    read, written = service.train(body), service.train(body)
    graph_id = service.job(read)["graph_id"]
    estimate = f'{{"graph_id": "{graph_id}", "target": "paper"}}'
    reads = [("GET", f"/graphs/{graph_id}/metapaths?target=paper", None), ("POST", "/jobs/estimate", estimate)] * 4
    reads += [("GET", f"/explain?job={read}&source=p0&target=p1", None)] * READERS

    with ExitStack() as connections:
        waiting = [connections.enter_context(closing(HTTPConnection("127.0.0.1", service.port))) for _ in reads]
        with stalled(service.settings["data_dir"] / "artifacts" / "graphs" / f"{graph_id}.npz"):
            for connection, request in zip(waiting, reads, strict=True):
                connection.request(*request)
            labels = {"labels": {f"p{number}": "ab"[number % 2] for number in range(8)}}
            writes = [
                service.put(f"/jobs/{written}/labels/kind", json=labels, timeout=60),
                service.post(f"/jobs/{written}/update", json={"remove": {"nodes": {"paper": ["p59"]}}}, timeout=60),
                service.post("/jobs", json=body, timeout=60),
            ]
            writes.append(service.delete(writes[-1].headers["Location"], timeout=60))
            answered, _, _ = select([connection.sock for connection in waiting], [], [], 0)
        assert [reply.status_code for reply in writes] == [200, 202, 202, 204]
        assert answered == []
        statuses = [connection.getresponse().status for connection in waiting]
    assert statuses[-1] == 200
