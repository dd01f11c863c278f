import subprocess

import pytest

from stencil_service.store.jobs import TRIAL_NAME
from tests.processes import free_port
from tests.services import ENDLESS, STENCIL, LocalService, environment, small_job


def doctor(*options, **settings):
    ended = subprocess.run([STENCIL, "doctor", *options], env=environment(settings), capture_output=True, text=True)
    findings = {
        part: (status, detail) for status, part, detail in (line.split(None, 2) for line in ended.stdout.splitlines())
    }
    assert ended.returncode == any(status != "ok" for status, _ in findings.values()), ended.stderr
    return findings


@pytest.mark.long("sqlite")
def test_a_sound_service_passes_and_is_left_as_it_was(service):
    before = service.settled_contents()
    findings = doctor(**service.settings)
    assert [status for status, _ in findings.values()] == ["ok"] * 7
    assert findings["workers"][1].startswith("1 on ")
    assert service.settled_contents() == before


def test_each_failure_says_what_to_do(tmp_path, postgres):
    (tmp_path / "file").touch()
    findings = doctor(
        database_url=f"postgresql://stencil:secret@127.0.0.1:{free_port()}/stencil",
        broker_url=f"redis://:secret@127.0.0.1:{free_port()}/0",
        artifacts_url=tmp_path / "file",
    )
    failed = {part: detail for part, (status, detail) in findings.items() if status == "failed"}
    assert list(failed) == ["database", "broker", "artifacts"]
    assert all(mend in str(failed) for mend in ("STENCIL_DATABASE_URL", "refused", "STENCIL_BROKER_URL", "has room"))
    assert "secret" not in str(findings)

    settings = {"database_url": postgres.new_database(), "artifacts_url": tmp_path / "artifacts"}
    assert "stencil migrate" in doctor(**settings)["schema"][1]
    subprocess.run([STENCIL, "migrate"], env=environment(settings), check=True)
    assert "Start the API" in doctor(**settings)["workers"][1]


@pytest.mark.long
def test_its_job_never_answers_in_a_users_place(tmp_path):
    with LocalService(tmp_path) as service:
        own = service.train(small_job(name="own"))
        service.train(small_job(name=TRIAL_NAME))
        assert service.get("/neighbors/p0").json()["job"] == own
        service.until_training(service.submit(small_job(name="own", **ENDLESS)))
        assert "still queued" in doctor("--timeout", "0", **service.settings)["job"][1]
        assert service.get("/jobs").json()["total"] == 3
