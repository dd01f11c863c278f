"""What a graph's first upload settled: how its cells are written, and which feature columns they give."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.archive import File, read_archive, write_archive
from stencil_core.errors import StencilError
from stencil_core.features.erasing import medians_within, sample_of
from stencil_core.graph.features import Features
from stencil_core.graph.graph import Graph
from stencil_tables.cells.rules import CellRules, RulesByTable
from stencil_tables.cells.words import words_in
from stencil_tables.columns import TEXT
from stencil_tables.errors import TableError
from stencil_tables.features.encoders import Encoder

FORMAT_VERSION = 3
"""2 added the kind `date`, and each encoder's version. 3 added the cell rules and the time parents."""

# An encoder's stored keys, each with the field that it holds. Fields may be renamed; keys may not.
_ENCODER_KEYS = {
    "column": "column",
    "kind": "kind",
    "model": "model",
    "revision": "revision",
    "vocabulary": "vocabulary",
    "fill": "fill",
    "marks_gaps": "marks_gaps",
    "version": "version",
}
_RULE_KEYS = {
    "decimal": "decimal",
    "dates": "dates",
    "missing": "missing",
    "gap_words": "gap_words",
    "time_unit": "time_unit",
}


@dataclass(frozen=True)
class Transforms:
    """Give these to `read_tables` with later rows, which are then read and encoded as the first were."""

    encoders: dict[str, list[Encoder]] = field(default_factory=dict)
    """By node type, in the order of the feature matrix's columns."""
    cell_rules: RulesByTable = field(default_factory=dict)
    time_parents: dict[str, str] = field(default_factory=dict)
    """By the name of a table of events, the node type from which its rows took their times."""

    def column_names(self, node_type: str) -> list[str]:
        """What each column of a type's features stands for."""
        return [name for encoder in self.encoders.get(node_type, []) for name in encoder.column_names]

    def has_text(self, node_type: str) -> bool:
        return any(encoder.kind == "text" for encoder in self.encoders.get(node_type, []))

    def encode_texts(self, node_type: str, texts: list[str]) -> "tuple[Features, NDArray[np.bool_]] | None":
        """As if each stood in every feature of text or categories; and which columns that fills."""
        values = pa.array(texts, TEXT)
        blocks: list[Any] = []
        is_filled = []
        for encoder in self.encoders.get(node_type, []):
            is_read = encoder.kind in ("text", "category", "list")
            if is_read:
                given = values if encoder.kind == "text" else words_in(values)
                blocks.append(sparse.csr_array(encoder.encode(given)))
            else:
                blocks.append(sparse.csr_array((len(texts), encoder.width)))
            is_filled += [is_read] * encoder.width
        if not any(is_filled):
            return None
        return sparse.hstack(blocks, format="csr", dtype=np.float32), np.array(is_filled)

    def without_unused(self, graph: Graph) -> Self:
        """With a blank for each word and category that no node has any more, and with no such number to fill gaps.

        The columns stay as they are.
        """
        encoders: dict[str, list[Encoder]] = {node_type: [] for node_type in self.encoders}
        for node_type, group in self.encoders.items():
            features: Any = graph.nodes[node_type].features
            is_used = np.zeros(0, bool) if features is None else (features != 0).sum(axis=0) > 0
            sample: Any = None if features is None else sample_of(features)
            stop = 0
            for encoder in group:
                stop += encoder.width
                terms = zip(encoder.vocabulary, is_used[stop - len(encoder.vocabulary) : stop], strict=True)
                vocabulary = [term if used else "" for term, used in terms]
                fill = encoder.fill
                if fill and encoder.kind in ("number", "date"):  # a median; the other kinds have a mean
                    columns = stop - encoder.width + np.arange(len(fill))
                    fill = medians_within(np.array(fill), sample, columns).tolist()
                encoders[node_type].append(replace(encoder, vocabulary=vocabulary, fill=fill))
        return replace(self, encoders=encoders)

    def save(self, file: File) -> None:
        """Write to a path or a binary file, which `load` reads."""
        encoders = {
            node_type: [_stored(encoder, _ENCODER_KEYS) for encoder in group]
            for node_type, group in self.encoders.items()
        }
        cell_rules = {
            table: {column: _stored(rules, _RULE_KEYS) for column, rules in columns.items()}
            for table, columns in self.cell_rules.items()
        }
        header = {"encoders": encoders, "cell_rules": cell_rules, "time_parents": self.time_parents}
        write_archive(file, "transforms", FORMAT_VERSION, header, {})

    @classmethod
    def load(cls, file: File) -> Self:
        """Read a file from `save`, of this release or an earlier one."""
        try:
            header, _ = read_archive(file, "transforms", FORMAT_VERSION)
        except StencilError as error:
            raise TableError(str(error)) from error
        encoders = {
            node_type: [Encoder(**_fields({"version": 1} | stored, _ENCODER_KEYS)) for stored in group]
            for node_type, group in header["encoders"].items()
        }
        cell_rules = {
            table: {column: CellRules(**_fields(stored, _RULE_KEYS)) for column, stored in columns.items()}
            for table, columns in header.get("cell_rules", {}).items()
        }
        return cls(encoders, cell_rules, header.get("time_parents", {}))


def _stored(value: Encoder | CellRules, keys: dict[str, str]) -> dict[str, Any]:
    return {key: getattr(value, name) for key, name in keys.items()}


def _fields(stored: dict[str, Any], keys: dict[str, str]) -> dict[str, Any]:
    return {name: stored[key] for key, name in keys.items()}
