import csv
import json
import os
import re
import subprocess
from uuid import uuid4

import pytest
from typer.testing import CliRunner

from stencil_cli.main import cli
from stencil_client import Client, ServiceError
from tests.services import ENDLESS, FILMS, STENCIL, add_users_modules, environment, few_labels, small_job
from tests.stencil_tables.shop import make_shop

on_a_service = pytest.mark.parametrize("service", ["sqlite"], indirect=True)

# Each would add a twentieth of a second or more to a question with no server. Only a child process has `first_uses`.
NOT_FOR_A_QUESTION = (
    *("aiohttp", "alembic", "celery", "faiss", "pandas", "psycopg", "scipy.optimize._optimize", "sklearn", "torch"),
    "stencil_service.first_uses",
)


def test_from_a_table_to_answers_with_no_server(tmp_path):
    def stencil(*arguments, without=()):
        variables = environment({"data_dir": tmp_path / "data"})
        variables["PYTHONPROFILEIMPORTTIME"] = "1" if without else ""
        # As after `export PYTHONPATH=$PYTHONPATH:...`, whose empty entry is the working folder.
        variables["PYTHONPATH"] = os.pathsep.join(["", str(tmp_path / "project"), variables.get("PYTHONPATH", "")])
        ended = subprocess.run([STENCIL, *arguments], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        assert not set(without) & set(re.findall(r"\| +(\S+)$", ended.stderr, re.MULTILINE))
        return ended.stdout

    add_users_modules(tmp_path)
    (tmp_path / "project").mkdir()
    add_users_modules(tmp_path / "project", as_packages=True)
    (tmp_path / "films.csv").write_bytes(FILMS)
    stencil("draft", "films.csv", "--label", "genres", "--out", "films.yaml")
    assert "Micro-F1" in stencil("train", "films.yaml", "--preset", "fast")
    with (tmp_path / "films.vectors.csv").open() as file:
        assert [row["node"] for row in csv.DictReader(file)] == [f"{number:03}" for number in range(48)]
    nearest = json.loads(stencil("neighbors", "film 3", "-k", "4", "--json", "--explain", without=NOT_FOR_A_QUESTION))
    assert (nearest["node"], [node["label"] for node in nearest["neighbors"]]) == ("003", ["Comedy"] * 4)
    assert len(json.loads(stencil("outliers", "-k", "3", "--json"))) == 3  # by a worker without torch
    # Its files are cleared away before the command ends, and by no worker, which would have left its log.
    stencil("delete", "films")
    left = [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert [path for path in left if path.suffix in (".npz", ".npy", ".log") or b"Film 47" in path.read_bytes()] == []


@on_a_service
def test_a_job_is_trained_listed_exported_and_deleted_by_its_files_name(stencil, tmp_path):
    (tmp_path / f"{(name := uuid4().hex)}.json").write_text(json.dumps(small_job()))
    job = json.loads(stencil("train", f"{name}.json", "--set", "dimensions=8", "--json").stdout)
    assert (job["status"], job["config"]["dimensions"], job["config"]["steps"]) == ("succeeded", 8, 3)
    assert stencil("jobs", "--name", name).stdout.splitlines()[1].split()[:4] == [job["id"], name, "paper", "succeeded"]
    stencil("export", "out.jsonl", "--job", name)
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 60
    stencil("delete", name)
    assert "No job has the id or name" in stencil("jobs", name, code=1).stderr


@on_a_service
def test_a_job_can_be_left_running_and_cancelled(stencil, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps(small_job(name=(name := uuid4().hex), **ENDLESS)))
    stencil("train", "job.json", "--no-wait")
    assert json.loads(stencil("cancel", name, "--json").stdout)["status"] == "cancelled"


@on_a_service
def test_an_estimate_makes_no_job(stencil, service, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps(small_job(name=(name := uuid4().hex))))
    assert "paper-author-paper" in stencil("train", "job.json", "--estimate").stdout
    assert service.get("/jobs", params={"name": name}).json()["total"] == 0


@on_a_service
def test_a_whole_name_wins_and_an_ambiguous_one_lists_its_candidates(stencil, films):
    assert stencil("classify", "FILM 3", "--job", films).stdout.startswith("Film 3 (003): Comedy")
    ended = stencil("neighbors", "ilm 4", "--job", films, "--json", code=1)
    assert (ended.stdout, "9 nodes match" in ended.stderr, "Film 47" in ended.stderr) == ("", True, True)


@on_a_service
def test_a_nodes_text_does_not_steer_the_terminal(stencil, awkward):
    assert stencil("neighbors", "a\n", "--job", awkward.id, "-k", "1").stdout.startswith("Nearest to a\\n\n")


@on_a_service
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "films.csv"], "A table needs a mapping"),
        (["train", "job.json", "--out", "vectors.txt"], "must end in one of"),
        (["train", "job.json", "--out", "nowhere/vectors.csv"], "There is no folder"),
        (["train", "job.json", "--set", "stepz=3"], "stepz"),
        (["train", "job.json", "-m", "paper-planet-paper"], "planet"),
        (["train", "lost.yaml"], "'lost.csv', which is not in"),
    ],
)
def test_a_mistake_is_one_line_and_exit_code_1(stencil, tmp_path, arguments, cause):
    (tmp_path / "films.csv").write_bytes(FILMS)
    (tmp_path / "job.json").write_text(json.dumps(small_job()))
    (tmp_path / "lost.yaml").write_text("tables: [{file: lost.csv, source: a, target: b}]")
    (line,) = stencil(*arguments, code=1).stderr.splitlines()
    assert cause in line


