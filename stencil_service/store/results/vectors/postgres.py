"""Vectors in pgvector: a table for each segment, searched exactly when small and through an index when large.

A table of its own lets a segment have any width, be indexed after loading, and be dropped at once.

A large segment has two indexes. Product codes, which are searched in this process, propose rows for Postgres to score,
and serve any vector. HNSW serves what they do not: a class, many neighbours, and vectors too alike for the codes.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import orjson
import psycopg
from numpy.typing import NDArray
from sqlalchemy import func, select, text
from sqlalchemy.exc import ProgrammingError
from sqlalchemy.orm import Session

from stencil_core.analysis.search import ExactIndex, Match, Rows, are_blank
from stencil_core.linalg import scratch
from stencil_core.linalg.blocks import row_blocks
from stencil_service.cache import Cache
from stencil_service.store.database import Database, database_down
from stencil_service.store.models import Segment
from stencil_service.store.results.vectors.base import (
    LEAST_RECALL,
    NO_CLASS,
    WIDEST_INDEXED,
    Classes,
    IndexReport,
    Vectors,
    deleted,
)
from stencil_service.store.results.vectors.exact import (
    exact_where_unsure,
    nearest_exactly,
    nearest_of,
    probe_queries,
    recall_of,
)
from stencil_service.store.results.vectors.stored_codes import delete_codes, find_codes, write_codes

FEWEST_CANDIDATES = 200
INDEXING_LOCK = int.from_bytes(b"indexing")

_MOST_CANDIDATES = 1000  # pgvector's cap on hnsw.ef_search
_FEWEST_CODED = 10_000  # a scan of fewer takes no longer than a search through HNSW
_MANY_QUERIES = 20
_PROBED_NEIGHBOURS = 10
_NEAR_TIE = 0.01
_CLUMP_SIZE = 64  # hnsw.ef_construction: a clump this large fills the candidates of an insertion
_CLUMP_COSINE = 0.999
_CLUMPED_SHARE = 0.05
_PROBES_IF_CLUMPED = 2000
_NUMBERS_HELD = 2**17
_NUMBERS_IN_MEMORY = 2**23
_NUMBERS_SENT_AT_ONCE = 2**18


class PostgresVectors:
    most_scored = 2000
    deepest = _MOST_CANDIDATES // 2

    def __init__(self, database: Database, fewest_indexed: int, cache: Cache) -> None:
        self._database = database
        self.fewest_indexed = fewest_indexed
        self._cache = cache

    def create(self, session: Session, segment: Segment) -> None:
        columns = f"position int NOT NULL, class_number int NOT NULL, vector vector({segment.dimensions}) NOT NULL"
        session.execute(text(f"CREATE TABLE {_table(segment)} ({columns})"))

    def fill(self, segment: Segment, vectors: Vectors, class_numbers: NDArray[np.int32]) -> None:
        table = _table(segment)
        with self._database.write() as session:
            connection: Any = session.connection().connection.driver_connection
            try:
                with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT BINARY)") as copy:
                    for part in _encoded(vectors, class_numbers):
                        copy.write(part)
            except psycopg.OperationalError as error:
                raise database_down(error) from error
            session.execute(text(f"ALTER TABLE {table} ADD PRIMARY KEY (position)"))
            session.execute(text(f"CREATE INDEX ON {table} (class_number)"))
            # Until the planner knows of the new nodes, it would read them all to find one.
            session.execute(text(f"ANALYZE (SKIP_LOCKED) {table}, node_blocks (segment_id, block)"))

    def is_indexed(self, segment: Segment) -> bool:
        return segment.count >= self.fewest_indexed and segment.dimensions <= WIDEST_INDEXED

    def index(self, segment: Segment) -> IndexReport:
        """No query sees either before its recall is known. The codes come first, since they take only seconds."""
        of_codes = self._build_codes(segment) if self._is_coded(segment) else None
        of_hnsw = self._build_hnsw(segment)
        return of_codes if of_codes and of_codes.is_served else of_hnsw

    def _build_codes(self, segment: Segment) -> IndexReport:
        from stencil_service.store.results.vectors.ivf import IvfIndex

        with self._database.read() as session:
            vectors, _ = self.read_all(session, segment)
        codes, recall = IvfIndex.build(vectors, for_any_vector=True)
        if codes.efforts:
            with self._database.write() as session:
                _rows(session, segment, f"SELECT 1 FROM {_table(segment)} LIMIT 1")  # which holds off a drop
                write_codes(session, segment, codes)
        return IndexReport(recall, bool(codes.efforts))

    def _build_hnsw(self, segment: Segment) -> IndexReport:
        with self._database.read() as session:
            vectors, _ = self.read_all(session, segment)
        # Clumps cut off small parts of the graph. Few queries meet one, but their answers are far off.
        queries, least_recall = (
            (probe_queries(vectors, _PROBES_IF_CLUMPED), 1.0)
            if _are_clumped(vectors)
            else (probe_queries(vectors), LEAST_RECALL)
        )
        exact = ExactIndex(vectors).nearest(queries, _PROBED_NEIGHBOURS)
        del vectors
        name = f"segment_{segment.id:d}_vector_idx"
        # For unit vectors the inner product is the cosine, and cheaper.
        index = f"{name} ON {_table(segment)} USING hnsw (vector vector_ip_ops)"
        with self._database.write() as session:
            # Builds take turns, since each takes `maintenance_work_mem` from the server's shared memory.
            session.execute(text("SET LOCAL lock_timeout = 0"))
            session.execute(select(func.pg_advisory_xact_lock(INDEXING_LOCK)))
            session.execute(text(f"CREATE INDEX IF NOT EXISTS {index}"))
            recall = recall_of(_nearest_by_hnsw(session, segment, queries, len(exact[0]), None), exact, _NEAR_TIE)
            if recall < least_recall:
                session.execute(text(f"DROP INDEX vectors.{name}"))
        return IndexReport(recall, recall >= least_recall)

    def read(self, session: Session, segment: Segment, positions: Sequence[int]) -> Vectors:
        if _is_small(segment):
            return self._held(session, segment)[0][list(positions)]
        query = f"SELECT position, vector_send(vector) FROM {_table(segment)} WHERE position = ANY(%s)"
        found: dict[int, bytes] = dict(_rows(session, segment, query, list(positions)))
        return _decode(segment, [found[position] for position in positions])

    def read_all(self, session: Session, segment: Segment) -> tuple[Vectors, NDArray[np.int32]]:
        vectors = scratch.empty((segment.count, segment.dimensions), np.float32)
        class_numbers = np.empty(segment.count, dtype=np.int32)
        for block, *read in _blocks(session, segment):
            vectors[block], class_numbers[block] = read
        return vectors, class_numbers

    def classes_in_use(self, session: Session, segment: Segment, without: Rows) -> list[int]:
        counts = f"class_number <> {NO_CLASS} AND position <> ALL({_array(without)})"
        found = _rows(
            session, segment, f"SELECT DISTINCT class_number FROM {_table(segment)} WHERE {counts} ORDER BY 1"
        )
        return [number for (number,) in found]

    def nearest(
        self, session: Session, segment: Segment, queries: Vectors, k: int, classes: Classes = None
    ) -> list[list[Match]]:
        if _is_small(segment) and not self.is_indexed(segment):
            return nearest_exactly(*self._held(session, segment), queries, k, classes)
        is_one_read = len(queries) >= _MANY_QUERIES and segment.count * segment.dimensions <= _NUMBERS_IN_MEMORY
        if is_one_read or not self._index_serves(session, segment, k, classes):
            return _nearest_by_scan(session, segment, queries, k, classes)
        codes = find_codes(self._cache, session, segment) if classes is None and self._is_coded(segment) else None
        effort = None if codes is None else codes.effort_for(k)
        if codes is None or effort is None:
            return _nearest_by_hnsw(session, segment, queries, k, classes)
        matches = []
        for query, rows in zip(queries, codes.candidates(queries, effort), strict=True):
            where = f"WHERE position = ANY({_array(rows)})" if len(rows) >= k else ""  # too few lists were searched
            matches.append(_search(session, segment, query, k, where))
        return matches

    def nearest_among(
        self, session: Session, segment: Segment, queries: Vectors, k: int, classes: Classes, rows: Rows
    ) -> list[list[Match]]:
        if len(queries) >= _MANY_QUERIES and classes is None and len(rows) * segment.dimensions <= _NUMBERS_IN_MEMORY:
            return nearest_of(self.read(session, segment, rows.tolist()), rows, queries, k)
        among = f"{_within(classes) or 'WHERE true'} AND position = ANY({_array(rows)})"
        return [_search(session, segment, query, k, among) for query in queries]

    def erase(self, segment: Segment, rows: Rows) -> None:
        zeros = f"array_fill(0, ARRAY[{segment.dimensions:d}])::vector"
        with self._database.write() as session:
            statement = f"UPDATE {_table(segment)} SET vector = {zeros} WHERE position = ANY({_array(rows)})"
            _rows(session, segment, f"{statement} AND vector <> {zeros} RETURNING 1")
            delete_codes(session, segment)
        self._cache.discard(_cache_key(segment))

    def drop(self, segment: Segment) -> None:
        with self._database.write() as session:
            session.execute(text("SET LOCAL lock_timeout = 2000"))  # a paused writer must not hold up other cleanups
            session.execute(text(f"DROP TABLE IF EXISTS {_table(segment)}"))
            delete_codes(session, segment)
        self._cache.discard(_cache_key(segment))

    def _held(self, session: Session, segment: Segment) -> tuple[Vectors, NDArray[np.int32]]:
        """Each update adds a small segment, and a round trip for each would take most of a query's time."""

        def load() -> tuple[tuple[Vectors, NDArray[np.int32]], int]:
            vectors, class_numbers = self.read_all(session, segment)
            return (vectors, class_numbers), vectors.nbytes + class_numbers.nbytes

        return self._cache.get(_cache_key(segment), load)

    def _is_coded(self, segment: Segment) -> bool:
        return segment.count >= _FEWEST_CODED

    def _index_serves(self, session: Session, segment: Segment, k: int, classes: Classes) -> bool:
        if not self.is_indexed(segment) or k > self.deepest:
            return False
        is_common = f"SELECT 1 FROM {_table(segment)} {_within(classes)} OFFSET {self.fewest_indexed - 1} LIMIT 1"
        return classes is None or bool(_rows(session, segment, is_common))


