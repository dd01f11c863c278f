"""A service whose data folder is a small file system, which is really filled."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from tests.processes import Process, wait_for
from tests.services import ENDLESS, FILMS, FILMS_MAPPING, STENCIL, LocalService, few_labels, small_job

DISK_BYTES = 2**26
JOB = few_labels(small_job(name="papers")) | {"config": {"preset": "fast"}}
LABELS = {"labels": {f"p{number}": "ab"[number % 2] for number in range(8)}}
REMOVAL = {"remove": {"nodes": {"paper": ["p59"]}}}


@pytest.fixture
def small(tmp_path):
    """A tmpfs is mounted in a namespace that only the service joins, so it cannot outlive the test."""
    data = tmp_path / "data"
    data.mkdir()
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    mount = f"mount -t tmpfs -o size={DISK_BYTES} tmpfs {data} && echo mounted && exec sleep 900"
    holder = Process(["unshare", *as_root, "--mount", "sh", "-c", mount], tmp_path / "mount.log")
    try:
        wait_for(holder.output)
        if "mounted\n" not in holder.output():
            pytest.skip(f"No tmpfs can be mounted: {holder.output()}")
        as_user = "--user --preserve-credentials" if as_root else ""
        command = tmp_path / "stencil"
        command.write_text(f'#!/bin/sh\nexec nsenter --target {holder.popen.pid} {as_user} --mount {STENCIL} "$@"\n')
        command.chmod(0o755)
        with LocalService(tmp_path, command, device="cpu") as service:
            service.disk = Path(f"/proc/{holder.popen.pid}/root{data}")
            yield service
    finally:
        holder.kill()


def fill(disk, leaving=0):
    with (disk / "filler").open("ab", buffering=0) as file, pytest.raises(OSError, match="No space") as raised:
        file.writelines(bytes(2**16) for _ in range(DISK_BYTES // 2**16))
    assert raised.value.errno == errno.ENOSPC
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - leaving)


def stored(service):
    return service.get("/jobs").json()["total"], service.get("/graphs").json()["total"]


def says_full(reply):
    return reply.status_code == 503 and "is full" in reply.json()["detail"]


@pytest.mark.mounts
def test_a_full_disk_refuses_writes_with_the_cause_loses_nothing_and_can_be_cleared(small):
    kept = small.train(JOB)
    small.put(f"/jobs/{kept}/labels/kind", json=LABELS).raise_for_status()
    wide = {"ids": list(range(2000)), "features": [[row % 7] * 1500 for row in range(2000)]}
    edges = [{"source_type": "a", "target_type": "b", "source": [0], "target": [0]}]
    bulky = small.post("/graphs", json={"nodes": {"a": wide}, "edges": edges}).raise_for_status().json()["id"]
    spare = small.train(JOB | {"name": None})
    vectors = small.export(kept)

    # An upload may be what fills it, while it is spooled or while it is stored.
    fill(small.disk, leaving=2**22)
    before = stored(small)
    assert says_full(small.post("/jobs", content=json.dumps(JOB) + " " * 2**23))
    large_table = {"files": ("films.csv", FILMS + b"\n" * 2**23)}
    reply = small.post("/graphs", data={"mapping": FILMS_MAPPING}, files=large_table)
    assert (reply.status_code, "No space left" in reply.text) == (503, True)
    wait_for(lambda: not list(small.disk.glob("artifacts/graphs/*/upload-*")))
    assert stored(small) == before

    fill(small.disk)
    replies = [
        small.post("/jobs", json=JOB),
        small.post("/graphs", json=JOB["graph"]),
        small.post("/graphs", data={"mapping": FILMS_MAPPING}, files={"files": ("films.csv", FILMS)}),
        small.post("/jobs/papers/update", json=REMOVAL),
        small.post(f"/jobs/{kept}/extend", json={"graph": {}}),
        small.put(f"/jobs/{kept}/labels/other", json=LABELS),
        small.client.patch(f"/jobs/{kept}/labels/kind", json={"labels": {"p9": "a"}}),
        small.post(f"/jobs/{kept}/clusters"),
        small.put("/names/papers", json={"job": kept}),
    ]
    assert [reply.text for reply in replies if not says_full(reply)] == []
    assert stored(small) == before
    assert small.post("/neighbors", json={"job": kept, "nodes": ["p0"]}).status_code == 200

    # It starts on a full disk too, and deleting gives the space back.
    small.process.kill()
    fill(small.disk)
    small.start()
    assert [small.delete(path).status_code for path in (f"/jobs/{spare}", f"/graphs/{bulky}")] == [204, 204]
    wait_for(lambda: shutil.disk_usage(small.disk).free > 2**22, seconds=60)
    wait_for(lambda: not (small.disk / "artifacts" / "jobs" / spare).exists(), seconds=60)
    assert small.export(kept) == vectors
    assert small.get(f"/jobs/{kept}/labels/kind").json()["classes"] == {"a": 4, "b": 4}

    # A job that was accepted before the disk filled waits for room.
    endless = small.submit(small_job(**ENDLESS))
    small.until_training(endless)
    queued = small.submit(JOB)
    fill(small.disk)
    assert small.post(f"/jobs/{endless}/cancel").status_code == 200
    wait_for(lambda: f"job={endless} attempt=1 ended" in small.process.output())
    progress = small.job(queued)["progress"]
    assert progress["waiting_for"] == "room on the disk"
    (small.disk / "filler").unlink()
    assert small.until_ended(queued)["status"] == "succeeded"
