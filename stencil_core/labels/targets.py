"""What is to be predicted, in one form for classes, lists of classes and numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.analysis.regression import NumberScale
from stencil_core.analysis.sampling import stratified_sample
from stencil_core.graph.labels import all_classes, are_lists, classes_in
from stencil_core.labels.moments import EarlierLabels
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, compact
from stencil_core.tuning import analysis
from stencil_core.tuning import labels as tuned

Indices: TypeAlias = NDArray[np.intp]
"""Into the labelled nodes."""


@dataclass(frozen=True)
class Targets:
    task: Literal["multiclass", "multilabel", "regression"]
    labels: LabelSet | NumberSet
    y: Sparse
    """`[labelled, outputs]`: the classes that each has; or its number on the `scale`, less `centre`, over `spread`."""
    classes: list[str] = field(default_factory=list)
    scale: NumberScale = field(default_factory=NumberScale)
    centre: float = 0
    spread: float = 1

    @classmethod
    def of(cls, labels: LabelSet | NumberSet, vectors: NDArray[np.float32], earlier: EarlierLabels) -> Self:
        """`vectors` has a row for every node."""
        return cls._of_numbers(labels, vectors, earlier) if isinstance(labels, NumberSet) else cls._of_classes(labels)

    @classmethod
    def _of_numbers(cls, labels: NumberSet, vectors: NDArray[np.float32], earlier: EarlierLabels) -> Self:
        # Not the linear model's scale, since labels that came after its fit may lie outside that.
        usable = np.flatnonzero(earlier.can_read(labels.rows))
        sample = usable[sample_rows(len(usable), analysis.MOST_EXAMPLES)]
        scale = NumberScale.choose(labels.values, sample, earlier.reader(vectors.__getitem__)(labels.rows[sample]))
        values = scale.transform(labels.values)
        # A power of two and a multiple of it, so that no single label moves them.
        spread = float(2.0 ** round(np.log2(values.std())))
        centre = round(values.mean() / spread) * spread
        y = sparse.csr_array((values[:, None] - centre) / spread)
        return cls("regression", labels, compact(y), scale=scale, centre=centre, spread=spread)

    @classmethod
    def _of_classes(cls, labels: LabelSet) -> Self:
        classes = all_classes(labels.distinct)
        column_of = {name: column for column, name in enumerate(classes)}
        pairs = [(code, column_of[name]) for code, label in enumerate(labels.distinct) for name in classes_in(label)]
        codes, columns = np.array(pairs).T
        members_by_code = sparse.coo_array((np.ones(len(pairs)), (codes, columns))).tocsr()
        y = compact(members_by_code[labels.codes])
        return cls("multilabel" if are_lists(labels.distinct) else "multiclass", labels, y, classes)

    @property
    def rows(self) -> NDArray[np.intp]:
        """Of the labelled nodes."""
        return self.labels.rows

    @property
    def width(self) -> int:
        """How many outputs a model has."""
        return int(self.y.shape[1])

    def dense(self, indices: Indices) -> NDArray[np.float32]:
        return np.asarray(self.y[indices].toarray())

    def numbers(self, indices: Indices) -> NDArray[np.float64]:
        """In the labels' own unit."""
        assert isinstance(self.labels, NumberSet)
        return self.labels.values[indices]

    def log_prior(self, indices: Indices) -> NDArray[np.float32]:
        """The log of exclusive classes' shares, which puts them back by Bayes' rule. Other tasks get zeros."""
        if self.task != "multiclass":
            return np.zeros(self.width, dtype=np.float32)
        counts = self.y[indices].sum(axis=0) + 0.5
        return np.asarray(np.log(counts / counts.sum()), dtype=np.float32)

    def sample(self, indices: Indices, size: int) -> tuple[Indices, NDArray[np.float64]]:
        """Up to `size` of the indices, with no class lost, and their sampling weights."""
        if isinstance(self.labels, NumberSet) or len(indices) <= size:
            chosen = sample_rows(len(indices), size)
            return indices[chosen], np.full(len(chosen), len(indices) / max(1, len(chosen)))
        chosen, weights = stratified_sample(self.labels.known(self.rows[indices]), size, analysis.EVEN_SHARE)
        return indices[chosen], weights

    @cached_property
    def code(self) -> NDArray[np.float32]:
        """`[outputs, columns]`: how a label is written when it is an input. Many classes get random directions."""
        if self.width <= tuned.WIDEST_CODE:
            return np.eye(self.width, dtype=np.float32)
        signs = np.random.default_rng(0).choice([-1, 1], (self.width, tuned.CODE_WIDTH))
        return np.asarray(signs / tuned.CODE_WIDTH**0.5, dtype=np.float32)
