"""Streams vectors in each export format, holding one span of them in memory at a time."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from app.exports.rows import LINE_END, csv_lines, csv_text, inert
from stencil_core.linalg.blocks import row_blocks
from stencil_service.store.results.collections import Collection
from stencil_service.store.results.vectors.base import Vectors

PARQUET = "application/vnd.apache.parquet"

_PADDED_AT_ONCE = 2**20


class _Outflow(io.RawIOBase):
    """A file whose writes are handed on to the response."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, piece: Any) -> int:
        self._pieces.append(bytes(piece))
        return len(self._pieces[-1])

    def drain(self) -> bytes:
        pieces = self._pieces
        self._pieces = []
        return b"".join(pieces)


def stream_jsonl(collection: Collection) -> Iterator[bytes]:
    node_type = json.dumps(collection.node_type)
    for ids, vectors in batches(collection):
        yield "".join(
            f'{{"node":{json.dumps(node)},"type":{node_type},"vector":[{numbers}]}}\n'
            for node, numbers in zip(ids, _as_text(vectors), strict=True)
        ).encode()


def stream_csv(collection: Collection, *, exact: bool) -> Iterator[bytes]:
    yield csv_text([["node", "type", *(f"v{column}" for column in range(collection.dimensions))]])
    node_type = collection.node_type if exact else inert(collection.node_type)
    for ids, vectors in batches(collection):
        # Numbers need no quoting, and the CSV writer would take longer over them than it takes to spell them.
        starts = csv_lines([node if exact else inert(node), node_type] for node in ids)
        lines = (f"{start},{numbers}{LINE_END}" for start, numbers in zip(starts, _as_text(vectors), strict=True))
        yield "".join(lines).encode()


def stream_parquet(collection: Collection) -> Iterator[bytes]:
    schema = pa.schema(
        {"node": pa.string(), "type": pa.string(), "vector": pa.list_(pa.float32(), collection.dimensions)}
    )

    def table(ids: list[str], vectors: Vectors) -> pa.Table:
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), collection.dimensions)
        return pa.table([ids, [collection.node_type] * len(ids), column], schema=schema)

    return parquet_bytes(schema, (table(*batch) for batch in batches(collection)))


def parquet_bytes(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[bytes]:
    outflow = _Outflow()
    with pq.ParquetWriter(outflow, schema, use_dictionary=["type", "basis"]) as writer:
        for table in tables:
            writer.write_table(table)
            yield outflow.drain()
    yield outflow.drain()


def stream_npz(collection: Collection) -> Iterator[bytes]:
    """NumPy pads every id to the longest, so the ids are deflated, and are padded a few at a time."""
    longest = max(len(node) for span in collection.spans() for node in collection.stream_ids(span))
    text_type = f"<U{longest}"
    at_once = max(1, _PADDED_AT_ONCE // longest)
    spans_of_ids = map(collection.stream_ids, collection.spans())
    nodes = (np.array(ids[block], dtype=text_type) for ids in spans_of_ids for block in row_blocks(len(ids), at_once))
    vectors = (collection.stream_vectors(span) for span in collection.spans())
    members: list[tuple[str, str, tuple[int, ...], Iterator[Any]]] = [
        ("nodes", text_type, (collection.count,), nodes),
        ("vectors", "<f4", (collection.count, collection.dimensions), vectors),
    ]
    outflow = _Outflow()
    with zipfile.ZipFile(outflow, "w") as archive:
        for name, dtype, shape, parts in members:
            archive.compression = zipfile.ZIP_DEFLATED if name == "nodes" else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, {"descr": dtype, "fortran_order": False, "shape": shape})
                for part in parts:
                    member.write(part.astype(dtype).tobytes())
                    yield outflow.drain()
    yield outflow.drain()


def batches(collection: Collection) -> Iterator[tuple[list[str], Vectors]]:
    return ((collection.stream_ids(span), collection.stream_vectors(span)) for span in collection.spans())


def _as_text(vectors: Vectors) -> list[str]:
    """Each row's numbers joined by commas, with the digits that give back the stored value exactly."""
    return orjson.dumps(vectors.astype(np.float64), option=orjson.OPT_SERIALIZE_NUMPY).decode()[2:-2].split("],[")
