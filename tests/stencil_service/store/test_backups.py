import subprocess
import tarfile
from contextlib import closing

import pytest
from sqlalchemy import select, update

from stencil_service.errors import UnavailableError
from stencil_service.jobs.ending import delete_job
from stencil_service.scheduler.cleanup import cleanups_paused, run_cleanups
from stencil_service.settings import Settings
from stencil_service.store.backups import back_up, restore
from stencil_service.store.graphs import load_graph
from stencil_service.store.migrate import migrate
from stencil_service.store.models import Cleanup, Job
from stencil_service.store.store import Store
from tests.released.serving import ARCHIVES
from tests.services import ENDLESS, STENCIL, Deployment, LocalService, environment, refusal, small_job


def run(*arguments, **settings):
    return subprocess.check_output([STENCIL, *map(str, arguments)], env=environment(settings), text=True)


@pytest.fixture
def released(tmp_path):
    """A store that holds every kind of thing."""
    with tarfile.open(ARCHIVES / "release-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    with closing(Store(Settings(data_dir=tmp_path / "released/data"))) as store:
        migrate(store.database)
        yield store


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_one_machine_moves_up_to_a_running_deployment_and_back(tmp_path, postgres, redis, object_store):
    def answers(service):
        paths = "/neighbors/n1", "/classify/p0", "/explain?source=n1&target=p0", "/nodes?q=p1", "/names"
        replies = [service.get(path).raise_for_status().json() for path in paths]
        replies[0] = [other["node"] for other in replies[0]["neighbors"]]
        return replies, service.export(job_id), service.export(job_id, type="author"), service.job(job_id)

    with LocalService(tmp_path) as local:
        first = local.train(small_job(name="papers"))
        nodes = {"paper": {"ids": ["n1"], "features": [[1] * 32]}}
        edges = [{"source_type": "paper", "target_type": "author", "source": ["n1"], "target": ["Author 1"]}]
        grown = local.post(f"/jobs/{first}/extend", json={"graph": {"nodes": nodes, "edges": edges}}).json()["id"]
        local.until_ended(grown)
        edited = {"paper": {"ids": ["p1"], "features": [[0.5] * 32]}}
        job_id = local.post(f"/jobs/{grown}/update", json={"graph": {"nodes": edited}}).json()["id"]
        local.until_ended(job_id)
        local.until_ready(job_id)
        local.put("/names/default", json={"job": job_id}).raise_for_status()
        for earlier in first, grown:
            local.delete(f"/jobs/{earlier}").raise_for_status()
        local.until_training(unfinished := local.submit(small_job(**ENDLESS)))
        before = answers(local)
        assert "Jobs: 2" in run("backup", tmp_path / "one", **local.settings)
    (home := tmp_path / "deployed").mkdir()
    with Deployment(home, postgres, redis, object_store.new_bucket(), hnsw_min_rows=50) as deployed:
        run("restore", tmp_path / "one", **deployed.settings)
        assert answers(deployed) == before
        assert deployed.until_training(unfinished)["attempts"] == 2
        deployed.delete(f"/jobs/{unfinished}")
        later = deployed.train({"start_from": "papers"})
        assert [job["id"] for job in deployed.get("/jobs").json()["jobs"]] == [later, job_id]
        assert "already holds" in refusal("restore", tmp_path / "one", **deployed.settings)
        run("backup", tmp_path / "two", **deployed.settings)
    with LocalService(home, data_dir=tmp_path / "two") as again:
        assert answers(again) == before


def test_jobs_that_are_deleted_during_a_backup_come_back_whole(released, tmp_path, monkeypatch):
    jobs = back_up(released, tmp_path / "quiet")
    keys = released.artifacts.keys

    def delete_everything_first(folder):
        monkeypatch.undo()
        with released.database.write() as session:
            session.connection().exec_driver_sql("UPDATE names SET is_pinned = false")
            ids = session.scalars(select(Job.id)).all()
        for job_id in ids:
            delete_job(released, job_id)
        with released.database.write() as session:
            session.execute(update(Cleanup).where(Cleanup.owner_id != "").values(due=0))
        run_cleanups(released)
        return keys(folder)

    monkeypatch.setattr(released.artifacts, "keys", delete_everything_first)
    assert back_up(released, tmp_path / "busy") == jobs > 5
    for part in "vectors", "artifacts/jobs", "artifacts/graphs":
        assert files(tmp_path / "busy" / part) == files(tmp_path / "quiet" / part) != {}
    run_cleanups(released)
    assert released.artifacts.keys("jobs") == []

    kept, settings = files(tmp_path / "busy"), Settings(data_dir=tmp_path / "restored")
    assert restore(tmp_path / "busy", settings) == jobs
    assert files(tmp_path / "busy") == kept
    with closing(Store(settings)) as restored, restored.database.read() as session:
        succeeded = session.scalars(select(Job).where(Job.status == "succeeded"))
        assert all(load_graph(restored, job.graph_id).edge_count for job in succeeded)


def test_a_pause_that_ran_out_is_not_trusted(store):
    with (
        pytest.raises(UnavailableError, match="files may have been removed"),
        cleanups_paused(store),
        store.database.write() as session,
    ):
        session.execute(update(Cleanup).values(due=0))


def test_what_cannot_be_done_is_refused_and_changes_nothing(released, tmp_path):
    back_up(released, backup := tmp_path / "backup")
    source, target = released.settings.data_dir, tmp_path / "target"
    assert "exists already" in refusal("backup", backup, data_dir=source)
    assert "There is no database" in refusal("backup", tmp_path / "other", data_dir=target)
    assert "not a complete backup" in refusal("restore", source, data_dir=target)
    damaged = next(backup.glob("vectors/*"))
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"?")
    assert f"vectors/{damaged.name} is missing from the backup, or has" in refusal("restore", backup, data_dir=target)
    assert not target.exists()