def _is_small(segment: Segment) -> bool:
    return segment.count * segment.dimensions <= _NUMBERS_HELD


def _cache_key(segment: Segment) -> tuple[str, int, int]:
    return "vectors", segment.id, segment.erased


def _are_clumped(vectors: Vectors) -> bool:
    """Blank vectors do not count: they are common, and one clump alone does little harm."""
    probes = probe_queries(vectors)
    cosines = np.array([found[-1].score for found in ExactIndex(vectors).nearest(probes, _CLUMP_SIZE)])
    return bool(np.mean((cosines > _CLUMP_COSINE) & ~are_blank(probes)) > _CLUMPED_SHARE)


def _nearest_by_hnsw(
    session: Session, segment: Segment, queries: Vectors, k: int, classes: Classes
) -> list[list[Match]]:
    candidates = max(2 * k, FEWEST_CANDIDATES)
    # The planner overrates the cost of a wide search, and would sort the whole table instead.
    options = f"hnsw.ef_search = {candidates}", "hnsw.iterative_scan = relaxed_order", "enable_sort = off"
    settings = "".join(f"SET LOCAL {option}; " for option in options)
    matches = [_search(session, segment, query, k, _within(classes), settings) for query in queries]
    return exact_where_unsure(matches, queries, k, partial(_nearest_by_scan, session, segment, k=k, classes=classes))


