import pytest

from stencil_service.store.models import Ancestor, Segment
from stencil_service.store.results.merges import plan_merge


@pytest.mark.parametrize(
    ("counts", "new", "merged"),
    [([10], 10, 0), ([10, 1, 2], 1, 3), ([10, 9000, 2], 1, 2), ([10, 9000, 4000], 1000, 13_000), ([10, 9000], 1, 0)],
)
def test_a_large_segment_is_copied_only_for_one_of_its_size(store, queue, counts, new, merged):
    job_id = queue()
    with store.database.write() as session:
        for depth, count in enumerate(counts):
            session.add(Ancestor(job_id=job_id, depth=depth, ancestor_id=str(depth), attempt=1))
            session.add(Segment(job_id=str(depth), attempt=1, node_type="paper", count=count, dimensions=2, classes=[]))
        assert sum(counts[int(depth)] for depth in plan_merge(session, job_id, new).ancestor_ids) == merged