@on_a_service
def test_a_job_is_extended_labelled_clustered_and_explained(stencil, films, tmp_path):
    (tmp_path / "new.csv").write_text("id,title,director,actors,plot,genres\n900,Remake,D0,A0,joke,\n")
    job = ["--job", name := uuid4().hex]
    assert "film 1" in stencil("extend", "new.csv", "--job", films, "--name", name).stdout
    assert "director D0" in stencil("explain", "Remake", "Film 6", *job).stdout
    assert (
        "film Film 0" in stencil("neighbors", "A0", "--type", "actor", "--among", "director", "--explain", *job).stdout
    )

    (tmp_path / "moods.csv").write_text(
        "\ufeffNode;Label\r\n" + "".join(f"{n:03};{'sad' if n % 3 else 'glad'}\r\n" for n in range(12))
    )
    assert "12 labelled" in stencil("labels", "mood", "moods.csv", "--out", "all.csv", *job).stdout
    assert len((tmp_path / "all.csv").read_text().splitlines()) == 50
    assert stencil("classify", "Remake", "--label-set", "mood", *job).stdout.startswith("Remake (900): glad")
    assert len(json.loads(stencil("labels", "mood", "--uncertain", "3", "--json", *job).stdout)["uncertain"]) == 3

    (tmp_path / "sizes.csv").write_text("node,label\n" + "".join(f"{n:03},{'SML'[n % 3]}\n" for n in range(45)))
    assert "45 labelled" in stencil("labels", "size", "sizes.csv", *job).stdout
    assert "45 labelled" in stencil("labels", "size", "--suspect", "3", *job).stdout

    clusters = json.loads(stencil("clusters", "-k", "3", "--out", "groups.jsonl", "--json", *job).stdout)
    assert [one["size"] for one in clusters] == [17, 16, 16]
    stencil("delete", name)


@on_a_service
def test_a_table_of_a_database_is_updated_from_a_csv(stencil, tmp_path):
    make_shop(f"sqlite:///{tmp_path}/shop.sqlite")
    drafted = CliRunner().invoke(cli, ["draft", "shop.sqlite", "--target", "product"], catch_exceptions=False).stdout
    (tmp_path / "shop.yaml").write_text(re.sub(r"(?m)^predict:.*", "", drafted))
    stencil("train", "shop.yaml", "--preset", "fast", "--name", name := uuid4().hex)
    (tmp_path / "products.csv").write_text("id,name\n7,Kettle\n")
    stencil("update", "products.csv", "--job", name)
    assert json.loads(stencil("neighbors", "Kettle", "--json", "--job", name).stdout)["node"] == "7"


@on_a_service
def test_a_job_is_updated_filtered_searched_and_made_to_forget(stencil, films, tmp_path):
    def ids(*arguments):
        answer = json.loads(stencil(*arguments, "--json", *job).stdout)
        return [node["node"] for node in (answer["neighbors"] if isinstance(answer, dict) else answer)]

    job = ["--job", name := uuid4().hex]
    (tmp_path / "films.csv").write_text("id,title\n001,Iron Orbit\n002,Iron Orbit II\n")
    stencil("update", "films.csv", "--job", films, "--name", name)
    years = {"film": {"ids": ["001", "002", "003"], "attributes": {"year": [1999, 2018, 2020]}}}
    (tmp_path / "years.json").write_text(json.dumps({"graph": {"nodes": years}}))
    stencil("update", "years.json", *job)
    assert ids("search", "iron orbit", "-k", "2") == ["001", "002"]
    assert ids("neighbors", "001", "--by", "features", "--where", '{"year": {"gte": 2017}}')[0] == "002"
    assert "'year' (number)" in stencil("neighbors", "001", "--where", '{"yr": 1}', *job, code=1).stderr
    assert "There are none." in stencil("duplicates", *job).stderr
    (tmp_path / "films.csv").write_text("id,title,director,actors,plot\n900,Film 20.,D2,A2,tear w5\n")
    stencil("update", "films.csv", *job)
    assert re.search(r"(?s)both have.*Film 20\..*plot: w5", stencil("duplicates", "-k", "3", *job).stdout)
    assert len(ids("outliers", "-k", "3")) == 3
    stencil("forget", "001", *job)
    assert ids("search", "iron orbit", "-k", "1") == ["002"]


@on_a_service
def test_a_names_history_is_shown_and_erasing_says_only_what_is_true(stencil, service):
    first = service.train(few_labels(small_job(name=(name := uuid4().hex), preset="fast", steps=0)))
    assert "not erased" in stencil("forget", "p50", "--job", name).stderr
    with Client(str(service.client.base_url)) as client:
        with pytest.raises(ServiceError, match="has forgotten"):
            client.pin(name, first)
        client.pin(name, first, restore_forgotten=True)
    title, _, pin, update, training = stencil("jobs", name).stdout.splitlines()[-5:]
    assert title == f"History of {name}"
    assert pin.endswith("passed over 2")
    assert re.search(r"update +\w+ +passed over .* paper 1, edges \d+$", update)
    assert re.search(rf"training +{first} +applied +paper 60, .*served, by a pin$", training)
    assert json.loads(stencil("jobs", name, "--json").stdout)["id"] == first

    assert "nothing of theirs to erase" in stencil("forget", "p500", "--erase", "--job", name, code=1).stderr
    assert first in stencil("forget", "p51", "--erase", "--dry-run", "--job", name).stdout
    blocked = stencil("forget", "p51", "--erase", "--job", name, code=1)
    assert ("is pinned" in blocked.stderr, blocked.stdout) == (True, "")
    service.delete(f"/names/{name}").raise_for_status()
    assert "Jobs deleted: 2" in stencil("forget", "p51", "--erase", "--job", name).stdout
    stencil("delete", name)
