import numpy as np
import pytest
from scipy import sparse

from stencil_core.linalg.sparse import compact, product_by_columns, suits_product_by_columns, values_at
from stencil_core.links.lists import NO_ITEM, ItemSets, Precedence, are_repeated, best_allowed, best_first


@pytest.mark.parametrize("seed", range(20))
def test_a_batchs_best_items_are_those_of_a_plain_sort_of_each_row(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(-1, 4, (6, 30)) * (rng.random((6, 30)) < rng.random((6, 1))) / 3  # many ties, and empty rows
    barred = [rng.choice(30, rng.integers(12)) for _ in scores]
    ordered = rng.permutation(30)[:25]
    count = int(rng.integers(1, 15))
    best = best_allowed(compact(sparse.csr_array(scores)), ItemSets(barred), Precedence(ordered, 30), count)
    for found, row, left_out in zip(best, scores, barred, strict=True):
        allowed = [item for item in ordered if row[item] > 0 and item not in left_out]
        expected = sorted(allowed, key=lambda item, row=row: -row[item])[:count]
        assert found.tolist() == expected + [NO_ITEM] * (count - len(expected))


def test_lists_are_ordered_with_ties_left_as_they_were():
    items = np.array([[7, 8, 9, 4, 5]])
    assert best_first(items, np.array([[0.5, 0, 2, 0.5, -1]]), 5).tolist() == [[9, 7, 4, NO_ITEM, NO_ITEM]]


def test_sets_hold_only_their_own_items():
    sets = ItemSets([np.array([0, 3, NO_ITEM]), np.array([], dtype=int), np.array([2])])
    asked = np.tile([NO_ITEM, 0, 2, 3, 99], (3, 1))
    assert np.argwhere(sets.contain(asked)).tolist() == [[0, 1], [0, 3], [2, 2]]


def test_only_an_items_later_places_are_repeats():
    assert are_repeated(np.array([[3, 1, 3, 3], [0, 1, 2, 0]])).tolist() == [[0, 0, 1, 1], [0, 0, 0, 1]]


@pytest.mark.parametrize("width", [5, 200_000])
def test_values_are_read_from_each_sources_own_row(width):
    matrix = sparse.random_array((7, width), density=min(0.5, 50 / width), rng=0, format="csr", dtype=np.float32)
    columns = np.random.default_rng(0).choice(matrix.indices, (7, 40))
    assert np.array_equal(values_at(matrix, columns), np.take_along_axis(matrix.toarray(), columns, axis=1))


def test_a_product_by_columns_is_the_sparse_product():
    left, right = (compact(sparse.random_array(shape, density=0.1, rng=0)) for shape in [(9, 30), (30, 20)])
    product = product_by_columns(left, right)
    assert product.nnz == (left @ right).nnz
    assert np.allclose(product.toarray(), (left @ right).toarray())


def test_the_best_few_of_a_long_list_are_its_first_when_sorted():
    rng = np.random.default_rng(0)
    items, scores = rng.integers(100, size=(5, 60)), rng.integers(-2, 6, size=(5, 60)).astype(float)
    assert np.array_equal(best_first(items, scores, 7), best_first(items, scores, 60)[:, :7])


def test_a_large_catalogue_with_few_links_is_not_made_dense():
    assert suits_product_by_columns(sparse.random_array((30, 40), density=0.2, rng=0))
    assert not suits_product_by_columns(sparse.random_array((30, 4000), density=0.002, rng=0))
