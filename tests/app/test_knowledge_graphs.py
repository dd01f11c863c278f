import json

import pytest
from typer.testing import CliRunner

from stencil_cli.main import cli
from stencil_client import Client
from tests.knowledge import as_graph, people


@pytest.fixture(scope="session")
def job(service):
    return service.train({"graph": as_graph(people(200)), "predict": "*", "config": {"preset": "fast"}})


def first_of(answer):
    return answer.json()["recommendations"][0]


@pytest.mark.long("postgres")
def test_a_job_needs_no_target_and_is_evaluated_by_relation(service, job):
    assert (service.job(job)["target"], service.job(job)["predict"]) == ("person", "*")
    metrics = service.get(f"/jobs/{job}/metrics").json()
    assert set(metrics["evaluation"]["baselines"]) == {"commonest", "chance"}
    assert metrics["evaluation"]["other_metrics"]["hits@10"]["score"] > metrics["evaluation"]["score"] > 0.2
    assert metrics["evaluation_by_relation"]["citizen_of"]["cases"] > 0
    assert metrics["phase_seconds"]["factorising"] > 0


def test_each_route_takes_a_relation(service, job):
    asked = {"job": job, "relation": "citizen_of"}
    best = first_of(service.get("/recommend/person3", params=asked | {"explain": True}))
    assert (best["node"], best["type"], best["reasons"][0]["signal"]) == ("country3", "country", "rule")
    assert best["reasons"][0]["cases"] == best["reasons"][0]["true_cases"]
    batch = service.post("/recommend", json=asked | {"nodes": ["country3", "ghost"], "reverse": True}).json()
    assert (batch["results"][0]["recommendations"][0]["node"], batch["missing"]) == ("person3", ["ghost"])
    scored = service.post("/links/score", json=asked | {"pairs": [["person3", "country3"]]}).json()
    assert scored["results"][0]["score"] == pytest.approx(best["score"], rel=1e-4)
    exported = service.get(f"/jobs/{job}/recommendations", params={"relation": "in", "reverse": True, "k": 1})
    assert [json.loads(line)["type"] for line in exported.text.splitlines()] == ["country"] * 10
    links = service.get(f"/jobs/{job}/missing", params={"relation": "citizen_of", "limit": 10}).json()["links"]
    assert {link["head"]["node"] for link in links} == {f"person{number}" for number in range(10)}


def test_what_cannot_be_asked_is_refused_with_what_can(service, job):
    def refusal(answer):
        assert answer.status_code == 422
        return answer.text

    assert "'born_in'" in refusal(service.get("/recommend/person3", params={"job": job}))
    assert "'born_in'" in refusal(service.get(f"/jobs/{job}/missing", params={"relation": "lives"}))
    assert "has the type 'city'" in refusal(service.get("/recommend/city1", params={"job": job, "relation": "knows"}))
    assert "no baskets" in refusal(service.post("/recommend", json={"job": job, "baskets": [[]], "relation": "in"}))
    assert service.get("/recommend/ghost", params={"job": job, "relation": "in"}).status_code == 404


def test_an_update_counts_at_once_in_the_client_and_the_command(service, job):
    url = str(service.client.base_url)
    graph = as_graph([("person900", "born_in", "city7")])
    with Client(url) as client:
        updated = client.job(job).update({"graph": graph, "remove": {"nodes": {"person": ["person0"]}}}, progress=False)
        assert updated.recommend("person900", 1, relation="citizen_of")["recommendations"][0]["node"] == "country7"
        heads = {link["head"]["node"] for link in updated.missing_links("citizen_of", 10)}
        assert heads == {f"person{number}" for number in [*range(1, 10), 900]}

    def stencil(*arguments):
        return CliRunner().invoke(cli, [*arguments, "--job", updated.id, "--url", url], catch_exceptions=False).output

    assert "city7 is in country7" in stencil(
        "recommend", "country7", "--relation", "citizen_of", "--reverse", "--explain"
    )
    assert "born in city7, which is in country7" in stencil("missing", "--explain")
    assert "has the type 'country'" in stencil("recommend", "country7", "--relation", "knows")
