"""Forgetting from the command line, where no worker stays behind to finish it."""

import json
import subprocess
from uuid import uuid4

import pytest

from tests.services import FILMS, FILMS_MAPPING, STENCIL, environment


@pytest.fixture
def node(tmp_path):
    """The id of a film in the folder's table."""
    node = f"id{uuid4().hex}"
    (tmp_path / "films.csv").write_bytes(FILMS + f"{node},Mine,D1,A1|A2,tank w1,Drama\n".encode())
    (tmp_path / "films.yaml").write_text(FILMS_MAPPING.replace("    label: genres\n", "").replace(', genres: "|"', ""))
    return node


def run(folder, *arguments, **settings):
    command = [STENCIL, *arguments, "--json", "--data-dir", folder / "data"]
    ended = subprocess.run(command, cwd=folder, env=environment(settings), capture_output=True, text=True, timeout=300)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def files_with(folder, node):
    return [path.name for path in (folder / "data").rglob("*") if path.is_file() and node.encode() in path.read_bytes()]


def test_with_no_server_deleting_the_earlier_job_erases_a_forgotten_node(tmp_path, node):
    trained = run(tmp_path, "train", "films.yaml", "--preset", "fast")["id"]
    run(tmp_path, "forget", node)
    assert files_with(tmp_path, node)
    run(tmp_path, "delete", trained)
    assert files_with(tmp_path, node) == []


def test_with_no_server_a_name_keeps_only_so_many_jobs(tmp_path, node):
    run(tmp_path, "train", "films.yaml", "--preset", "fast")
    run(tmp_path, "forget", node, keep_jobs_per_name=1)
    assert files_with(tmp_path, node) == []


def test_with_no_server_erasing_ends_only_once_the_node_is_in_no_file(tmp_path, node):
    trained = run(tmp_path, "train", "films.yaml", "--preset", "fast")["id"]
    erased = run(tmp_path, "forget", node, "--erase")
    assert (erased["status"], erased["deleted"]) == ("erased", [trained])
    assert files_with(tmp_path, node) == []
