"""Retries, through a relay that loses the first answer of a real service."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

import pytest

from stencil_client import Client, Tables
from tests.services import FILMS, FILMS_MAPPING, small_job

pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)


@contextmanager
def losing_first_answers(service):
    """Every request reaches the service, but the first answer to each method and path is dropped."""
    seen = set()

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = service.client.request(self.command, self.path, content=body, headers=self.headers.items())
            if (self.command, self.path) in seen:
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)
            seen.add((self.command, self.path))

        do_GET = do_POST = do_DELETE = relay  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Relay) as server, Client(f"http://127.0.0.1:{server.server_port}") as client:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield client
        server.shutdown()


def test_a_job_that_is_sent_twice_is_made_once_and_deleted_once(service):
    with losing_first_answers(service) as client:
        job = client.train(small_job(name=(name := uuid4().hex)))
        assert [other.id for other in client.jobs(name=name)] == [job.id]
        job.delete()
        assert client.jobs(name=name) == []


def test_tables_that_are_sent_twice_arrive_whole_and_once(service, tmp_path):
    (path := tmp_path / "films.csv").write_bytes(FILMS)
    before = service.get("/graphs").json()["total"]
    with losing_first_answers(service) as client:
        assert client.upload(Tables(FILMS_MAPPING, {"films.csv": path}))["nodes"]["film"]["count"] == 48
    assert service.get("/graphs").json()["total"] == before + 1
