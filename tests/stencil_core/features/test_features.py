from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from stencil_core import Graph, Stencil
from stencil_core.analysis.content import Content
from stencil_core.features.kinds import ColumnKind, numeric_columns
from stencil_core.features.scaling import QuantileScaler, RobustScaler
from stencil_core.features.tfidf import TfIdf, sqrt_tfidf
from stencil_core.graph.example import example_job
from stencil_core.graph.nodes import Nodes
from stencil_core.links.features import FeatureCoding

COUNT = 200
PRICE, REFUND, RARE_REFUND, FLAG, COMMON_WORD = range(5)
KINDS = np.array([ColumnKind.NUMBER] * 4 + [ColumnKind.WORD], dtype=np.int8)

both_forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def table(spare_columns=0):
    rng = np.random.default_rng(0)
    features = np.zeros((COUNT, 5 + spare_columns), dtype=np.float32)
    features[:, PRICE] = rng.lognormal(size=COUNT)
    features[:40, REFUND] = rng.lognormal(size=40)
    features[:4, RARE_REFUND] = rng.lognormal(size=4)
    features[:150, FLAG] = 1
    features[:150, COMMON_WORD] = rng.integers(1, 4, size=150)
    return features


@both_forms
def test_a_bare_matrix_is_judged_by_how_well_its_columns_are_filled(form):
    assert numeric_columns(form(table()), None).tolist() == [PRICE, REFUND, COMMON_WORD]
    assert numeric_columns(form(table(100)), None).tolist() == [PRICE, COMMON_WORD]
    assert numeric_columns(form(table()), None, narrow_is_table=False).tolist() == [PRICE, COMMON_WORD]


@both_forms
def test_given_kinds_decide_but_a_flag_is_no_number(form):
    kinds = np.pad(KINDS, (0, 100), constant_values=ColumnKind.WORD)
    assert numeric_columns(form(table(100)), kinds).tolist() == [PRICE, REFUND, RARE_REFUND]


@pytest.mark.parametrize("kind", [ColumnKind.NUMBER, ColumnKind.EMBEDDING])
def test_word_counts_stay_words_as_many_columns_or_as_a_vector(kind):
    counts = np.random.default_rng(0).poisson(0.2, size=(COUNT, 100)).astype(np.float32)
    kinds = np.full(100, kind, dtype=np.int8)
    assert len(numeric_columns(counts, kinds)) == 0
    assert len(numeric_columns(counts + 1, kinds)) == 100


def test_search_the_recommender_and_the_model_all_follow_the_kinds():
    nodes = Nodes(list(map(str, range(COUNT))), features=table(), column_kinds=KINDS)
    assert Content(nodes).weights.scaler.columns.tolist() == [PRICE, REFUND, RARE_REFUND]
    assert FeatureCoding.fit(table(), KINDS).numeric_columns.tolist() == [PRICE, REFUND, RARE_REFUND]

    def vectors(kinds):
        graph = Graph.from_dict(example_job(COUNT)["graph"])
        graph.nodes["paper"] = replace(graph.nodes["paper"], features=table(), column_kinds=kinds)
        return Stencil(["paper-author-paper"], preset="fast").fit(graph).embed()

    assert not np.allclose(vectors(KINDS), vectors(None), atol=1e-3)


@pytest.mark.parametrize("fit", [RobustScaler.fit, RobustScaler.fit_by_quantiles])
def test_neither_units_nor_an_outlier_change_the_scaled_numbers(fit):
    prices = table()[:, [PRICE]]
    in_cents = 100 * prices
    in_cents[prices.argmax()] = 1e30
    first, second = (fit(one, np.array([0])).transform(one, limit=1) for one in (prices, in_cents))
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_equal_values_share_the_middle_of_their_ranks():
    values = np.array([[1], [5], [5], [5], [900]], dtype=np.float32)
    assert QuantileScaler.fit(values, np.array([0]), steps=4).transform(values)[:, 0].tolist() == [-1, 0, 0, 0, 1]


@both_forms
@pytest.mark.parametrize("fit", [TfIdf.fit, TfIdf.fit_for_search])
def test_tfidf_of_present_words_is_scikit_learns(fit, form):
    words = (np.random.default_rng(0).random((COUNT, 20)) < 0.1).astype(np.float32)
    found = fit(form(words), np.arange(20)).transform(form(words))
    np.testing.assert_allclose(found.toarray(), TfidfTransformer().fit_transform(words).toarray(), atol=1e-6)


def test_the_recommenders_tfidf_keeps_its_formula():
    counts = sparse.csr_array(np.array([[4, 1], [1, 0]], dtype=np.float32))
    first = np.array([2 * 0.1, np.log(3 / 2) + 0.1])
    np.testing.assert_allclose(sqrt_tfidf(counts).toarray(), [first / np.linalg.norm(first), [1, 0]], rtol=1e-6)
