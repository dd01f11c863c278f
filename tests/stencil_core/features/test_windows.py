import numpy as np
import pytest

from stencil_core.features.windows import Excerpt, Series, Timeline

WINDOWS = [(np.inf, 0), (1, 0), (4, 0), (np.inf, 1), (np.inf, 3)]


def plain_aggregates(values):
    known = values[~np.isnan(values)]
    of_known = [known.mean(), known.min(), known.max()] if len(known) else [np.nan] * 3
    ends = [values[0], values[-1]] if len(values) else [np.nan] * 2
    return [len(values), len(known), known.sum(), known.sum(), *of_known, *ends]


def aggregates(series, spans):
    sums = series.sum(spans), series.exact_sum(spans)
    extremes = series.reduce(np.fmin, spans), series.reduce(np.fmax, spans)
    ends = series.first(spans), series.last(spans)
    return np.column_stack([spans.counts, series.count(spans), *sums, series.mean(spans), *extremes, *ends])


@pytest.mark.parametrize("reach", [np.inf, 6])
@pytest.mark.parametrize("count", [0, 1, 15, 200])
def test_windows_agree_with_a_loop_over_the_rows(count, reach):
    rng = np.random.default_rng(count)
    # Whole times make ties, and put rows on both ends of the windows.
    owners, times = rng.integers(6, size=count), rng.integers(-5, 15, count).astype(float)
    times[rng.random(count) < 0.05] = -np.inf
    values = np.where(rng.random(count) < 0.3, np.nan, rng.normal(size=count))
    asked, moments = rng.integers(-1, 8, 80), rng.integers(-8, 20, 80).astype(float)
    excerpt = Excerpt(Timeline(np.arange(count), owners, times), asked, moments, reach)

    for seconds, last in WINDOWS:
        length = min(seconds, reach)
        expected = []
        for owner, moment in zip(asked, moments, strict=True):
            rows = [row for row in range(count) if owners[row] == owner and times[row] <= moment]
            rows = [row for row in rows if np.isinf(length) or times[row] > moment - length]
            expected.append(plain_aggregates(values[sorted(rows, key=times.__getitem__)[-last:]]))
        found = aggregates(Series(values[excerpt.rows]), excerpt.spans(seconds, last))
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_no_questions_have_no_answers():
    excerpt = Excerpt(Timeline(np.arange(2), np.arange(2), np.zeros(2)), np.empty(0, np.intp), np.empty(0))
    assert aggregates(Series(np.empty(0)), excerpt.spans()).shape == (0, 9)


def two_owners(first, second):
    values = np.array([*first, *second])
    owners = np.repeat([0, 1], [len(first), len(second)])
    excerpt = Excerpt(Timeline(np.arange(len(values)), owners, np.zeros(len(values))), np.arange(2), np.zeros(2))
    return Series(values[excerpt.rows]), excerpt.spans()


@pytest.mark.parametrize("other", [0.7, 1000.1, 123456.789])
def test_values_that_cancel_sum_to_zero_whatever_another_owner_has(other):
    series, spans = two_owners([other], [0.1, 0.2, -0.3])
    assert series.sum(spans)[1] == 0


def test_a_huge_value_does_not_spoil_the_exact_sum_of_another_owner():
    series, spans = two_owners([1e20], [1.5, 2])
    assert series.exact_sum(spans).tolist() == [1e20, 3.5]