def _nearest_by_scan(
    session: Session, segment: Segment, queries: Vectors, k: int, classes: Classes
) -> list[list[Match]]:
    """For many queries, one read of the table costs less than a scan for each."""
    if len(queries) < _MANY_QUERIES:
        return [_search(session, segment, query, k, _within(classes)) for query in queries]
    best: list[list[Match]] = [[] for _ in queries]
    for block, vectors, class_numbers in _blocks(session, segment):
        for matches, found in zip(best, nearest_exactly(vectors, class_numbers, queries, k, classes), strict=True):
            matches += (Match(block.start + row, score) for row, score in found)
            matches[:] = sorted(matches, key=lambda match: -match.score)[:k]
    return best


def _blocks(session: Session, segment: Segment) -> Iterator[tuple[slice, Vectors, NDArray[np.int32]]]:
    query = f"SELECT vector_send(vector), class_number FROM {_table(segment)} WHERE position >= %s ORDER BY position"
    if not segment.count:
        return
    size = _NUMBERS_IN_MEMORY // segment.dimensions
    for block in row_blocks(segment.count, size):
        data, numbers = zip(*_rows(session, segment, f"{query} LIMIT {size:d}", block.start), strict=True)
        yield block, _decode(segment, data), np.array(numbers, dtype=np.int32)


