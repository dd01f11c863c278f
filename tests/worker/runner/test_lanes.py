from sqlalchemy import select

from stencil_service.store.models import IndexBuild, Segment, StoredLabelSet, StoredPredictor


def test_an_index_gives_way_to_a_predictor_for_a_minute(service, papers):
    with service.store() as store, store.database.read() as session:
        index = session.scalars(select(IndexBuild).join(Segment).where(Segment.job_id == papers.id)).one()
        of_job = select(StoredPredictor).join(StoredLabelSet).where(StoredLabelSet.job_id == papers.id)
        predictor = session.scalars(of_job.where(StoredLabelSet.name == "graph")).one()
    waited = index.started_at - index.created_at
    assert index.started_at >= predictor.finished_at or waited.total_seconds() >= 60
