"""Labels with the moments that they are to be predicted from, and their split for a backtest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import StencilError, listing, quote
from stencil_core.features.windows import Floats, Indices
from stencil_core.graph.moments import duration_text, moment_text
from stencil_core.tuning import outcomes as tuned

_FEWEST_OF_A_CLASS = 3
_FEWEST_TO_TEST = 2
_ENOUGH_TO_TEST = 8
_BACKTEST_SHARES = (tuned.BACKTEST_SHARE, 0.35, 0.5)


@dataclass(frozen=True, eq=False)
class DatedExamples:
    """Each is a node, a moment, and what is to be predicted from what was known then. Make them with `of`."""

    rows: Indices
    times: Floats
    values: Floats
    """Numbers; or for classes, each one's index into `classes`."""
    classes: list[str]
    within: float
    """The seconds after its time at which a label became known."""

    @classmethod
    def of(
        cls, rows: Sequence[int] | Indices, times: Sequence[float] | Floats, labels: Sequence[Any], within: float = 0
    ) -> Self:
        """Check some examples.

        Args:
            rows: Each one's node, by its row. A node may have many.
            times: Each one's moment, in seconds since 1970.
            labels: Each one's class, as text; or its number, as a float.
            within: The seconds after its time at which a label became known. A backtest leaves that gap.

        Raises:
            StencilError: If they are too few, all alike, or of too many classes.
        """
        if not len(rows) == len(times) == len(labels):
            raise StencilError(
                f"There are {len(rows):,} nodes, {len(times):,} times and {len(labels):,} labels. Give as many of each."
            )
        if len(labels) < tuned.FEWEST_EXAMPLES:
            raise StencilError(f"There are {len(labels)} examples. Give {tuned.FEWEST_EXAMPLES} or more.")
        distinct, numbers = np.unique(np.asarray(labels), return_inverse=True)
        if len(distinct) == 1:
            raise StencilError(f"Every example has the label {quote(distinct[0].item())}. Give some with another.")
        are_classes = distinct.dtype.kind in "UO"
        if are_classes and len(distinct) > tuned.MOST_CLASSES:
            raise StencilError(
                f"The examples have {len(distinct):,} classes: {listing(distinct.tolist())}. Give at most "
                f'{tuned.MOST_CLASSES}; or to predict numbers, add "kind": "number".'
            )
        values = np.asarray(numbers if are_classes else labels, dtype=np.float64)
        if not (np.isfinite(values).all() and np.isfinite(times).all()):
            raise StencilError("An example's label or time is not a finite number. Leave out those that have none.")
        classes = distinct.tolist() if are_classes else []
        examples = cls(np.asarray(rows, dtype=np.intp), np.asarray(times, dtype=np.float64), values, classes, within)
        return examples.take(np.argsort(examples.times, kind="stable"))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indices: NDArray[Any]) -> Self:
        return replace(self, rows=self.rows[indices], times=self.times[indices], values=self.values[indices])

    def sample(self, most: int) -> Self:
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), most, replace=False)))

    @property
    def can_be_learned(self) -> bool:
        return len(self) >= tuned.FEWEST_EXAMPLES // 2 and self.varies(_FEWEST_OF_A_CLASS)

    def varies(self, fewest: int) -> bool:
        """Whether two classes have so many examples each; or so many numbers are not all alike."""
        if not self.classes:
            return len(self) >= fewest and bool(self.values.min() < self.values.max())
        return int(np.count_nonzero(np.bincount(self.values.astype(np.intp)) >= fewest)) > 1


@dataclass(frozen=True)
class Split:
    """Masks over the examples. Those in neither have a label that was not yet known when the backtest begins."""

    is_fitted: NDArray[np.bool_]
    is_tested: NDArray[np.bool_]
    description: str


def split_at(examples: DatedExamples, start: float) -> Split:
    is_tested = examples.times >= start
    is_fitted = (examples.times + examples.within <= start) & ~is_tested
    first, last = moment_text(start), moment_text(examples.times.max())
    period = f"as of {first}" if first == last else f"from {first} to {last}"
    return Split(is_fitted, is_tested, f"the {np.count_nonzero(is_tested):,} latest outcomes, {period}")


def split_latest(examples: DatedExamples) -> Split:
    """The latest fifth; or more, if that has too few of a class. Examples of one moment stay together."""
    starts = [examples.times[int((1 - share) * len(examples))] for share in _BACKTEST_SHARES]
    splits = [split_at(examples, start) for start in [*starts, examples.times[-1]]]
    for fewest in _ENOUGH_TO_TEST, _FEWEST_TO_TEST:
        for split in splits:
            if examples.take(split.is_fitted).can_be_learned and examples.take(split.is_tested).varies(fewest):
                return split

    # No label was known before another was asked for, so only other nodes can be held out.
    span = examples.times[-1] - examples.times[0]
    for seed in range(10):
        nodes, numbers = np.unique(examples.rows, return_inverse=True)
        is_tested = (np.random.default_rng(seed).random(len(nodes)) < _BACKTEST_SHARES[1])[numbers]
        if examples.take(~is_tested).can_be_learned and examples.take(is_tested).varies(_FEWEST_TO_TEST):
            cause = f"they span only {duration_text(span)}" if span else "all have one time"
            held_out = f"{np.count_nonzero(is_tested):,} examples of other nodes, and not later ones, since {cause}"
            return Split(~is_tested, is_tested, held_out)
    raise StencilError("The examples have too few of their rarer labels to learn from and to test on. Give more.")