def _table(segment: Segment) -> str:
    return f"vectors.segment_{segment.id:d}"


def _rows(session: Session, segment: Segment, query: str, *parameters: object) -> Sequence[Any]:
    try:
        return session.connection().exec_driver_sql(query, parameters).all()
    except ProgrammingError as error:
        if isinstance(error.orig, psycopg.errors.UndefinedTable):
            raise deleted(segment) from None
        raise


def _within(classes: Classes) -> str:
    if classes is None:
        return ""
    if isinstance(classes, range):
        return f"WHERE class_number BETWEEN {classes.start:d} AND {classes.stop - 1:d}"
    return f"WHERE class_number IN ({', '.join(f'{number:d}' for number in classes)})"


def _array(rows: Rows) -> str:
    return f"'{{{orjson.dumps(rows.tolist()).decode()[1:-1]}}}'::int[]"


def _search(
    session: Session, segment: Segment, query: Vectors, k: int, where: str, index_settings: str = ""
) -> list[Match]:
    # Numbers are written in: several statements take no parameters, and a generic plan cannot tell a rare class.
    distance = f"vector <#> '{orjson.dumps(query.tolist()).decode()}'::vector"
    distance, order = (distance, "2") if index_settings else (f"({distance}) + 0", "2, 1")  # "+ 0" hides the ordering
    candidates = f"SELECT position, {distance} FROM {_table(segment)} {where}"
    rows = _rows(session, segment, f"{index_settings}{candidates} ORDER BY {order} LIMIT {k:d}")
    matches = (Match(position, -distance) for position, distance in rows)
    return sorted(matches, key=lambda match: (-match.score, match.position))


def _encoded(vectors: Vectors, class_numbers: NDArray[np.int32]) -> Iterator[bytes]:
    """In the binary form of COPY: a row counts its fields, and each field its bytes."""
    width = vectors.shape[1]
    yield b"PGCOPY\n\xff\r\n\0" + bytes(8)
    for block in row_blocks(len(vectors), _NUMBERS_SENT_AT_ONCE // width):
        rows = np.empty(block.stop - block.start, f">i2, >i4, >i4, >i4, >i4, >i4, >i2, >i2, ({width},)>f4")
        positions = np.arange(block.start, block.stop)
        values = 3, 4, positions, 4, class_numbers[block], 4 + 4 * width, width, 0, vectors[block]
        for field, value in zip(rows.dtype.names or (), values, strict=True):
            rows[field] = value
        yield rows.tobytes()
    yield b"\xff\xff"


def _decode(segment: Segment, data: Sequence[bytes]) -> Vectors:
    """In pgvector's binary form, four bytes that give the width come before the big-endian numbers."""
    return np.frombuffer(b"".join(data), ">f4").reshape(len(data), 1 + segment.dimensions)[:, 1:].astype(np.float32)
