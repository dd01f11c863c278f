"""Forgetting from the command line, where no worker stays behind to finish it."""

import json
import shutil
import subprocess
from uuid import uuid4

import pytest

from tests.services import FILMS, FILMS_MAPPING, STENCIL, environment, few_labels, small_job

NODE = f"id{uuid4().hex}"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "films.csv").write_bytes(FILMS + f"{NODE},Mine,D1,A1|A2,tank w1,Drama\n".encode())
    (folder / "films.yaml").write_text(FILMS_MAPPING.replace("    label: genres\n", "").replace(', genres: "|"', ""))
    return folder, run(folder, "train", "films.yaml", "--preset", "fast")["id"]


@pytest.fixture
def trained(first_run, tmp_path):
    """The id of a job that has the node, in a copy of its data folder."""
    folder, job_id = first_run
    shutil.copytree(folder / "data", tmp_path / "data")
    return job_id


def run(folder, *arguments, **settings):
    command = [STENCIL, *arguments, "--json", "--data-dir", folder / "data"]
    ended = subprocess.run(command, cwd=folder, env=environment(settings), capture_output=True, text=True, timeout=300)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def files_with_node(folder):
    return [path.name for path in (folder / "data").rglob("*") if path.is_file() and NODE.encode() in path.read_bytes()]


@pytest.mark.long
def test_with_no_server_deleting_the_earlier_job_erases_a_forgotten_node(tmp_path, trained):
    run(tmp_path, "forget", NODE)
    assert files_with_node(tmp_path)
    run(tmp_path, "delete", trained)
    assert files_with_node(tmp_path) == []


@pytest.mark.long
def test_with_no_server_a_name_keeps_only_so_many_jobs(tmp_path, trained):
    run(tmp_path, "forget", NODE, keep_jobs_per_name=1)
    assert files_with_node(tmp_path) == []


def test_with_no_server_erasing_ends_only_once_the_node_is_in_no_file(tmp_path, trained):
    erased = run(tmp_path, "forget", NODE, "--erase")
    assert (erased["status"], erased["deleted"]) == ("erased", [trained])
    assert files_with_node(tmp_path) == []


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_beside_a_running_server_deleting_leaves_the_work_to_it(service):
    before = service.settled_contents()
    job_id = service.train(few_labels(small_job(preset="fast", steps=0)))
    assert run(service.folder, "delete", job_id) == {"job": job_id}
    assert service.settled_contents() == before
    assert not (service.folder / "data" / "worker.log").exists()
