import socket

import pytest

from stencil_cli.api import listen
from stencil_service.errors import InvalidError
from stencil_service.settings import Settings
from tests.processes import free_port
from tests.services import LocalService, refusal

KEYS = "first-secret", "second-secret"


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with LocalService(tmp_path_factory.mktemp("locked"), api_keys=", ".join(KEYS), read_keys="reader") as running:
        yield running


@pytest.mark.parametrize(
    "header", [None, "Bearer", "Bearer wrong", "Bearer first", "Basic first-secret", b"Bearer \xe9"]
)
def test_a_missing_or_wrong_key_is_refused(locked, header):
    reply = locked.get("/jobs", headers={"Authorization": header} if header else {})
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize("key", KEYS)
def test_each_key_opens_under_any_host_and_is_not_logged(locked, key):
    assert locked.get("/jobs", headers={"Authorization": f"Bearer {key}", "Host": "stencil.example"}).is_success
    assert key not in locked.process.output()


def test_every_route_but_two_needs_the_key(locked):
    routes = [
        (method, path) for path, methods in locked.get("/openapi.json").json()["paths"].items() for method in methods
    ]
    opened = [path for method, path in routes if locked.client.request(method, path).status_code != 401]
    assert opened == ["/health", "/ready"]


def test_a_read_key_opens_only_the_routes_that_change_nothing(locked):
    paths, headers = locked.get("/openapi.json").json()["paths"], {"Authorization": "Bearer reader"}
    statuses = {
        (method, path): locked.client.request(method, path, headers=headers).status_code
        for path, methods in paths.items()
        for method in methods
    }
    opened = {route for route, status in statuses.items() if status not in (401, 403)}
    queries = "/embeddings", "/neighbors", "/classify", "/regress", "/recommend", "/links/score"
    assert opened == {route for route in statuses if route[0] == "get"} | {("post", path) for path in queries}
    assert statuses["delete", "/jobs/{job_id}"] == 403
    assert locked.get("/access", headers=headers).json() == {"only_reads": True}


@pytest.mark.parametrize("path", ["/", "/assets/main.js", "/docs", "/static/swagger-ui.css"])
def test_pages_and_their_files_need_no_key(locked, path):
    assert locked.get(path).is_success


@pytest.mark.parametrize("path", ["/assets/%2E%2E/pages.py", "/assets/%2E%2E/jobs", "/assets/"])
def test_nothing_else_is_open_under_the_dashboards_files(locked, path):
    assert locked.get(path).status_code == 404


def test_the_key_is_checked_before_the_body_is_sent(locked):
    with socket.create_connection(("127.0.0.1", locked.port), timeout=60) as connection:
        connection.sendall(b"POST /jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
    ],
)
@pytest.mark.long("postgres")
def test_with_no_key_a_web_page_cannot_call(service, headers, status):
    assert service.get("/jobs", headers=headers).status_code == status


@pytest.mark.parametrize("command", ["serve", "api"])
def test_listening_beyond_loopback_needs_a_key(tmp_path, command):
    said = refusal(command, "--host", "0.0.0.0", "--port", free_port(), data_dir=tmp_path, api_keys=" , ")
    assert "STENCIL_ALLOW_UNAUTHENTICATED" in said


def test_an_empty_host_is_beyond_loopback():
    with pytest.raises(InvalidError):
        listen(Settings(), "", 0)


@pytest.mark.parametrize("settings", [{"api_keys": ["key"]}, {"allow_unauthenticated": True}])
def test_a_key_or_the_opt_out_allows_any_address(settings):
    with listen(Settings(**settings), "0.0.0.0", 0) as listener:
        assert listener.getsockname()[0] == "0.0.0.0"
