"""Vectors in pgvector: a table for each segment, searched exactly when small and through HNSW when large.

A table of its own lets a segment have any width, be indexed after loading, and be dropped at once.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from pgvector import Vector
from sqlalchemy import text
from sqlalchemy.exc import ProgrammingError
from sqlalchemy.orm import Session

from app.store.database import Database, database_down
from app.store.models import Segment
from app.store.vectors.base import Match, Vectors, deleted
from app.store.vectors.exact import nearest_exactly

_WIDEST_INDEXED = 2000
_MOST_CANDIDATES = 1000  # pgvector's cap on hnsw.ef_search
_FEWEST_CANDIDATES = 200
_MANY_QUERIES = 20
_NUMBERS_IN_MEMORY = 2**23


class PostgresVectors:
    def __init__(self, database: Database, hnsw_min_rows: int) -> None:
        self._database, self._hnsw_min_rows = database, hnsw_min_rows

    def create(self, session: Session, segment: Segment) -> None:
        columns = f"position int NOT NULL, class_number int NOT NULL, vector vector({segment.dimensions}) NOT NULL"
        session.execute(text(f"CREATE TABLE {_table(segment)} ({columns})"))

    def fill(self, segment: Segment, vectors: Vectors, class_numbers: NDArray[np.int32]) -> None:
        table = _table(segment)
        with self._database.write() as session:
            connection: Any = session.connection().connection.driver_connection
            try:
                with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT BINARY)") as copy:
                    copy.set_types(["int4", "int4", "bytea"])  # binary COPY names no types, so bytes pass as a vector
                    for position, number in enumerate(class_numbers.tolist()):
                        copy.write_row((position, number, Vector(vectors[position]).to_binary()))
            except psycopg.OperationalError as error:
                raise database_down(error) from error
            session.execute(text(f"ALTER TABLE {table} ADD PRIMARY KEY (position)"))
            session.execute(text(f"CREATE INDEX ON {table} (class_number)"))
            if self._is_large(segment):
                # For unit vectors the inner product is the cosine, and cheaper.
                session.execute(text(f"CREATE INDEX ON {table} USING hnsw (vector vector_ip_ops)"))
            # Until the planner knows of the new nodes, it would read them all to find one.
            session.execute(text(f"ANALYZE (SKIP_LOCKED) {table}, nodes (segment_id, position, id_hash)"))

    def read(self, segment: Segment, positions: Sequence[int]) -> Vectors:
        query = text(f"SELECT position, vector_send(vector) FROM {_table(segment)} WHERE position = ANY(:positions)")
        with self._reading(segment) as session:
            found: dict[int, bytes] = dict(session.execute(query, {"positions": list(positions)}).all())
        return _decode(segment, [found[position] for position in positions])

    def nearest(self, segment: Segment, queries: Vectors, k: int, classes: range | None = None) -> list[list[Match]]:
        with self._reading(segment) as session:
            if len(queries) >= _MANY_QUERIES and segment.count * segment.dimensions <= _NUMBERS_IN_MEMORY:
                return nearest_exactly(*_read_all(session, segment), queries, k, classes)
            use_index = self._prepare_index(session, segment, k, classes)
            matches = []
            for query in queries:
                found = _search(session, segment, query, k, classes, exact=False) if use_index else []
                # The index may come back short, when a filter or many equal vectors use up its candidates.
                matches.append(found if len(found) == k else _search(session, segment, query, k, classes, exact=True))
            return matches

    def drop(self, segment: Segment) -> None:
        with self._database.write() as session:
            session.execute(text("SET LOCAL lock_timeout = 2000"))  # a paused writer must not hold up other cleanups
            session.execute(text(f"DROP TABLE IF EXISTS {_table(segment)}"))

    def _is_large(self, segment: Segment) -> bool:
        return segment.count >= self._hnsw_min_rows and segment.dimensions <= _WIDEST_INDEXED

    def _prepare_index(self, session: Session, segment: Segment, k: int, classes: range | None) -> bool:
        """Whether the index serves this search. If so, it is tuned for it."""
        if not self._is_large(segment) or 2 * k > _MOST_CANDIDATES:
            return False
        if classes is not None:
            is_common = f"SELECT 1 FROM {_table(segment)} {_within(classes)} OFFSET {self._hnsw_min_rows - 1} LIMIT 1"
            if session.scalar(text(is_common)) is None:
                return False
        candidates = max(2 * k, _FEWEST_CANDIDATES)
        # The planner overrates the cost of a wide search, and would sort the whole table instead.
        options = f"hnsw.ef_search = {candidates}", "hnsw.iterative_scan = relaxed_order", "enable_sort = off"
        session.execute(text("; ".join(f"SET LOCAL {option}" for option in options)))
        return True

    @contextmanager
    def _reading(self, segment: Segment) -> Iterator[Session]:
        try:
            with self._database.read() as session:
                yield session
        except ProgrammingError as error:
            if isinstance(error.orig, psycopg.errors.UndefinedTable):
                raise deleted(segment) from None
            raise


def _table(segment: Segment) -> str:
    return f"vectors.segment_{segment.id:d}"


def _within(classes: range | None) -> str:
    return "" if classes is None else f"WHERE class_number BETWEEN {classes.start:d} AND {classes.stop - 1:d}"


def _search(
    session: Session, segment: Segment, query: Vectors, k: int, classes: range | None, *, exact: bool
) -> list[Match]:
    distance = "(vector <#> CAST(:query AS vector))"
    order = f"{distance} + 0, position" if exact else distance  # "+ 0" hides the ordering from the index
    candidates = f"SELECT position, -{distance}, class_number FROM {_table(segment)} {_within(classes)}"
    rows = session.execute(text(f"{candidates} ORDER BY {order} LIMIT {k:d}"), {"query": Vector(query).to_text()})
    return sorted((Match(*row) for row in rows), key=lambda match: (-match.score, match.position))


def _read_all(session: Session, segment: Segment) -> tuple[Vectors, NDArray[np.int32]]:
    query = text(f"SELECT vector_send(vector), class_number FROM {_table(segment)} ORDER BY position")
    data, class_numbers = zip(*session.execute(query), strict=True)
    return _decode(segment, data), np.array(class_numbers, dtype=np.int32)


def _decode(segment: Segment, data: Sequence[bytes]) -> Vectors:
    vectors = [Vector.from_binary(vector).to_numpy() for vector in data]
    return np.array(vectors, dtype=np.float32).reshape(len(data), segment.dimensions)
