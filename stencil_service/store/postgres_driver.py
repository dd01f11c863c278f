"""What the store changes in psycopg. It is imported only for Postgres, since psycopg is slow to load."""

from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus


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
