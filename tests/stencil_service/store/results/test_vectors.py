import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import event, func, select, text

from stencil_core.analysis.search import ExactIndex, Match, blank_value
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg.rows import normalise_rows
from stencil_service.errors import NotFoundError
from stencil_service.scheduler import leases
from stencil_service.store.models import IndexBlock, Job
from stencil_service.store.results.segments import write_segment
from stencil_service.store.results.vectors import ivf, postgres, stored_codes
from stencil_service.store.results.vectors.exact import recall_of
from stencil_service.store.results.vectors.postgres import INDEXING_LOCK
from tests.processes import wait_for

COUNT = 3000
COMMON, RARE = range(1), [1]


def unit_vectors(count, width):
    vectors = np.random.default_rng(0).normal(size=(count, width)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(autouse=True)
def none_held(monkeypatch):
    """These segments are small, and Postgres would never be asked to search them."""
    monkeypatch.setattr(postgres, "_NUMBERS_HELD", 0)


@pytest.fixture
def write(store, queue):
    def segment_of(vectors, is_indexed=True):
        labels = ["rare" if row % 400 == 0 else "common" for row in range(len(vectors))]
        nodes = Nodes(list(map(str, range(len(vectors)))), labels=labels)
        segment = write_segment(store, leases.claim(store, Job, queue(), "worker"), "paper", nodes, vectors)
        if is_indexed and store.vectors.is_indexed(segment):
            store.vectors.index(segment)
        return segment

    return segment_of


@pytest.fixture
def session(store):
    with store.database.read() as reading:
        yield reading


def test_searches_return_in_full_and_agree_with_numpy(store, session, write):
    segment = write(vectors := unit_vectors(COUNT, 16))
    is_rare = np.arange(COUNT) % 400 == 0
    for k, classes, allowed in (
        (3, None, True),
        (10, None, True),
        (500, None, True),
        (2000, None, True),
        (50, COMMON, ~is_rare),
        (50, RARE, is_rare),
    ):
        cosines = np.where(allowed, vectors[:5] @ vectors.T, -np.inf)
        for found, row in zip(store.vectors.nearest(session, segment, vectors[:5], k, classes), cosines, strict=True):
            best = np.argsort(-row)[: min(k, np.isfinite(row).sum())]
            assert len(found) == len(best)
            assert np.isin([match.position for match in found], best).mean() >= 0.98
            assert [match.score for match in found] == sorted((match.score for match in found), reverse=True)


def test_the_nearest_are_found_among_clumps_of_nearly_equal_vectors(store, session, write):
    vectors, rng = unit_vectors(2 * COUNT, 64), np.random.default_rng(1)
    vectors[::2] = vectors[2 * rng.integers(20, size=COUNT)] + 1e-4 * vectors[::2]
    vectors[1::2] = vectors[1 + 2 * rng.integers(300, size=COUNT)] + 0.1 * vectors[1::2]
    vectors[1::5] = vectors[1]
    segment = write(vectors := vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    for query in vectors[::31]:
        (found,) = store.vectors.nearest(session, segment, query[None], 5)
        assert [match.score for match in found] == pytest.approx(np.sort(vectors @ query)[:-6:-1], abs=0.01)


def test_the_nearest_are_found_for_vectors_that_lie_between_clumps(store, session, write):
    vectors, rng = unit_vectors(2 * COUNT, 64), np.random.default_rng(1)
    is_clumped = rng.random(len(vectors)) < 0.85
    vectors[is_clumped] = vectors[rng.integers(15, size=is_clumped.sum())] + 0.02 * vectors[is_clumped]
    segment = write(vectors := vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    queries = vectors[~is_clumped][:200]
    found = [[match.score for match in store.vectors.nearest(session, segment, one[None], 10)[0]] for one in queries]
    assert np.isclose(found, np.sort(queries @ vectors.T)[:, :-11:-1], atol=0.01).mean() >= 0.98


def test_equal_vectors_are_returned_in_full(store, session, write):
    segment = write(vectors := np.repeat(unit_vectors(3, 4), COUNT // 3, axis=0))
    (found,) = store.vectors.nearest(session, segment, vectors[:1], 400)
    assert len({match.position for match in found}) == 400
    assert min(match.score for match in found) == pytest.approx(1, abs=1e-5)


def test_vectors_too_wide_for_an_index_are_kept_and_searched(store, session, write):
    segment = write(vectors := unit_vectors(2000, 2001))
    assert store.vectors.nearest(session, segment, vectors[7:8], 1)[0][0].position == 7
    np.testing.assert_array_equal(store.vectors.read(session, segment, [9, 2, 9]), vectors[[9, 2, 9]])


def test_a_dropped_segment_is_not_found(store, session, write):
    store.vectors.drop(segment := write(unit_vectors(5, 4)))
    with pytest.raises(NotFoundError):
        store.vectors.read(session, segment, [0])


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_a_large_segment_is_searched_through_its_index(store, session, write):
    segment = write(vectors := unit_vectors(COUNT, 16))
    plans = []

    @event.listens_for(store.database.engine, "before_cursor_execute")
    def explain(_connection, cursor, statement, parameters, *_):
        if "<#>" in statement:
            plans.append(str(cursor.execute(statement.replace("SELECT", "EXPLAIN SELECT", 1), parameters).fetchall()))

    store.vectors.nearest(session, segment, vectors[:1], 10)
    assert len(plans) == 1
    assert f"Index Scan using segment_{segment.id}_vector_idx" in plans[0]


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_an_index_waits_for_the_one_being_built(store, write):
    waiting = text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
    with ThreadPoolExecutor() as pool, store.database.write() as building:
        building.execute(select(func.pg_advisory_xact_lock(INDEXING_LOCK)))
        segment = pool.submit(write, unit_vectors(COUNT, 4))
        wait_for(lambda: building.scalar(waiting))
    assert segment.result().count == COUNT


def test_searches_are_exact_until_the_index_is_built(store, session, write):
    segment = write(vectors := unit_vectors(COUNT, 64), is_indexed=False)
    for query in vectors[:30, None]:
        (found,), (exact,) = store.vectors.nearest(session, segment, query, 10), ExactIndex(vectors).nearest(query, 10)
        assert [match.position for match in found] == [match.position for match in exact]


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_no_query_sees_an_index_before_it_is_measured_or_once_it_has_failed(store, write, monkeypatch):
    def indexes():
        with store.database.read() as session:
            return session.scalar(text("SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%hnsw%'"))

    seen = []
    monkeypatch.setattr(postgres, "recall_of", lambda *_: seen.append(indexes()) or 0.9)
    assert store.vectors.index(write(unit_vectors(COUNT, 4), is_indexed=False)) == (0.9, False)
    assert (seen, indexes()) == ([0], 0)


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
@pytest.mark.parametrize("width", [7, 32])
def test_an_index_on_one_machine_scores_few_vectors_and_keeps_its_recall(store, session, write, monkeypatch, width):
    rng = np.random.default_rng(1)
    vectors = unit_vectors(20_000, width) + 2 * unit_vectors(50, width)[rng.integers(50, size=20_000)]
    segment = write(vectors := vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    queries = vectors[rng.integers(len(vectors), size=200)]
    exact = {k: ExactIndex(vectors).nearest(queries, k) for k in (10, 100)}
    monkeypatch.delattr(ExactIndex, "nearest")
    for k, nearest in exact.items():
        assert recall_of(store.vectors.nearest(session, segment, queries, k), nearest, 1e-6) >= 0.99


def test_a_query_that_is_no_stored_vector_is_answered_exactly(store, session, write):
    strangers, vectors = np.split(unit_vectors(20_100, 16), [100])
    vectors = 0.2 * vectors + vectors[np.random.default_rng(1).integers(10, size=len(vectors))]
    segment = write(vectors := vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    found = store.vectors.nearest(session, segment, np.vstack([vectors[:1], strangers]), 10)
    assert found[0][0].position == 0
    singly = [store.vectors.nearest(session, segment, one[None], 10)[0] for one in strangers]
    exact = ExactIndex(vectors).nearest(strangers, 10)
    assert recall_of(found[1:], exact, 1e-6) == recall_of(singly, exact, 1e-6) == 1


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
@pytest.mark.parametrize("classes", [None, COMMON])
def test_a_search_that_does_not_reach_its_own_vector_is_made_again_exactly(store, session, write, classes):
    segment = write(vectors := unit_vectors(COUNT, 16))

    @event.listens_for(store.database.engine, "before_cursor_execute", retval=True)
    def cut_off_half(_connection, _cursor, statement, parameters, *_):
        if "hnsw.ef_search" in statement:
            statement = statement.replace(" ORDER BY", f" {'AND' if classes else 'WHERE'} position > 1500 ORDER BY")
        return statement, parameters

    (found,) = store.vectors.nearest(session, segment, vectors[7:8], 10, classes)
    assert [match.position for match in found] == np.argsort(-vectors @ vectors[7])[:10].tolist()


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
@pytest.mark.parametrize(("shared", "is_served"), [(unit_vectors(1, 4), False), (blank_value(4), True)])
def test_an_index_of_clumped_vectors_may_miss_nothing(store, write, monkeypatch, shared, is_served):
    vectors = unit_vectors(COUNT, 4)
    vectors[::5] = shared
    monkeypatch.setattr(postgres, "recall_of", lambda *_: 0.999)
    assert store.vectors.index(write(vectors, is_indexed=False)) == (0.999, is_served)


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
@pytest.mark.parametrize("classes", [None, RARE])
def test_many_exact_searches_share_one_read_in_blocks(store, session, write, monkeypatch, classes):
    segment = write(vectors := unit_vectors(1000, 16))
    monkeypatch.setattr(postgres, "_NUMBERS_IN_MEMORY", 16 * 300)
    monkeypatch.delattr(postgres, "_search")
    found = store.vectors.nearest(session, segment, vectors[::40], 5, classes)
    exact = ExactIndex(vectors, classes and np.arange(0, 1000, 400)).nearest(vectors[::40], 5)
    np.testing.assert_allclose(found, exact, atol=1e-6)


@pytest.fixture
def coded(write, monkeypatch):
    """A segment with product codes, and its vectors, which lie in clusters."""
    monkeypatch.setattr(postgres, "_FEWEST_CODED", COUNT)
    monkeypatch.setattr(stored_codes, "_BLOCK_BYTES", 20_000)
    vectors = unit_vectors(COUNT, 16)
    vectors = normalise_rows(vectors + vectors[np.random.default_rng(1).integers(10, size=COUNT)])
    return write(vectors), vectors


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_any_vector_is_answered_by_one_statement_that_scores_few_rows(store, session, coded):
    segment, vectors = coded
    store.vectors.nearest(session, segment, vectors[:1], 10)  # which reads the codes
    statements = []
    event.listen(session.connection(), "before_cursor_execute", lambda *call: statements.append(call[2]))
    strangers = normalise_rows(np.random.default_rng(2).standard_normal((50, 16), dtype=np.float32))
    for queries in vectors[:50], normalise_rows(vectors[:50] + vectors[50:100]), strangers:
        found = [store.vectors.nearest(session, segment, one[None], 10)[0] for one in queries]
        assert recall_of(found, ExactIndex(vectors).nearest(queries, 10), 1e-6) >= 0.99
    assert len(statements) == 150
    assert max(statement.partition("ANY(")[2].count(",") or COUNT for statement in statements) < COUNT / 10


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_a_small_segment_is_read_once_and_again_when_it_is_erased(store, session, write, monkeypatch):
    monkeypatch.setattr(postgres, "_NUMBERS_HELD", 100 * 16)
    segment = write(vectors := unit_vectors(100, 16))
    statements = []
    event.listen(session.connection(), "before_cursor_execute", lambda *call: statements.append(call[2]))
    assert store.vectors.nearest(session, segment, vectors[:3], 5) == ExactIndex(vectors).nearest(vectors[:3], 5)
    assert [match.position for match in store.vectors.nearest(session, segment, vectors[7:8], 5, RARE)[0]] == [0]
    assert np.array_equal(store.vectors.read(session, segment, [9, 2]), vectors[[9, 2]])
    assert len(statements) == 1
    store.vectors.erase(segment, np.array([9]))
    assert not store.vectors.read(session, segment, [9]).any()


def test_fine_codes_shorten_the_candidates_and_are_stored():
    vectors, file = unit_vectors(600, 16), io.BytesIO()
    ivf.IvfIndex.build(vectors, for_any_vector=True)[0].save(file)
    file.seek(0)
    (rows,) = ivf.IvfIndex.load(file).candidates(vectors[:1], ivf.Effort(depth=10, lists=24, candidates=110))
    assert len(rows) == 22
    assert set(np.argsort(-vectors @ vectors[0])[:10]) <= set(rows)


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
@pytest.mark.parametrize("is_dropped", [False, True])
def test_codes_do_not_outlast_their_vectors(store, coded, is_dropped):
    def blocks():
        with store.database.read() as session:
            return session.scalar(select(func.count()).select_from(IndexBlock))

    assert blocks() > 1
    if is_dropped:
        store.vectors.drop(coded[0])
    else:
        store.vectors.erase(coded[0], np.array([7]))
    assert blocks() == 0


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_codes_that_miss_too_much_leave_the_search_to_hnsw(store, session, write, monkeypatch):
    monkeypatch.setattr(postgres, "_FEWEST_CODED", COUNT)
    monkeypatch.setattr(ivf, "recall_of", lambda *_: 0.9)
    monkeypatch.setattr(ivf.IvfIndex, "nearest", lambda *_: [])
    segment = write(vectors := unit_vectors(COUNT, 4), is_indexed=False)
    assert store.vectors.index(segment).is_served
    assert stored_codes.find_codes(store.cache, session, segment) is None
    assert store.vectors.nearest(session, segment, vectors[7:8], 1)[0][0].position == 7


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_an_index_file_is_kept_only_if_it_is_good_and_its_segment_is_there(store, write, monkeypatch, tmp_path):
    segment, build = write(unit_vectors(COUNT, 8), is_indexed=False), ivf.IvfIndex.build
    with monkeypatch.context() as poor:
        poor.setattr(ivf, "recall_of", lambda *_: 0.9)
        assert store.vectors.index(segment) == (0.9, False)
    assert not list(tmp_path.glob("vectors/*index*"))
    monkeypatch.setattr(ivf.IvfIndex, "build", lambda vectors: (build(vectors), store.vectors.drop(segment))[0])
    store.vectors.index(segment)
    assert not list(tmp_path.glob("vectors/*"))


@pytest.mark.parametrize(
    ("found", "recall"),
    [([9, 8, 7, 6], 1), ([8, 7, 6, 5], 0.75), ([9, 7, 6, 1], 0.75), ([9, 8], 0.5), ([5, 4, 3, 2], 0)],
)
def test_recall_counts_each_miss_once(found, recall):
    some, exact = ([Match(0, score) for score in scores] for scores in (found, [9, 8, 7, 6]))
    assert recall_of([some], [exact], 0.01) == recall
