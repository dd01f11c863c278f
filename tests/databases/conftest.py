import pytest


@pytest.fixture(params=["postgres", "mysql", "sqlite", "duckdb"])
def url(request, tmp_path):
    """Of an empty database."""
    if request.param in ("sqlite", "duckdb"):
        return f"{request.param}:///{tmp_path}/shop.db"
    return request.getfixturevalue(request.param).new_database()
