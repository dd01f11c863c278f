"""Labels for some of a type's nodes, with the classifier that they give."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.classifier import Classifier, linear_folds, memberships
from stencil_core.analysis.sampling import count_classes, stratified_sample
from stencil_core.archive import Arrays, File, read_archive, write_archive
from stencil_core.evaluation.folds import NO_FOLD
from stencil_core.evaluation.label_metrics import class_scores, evaluate_classes
from stencil_core.graph.columns import Coded, take
from stencil_core.graph.labels import Label, classes_in, rows_with_labels
from stencil_core.tuning import analysis as tuned

FORMAT_VERSION = 1
"""The stored keys, which `save` and `load` spell out, so that they never follow from a field's name:

    header   distinct               each different label once
             scores                 as from `class_scores`, with any `evaluation`
             model.classes          the names of the `c` classes
             model.are_independent  whether a node may have several
    arrays   rows                   uint32 [n], rising
             numbers                int32 [n], into `distinct`
             folds                  int8 [n], or -1
             weights                float32 [folds + 1, d + 1, c]
"""


@dataclass(frozen=True)
class LabelSet:
    """Classes for some nodes, with a logistic regression on their vectors: the set's linear model."""

    rows: NDArray[np.intp]
    """The labelled nodes, in rising order."""
    codes: NDArray[np.int32]
    """Each one's label, as an index into `distinct`."""
    distinct: list[Label]
    folds: NDArray[np.int8]
    """Each one's fold, or `NO_FOLD` if the classifier has not seen it."""
    classifier: Classifier
    scores: dict[str, Any]
    """Cross-validated."""

    @classmethod
    def fit(
        cls, rows: NDArray[np.intp], labels: Sequence[Label], read: Callable[[NDArray[np.intp]], NDArray[np.float32]]
    ) -> Self:
        """Fits a calibrated logistic regression to the labelled nodes' vectors, and cross-validates it.

        Of more than 10,000 labels, a sample is drawn by class, so that a rare class is kept.

        Args:
            rows: The rows of the labelled nodes, in rising order.
            labels: For each of them, its class or a list of classes.
            read: Gives the vectors of some rows, as `vectors.__getitem__` does. Only the sample's are read.

        Returns:
            The set. Its `probabilities` classify any node, and `fit_predictor` can improve on them.

        Raises:
            StencilError: If there are not 2 to 1,000 classes.
        """
        coded = Coded.of(labels).without_unused()
        sample, sample_weights = stratified_sample(coded, tuned.MOST_EXAMPLES, tuned.EVEN_SHARE)
        vectors = read(rows[sample])
        sample_labels = list(coded.take(sample))
        sample_folds = linear_folds(len(sample))
        classifier = Classifier.fit(vectors, sample_folds, sample_labels, sample_weights)

        members = memberships(sample_labels, classifier.classes)
        held_out = classifier.probabilities(vectors, sample_folds)
        scores = class_scores(
            classifier.classes, held_out, members, sample_weights, are_independent=classifier.are_independent
        )
        description = f"{len(sample):,} labels, by cross-validation"
        scores["evaluation"] = asdict(evaluate_classes(description, {"score": held_out}, members, sample_weights))

        folds = np.full(len(rows), NO_FOLD, dtype=np.int8)
        folds[sample] = sample_folds
        return cls(np.array(rows, dtype=np.intp), coded.codes, coded.distinct, folds, classifier, scores)

    @property
    def class_sizes(self) -> dict[str, int]:
        """How many nodes have each class, largest first."""
        return dict(count_classes(Coded(self.codes, self.distinct)).most_common())

    def relabelled(self, kept: NDArray[np.intp], rows: NDArray[np.intp], labels: Sequence[Label]) -> Self:
        """For a graph of the `kept` nodes and new ones, in which `rows` have these labels, or None.

        The classifier stays as it is.
        """
        with_label = rows_with_labels(labels)
        entries = entries_after(self.rows, self.folds, kept, rows, with_label)
        old_and_new = Coded(self.codes, self.distinct).followed_by(take(labels, with_label))
        coded = old_and_new.take(entries.sources).without_unused()
        return replace(self, rows=entries.rows, codes=coded.codes, distinct=coded.distinct, folds=entries.folds)

    def known(self, rows: NDArray[np.intp]) -> list[Label]:
        """Each row's label, or None."""
        indices, is_labelled = find_rows(self.rows, rows)
        pairs = zip(self.codes[indices].tolist(), is_labelled.tolist(), strict=True)
        return [self.distinct[code] if has_label else None for code, has_label in pairs]

    def having(self, name: str) -> NDArray[np.intp]:
        """The rows of the nodes that have this class."""
        codes = [code for code, label in enumerate(self.distinct) if name in classes_in(label)]
        return self.rows[np.isin(self.codes, codes)]

    def probabilities(self, vectors: NDArray[np.float32], rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """`[n, c]`. A node's own label has no part in them. A vector that is no node's has the row -1."""
        return self.classifier.probabilities(vectors, folds_of(self.rows, self.folds, rows))

    def save(self, file: File) -> None:
        classifier = self.classifier
        header = {
            "distinct": self.distinct,
            "scores": self.scores,
            "model": {"classes": classifier.classes, "are_independent": classifier.are_independent},
        }
        arrays: Arrays = {
            "rows": self.rows.astype(np.uint32),
            "numbers": self.codes,
            "folds": self.folds,
            "weights": classifier.weights,
        }
        write_archive(file, "label set", FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, file: File) -> Self:
        header, arrays = read_archive(file, "label set", FORMAT_VERSION)
        classifier = Classifier(header["model"]["classes"], header["model"]["are_independent"], arrays["weights"])
        rows = arrays["rows"].astype(np.intp)
        return cls(rows, arrays["numbers"], header["distinct"], arrays["folds"], classifier, header["scores"])


def find_rows(among: NDArray[np.intp], rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each row's index among rising ones, and whether it is there."""
    if not len(among):
        return np.zeros(len(rows), dtype=np.intp), np.zeros(len(rows), dtype=bool)
    indices = np.searchsorted(among, rows).clip(max=len(among) - 1)
    return indices, among[indices] == rows


def folds_of(labelled: NDArray[np.intp], folds: NDArray[np.int8], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each row's fold, given those of the `labelled` rows. Any other has `NO_FOLD`."""
    indices, is_labelled = find_rows(labelled, rows)
    return np.where(is_labelled, folds[indices], NO_FOLD).astype(np.intp)


class Entries(NamedTuple):
    """A set's labelled nodes after a change to the graph, by rising row."""

    sources: NDArray[np.intp]
    """Where each one's label is, among the old labels followed by the new."""
    rows: NDArray[np.intp]
    folds: NDArray[np.int8]


def entries_after(
    rows: NDArray[np.intp],
    folds: NDArray[np.int8],
    kept: NDArray[np.intp],
    given: NDArray[np.intp],
    with_label: NDArray[np.intp],
) -> Entries:
    """For a set with these `rows` and `folds`, once only the `kept` nodes are left.

    The `given` rows of the changed graph lose their labels, and `given[with_label]` get new ones.
    """
    rows_now, is_kept = find_rows(kept, rows)
    unchanged = np.flatnonzero(is_kept & ~np.isin(rows_now, given))
    sources = np.append(unchanged, len(rows) + np.arange(len(with_label)))
    new_rows = np.append(rows_now[unchanged], given[with_label])
    order = np.argsort(new_rows, kind="stable")

    # A node keeps its fold even if its label changes, since the other folds' models have seen the old one.
    fold_by_row = np.full(max(len(kept), given.max(initial=0) + 1), NO_FOLD, dtype=np.int8)
    fold_by_row[rows_now[is_kept]] = folds[is_kept]
    return Entries(sources[order], new_rows[order], fold_by_row[new_rows[order]])
