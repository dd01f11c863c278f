"""64-bit hashes of whole columns. Stored events are known by them, so no result here may ever change."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stencil_tables.columns import TEXT, flags

Hashes: TypeAlias = NDArray[np.uint64]
"""0 stands for an empty cell."""

_WORD_BYTES = 8
_MASKS_BY_LENGTH = np.array([2 ** (8 * length) - 1 for length in range(_WORD_BYTES + 1)], dtype=np.uint64)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def mixed(values: Hashes) -> Hashes:
    """SplitMix64's last step, in which each bit that goes in changes half of those that come out. It keeps 0."""
    result = values ^ (values >> np.uint64(30))
    result *= np.uint64(0xBF58476D1CE4E5B9)
    result ^= result >> np.uint64(27)
    result *= np.uint64(0x94D049BB133111EB)
    result ^= result >> np.uint64(31)
    return result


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
    hashes = mixed(lengths.astype(np.uint64) + _GOLDEN_RATIO)
    unfinished = np.arange(len(texts))
    for start in range(0, lengths.max(), _WORD_BYTES):
        unfinished = unfinished[lengths[unfinished] > start]
        masks = _MASKS_BY_LENGTH[np.minimum(lengths[unfinished] - start, _WORD_BYTES)]
        words = word_at[offsets[unfinished] + start] & masks
        hashes[unfinished] = mixed(hashes[unfinished] ^ words)
    hashes[flags(texts.is_null())] = 0
    return hashes


def hash_numbers(numbers: NDArray[np.float64]) -> Hashes:
    unsigned_zeros = numbers + 0.0
    hashes = mixed(unsigned_zeros.view(np.uint64) + _GOLDEN_RATIO)
    hashes[np.isnan(numbers)] = 0
    return hashes


def in_role(hashes: Hashes, role: str) -> Hashes:
    """Differs by role, so that a sum over a row's values tells which stood where. An empty cell adds nothing."""
    odd_factor = hash_texts(pa.array([role], TEXT)) | np.uint64(1)
    return mixed(hashes * odd_factor)
