"""The ids, names and labels of a segment's nodes, stored in blocks, since a row for each takes longer than the fit."""

import math
import re
import sys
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
from stencil_service.cache import Cache
from stencil_service.store.models import NodeBlock, Segment
from stencil_service.store.results.vectors.base import deleted

# These are part of the stored format, as the hash and `fold` are.
BLOCK_NODES = 32
EDGE = "\x1f"
SEPARATOR = "\xa0"  # which folding turns into a space, so that no text holds one
_MARKS = re.compile("['\u2019\u0300-\u036f]")
_STROKED = str.maketrans("\u00f8\u0142\u0111\u0131", "oldi")

BLOCKS_AT_ONCE = 2000
_BLOCKS_A_QUERY = 100  # reading so many more takes as long as one more query
_MOST_BLOCKS_HELD = 2**15  # a million nodes'


class NodeRow(NamedTuple):
    position: int
    id: str
    name: str | None
    label: Label


def block_count(segment: Segment) -> int:
    return math.ceil(segment.count / BLOCK_NODES)


def table_batches(segment: Segment, nodes: Nodes) -> Iterator[dict[str, Sequence[Any]]]:
    """The columns of `NodeBlock`, for some blocks at a time."""
    count = block_count(segment)
    hashes = np.fromiter(map(zlib.crc32, map(str.encode, nodes.ids)), np.uint32, len(nodes))
    buckets = hashes % max(1, count)
    # The nodes of bucket `b` are `by_bucket[bucket_starts[b] : bucket_starts[b + 1]]`.
    by_bucket = np.argsort(buckets)
    bucket_starts = np.append(0, np.bincount(buckets, minlength=count).cumsum())
    columns: list[Any] = [nodes.ids, nodes.names, nodes.labels]  # the last two may be None

    for first in range(0, count, BLOCKS_AT_ONCE):
        stop = min(first + BLOCKS_AT_ONCE, count)
        blocks = range(first, stop)

        in_order = _sliced(columns, first * BLOCK_NODES, stop * BLOCK_NODES)
        block_bounds = range(0, len(blocks) * BLOCK_NODES + 1, BLOCK_NODES)
        texts = _search_texts(ids=in_order[0], names=in_order[1])

        positions = by_bucket[bucket_starts[first] : bucket_starts[stop]]
        hashed = [take(column, positions)[:] if column else column for column in columns]
        bucket_bounds = bucket_starts[first : stop + 1] - bucket_starts[first]

        yield {
            "segment_id": [segment.id] * len(blocks),
            "block": blocks,
            "by_position": _as_json_blocks(in_order, block_bounds),
            "by_hash": _as_json_blocks([positions.tolist(), *hashed], bucket_bounds.tolist()),
            "search_text": [SEPARATOR.join(texts[start:end]) for start, end in pairwise(block_bounds)],
        }


def _search_texts(ids: Sequence[str], names: Sequence[str | None] | None) -> list[str]:
    pairs = zip(ids, names or repeat(None), strict=False)
    texts = [f"{EDGE}{node}{EDGE}{name or ''}{EDGE}" for node, name in pairs]
    # They are folded as one text, which is much faster. No id or name holds a NUL.
    return fold("\0".join(texts)).split("\0")


def nodes_by_id(
    session: Session, segment: Segment, ids: Collection[str], cache: Cache | None = None
) -> dict[str, NodeRow]:
    """Those of the nodes that exist."""
    if not segment.count:
        return {}
    buckets = {node: _bucket_of(node, segment) for node in ids}
    stored = dict(_read(session, "by_hash", segment, set(buckets.values()), cache))
    found = {}
    for node, bucket in buckets.items():
        positions, *columns = stored[bucket]
        bucket_ids = columns[0]
        if node in bucket_ids:
            place = bucket_ids.index(node)
            found[node] = _row(positions[place], columns, place)
    return found


