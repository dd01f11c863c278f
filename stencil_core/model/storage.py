"""Writes and reads models and checkpoints, under the keys of `formats`."""

import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from stencil_core.archive import Access, Arrays, File, read_archive, write_archive
from stencil_core.errors import StencilError
from stencil_core.graph.graph import Graph
from stencil_core.graph.views import View
from stencil_core.model import formats
from stencil_core.model.formats import CheckpointKeys, ModelKeys, fields_in, values_of

OTHER_GRAPH = "The checkpoint is from another graph: its features or views differ. Use the same one."
_FINGERPRINT_ROWS = 256


@dataclass(frozen=True)
class StoredModel:
    method: str
    metapaths: list[Any]
    options: dict[str, Any]
    view_numbers: dict[str, int]
    losses: list[float]
    warnings: list[str]
    network: dict[str, Any]

    def write(self, file: File, arrays: Arrays) -> None:
        write_archive(file, "model", formats.VERSION, values_of(self, ModelKeys.HEADER), arrays)

    @classmethod
    def read(cls, file: File, access: Access = "copy") -> tuple[Self, Arrays]:
        header, arrays = _read(file, "model", access)
        return cls(**fields_in(header, ModelKeys.HEADER)), arrays


@dataclass(frozen=True)
class Run:
    """What a checkpoint belongs to, wherever it runs, in values that JSON gives back unchanged."""

    method: str
    metapaths: list[Any]
    options: dict[str, Any]
    fingerprint: int | None = None

    def write(self, file: File, arrays: Arrays) -> None:
        write_archive(file, "checkpoint", formats.VERSION, values_of(self, CheckpointKeys.HEADER), arrays)

    @classmethod
    def read(cls, file: File) -> tuple[Self, Arrays]:
        header, arrays = _read(file, "checkpoint")
        return cls(**fields_in(header, CheckpointKeys.HEADER)), arrays

    def require_same(self, now: "Run") -> None:
        """Options that `Config` has gained or lost since the checkpoint was written are no difference."""
        shared = self.options.keys() & now.options.keys()
        if self.metapaths != now.metapaths or any(self.options[key] != now.options[key] for key in shared):
            raise StencilError("The checkpoint is from other metapaths or another config. Resume with the same ones.")
        if self.fingerprint not in (None, now.fingerprint):
            raise StencilError(OTHER_GRAPH)


def fingerprint(graph: Graph, views: list[View]) -> int:
    """A checksum of every hop's degrees and of some rows' feature values, whatever form or order they are held in."""
    checksum = 0
    for view in views:
        for hop in view.transitions:
            degrees = np.diff(hop.indptr).astype(np.int64)
            checksum = zlib.crc32(degrees.data, checksum)
    for node_type in sorted(graph.nodes):
        features = graph.nodes[node_type].features
        if features is None:
            continue
        stride = 1 + features.shape[0] // _FINGERPRINT_ROWS
        values = sparse.csr_array(features[::stride]).data
        sorted_values = np.sort(values[values != 0]).astype(np.float32)
        checksum = zlib.crc32(sorted_values.data, checksum)
    return checksum


def _read(file: File, kind: str, access: Access = "copy") -> tuple[dict[str, Any], Arrays]:
    header, arrays = read_archive(file, kind, formats.VERSION, access=access)
    if header["version"] < formats.OLDEST_VERSION:
        raise StencilError(f"This {kind} has format version {header['version']}, which no release wrote. Fit it again.")
    if header["version"] == 3:
        header["method"] = formats.METHODS_OF_VERSION_3[header["config"]["preset"]]
    return header, arrays
