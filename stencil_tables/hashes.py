"""64-bit hashes of columns of text. Stored events are known by them, so no result here may ever change."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stencil_core.linalg.hashing import GOLDEN_RATIO, Hashes, mixed
from stencil_tables.columns import TEXT, flags

_WORD_BYTES = 8
_MASKS_BY_LENGTH = np.array([2 ** (8 * length) - 1 for length in range(_WORD_BYTES + 1)], dtype=np.uint64)


def hash_texts(texts: pa.Array) -> Hashes:
    """Takes in eight bytes of every text at a time."""
    if not len(texts):
        return np.empty(0, dtype=np.uint64)
    filled = texts.cast(TEXT).fill_null("")
    _, offset_buffer, byte_buffer = filled.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, count=filled.offset + len(filled) + 1)[filled.offset :]
    padded = np.zeros(offsets[-1] + _WORD_BYTES, dtype=np.uint8)
    padded[: offsets[-1]] = np.frombuffer(byte_buffer or b"", np.uint8, count=offsets[-1])
    word_at: NDArray[Any] = np.ndarray(offsets[-1] + 1, dtype="<u8", buffer=padded, strides=(1,))

    lengths = np.diff(offsets)
    hashes = mixed(lengths.astype(np.uint64) + GOLDEN_RATIO)
    unfinished = np.arange(len(texts))
    for start in range(0, lengths.max(), _WORD_BYTES):
        unfinished = unfinished[lengths[unfinished] > start]
        masks = _MASKS_BY_LENGTH[np.minimum(lengths[unfinished] - start, _WORD_BYTES)]
        words = word_at[offsets[unfinished] + start] & masks
        hashes[unfinished] = mixed(hashes[unfinished] ^ words)
    hashes[flags(texts.is_null())] = 0
    return hashes


def in_role(hashes: Hashes, role: str) -> Hashes:
    """Differs by role, so that a sum over a row's values tells which stood where. An empty cell adds nothing."""
    odd_factor = hash_texts(pa.array([role], TEXT)) | np.uint64(1)
    return mixed(hashes * odd_factor)