def nodes_by_position(
    session: Session, segment: Segment, positions: set[int], cache: Cache | None = None
) -> dict[int, NodeRow]:
    stored = dict(_read(session, "by_position", segment, {position // BLOCK_NODES for position in positions}, cache))
    return {at: _row(at, stored[at // BLOCK_NODES], at % BLOCK_NODES) for at in positions}


def ids_at(session: Session, segment: Segment, positions: list[int]) -> list[str]:
    stored = dict(_read(session, "by_position", segment, {position // BLOCK_NODES for position in positions}))
    return [stored[position // BLOCK_NODES][0][position % BLOCK_NODES] for position in positions]


def erase_nodes(session: Session, segment: Segment, positions: list[int]) -> None:
    """They keep their places, with an empty id."""
    for node in nodes_by_position(session, segment, set(positions)).values():
        if node.id:  # or else it is erased already
            _blank_in_block(session, segment, node)
            _remove_from_bucket(session, segment, node)


def _blank_in_block(session: Session, segment: Segment, node: NodeRow) -> None:
    number, place = divmod(node.position, BLOCK_NODES)
    block = session.get_one(NodeBlock, (segment.id, number))
    ids, names, labels = orjson.loads(block.by_position)
    ids[place] = ""
    if names:
        names[place] = None
    if labels:
        labels[place] = None
    block.by_position = orjson.dumps([ids, names, labels]).decode()
    texts = block.search_text.split(SEPARATOR)
    texts[place] = ""
    block.search_text = SEPARATOR.join(texts)


def _remove_from_bucket(session: Session, segment: Segment, node: NodeRow) -> None:
    bucket = session.get_one(NodeBlock, (segment.id, _bucket_of(node.id, segment)))
    columns = orjson.loads(bucket.by_hash)
    place = columns[0].index(node.position)
    for column in columns:
        if column:
            del column[place]
    bucket.by_hash = orjson.dumps(columns).decode()


def _bucket_of(node_id: str, segment: Segment) -> int:
    return zlib.crc32(node_id.encode()) % block_count(segment)


def _sliced(columns: list[Any], start: int, stop: int) -> list[Any]:
    return [column[start:stop] if column else column for column in columns]


def _as_json_blocks(columns: list[Any], bounds: Sequence[int]) -> list[str]:
    return [orjson.dumps(_sliced(columns, start, stop)).decode() for start, stop in pairwise(bounds)]


def _row(position: int, columns: list[Any], place: int) -> NodeRow:
    ids, names, labels = columns
    return NodeRow(position, ids[place], names and names[place], labels and labels[place])


def _read(
    session: Session, column: str, segment: Segment, blocks: Collection[int], cache: Cache | None = None
) -> Iterator[tuple[int, list[Any]]]:
    """With a cache, all the blocks of a segment that is often asked about are held in it, still as text."""
    count = block_count(segment)

    def load_all() -> tuple[dict[int, str], int]:
        texts = dict(_texts(session, column, segment, range(count)))
        return texts, sum(map(sys.getsizeof, texts.values()))

    held = None
    if cache and count <= _MOST_BLOCKS_HELD:
        held = cache.get_if_frequent((column, segment.id, segment.erased), 1 + count // _BLOCKS_A_QUERY, load_all)
    texts = ((block, held[block]) for block in blocks) if held else _texts(session, column, segment, blocks)
    return ((block, orjson.loads(text)) for block, text in texts)


def _texts(session: Session, column: str, segment: Segment, blocks: Collection[int]) -> Iterator[tuple[int, str]]:
    """The query is plain text, since SQLAlchemy takes longer to expand a list than the database does to answer."""
    query = f"SELECT block, {column} FROM node_blocks WHERE segment_id = {segment.id:d}"
    numbers = [f"{block:d}" for block in blocks]
    for start in range(0, len(numbers), BLOCKS_AT_ONCE):
        batch = numbers[start : start + BLOCKS_AT_ONCE]
        found = session.connection().exec_driver_sql(f"{query} AND block IN ({', '.join(batch)})").all()
        if len(found) < len(batch):
            raise deleted(segment)
        yield from ((block, text) for block, text in found)


def fold(text: str) -> str:
    """Without case, accents and apostrophes. It is done here, since SQLite folds the case of ASCII alone."""
    if text.isascii():
        return text.lower().replace("'", "")
    plain = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_STROKED)
    return unicodedata.normalize("NFKC", plain)
