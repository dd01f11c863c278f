"""What only a forgotten node had, a label or a number, goes with it."""

import io
from uuid import uuid4

import numpy as np
import pytest

from stencil_core.archive import read_archive
from tests.app.test_updates import change, everything_stored
from tests.services import small_job

LARGEST, MIDDLE, NUMBER = 98765.4296875, 37.271484375, 87654.3125


def delete_and_settle(service, job_id):
    service.delete(f"/jobs/{job_id}").raise_for_status()
    service.settled_contents()


@pytest.mark.long("postgres")
def test_a_label_goes_with_the_only_node_that_had_it(service):
    body = small_job() | {"config": {"preset": "fast"}}
    label = body["graph"]["nodes"]["paper"]["labels"][0] = f"rare{uuid4().hex}"
    first = service.train(body)
    service.until_ready(first)
    given = {"p0": label} | {f"p{number}": "ab"[number % 2] for number in range(1, 9)}
    service.put(f"/jobs/{first}/labels/mine", json={"labels": given}).raise_for_status()
    second = change(service, first, json={"remove": {"nodes": {"paper": ["p0"]}}})

    def answers(job_id):
        asked = [("/classify/p1", {"job": job_id, "label_set": name}) for name in ("graph", "mine")]
        asked += [("/neighbors/p1", {"job": job_id, "label": "rare", "label_set": name}) for name in ("graph", "mine")]
        asked += [(f"/jobs/{job_id}/labels/graph/likely", {"label": "rare"})]
        asked += [(f"/jobs/{job_id}/labels/{name}", {"scores": True}) for name in ("graph", "mine")]
        return [label[:20] in service.get(path, params=params).text for path, params in asked]

    assert all(answers(first))
    assert not any(answers(second))
    delete_and_settle(service, first)
    assert not any(answers(second))
    assert label.encode() not in everything_stored(service)
    common = body["graph"]["nodes"]["paper"]["labels"][1]
    found = service.get("/neighbors/p1", params={"job": second, "label": common}).json()["neighbors"]
    assert {one["label"] for one in found} == {common}
    service.delete(f"/jobs/{second}")


@pytest.mark.long("postgres")
def test_a_number_goes_from_the_quantiles_and_the_medians(service):
    """Of 41 films, one has the largest budget and another the median."""
    budgets = [LARGEST, MIDDLE, *np.linspace(1, 30, 20).round(3), *np.linspace(41, 70, 19).round(3)]
    rows = [f"f{row},{budget},U{row % 6}|U{6 + row % 9}|U{15 + row % 4}" for row, budget in enumerate(budgets)]
    mapping = """
    predict: fan-film
    target: film
    tables:
      - {file: films.csv, type: film, id: id, links: {fan: fans}, split: {fans: "|"}, features: [{budget: number}]}
    """
    table = "\n".join(["id,budget,fans", *rows]).encode()
    graph_id = service.upload_tables(table, mapping, params={"keep": False})["id"]
    first = service.train({"graph_id": graph_id, "config": {"preset": "fast"}})
    incomes = {f"f{row}": row + 0.5 for row in range(2, 25)} | {"f0": NUMBER}
    service.put(f"/jobs/{first}/labels/income", json={"labels": incomes, "kind": "number"}).raise_for_status()
    second = change(service, first, json={"remove": {"nodes": {"film": ["f0", "f1"]}}})

    def traces():
        stored = everything_stored(service)
        forms = np.float32, np.float64, lambda value: np.bytes_(str(value))
        return [value for value in (LARGEST, MIDDLE) if any(form(value).tobytes() in stored for form in forms)]

    def highest_quantiles():
        with service.store() as store:
            found = []
            for name, version, key in ("model", 4, "residual.quantiles"), ("recommender", 2, "coding0.quantiles"):
                with store.artifacts.open(f"jobs/{first}/1-{name}.npz") as file:
                    found.append(read_archive(io.BytesIO(file.read()), name, version)[1][key][0, -2:])
            return found

    assert traces() == [LARGEST, MIDDLE]
    scaled_before, _ = highest_quantiles()
    assert service.get("/regress/f30", params={"job": second}).json()["high"] < 100
    delete_and_settle(service, first)
    assert traces() == []
    scaled, raw = highest_quantiles()
    assert raw.tolist() == [70, 70]
    assert scaled[-1] < scaled_before[-1] / 2
    assert service.get("/recommend/U0", params={"job": second}).json()["recommendations"]
    third = change(service, second, files={"files": ("films.csv", "id,budget,fans\nnew,12,U1\n")})
    for job_id in second, third:
        service.delete(f"/jobs/{job_id}")
