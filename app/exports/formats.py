"""Streams a segment in each export format, holding one span of it in memory at a time."""

import csv
import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from app.store.models import Segment
from app.store.nodes import ids_in
from app.store.segments import spans
from app.store.store import Store
from app.store.vectors.base import Vectors

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # and their full-width forms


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
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def stream_jsonl(store: Store, segment: Segment) -> Iterator[bytes]:
    node_type = json.dumps(segment.node_type)
    for ids, vectors in _batches(store, segment):
        yield "".join(
            f'{{"node":{json.dumps(node)},"type":{node_type},"vector":[{numbers}]}}\n'
            for node, numbers in zip(ids, _as_text(vectors), strict=True)
        ).encode()


def stream_csv(store: Store, segment: Segment, *, exact: bool) -> Iterator[bytes]:
    def cell(text: str) -> str:
        is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS)
        return f"'{text}" if is_formula and not exact else text

    yield ",".join(["node", "type", *(f"v{column}" for column in range(segment.dimensions))]).encode() + b"\r\n"
    for ids, vectors in _batches(store, segment):
        text = io.StringIO()
        csv.writer(text).writerows(
            [cell(node), cell(segment.node_type), *numbers.split(",")]
            for node, numbers in zip(ids, _as_text(vectors), strict=True)
        )
        yield text.getvalue().encode()


def stream_parquet(store: Store, segment: Segment) -> Iterator[bytes]:
    schema = pa.schema({"node": pa.string(), "type": pa.string(), "vector": pa.list_(pa.float32(), segment.dimensions)})
    outflow = _Outflow()
    with pq.ParquetWriter(outflow, schema, use_dictionary=["type"]) as writer:
        for ids, vectors in _batches(store, segment):
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), segment.dimensions)
            writer.write_table(pa.table([ids, [segment.node_type] * len(ids), column], schema=schema))
            yield outflow.drain()
    yield outflow.drain()


def stream_npz(store: Store, segment: Segment) -> Iterator[bytes]:
    text_type = f"<U{max(len(node) for span in spans(segment) for node in _ids(store, segment, span))}"
    nodes = (np.array(_ids(store, segment, span), dtype=text_type) for span in spans(segment))
    vectors = (_vectors(store, segment, span) for span in spans(segment))
    members: list[tuple[str, str, tuple[int, ...], Iterator[Any]]] = [
        ("nodes", text_type, (segment.count,), nodes),
        ("vectors", "<f4", (segment.count, segment.dimensions), vectors),
    ]
    outflow = _Outflow()
    with zipfile.ZipFile(outflow, "w") as archive:
        for name, dtype, shape, parts in members:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, {"descr": dtype, "fortran_order": False, "shape": shape})
                for part in parts:
                    member.write(part.astype(dtype).tobytes())
                    yield outflow.drain()
    yield outflow.drain()


def _batches(store: Store, segment: Segment) -> Iterator[tuple[list[str], Vectors]]:
    return ((_ids(store, segment, span), _vectors(store, segment, span)) for span in spans(segment))


def _ids(store: Store, segment: Segment, span: range) -> list[str]:
    with store.database.read() as session:  # one for each span, so that a slow download holds no connection
        return ids_in(session, segment, span)


def _vectors(store: Store, segment: Segment, span: range) -> Vectors:
    with store.database.read() as session:
        return store.vectors.read(session, segment, span)


def _as_text(vectors: Vectors) -> list[str]:
    """Each row's numbers joined by commas, with the digits that give back the stored value exactly."""
    return orjson.dumps(vectors.astype(np.float64), option=orjson.OPT_SERIALIZE_NUMPY).decode()[2:-2].split("],[")
