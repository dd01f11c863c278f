"""What every vector store does."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from stencil_core.analysis.search import Match, Rows
from stencil_service.errors import NotFoundError
from stencil_service.store.models import Segment

Vectors: TypeAlias = NDArray[np.float32]
Classes: TypeAlias = Sequence[int] | None

NO_CLASS = -1
LEAST_RECALL = 0.995
WIDEST_INDEXED = 2000  # pgvector's limit; and product codes for more would take minutes to train


class IndexReport(NamedTuple):
    recall: float
    is_served: bool


def deleted(segment: Segment) -> NotFoundError:
    return NotFoundError(f"Job {segment.job_id} was deleted while it was being read.")


class VectorStore(Protocol):
    """Unit vectors and their class numbers, by position in a segment. Reading a dropped one is `NotFoundError`."""

    fewest_indexed: int
    most_scored: int
    """So many rows are scored one by one in about the time of a search through the index."""
    deepest: int
    """The most neighbours that an index gives."""

    def create(self, session: Session, segment: Segment) -> None:
        """Make room, in the transaction that adds the segment, so that no vectors lack a row."""

    def fill(self, segment: Segment, vectors: Vectors, class_numbers: NDArray[np.int32]) -> None: ...

    def is_indexed(self, segment: Segment) -> bool:
        """Whether it is to have an index. Until `index` has ended, searches are exact."""

    def index(self, segment: Segment) -> IndexReport:
        """One with a recall below `LEAST_RECALL` is never served. Safe to repeat."""

    def read(self, session: Session, segment: Segment, positions: Sequence[int]) -> Vectors: ...

    def read_all(self, session: Session, segment: Segment) -> tuple[Vectors, NDArray[np.int32]]:
        """What `fill` was given."""

    def classes_in_use(self, session: Session, segment: Segment, without: Rows) -> list[int]:
        """The class numbers that some row has, other than these rows."""

    def nearest(
        self, session: Session, segment: Segment, queries: Vectors, k: int, classes: Classes = None
    ) -> list[list[Match]]:
        """For each query, the `k` closest by cosine, best first. `classes` keeps only those class numbers."""

    def nearest_among(
        self, session: Session, segment: Segment, queries: Vectors, k: int, classes: Classes, rows: Rows
    ) -> list[list[Match]]:
        """As `nearest`, exactly, among these rising rows."""

    def erase(self, segment: Segment, rows: Rows) -> None:
        """Set them to zero. An index that holds them is dropped or brought up to date."""

    def drop(self, segment: Segment) -> None: ...
