"""Finds nodes by a text, in all the words that describe them."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.analysis.content import Content, EncodedTexts, best_matches
from stencil_core.analysis.fields import Field, feature_fields, linked_fields, text_attributes
from stencil_core.analysis.search import Match
from stencil_core.features.kinds import FeatureMatrix
from stencil_core.features.phrases import is_placeholder, words_of
from stencil_core.features.tfidf import inverse_document_frequency
from stencil_core.graph.graph import Graph
from stencil_core.linalg.sparse import Sparse, column_lengths, compact, row_lengths
from stencil_core.tuning import analysis as tuned

_WHOLE_VALUE = "="
"""Starts the term for a whole value. No word holds it."""
_BYTES_AN_ENTRY = 8


class TextSearch:
    """Searches the nodes' names, their features and attributes of text, and the names of the nodes that they link to.

    Words are scored by BM25 (Robertson and Zaragoza, 2009), each in the field where it counts most. A whole value, such
    as the keyword "time travel", is a term too. Names are also compared by their spelling, which forgives a slip.

    Args:
        graph: The graph that holds the nodes.
        node_type: The type to search.
        names: Those of the feature columns, without which their words are not known.
        content: The type's `Content`, if it is at hand.
    """

    def __init__(
        self, graph: Graph, node_type: str, *, names: Sequence[str] | None = None, content: Content | None = None
    ) -> None:
        nodes = graph.nodes[node_type]
        self.content = content or Content.of(graph, node_type, names=names)
        fields = [*feature_fields(nodes, names), *text_attributes(nodes), *linked_fields(graph, node_type)]
        if self.content.names:
            fields.append(Field("name", self.content.names, sparse.eye_array(len(nodes), format="csr")))
        self._count = len(nodes)
        self._fields = [index for index in map(_FieldIndex, fields) if len(index.hashes)]

    @property
    def has_words(self) -> bool:
        return bool(self._fields)

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, with its `content`."""
        return self.content.nbytes + sum(field.nbytes for field in self._fields)

    def scores(self, text: str, encoded: EncodedTexts | None = None) -> NDArray[np.float32]:
        """For each node, from 0 to 1. `encoded` is the text as features, which a sentence model needs."""
        by_features, by_name = self.content.parts(self.content.of_texts([text], encoded))
        feature_weight = tuned.EMBEDDING_IN_SEARCH if self.content.weights.embedding_width else tuned.FEATURES_IN_SEARCH
        unmatched = 1 - self._by_words(text)
        named = np.flatnonzero(by_name > 0)  # a power of 0 is slow
        unmatched[named] *= 1 - tuned.NAME_IN_SEARCH * by_name[named].clip(max=1) ** tuned.NAME_POWER_IN_SEARCH
        unmatched *= 1 - feature_weight * by_features.clip(0, 1)
        return np.asarray(1 - unmatched, dtype=np.float32)

    def nearest(
        self, text: str, k: int = 10, allowed: NDArray[np.bool_] | None = None, encoded: EncodedTexts | None = None
    ) -> list[Match]:
        """Find the nodes that match a text best.

        Args:
            text: Words, a phrase or a name.
            k: The most matches to give.
            allowed: For each node, whether it may be a match. With None, all may.
            encoded: As for `scores`.

        Returns:
            Pairs of row and score, best first. A node that has nothing in common with the text is left out.
        """
        scores = self.scores(text, encoded)
        return best_matches(scores, k, scores > 0 if allowed is None else allowed & (scores > 0))

    def _by_words(self, text: str) -> NDArray[np.float64]:
        """Each node's share of the weight of the text's terms, which is lowered if it lacks some of the words."""
        words = words_of(text)[: tuned.MOST_QUERY_WORDS]
        word_terms = dict.fromkeys(words)
        terms = [*word_terms, *dict.fromkeys(_whole_values_in(words))]
        hashes = _hashes(terms)
        of_fields = [field.matches(hashes) for field in self._fields]
        matches: FeatureMatrix = reduce(_larger, of_fields or [sparse.csr_array((len(terms), self._count))])
        frequency = row_lengths(matches)
        weights = inverse_document_frequency(frequency, self._count, least=tuned.LEAST_SEARCH_IDF)
        # Most runs of words are no value at all, and were never meant as one.
        weights[len(word_terms) :] *= tuned.WHOLE_VALUE_WEIGHT * (frequency[len(word_terms) :] > 0)
        share = weights @ matches / max(weights.sum(), 1e-12)

        word_weights = weights[: len(word_terms)]
        coverage = word_weights @ matches[: len(word_terms)].sign() / max(word_weights.sum(), 1e-12)
        matched = np.flatnonzero(share > 0)
        share[matched] *= coverage[matched] ** (tuned.COVERAGE_POWER * self.content.name_share)
        return np.asarray(share)


