"""The nodes that a model stores rows for."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.columns import rows_of

_ERASED = "\x01{row}"


class FittedIds:
    """A row is retired when its node is removed or has changed much. A node of that id then counts as new."""

    def __init__(self, ids: Sequence[str], retired: NDArray[np.intp] | None = None) -> None:
        self.ids = ids
        self.retired = np.empty(0, dtype=np.intp) if retired is None else retired
        self._row_of: dict[str, int] = {}

    def rows(self, ids: Sequence[str]) -> NDArray[np.intp]:
        """Each node's row, or -1."""
        unseen = [node for node in ids if node not in self._row_of]
        self._row_of |= dict.fromkeys(unseen, -1) | rows_of(self.ids, unseen)
        rows = np.array([self._row_of[node] for node in ids], dtype=np.intp)
        return np.where(np.isin(rows, self.retired), -1, rows)

    def retire(self, rows: Iterable[int]) -> None:
        self.retired = np.union1d(self.retired, np.array([row for row in rows if row >= 0], dtype=np.intp))

    def erase(self, rows: NDArray[np.intp]) -> None:
        self.retire(rows)
        ids = list(self.ids)
        for row in rows.tolist():
            ids[row] = _ERASED.format(row=row)
        self.ids = ids
        self._row_of = {}
