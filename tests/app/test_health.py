import re
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from stencil_cli.api import listen
from stencil_service.settings import Settings


def test_the_service_is_alive_and_ready(service):
    assert [service.get(path).json()["status"] for path in ("/health", "/ready")] == ["ok", "ok"]


def test_the_docs_page_needs_no_other_host(service):
    assets = re.findall(r'(?:src|href)="([^"]+)"', service.get("/docs").text)
    assert assets
    assert all(asset.startswith("/") and service.get(asset).is_success for asset in assets)


def test_readiness_names_each_dependency(service):
    broker = {"broker": "ok"} if "broker_url" in service.settings else {}
    assert service.get("/ready").json()["checks"] == {"database": "ok", "artifacts": "ok", **broker}


def test_metrics_count_jobs_workers_and_requests_by_pattern(service, papers):
    papers.get("/embeddings/p0")
    families = text_string_to_metric_families(service.get("/metrics").text)
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["stencil_jobs", "succeeded"] == service.get("/jobs?status=succeeded").json()["total"]
    assert values["stencil_workers", "cpu"] + values["stencil_workers", "cuda"] == 1
    assert values["stencil_request_seconds_count", "GET", "/embeddings/{node}", "200"] >= 1


def test_connections_send_without_waiting_for_acknowledgements():
    with (
        listen(Settings(), "127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_an_artifact_store_that_cannot_be_written_is_not_ready(service, request):
    assert service.get("/ready").is_success
    (probes := service.folder / "data/artifacts/probes").rmdir()
    probes.touch()  # permissions would not stop root
    request.addfinalizer(probes.unlink)
    reply = service.get("/ready")
    assert (reply.status_code, "Could not write to" in reply.json()["checks"]["artifacts"]) == (503, True)
