"""The ids, names and labels of a segment's nodes, stored in blocks, since a row for each takes longer than the fit."""

import re
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy.orm import Session

from stencil_core.graph.columns import take
from stencil_core.graph.labels import Label
from stencil_core.graph.nodes import Nodes
from stencil_service.store.models import NodeBlock, Segment
from stencil_service.store.results.vectors.base import deleted

# These are part of the stored format, as the hash and `fold` are.
BLOCK_NODES = 32
EDGE = "\x1f"
SEPARATOR = "\xa0"  # which folding turns into a space, so that no text holds one
_MARKS, _STROKED = re.compile("['\u2019\u0300-\u036f]"), str.maketrans("\u00f8\u0142\u0111\u0131", "oldi")

BLOCKS_AT_ONCE = 2000


class NodeRow(NamedTuple):
    position: int
    id: str
    name: str | None
    label: Label


def block_count(segment: Segment) -> int:
    return -(-segment.count // BLOCK_NODES)


def table_batches(segment: Segment, nodes: Nodes) -> Iterator[dict[str, Sequence[Any]]]:
    """The table's columns, for some blocks at a time."""
    count = block_count(segment)
    buckets = np.fromiter(map(zlib.crc32, map(str.encode, nodes.ids)), np.uint32, len(nodes)) % max(1, count)
    by_bucket, starts = np.argsort(buckets), np.append(0, np.bincount(buckets, minlength=count).cumsum())
    columns = nodes.ids, nodes.names, nodes.labels
    for first in range(0, count, BLOCKS_AT_ONCE):
        blocks = range(first, min(first + BLOCKS_AT_ONCE, count))
        ids, names, _ = in_order = [one and one[first * BLOCK_NODES : blocks.stop * BLOCK_NODES] for one in columns]
        bounds = range(0, len(blocks) * BLOCK_NODES + 1, BLOCK_NODES)
        rows = by_bucket[starts[first] : starts[blocks.stop]]
        hashed = [rows.tolist(), *(one and take(one, rows)[:] for one in columns)]
        pairs = zip(ids or (), names or repeat(None), strict=False)
        # No id or name holds a NUL.
        texts = fold("\0".join([f"{EDGE}{node}{EDGE}{name or ''}{EDGE}" for node, name in pairs])).split("\0")
        yield {
            "segment_id": [segment.id] * len(blocks),
            "block": blocks,
            "by_position": _encoded(in_order, bounds),
            "by_hash": _encoded(hashed, (starts[first : blocks.stop + 1] - starts[first]).tolist()),
            "search_text": [SEPARATOR.join(texts[start:stop]) for start, stop in pairwise(bounds)],
        }


def nodes_by_id(session: Session, segment: Segment, ids: Collection[str]) -> dict[str, NodeRow]:
    """Those of the nodes that exist."""
    buckets = {node: zlib.crc32(node.encode()) % block_count(segment) for node in ids if segment.count}
    stored, found = dict(_read(session, "by_hash", segment, set(buckets.values()))), {}
    for node, bucket in buckets.items():
        positions, *columns = stored[bucket]
        if node in columns[0]:
            found[node] = _row(positions[place := columns[0].index(node)], columns, place)
    return found


def nodes_by_position(session: Session, segment: Segment, positions: set[int]) -> dict[int, NodeRow]:
    stored = dict(_read(session, "by_position", segment, {position // BLOCK_NODES for position in positions}))
    return {at: _row(at, stored[at // BLOCK_NODES], at % BLOCK_NODES) for at in positions}


def ids_at(session: Session, segment: Segment, positions: list[int]) -> list[str]:
    stored = dict(_read(session, "by_position", segment, {position // BLOCK_NODES for position in positions}))
    return [stored[position // BLOCK_NODES][0][position % BLOCK_NODES] for position in positions]


def erase_nodes(session: Session, segment: Segment, positions: list[int]) -> None:
    """They keep their places, with an empty id."""
    rows = [row for row in nodes_by_position(session, segment, set(positions)).values() if row.id]
    for row in rows:
        block = session.get_one(NodeBlock, (segment.id, row.position // BLOCK_NODES))
        columns, texts = orjson.loads(block.by_position), block.search_text.split(SEPARATOR)
        blanks: list[tuple[Any, Any]] = [*zip(columns, ["", None, None], strict=True), (texts, "")]
        for column, blank in blanks:
            if column:
                column[row.position % BLOCK_NODES] = blank
        block.by_position, block.search_text = orjson.dumps(columns).decode(), SEPARATOR.join(texts)
        bucket = session.get_one(NodeBlock, (segment.id, zlib.crc32(row.id.encode()) % block_count(segment)))
        place = (hashed := orjson.loads(bucket.by_hash))[0].index(row.position)
        bucket.by_hash = orjson.dumps([one and one[:place] + one[place + 1 :] for one in hashed]).decode()


def _encoded(columns: list[Any], bounds: Sequence[int]) -> list[str]:
    return [orjson.dumps([one and one[start:stop] for one in columns]).decode() for start, stop in pairwise(bounds)]


def _row(position: int, columns: list[Any], place: int) -> NodeRow:
    ids, names, labels = columns
    return NodeRow(position, ids[place], names and names[place], labels and labels[place])


def _read(session: Session, column: str, segment: Segment, blocks: Collection[int]) -> Iterator[tuple[int, list[Any]]]:
    """As text, since SQLAlchemy takes longer to expand a list than the database does to answer."""
    listed, query = list(blocks), f"SELECT block, {column} FROM node_blocks WHERE segment_id = {segment.id:d}"
    for start in range(0, len(listed), BLOCKS_AT_ONCE):
        some = [f"{block:d}" for block in listed[start : start + BLOCKS_AT_ONCE]]
        if len(rows := session.connection().exec_driver_sql(f"{query} AND block IN ({', '.join(some)})").all()) < len(
            some
        ):
            raise deleted(segment)
        yield from ((block, orjson.loads(content)) for block, content in rows)


def fold(text: str) -> str:
    """Without case, accents and apostrophes. It is done here, since SQLite folds the case of ASCII alone."""
    if text.isascii():
        return text.lower().replace("'", "")
    plain = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_STROKED)
    return unicodedata.normalize("NFKC", plain)
