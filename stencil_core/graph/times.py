"""The times of edges, as seconds since 1970 in UTC. NaN is a time that is not known."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import GraphError, quote
from stencil_core.graph.values import as_list, require_length
from stencil_core.linalg.sparse import entry_keys

Times: TypeAlias = NDArray[np.float64]

TIME_MEND = "Give seconds, or ISO 8601 text such as 2024-03-17 or 2024-03-17T10:17:00Z."
COMPACT_DATE = re.compile(r"^\s*([12]\d{3})(0[1-9]|1[0-2])([0-3]\d)\s*$")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?")


def read_times(value: Any, place: str, count: int) -> Times:
    if isinstance(value, np.ndarray) and value.dtype.kind == "M":
        value = (value - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    items = as_list(value, place)
    require_length(len(items), place, count, "source")
    times, items = np.empty(count), with_plain_dates(items)
    for index, item in enumerate(items):
        if (seconds := seconds_of(item)) is None:
            raise GraphError(f"{place}[{index}] is {quote(item)}, which is not a time. {TIME_MEND}")
        times[index] = seconds
    return times


def with_plain_dates(items: list[Any]) -> list[Any]:
    """Beside dates, the text 20240317 is one too, and not a count of seconds."""
    if all(_NUMBER.fullmatch(item.strip()) for item in items if isinstance(item, str)):
        return items
    return [COMPACT_DATE.sub(r"\1-\2-\3", item) if isinstance(item, str) else item for item in items]


def seconds_of(value: Any) -> float | None:
    """None if it is not a time. One with no zone is in UTC."""
    if value is None or value != value:  # pandas' NaT too
        return math.nan
    with suppress(ValueError, OverflowError):
        if isinstance(value, str):
            value = float(value) if _NUMBER.fullmatch(value := value.strip()) else datetime.fromisoformat(value)
        if isinstance(value, date):
            moment = value if isinstance(value, datetime) else datetime.combine(value, datetime.min.time())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
            return float(value)
    return None


def latest_times(matrix: Any, source: NDArray[Any], target: NDArray[Any], times: Times) -> Times:
    """For each entry of a CSR matrix with sorted indices, the latest of the given edges' times that falls on it."""
    keys, latest = entry_keys(matrix), np.full(matrix.nnz, np.nan)
    if matrix.nnz:
        wanted = source.astype(np.int64) * matrix.shape[1] + target
        places = np.searchsorted(keys, wanted).clip(max=matrix.nnz - 1)
        is_entry = keys[places] == wanted
        np.fmax.at(latest, places[is_entry], times[is_entry])
    return latest
