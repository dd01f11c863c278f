"""What users stored with a release opens whole. The tests share one service, and the last one empties it."""

import json
import os
import subprocess
import tarfile

import numpy as np
import pytest

from tests.processes import wait_for
from tests.released.inputs import as_files
from tests.released.record_0_2_0 import INDEXED_ROWS
from tests.released.serving import ARCHIVES, STENCIL, environment, serving

TOLERANCE = 1e-4
# In each release, the end of the longest chain of jobs on tables, and its label sets.
RETRAINED = {
    "0.1.0": ("films-extended", {"graph", "mood", "fame"}),
    "0.2.0": ("films-updated", {"graph", "fee"}),
}


@pytest.fixture(scope="module", params=["0.1.0", "0.2.0"])
def version(request):
    return request.param


@pytest.fixture(scope="module")
def folder(version, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVES / f"release-{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def recorded(folder):
    return json.loads((folder / "recorded.json").read_text())


@pytest.fixture(scope="module")
def api(folder):
    # Under the default, the stored index would never be opened.
    with serving(folder, STENCIL_IVF_MIN_ROWS=str(INDEXED_ROWS)) as api:
        yield api


def differences(answer, earlier, place=""):
    """Where an answer fails to say what an earlier one did. It may have more keys."""
    if isinstance(earlier, dict) and isinstance(answer, dict):
        for key, value in earlier.items():
            if key == "text" and ".reasons[" in place:  # worded anew, as the changelog says
                continue
            yield from differences(answer.get(key, "(missing)"), value, f"{place}.{key}")
    elif isinstance(earlier, list) and isinstance(answer, list) and len(answer) == len(earlier):
        for number, pair in enumerate(zip(answer, earlier, strict=True)):
            yield from differences(*pair, f"{place}[{number}]")
    elif answer != (pytest.approx(earlier, abs=TOLERANCE) if isinstance(earlier, float) else earlier):
        yield f"{place} is {answer!r:.200}, and was {earlier!r:.200}"


def what_was_found(answer):
    """An explanation may now have paths and shared features where the release found none."""
    if not isinstance(answer, dict) or "shared_features" not in answer:
        return answer
    open_keys = ["shared_features"] * (not answer["shared_features"]) + ["paths", "note"] * (not answer["paths"])
    return {key: value for key, value in answer.items() if key not in open_keys}


def follow_shared_users(api, answer, earlier):
    """Of the paths through another user, a reason now shows the most telling. Any real one may replace the earlier."""

    def films_of(user):
        found = api.get(f"/recommend/{user}?job={answer['job']}&k=100&exclude_linked=false")["recommendations"]
        return {film["node"] for film in found if film["repeat"]}

    def reasons_in(answer):
        return [reason for film in answer["recommendations"] for reason in film.get("reasons", [])]

    for reason, old in zip(reasons_in(answer), reasons_in(earlier), strict=True):
        if [stop["type"] for stop in reason["nodes"]] == ["user", "film", "user", "film"]:
            user, own_film, other_user, film = (stop["node"] for stop in reason["nodes"])
            assert own_film in films_of(user)
            assert {own_film, film} <= films_of(other_user)
            old["nodes"][1:3] = reason["nodes"][1:3]


def take_the_new_ranking(answer, earlier, *, kept):
    """Search by content ranks anew, as the changelog says. It gives as many nodes, and the same first `kept` ones."""
    for result, old in zip(answer.get("results", [answer]), earlier.get("results", [earlier]), strict=True):
        assert len(result["neighbors"]) == len(old["neighbors"])
        old["neighbors"][kept:] = result["neighbors"][kept:]
        for neighbor in old["neighbors"][:kept]:
            del neighbor["score"]


def cosines(vectors, earlier):
    return np.array([np.dot(vectors[node], vector) for node, vector in earlier.items()])


def changed_answers(api, version, answers):
    changed = []
    for one in answers:
        answer = api.ask(one["method"], one["url"], json=one["body"])
        earlier = what_was_found(one["answer"]) if version == "0.1.0" else one["answer"]
        if version == "0.1.0" and "&q=" in one["url"]:  # matches are now ranked, so its own may be on another page
            found = {row["node"]: row for row in api.get(one["url"].replace("limit=5", "limit=1000"))["nodes"]}
            answer["nodes"] = [found.get(row["node"]) for row in earlier["nodes"]]
        if one["url"].startswith("/recommend/"):
            follow_shared_users(api, answer, earlier)
        if one["kind"] == "texts" or "by=features" in one["url"]:
            take_the_new_ranking(answer, earlier, kept=1 if one["kind"] == "texts" else 0)
        changed += list(differences(answer, earlier, f"{one['kind']}: {one['url']} "))[:1]
    return changed


def test_every_question_gets_the_answer_that_the_release_gave(api, version, recorded):
    changed = changed_answers(api, version, recorded["answers"])
    assert not changed, "\n".join(changed)


def test_every_job_and_graph_is_listed(api, recorded):
    assert {job["id"] for job in api.get("/jobs?limit=100")["jobs"]} == set(recorded["jobs"].values())
    assert {graph["id"] for graph in api.get("/graphs?limit=100")["graphs"]} >= set(recorded["graphs"].values())


def test_a_repeated_request_gets_its_first_job(api, recorded):
    assert api.ask("POST", "/jobs", **recorded["repeatable"])["id"] == recorded["jobs"]["authors"]


@pytest.mark.parametrize("key", ["interrupted-default", "interrupted-paper"])
def test_an_interrupted_job_resumes_from_its_checkpoint(api, recorded, key):
    job_id, earlier = recorded["jobs"][key], recorded["resumed"][key]
    api.succeeded(f"/jobs/{job_id}")
    metrics = api.get(f"/jobs/{job_id}/metrics")
    assert metrics["resumed_from_step"] == earlier["step"]
    assert metrics["loss"] == pytest.approx(earlier["loss"], rel=0.01)
    assert cosines(api.vectors(job_id), earlier["vectors"]).min() > 0.999


def test_queued_tasks_are_done(api, recorded):
    graph, job, extension, clusters = map(api.succeeded, recorded["queued"])
    assert len(api.vectors(job["id"])) == graph["nodes"]["film"]["count"] == 24
    assert len(api.vectors(extension["id"])) == 62
    assert sum(cluster["size"] for cluster in clusters["clusters"]) == 60


def test_stored_models_and_transforms_place_new_nodes_as_the_release_did(api, version, recorded):
    changed = []
    for key, new in recorded["extensions"].items():
        parent = recorded["jobs"][key]
        options = {"files": as_files(new["tables"])} if "tables" in new else {"json": {"graph": new["graph"]}}
        # Under the parent's own name it would be applied to that name's latest job, and not to the parent.
        name = {"name": f"extended-{key}"}
        options |= {"data": name} if "tables" in new else {"json": options["json"] | name}
        job_id = api.ask("POST", f"/jobs/{parent}/extend", **options)["id"]
        api.succeeded(f"/jobs/{job_id}")
        vectors, earlier = api.vectors(job_id), api.vectors(parent)
        assert {node: vectors.pop(node) for node in earlier} == earlier
        assert vectors.keys() == new["vectors"].keys() != set()
        changed += list(differences(vectors, new["vectors"], key))[:1]
        for one in new.get("answers", []):
            # The release's extension had another id.
            renamed = json.dumps(one).replace(one["answer"]["job"], job_id)
            asked = api.get(f"/jobs/{parent}")["name"]
            renamed = renamed.replace(f'"job": "{asked}"', f'"job": "{job_id}"').replace(
                f"job={asked}&", f"job={job_id}&"
            )
            changed += changed_answers(api, version, [json.loads(renamed)])
    assert not changed, "\n".join(changed)


def test_stored_jobs_can_be_updated(api, recorded):
    for key in recorded["extensions"]:
        earlier, target = api.vectors(parent := recorded["jobs"][key]), api.get(f"/jobs/{parent}")["target"]
        gone, renamed, *_ = earlier
        body = {
            "remove": {"nodes": {target: [gone]}},
            "graph": {"nodes": {target: {"ids": [renamed], "names": ["Renamed"]}}},
        }
        job_id = api.ask("POST", f"/jobs/{parent}/update", json=body | {"name": f"updated-{key}"})["id"]
        api.succeeded(f"/jobs/{job_id}")
        assert list(vectors := api.vectors(job_id)) == list(earlier)[1:]
        assert np.median(cosines(earlier, vectors)) > 0.9999
        assert api.get(f"/nodes?job={job_id}&q=Renamed")["nodes"][0]["node"] == renamed


def test_a_retrain_starts_from_a_stored_job(api, version, recorded):
    key, label_sets = RETRAINED[version]
    earlier = recorded["jobs"][key]
    command = [STENCIL, "retrain", "--job", earlier, "--url", str(api.client.base_url)]
    ended = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr
    job = api.get("/jobs?limit=1")["jobs"][0]
    assert (job["status"], job["name"], job["start_from"]) == ("succeeded", "films", earlier)
    assert job["predict"] == api.get(f"/jobs/{earlier}")["predict"]
    assert list(api.vectors(job["id"])) == list(api.vectors(earlier))
    assert not any("afresh" in warning for warning in job["warnings"])
    assert cosines(api.vectors(job["id"]), api.vectors(earlier)).mean() > 0.9
    assert {one["name"] for one in api.get(f"/jobs/{job['id']}/labels")["label_sets"]} == label_sets


def test_a_graph_that_no_job_used_can_be_trained(api, recorded):
    body = {"graph_id": recorded["graphs"]["unused"], "target": "paper", "config": {"preset": "fast"}}
    job = api.succeeded(f"/jobs/{api.ask('POST', '/jobs', json=body)['id']}")
    assert list(api.vectors(job["id"])) == [f"p{number}" for number in range(12)]


def test_deleting_everything_leaves_no_file(api, folder):
    def stored_files():
        # Unlike a glob, a walk bears a folder that vanishes under it.
        names = [
            name for part in ("artifacts", "vectors") for *_, some in os.walk(folder / "data" / part) for name in some
        ]
        return [name for name in names if not name.startswith("installation-")]

    assert stored_files()
    for pin in api.get("/names")["names"]:
        api.ask("DELETE", f"/names/{pin['name']}")
    for kind in "jobs", "graphs":
        for one in api.get(f"/{kind}?limit=100")[kind]:
            api.ask("DELETE", f"/{kind}/{one['id']}")
        assert api.get(f"/{kind}")["total"] == 0
    wait_for(lambda: not stored_files())
