import pytest
from sqlalchemy import text

from stencil_service.errors import InvalidError
from stencil_service.settings import Settings
from stencil_service.store.store import Store


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("broker_url", "redis://:Sec/ret@127.0.0.1:1/0"),
        ("broker_url", "amqp://:Secret@127.0.0.1"),
        ("database_url", "mysql://user:Secret@127.0.0.1/stencil"),
        ("database_url", "Secret"),
        ("artifacts_url", "s3:/bucket"),
        ("artifacts_url", "nonesuch://bucket"),
    ],
)
def test_a_malformed_address_is_refused_without_its_password(tmp_path, name, value):
    with pytest.raises(InvalidError, match=f"STENCIL_{name.upper()}") as refusal:
        Store(Settings(data_dir=tmp_path, **{name: value}))
    assert "Sec" not in str(refusal.value)


def test_a_malformed_s3_endpoint_is_refused(tmp_path, monkeypatch):
    for name, value in {"ENDPOINT_URL": "127.0.0.1:1", "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with pytest.raises(InvalidError, match="Invalid endpoint"):
        Store(Settings(data_dir=tmp_path, artifacts_url="s3://bucket"))


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_a_connection_that_the_server_has_just_ended_is_replaced(store):
    def backend(session):
        return session.scalar(text("SELECT pg_backend_pid()"))

    with store.database.ask() as killer:
        backend(killer)
        with store.database.ask() as session:
            ended = backend(session)
        killer.execute(text(f"SELECT pg_terminate_backend({ended}, 5000)"))
        for _ in range(store.database.most_connections):
            with store.database.ask() as session:
                assert backend(session) != ended
