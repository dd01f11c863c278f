"""Labels keep the moment at which they were given, so that no model matches them with the rows that came later.

Later rows move a node's vector too. So a label that the graph has left behind keeps the vector that its node had.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.label_sets import LabelSet, find_rows
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.analysis.search import Rows, Vectors
from stencil_core.archive import File, read_archive, write_archive
from stencil_core.features.windows import Floats
from stencil_core.linalg.sampling import sample_rows
from stencil_core.tuning import labels as tuned

Read: TypeAlias = Callable[[Rows], Vectors]

_FORMAT = "earlier labels", 1
_PRESENT = ". It measures filling in the present, and is not a forecast"


@dataclass(frozen=True, eq=False)
class EarlierLabels:
    """Those of a set's labels that were given before the graph's latest row. All others are of the present."""

    rows: Rows = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    """Of their nodes, in rising order."""
    moments: Floats = field(default_factory=lambda: np.empty(0))
    has_vector: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, dtype=bool))
    """True of all, or in a large set of a sample. No model is fitted to the others, though they serve as inputs."""
    vectors: NDArray[np.float16] = field(default_factory=lambda: np.empty((0, 0), dtype=np.float16))
    """Of those nodes, each as it was at its label's moment."""

    @classmethod
    def of(cls, rows: Rows, moments: float | Floats, read: Read, can_read: NDArray[np.bool_] | None = None) -> Self:
        """Note some labels' moments, and keep their nodes' vectors.

        Args:
            rows: The rows of the labelled nodes, in rising order.
            moments: When the labels were given, in seconds since 1970: one for all, or one for each.
            read: Gives the vectors that some of those rows had then.
            can_read: Which of the rows `read` knows; by default, all.
        """
        if not len(rows):
            return cls()
        readable = np.arange(len(rows)) if can_read is None else np.flatnonzero(can_read)
        has_vector = np.zeros(len(rows), dtype=bool)
        has_vector[readable[sample_rows(len(readable), tuned.MOST_KEPT_VECTORS)]] = True
        return cls(rows, np.full(len(rows), moments), has_vector, read(rows[has_vector]).astype(np.float16))

    def __len__(self) -> int:
        return len(self.rows)

    def moments_of(self, rows: Rows, now: float) -> Floats:
        indices, is_earlier = find_rows(self.rows, rows)
        moments = np.full(len(rows), now)
        moments[is_earlier] = self.moments[indices[is_earlier]]
        return moments

    def can_read(self, rows: Rows) -> NDArray[np.bool_]:
        """Whether the vector of each label's moment is at hand."""
        return ~np.isin(rows, self.rows[~self.has_vector])

    def reader(self, read_present: Read) -> Read:
        """It gives each node's vector at its label's moment, for the rows that pass `can_read`."""

        def read(rows: Rows) -> Vectors:
            indices, is_kept = find_rows(self.rows[self.has_vector], rows)
            if not is_kept.any():
                return read_present(rows)
            vectors = self.vectors[indices].astype(np.float32)
            if not is_kept.all():
                vectors[~is_kept] = read_present(rows[~is_kept])
            return vectors

        return read

    def joined(self, other: Self) -> Self:
        """With labels of other nodes."""
        if not (self and other):
            return self or other
        rows = np.append(self.rows, other.rows)
        has_vector = np.append(self.has_vector, other.has_vector)
        vectors = np.concatenate([self.vectors, other.vectors])[np.argsort(rows[has_vector])]
        order = np.argsort(rows)
        return type(self)(rows[order], np.append(self.moments, other.moments)[order], has_vector[order], vectors)

    def save(self, file: File) -> None:
        arrays: dict[str, NDArray[Any]] = {
            "rows": self.rows,
            "moments": self.moments,
            "has_vector": self.has_vector,
            "vectors": self.vectors,
        }
        write_archive(file, *_FORMAT, {}, arrays)

    @classmethod
    def load(cls, file: File) -> Self:
        _, arrays = read_archive(file, *_FORMAT)
        return cls(arrays["rows"], arrays["moments"], arrays["has_vector"], arrays["vectors"])


def fit_linear_model(
    rows: Rows, labels: Sequence[Any], read: Read, earlier: EarlierLabels, *, is_dated: bool, are_numbers: bool
) -> LabelSet | NumberSet:
    """On the vectors of the labels' moments. `read` gives those of the present."""
    is_fitted = earlier.can_read(rows)
    fitted_labels = labels if is_fitted.all() else [labels[index] for index in np.flatnonzero(is_fitted).tolist()]
    model: LabelSet | NumberSet
    if are_numbers:
        model = NumberSet.fit(rows[is_fitted], np.array(fitted_labels), earlier.reader(read))
    else:
        model = LabelSet.fit(rows[is_fitted], fitted_labels, earlier.reader(read))
    if not is_fitted.all():
        other_labels = [labels[index] for index in np.flatnonzero(~is_fitted).tolist()]
        model = model.relabelled(np.arange(rows[-1] + 1), rows[~is_fitted], other_labels)
    return replace(model, scores=about_the_present(model.scores)) if is_dated else model


def about_the_present(scores: dict[str, Any]) -> dict[str, Any]:
    """Where a graph has times, its labels' `evaluation` might be taken for a backtest. This says that it is none."""
    evaluation = scores["evaluation"]
    return scores | {"evaluation": evaluation | {"held_out": evaluation["held_out"] + _PRESENT}}


def shared_moments(moments: Floats) -> Floats:
    """Rounds moments down to a few of them, since each takes a pass over the graph. Little time is lost in all."""
    distinct, indices, counts = np.unique(moments, return_inverse=True, return_counts=True)
    rounded = np.full(len(distinct), distinct[0])
    for _ in range(tuned.MOST_MOMENTS - 1):
        # Choosing a moment also moves up the later ones that were rounded to the same.
        ends = np.searchsorted(rounded, rounded, side="right")
        before = np.append(0, counts.cumsum())
        gains = (distinct - rounded) * (before[ends] - before[:-1])
        best = int(gains.argmax())
        rounded[best : ends[best]] = distinct[best]
    return np.asarray(rounded[indices])