class _FieldIndex:
    """From terms to values, and from values to nodes. So a linked node's words are held once, not for each edge."""

    def __init__(self, field: Field) -> None:
        self._nodes_by_value = compact(abs(field.matrix).sign().T)
        used_values = np.flatnonzero(column_lengths(field.matrix)).tolist()
        term_numbers: dict[str, int] = {}
        entry_terms: list[int] = []
        entry_values: list[int] = []
        word_counts = np.zeros(len(field.values), dtype=np.float32)
        values = list(field.values)
        for column in used_values:
            value = values[column]
            if not value or is_placeholder(value):
                continue
            words = words_of(value)
            word_counts[column] = len(words)
            terms = [*words, _whole_value(words)] if len(words) <= tuned.LONGEST_PHRASE else words
            entry_terms += [term_numbers.setdefault(term, len(term_numbers)) for term in terms]
            entry_values += [column] * len(terms)

        self.hashes, term_rows = np.unique(_hashes(term_numbers), return_inverse=True)
        entries = np.ones(len(entry_terms), np.float32), (term_rows[entry_terms], np.array(entry_values, np.intp))
        self._values_by_term = compact(sparse.coo_array(entries, shape=(len(self.hashes), len(values))))

        lengths = word_counts @ self._nodes_by_value
        mean_length = lengths.sum() / max(1, np.count_nonzero(lengths))
        relative_lengths = lengths / max(mean_length, 1)
        self._saturation = tuned.BM25_K * (1 - tuned.BM25_B + tuned.BM25_B * relative_lengths)

    @property
    def nbytes(self) -> int:
        entries = self._nodes_by_value.nnz + self._values_by_term.nnz + len(self.hashes) + len(self._saturation)
        return int(_BYTES_AN_ENTRY * entries)

    def matches(self, hashes: NDArray[np.uint64]) -> Sparse:
        """`[terms, nodes]`: `n / (n + saturation)` for a term that a node has `n` times."""
        rows = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        is_known = self.hashes[rows] == hashes
        entries = np.ones(is_known.sum(), np.float32), rows[is_known], np.append(0, is_known.cumsum())
        wanted = compact(sparse.csr_array(entries, shape=(len(hashes), len(self.hashes))))
        counts = wanted @ self._values_by_term @ self._nodes_by_value
        counts.data /= counts.data + self._saturation[counts.indices]
        return counts


def _larger(first: Sparse, second: Sparse) -> Sparse:
    return first.maximum(second)


def _whole_value(words: Sequence[str]) -> str:
    return _WHOLE_VALUE + "".join(words)


def _whole_values_in(words: Sequence[str]) -> Iterable[str]:
    for start in range(len(words)):
        for stop in range(start + 1, min(start + tuned.LONGEST_PHRASE, len(words)) + 1):
            yield _whole_value(words[start:stop])


def _hashes(terms: Iterable[str]) -> NDArray[np.uint64]:
    """Python's own hash differs between processes, and an index is built in one and asked in another."""
    digests = (hashlib.blake2b(term.encode(errors="replace"), digest_size=8).digest() for term in terms)
    return np.frombuffer(b"".join(digests), dtype=np.uint64)
