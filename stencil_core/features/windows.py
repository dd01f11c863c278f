"""Aggregates of each owner's rows over windows of time.

With rows sorted by owner and time, a window is two binary searches, and its sum is a difference of running sums. So
any number of moments costs about one pass over the rows.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]

_RANK_BITS = 32
_ROUNDING = 1e-13


class Spans(NamedTuple):
    """For each question, a run of an `Excerpt`'s rows."""

    start: Indices
    stop: Indices

    @property
    def counts(self) -> Indices:
        return self.stop - self.start


class Timeline:
    """A table's rows, sorted by owner and then by time. A row may have several owners."""

    def __init__(self, rows: NDArray[Any], owners: NDArray[Any], times: Floats) -> None:
        by_time = np.argsort(times, kind="stable")
        self.times = times[by_time]
        self.rows = rows[by_time]
        # One integer holds the owner and the rank in time, so that one sort and one search serve both.
        self._keys: NDArray[np.int64] = owners[by_time].astype(np.int64, copy=False)
        self._keys <<= _RANK_BITS
        self._keys |= np.arange(len(by_time))
        self._keys.sort()

    def __len__(self) -> int:
        return len(self._keys)

    def until(self, owners: Indices, moments: Floats) -> Indices:
        """For each owner, the place after its last row at or before the moment. The owner -1 has no rows."""
        ranks = np.searchsorted(self.times, moments, side="right")
        return np.searchsorted(self._keys, owners.astype(np.int64) << _RANK_BITS | ranks)

    def first(self, owners: Indices) -> Indices:
        return np.searchsorted(self._keys, owners.astype(np.int64) << _RANK_BITS)

    def ranks_at(self, places: Indices | slice) -> NDArray[np.int64]:
        """They index `times` and `rows`."""
        return np.asarray(self._keys[places] & (2**_RANK_BITS - 1))

    def owners_at(self, places: Indices | slice) -> NDArray[np.int64]:
        return self._keys[places] >> _RANK_BITS


class Excerpt:
    """The rows that some questions can see: those of their owners, up to their moments and at most `reach` before.

    Nothing else is read, so the cost follows the questions, and no later row can touch an answer.
    """

    def __init__(self, timeline: Timeline, owners: Indices, moments: Floats, reach: float = np.inf) -> None:
        self._timeline = timeline
        self._owners = owners
        self.moments = moments
        distinct, numbers = np.unique(owners, return_inverse=True)
        self._stop = timeline.until(owners, moments)
        self._start = timeline.first(owners) if np.isinf(reach) else timeline.until(owners, moments - reach)

        starts = np.full(len(distinct), len(timeline))
        stops = np.zeros(len(distinct), dtype=np.intp)
        np.minimum.at(starts, numbers, self._start)
        np.maximum.at(stops, numbers, self._stop)
        lengths = stops - starts
        shifts = np.cumsum(lengths) - lengths - starts
        self._shift = shifts[numbers]
        ranks = timeline.ranks_at(np.arange(lengths.sum()) - np.repeat(shifts, lengths))
        self.rows = timeline.rows[ranks]
        self.times = timeline.times[ranks]
        self._spans: dict[tuple[float, int], Spans] = {}

    def spans(self, seconds: float = np.inf, last: int = 0) -> Spans:
        """The window of so many seconds that ends at each moment, and includes it; or the `last` rows."""
        if (seconds, last) not in self._spans:
            start = self._start
            if last:
                start = np.maximum(start, self._stop - last)
            elif np.isfinite(seconds):
                start = np.maximum(start, self._timeline.until(self._owners, self.moments - seconds))
            self._spans[seconds, last] = Spans(start + self._shift, self._stop + self._shift)
        return self._spans[seconds, last]


class Series:
    """One value for each row of an excerpt. NaN is none, and a window with no value gives NaN, or a sum of 0."""

    def __init__(self, values: Floats) -> None:
        self._values = np.append(values, np.nan)  # so that the place after the last row can be read

    def sum(self, spans: Spans) -> Floats:
        before = self._running_sum[spans.start]
        sums = self._running_sum[spans.stop] - before
        # Values that cancel leave a rounding error, whose sign depends on other owners' rows. A tree would split on it.
        return np.where(np.abs(sums) > _ROUNDING * np.abs(before), sums, 0)

    def count(self, spans: Spans) -> Floats:
        """Of the rows that have a value."""
        return self._running_count[spans.stop] - self._running_count[spans.start]

    def mean(self, spans: Spans) -> Floats:
        return ratio(self.sum(spans), self.count(spans))

    def exact_sum(self, spans: Spans) -> Floats:
        """Slower than `sum`, but a huge value outside a window cannot spoil it."""
        sums = _reduced(np.add, self._values_or_zeros, spans)
        return np.where(spans.counts > 0, sums, 0)

    def first(self, spans: Spans) -> Floats:
        return np.where(spans.counts > 0, self._values[spans.start], np.nan)

    def last(self, spans: Spans) -> Floats:
        return np.where(spans.counts > 0, self._values[spans.stop - 1], np.nan)

    def reduce(self, reduction: np.ufunc, spans: Spans) -> Floats:
        """By `np.fmin` or `np.fmax`."""
        return np.where(spans.counts > 0, _reduced(reduction, self._values, spans), np.nan)

    @property
    def _values_or_zeros(self) -> Floats:
        return np.where(np.isnan(self._values), 0, self._values)

    @cached_property
    def _running_sum(self) -> Floats:
        return _running(self._values_or_zeros)

    @cached_property
    def _running_count(self) -> Floats:
        return _running(~np.isnan(self._values))


def ratio(numerators: NDArray[Any], denominators: NDArray[Any]) -> Floats:
    """NaN where the denominator is not above 0."""
    quotients = np.full(len(numerators), np.nan)
    np.divide(numerators, denominators, out=quotients, where=denominators > 0)
    return quotients


def _reduced(reduction: np.ufunc, values: Floats, spans: Spans) -> Floats:
    """Each distinct span is read once, since all the children of one parent ask for the same."""
    keys, numbers = np.unique(spans.start.astype(np.int64) << _RANK_BITS | spans.stop, return_inverse=True)
    # `reduceat` also reduces from each span's end to the next one's start, which in this order is never far.
    bounds = np.column_stack([keys >> _RANK_BITS, keys & (2**_RANK_BITS - 1)]).ravel()
    return np.asarray(reduction.reduceat(values, bounds)[::2][numbers])


def _running(values: NDArray[Any]) -> Floats:
    running = np.zeros(len(values) + 1)
    np.cumsum(values, out=running[1:])
    return running
