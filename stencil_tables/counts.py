"""What became of a table's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import quote

# The counts that a user should hear of. `s` makes a plural.
_SENTENCES = {
    "rows_above_header": "skipped {count} row{s} above the header",
    "rows_of_units": "skipped {count} row{s} of units under the header",
    "subtotals": "skipped {count} subtotal{s}",
    "rows_below_table": "skipped {count} row{s} of totals or notes below the table",
    "repeated_headers": "skipped {count} repeat{s} of the header",
    "rows_without_id": "skipped {count} row{s} with an empty id",
    "rows_without_weight": "skipped {count} row{s} with no weight",
    "rows_without_time": "{count} row{s} with no time will count as the oldest",
    "labels_without_time": "left out {count} label{s} with no time",
    "zero_weights": "left out {count} edge{s} of weight 0",
    "negative_weights": "left out {count} edge{s} with a negative weight, such as dislikes or returns",
    "undone_edges": "its rows leave {count} pair{s} at a weight of 0 or less, as a dislike or a return does",
    "respelled_labels": "merged {count} spelling{s} in {about} with a matching class, such as the same in capitals",
    "respelled_ids": "merged {count} spelling{s} of {about} with a matching one, such as the same in capitals",
    "gap_words": "took {count} value{s} of {about} for nothing; 'missing' sets the words for that",
    "rows_without_match": "{count} row{s} found nothing to join",
    "repeated_ids": "merged {count} row{s} into earlier rows with the same id",
    "repeated_edges": "merged {count} repeated edge{s}",
    "cleaned_names": "replaced control characters in {count} name{s}",
    "conflicts": "ignored {count} value{s} of {about} in conflict with an earlier row for the same id",
    "surplus_literals": "ignored {count} value{s} of {about} beyond a node's first, since it holds one",
    "unlisted_nodes": "added {count} node{s} of {about} that no table of that type lists",
    "unseen_values": "ignored {count} value{s} of {about} that the fitted transforms do not know",
}


class Tally:
    def __init__(self, file: str, **described: str) -> None:
        self.counts: dict[str, Any] = {"file": file, **described, "rows": 0, "edges": 0}
        self._first_rows: dict[tuple[str, str | None], int | None] = {}
        self._remarks: list[str] = []

    def add(self, key: str, count: int, about: str | None = None, first_row: int | None = None) -> None:
        """Count under `key`, or under `about` (a column or a type) within it."""
        if count:
            counts, name = (self.counts, key) if about is None else (self.counts.setdefault(key, {}), about)
            counts[name] = counts.get(name, 0) + int(count)
            self._first_rows.setdefault((key, about), first_row)

    def add_rows(self, key: str, rows: NDArray[np.int64], about: str | None = None) -> None:
        self.add(key, len(rows), about, int(rows.min()) if len(rows) else None)

    def remark(self, text: str) -> None:
        self._remarks.append(text)

    def warnings(self) -> list[str]:
        texts = []
        for (key, about), row in self._first_rows.items():
            if key in _SENTENCES:
                count = self.counts[key] if about is None else self.counts[key][about]
                text = _SENTENCES[key].format(count=f"{count:,}", s="s" if count > 1 else "", about=quote(about))
                if row:
                    text += f" (first at row {row})" if count > 1 else f" (at row {row})"
                texts.append(text)
        return [f"{quote(self.counts['file'])}: {text}." for text in [*texts, *self._remarks]]
