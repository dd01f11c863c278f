"""The names that 0.2.0 stored get logs, and go on as if they had always had them. Each test has a name of its own."""

import json
import tarfile

import pytest

from tests.released.inputs import papers
from tests.released.record_0_2_0_names import LABELS, PAPERS, new_paper
from tests.released.recorder import PAPER_METAPATHS, config
from tests.released.serving import ARCHIVES, serving

FIRST = {f"p{number}" for number in range(PAPERS)}
LABELS_LEFT = {paper: label for paper, label in LABELS.items() if paper != "p5"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    with tarfile.open(ARCHIVES / "release-0.2.0-names.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def jobs(folder):
    return json.loads((folder / "recorded.json").read_text())["jobs"]


@pytest.fixture(scope="module")
def api(folder):
    with serving(folder) as api:
        yield api


def served(api, name):
    """The job, its papers, and their labels."""
    listing = api.get(f"/nodes?job={name}&limit=100")
    nodes = [one["node"] for one in listing["nodes"]]
    results = api.ask("POST", "/classify", json={"job": name, "nodes": nodes, "label_set": "mine"})["results"]
    return listing["job"], set(nodes), {one["node"]: one["known_label"] for one in results if one["known_label"]}


def history(api, name):
    """Of its jobs, oldest first."""
    entries = api.get(f"/names/{name}/history")["entries"][::-1]
    return [(one["kind"], one["job"], one["status"]) for one in entries if one["kind"] != "labels"]


def run(api, url, body):
    return api.succeeded(f"/jobs/{api.ask('POST', url, json=body)['id']}")


def upload_again(api, name):
    body = {"name": name, "graph": papers(range(PAPERS)), "metapaths": PAPER_METAPATHS, "config": config("fast")}
    return run(api, "/jobs", body)["id"]


def test_a_name_with_changes_keeps_them_with_its_labels_and_its_forget(api, jobs):
    labels = LABELS_LEFT | {"p21": "b"}
    assert served(api, "changed") == (jobs["changed-update"], FIRST - {"p5"} | {"p20", "p21"}, labels)
    assert history(api, "changed") == [
        ("training", jobs["changed"], "applied"),
        ("extension", jobs["changed-extension"], "applied"),
        ("update", jobs["changed-forget"], "applied"),
        ("update", jobs["changed-update"], "applied"),
    ]
    assert api.client.put("/names/changed", json={"job": jobs["changed"]}).status_code == 409

    extension = run(api, f"/jobs/{jobs['changed']}/extend", new_paper(22))
    assert extension["extends"] == jobs["changed-update"]
    api.ask("PATCH", f"/jobs/{jobs['changed']}/labels/mine", json={"labels": {"p3": "b"}})
    labels |= {"p3": "b"}
    assert served(api, "changed") == (extension["id"], FIRST - {"p5"} | {"p20", "p21", "p22"}, labels)

    training = upload_again(api, "changed")
    assert served(api, "changed") == (training, FIRST - {"p5"}, LABELS_LEFT | {"p3": "b"})
    update = run(api, "/jobs/changed/update", new_paper(21))
    assert served(api, "changed") == (update["id"], FIRST - {"p5"} | {"p21"}, labels)


def test_a_name_that_was_rolled_back_builds_on_its_pin(api, jobs):
    assert served(api, "rolled-back") == (jobs["rolled-back"], FIRST, LABELS)
    assert history(api, "rolled-back") == [
        ("training", jobs["rolled-back"], "applied"),
        ("update", jobs["rolled-back-mistake"], "passed_over"),
        ("pin", jobs["rolled-back"], "applied"),
    ]
    update = run(api, "/jobs/rolled-back/update", new_paper(21))
    api.ask("DELETE", "/names/rolled-back")
    assert served(api, "rolled-back") == (update["id"], FIRST | {"p21"}, LABELS)


def test_a_change_under_a_pin_is_built_on_and_served_once_the_pin_is_freed(api, jobs):
    name = "changed-under-pin"
    assert served(api, name) == (jobs[name], FIRST, LABELS)
    statuses = {job: status for kind, job, status in history(api, name) if kind == "update"}
    assert statuses == {jobs[f"{name}-mistake"]: "passed_over", jobs[f"{name}-update"]: "applied"}
    update = run(api, f"/jobs/{name}/update", new_paper(22))
    api.ask("DELETE", f"/names/{name}")
    assert served(api, name) == (update["id"], FIRST | {"p21", "p22"}, LABELS)


def test_a_node_that_was_forgotten_before_a_retrain_stays_forgotten(api, jobs):
    assert served(api, "retrained") == (jobs["retrained-retrain"], FIRST - {"p5"}, LABELS_LEFT)
    assert [status for *_, status in history(api, "retrained")] == ["applied"] * 3
    training = upload_again(api, "retrained")
    assert served(api, "retrained") == (training, FIRST - {"p5"}, LABELS_LEFT)


def test_changes_that_were_waiting_are_applied_in_turn(api, jobs):
    api.succeeded(f"/jobs/{jobs['waiting-update']}")
    assert served(api, "waiting") == (jobs["waiting-update"], FIRST - {"p5"} | {"p20"}, LABELS_LEFT)
    assert [status for *_, status in history(api, "waiting")] == ["applied"] * 3
    training = upload_again(api, "waiting")
    assert served(api, "waiting") == (training, FIRST - {"p5"}, LABELS_LEFT)
