"""Turns one column's values into numbers. Scaling and TF-IDF weights are left to the model, which fits them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.features.kinds import ColumnKind
from stencil_core.graph.features import Features
from stencil_tables.cells.words import plainly_spelled, words_in
from stencil_tables.columns import TEXT, flags, items_in
from stencil_tables.features.sentences import embed_sentences

_LARGEST_VOCABULARY = 50_000
_FEWEST_FOR_STOP_WORDS = 100


@dataclass(frozen=True)
class Encoder:
    """Numbers, dates, vectors and a model's text have a `fill`. The other kinds have a `vocabulary`."""

    column: str
    kind: str
    model: str | None = None
    revision: str | None = None
    vocabulary: list[str] = field(default_factory=list)
    fill: list[float] = field(default_factory=list)
    """What stands in for a gap."""
    marks_gaps: bool = False
    version: int = 3
    """Those of version 1 take words for nothing as values, and a phrase in Thai as one word. Up to version 2,
    categories that differ in their quotes, dashes or spaces stay apart."""

    @property
    def is_dense(self) -> bool:
        return self.kind in ("number", "date", "vector") or self.model is not None

    @property
    def width(self) -> int:
        gap_columns = 1 if self.marks_gaps else 0
        return len(self.fill) + gap_columns + len(self.vocabulary)

    @property
    def column_names(self) -> list[str]:
        names = [self.column] * len(self.fill)
        if self.marks_gaps:
            names.append(f"{self.column}: (empty)")
        return names + [f"{self.column}: {term}" for term in self.vocabulary]

    @property
    def column_kinds(self) -> list[ColumnKind]:
        if not self.is_dense:
            return [ColumnKind.WORD if self.kind == "text" else ColumnKind.CATEGORY] * len(self.vocabulary)
        if self._is_embedding:
            return [ColumnKind.EMBEDDING] * len(self.fill)
        kinds = [ColumnKind.NUMBER] * len(self.fill)
        return [*kinds, ColumnKind.GAP] if self.marks_gaps else kinds

    @property
    def _is_embedding(self) -> bool:
        return self.kind == "vector" or self.model is not None

    def fit(self, values: pa.Array) -> tuple[Self, Features]:
        """The fitted encoder, and its encoding of `values`."""
        if not self.is_dense:
            terms = self._terms(values)
            fitted = replace(self, vocabulary=self._vocabulary(*terms, len(values) - values.null_count))
            return fitted, fitted._counts(*terms, len(values))
        if values.null_count == len(values):
            return self, self.encode(values)
        rows, revision = self._dense_rows(values)
        fill = rows.mean(axis=0, dtype=np.float64) if self._is_embedding else np.median(rows, axis=0)
        marks_gaps = self.kind in ("number", "date") and values.null_count > 0
        fitted = replace(self, revision=revision, fill=fill.tolist(), marks_gaps=marks_gaps)
        return fitted, fitted._filled(rows, values)

    def encode(self, values: pa.Array) -> Features:
        if not self.width:
            return np.empty((len(values), 0), dtype=np.float32)
        if not self.is_dense:
            return self._counts(*self._terms(values), len(values))
        if values.null_count == len(values):
            return self._filled(np.empty((0, len(self.fill)), dtype=np.float32), values)
        return self._filled(self._dense_rows(values)[0], values)

    def count_unseen(self, values: pa.Array) -> int:
        """The categories and list items that the vocabulary lacks."""
        if self.kind not in ("category", "list"):
            return 0
        return int(self._positions(self._terms(values)[0]).null_count)

    def _dense_rows(self, values: pa.Array) -> tuple[NDArray[np.float32], str | None]:
        given = values.drop_null()
        if self.model:
            return embed_sentences(given.to_pylist(), self.model, self.revision)
        numbers = given.flatten() if self.kind == "vector" else given
        return numbers.to_numpy().astype(np.float32, copy=False).reshape(len(given), -1), None

    def _filled(self, rows: NDArray[np.float32], values: pa.Array) -> NDArray[np.float32]:
        features = np.zeros((len(values), self.width), dtype=np.float32)
        is_gap = flags(values.is_null())
        features[is_gap] = [*self.fill, 1] if self.marks_gaps else self.fill
        features[~is_gap, : len(self.fill)] = rows
        return features

    def _terms(self, values: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
        if values.null_count == len(values):
            return pa.array([], TEXT), np.empty(0, dtype=np.int64)
        if self.kind == "text":
            return items_in(words_in(values, with_grams=self.version > 1))
        terms, owners = items_in(values)
        return plainly_spelled(terms) if self.version > 2 else terms, owners

    def _vocabulary(self, terms: pa.Array, owners: NDArray[np.int64], filled: int) -> list[str]:
        """The terms that nodes share, since one that a single node has makes no two of them alike."""
        pairs = pa.table({"term": terms, "node": owners})
        counted = pairs.group_by("term").aggregate([("node", "count_distinct")])
        counted = counted.sort_by([("node_count_distinct", "descending"), ("term", "ascending")])
        nodes = counted["node_count_distinct"].to_numpy()
        is_stop_word = (nodes > filled / 2) & (self.kind == "text" and filled >= _FEWEST_FOR_STOP_WORDS)
        return sorted(counted["term"].filter((nodes > 1) & ~is_stop_word)[:_LARGEST_VOCABULARY].to_pylist())

    def _positions(self, terms: pa.Array) -> pa.Array:
        return pc.index_in(terms, self._vocabulary_array)

    @cached_property
    def _vocabulary_array(self) -> pa.Array:
        return pa.array(self.vocabulary, TEXT)

    def _counts(self, terms: pa.Array, owners: NDArray[np.int64], count: int) -> Features:
        positions = self._positions(terms)
        places = owners[flags(positions.is_valid())], positions.drop_null().to_numpy()
        counts = sparse.csr_array((np.ones(len(places[0]), dtype=np.float32), places), shape=(count, self.width))
        return counts if self.kind == "text" else counts.sign()
