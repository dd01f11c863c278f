import pytest

from tests.databases.clients import run


@pytest.fixture(params=["postgres", "mysql", "sqlite", "duckdb"])
def url(request, tmp_path):
    """Of an empty database."""
    if request.param in ("sqlite", "duckdb"):
        yield f"{request.param}:///{tmp_path}/shop.db"
        return
    server = request.getfixturevalue(request.param)
    url = server.new_database()
    yield url
    if request.param == "postgres":  # its hundreds of files are far slower to delete once they have reached the disk
        run(server.url("postgres"), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
