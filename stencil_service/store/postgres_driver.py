"""What the store changes in psycopg. It is imported only for Postgres, since psycopg is slow to load."""

import select
import time
from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import Engine, event

_TRUSTED_SECONDS = 1


class LastResultCursor(psycopg.Cursor[Any]):
    """Gives the last result of several statements, so that settings can share a round trip with their query."""

    def execute(self, *args: Any, **options: Any) -> Self:
        super().execute(*args, **options)
        while self.nextset():
            pass
        return self


class _ImpatientConnection(psycopg.Connection[Any]):
    seconds: float

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.seconds)
        except psycopg.OperationalError:
            if self.info.transaction_status == TransactionStatus.ACTIVE:  # its answer is still to come
                self.close()
            raise


def connect_impatiently(seconds: float, _dialect: object, _record: object, args: Any, options: Any) -> Any:
    connection = _ImpatientConnection.connect(*args, **options)
    connection.seconds = seconds
    return connection


def spare_pings(engine: Engine) -> None:
    """A connection that answered a moment ago needs no ping, unless the server has since written its goodbye."""
    ping = engine.dialect.do_ping

    @event.listens_for(engine, "checkin")
    def note_use(connection: Any, _record: object) -> None:
        if connection is not None:
            connection.used_at = time.monotonic()

    def ping_unless_fresh(connection: Any) -> bool:
        is_fresh = time.monotonic() - getattr(connection, "used_at", -_TRUSTED_SECONDS) < _TRUSTED_SECONDS
        return (is_fresh and _is_quiet(connection)) or ping(connection)

    engine.dialect.do_ping = ping_unless_fresh  # type: ignore[method-assign, assignment]


def _is_quiet(connection: psycopg.Connection[Any]) -> bool:
    if connection.closed:
        return False
    watch = select.poll()
    watch.register(connection.fileno(), select.POLLIN)
    return not watch.poll(0)
