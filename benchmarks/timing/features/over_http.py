"""The features over plain HTTP."""

import json
import time
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from benchmarks.service import Service
from benchmarks.timing.asking import Asker
from benchmarks.timing.features import inputs
from benchmarks.timing.features.inputs import Inputs, customer, person, product

_SHORTEST_PAUSE = 0.02


class OverHttp:
    def __init__(self, service: Service, given: Inputs) -> None:
        self._service = service
        self._given = given

    def draft(self) -> None:
        self._send_form("/graphs/draft", self._given.tables())

    def train(self) -> None:
        self._train("shop", "shop.yaml", self._given.tables())

    def vector(self, number: int) -> None:
        self._ask(f"/embeddings/{product(number)}", job="shop")

    def neighbors(self, number: int) -> None:
        self._ask(f"/neighbors/{product(number)}", job="shop")

    def filtered_neighbors(self, number: int) -> None:
        self._ask(f"/neighbors/{product(number)}", job="shop", where=json.dumps(inputs.WHERE))

    def search(self, number: int) -> None:
        self._ask_by_post("/neighbors", job="shop", texts=[inputs.text(number)])

    def explain(self, number: int) -> None:
        self._ask("/explain", job="shop", source=product(number), target=product(number + 10))

    def export_csv(self) -> None:
        self._download("/jobs/shop/embeddings?format=csv")

    def export_parquet(self) -> None:
        self._download("/jobs/shop/embeddings?format=parquet")

    def clusters(self) -> None:
        self._analyse("clusters")

    def map(self) -> None:
        self._analyse("map")

    def duplicates(self) -> None:
        self._analyse("duplicates")

    def outliers(self) -> None:
        self._analyse("outliers")

    def extend(self) -> None:
        self._wait("/jobs/" + self._send_form("/jobs/shop/extend", self._given.tables("new")))

    def update(self) -> None:
        self._wait("/jobs/" + self._send_form("/jobs/shop/update", self._given.tables("changed")))

    def forget(self) -> None:
        removal = {"remove": {"nodes": {"customer": [inputs.FORGOTTEN]}}}
        self._wait("/jobs/" + self._send("POST", "/jobs/shop/update", json=removal)["id"])

    def sync(self) -> None:
        sync_id = self._send_form("/names/shop/sync", self._given.tables("later"), "later/shop.yaml")
        if (outcome := self._wait(f"/syncs/{sync_id}")["outcome"]) != "changed":
            raise RuntimeError(f"The sync's outcome is {outcome}.")

    def fit_labels(self) -> None:
        self._fit("/jobs/shop/labels/department", {"labels": self._given.labels()})

    def classify(self, number: int) -> None:
        self._ask(f"/classify/{product(number)}", job="shop", label_set="department")

    def fit_outcome(self) -> None:
        self._fit("/jobs/shop/labels/churn?type=customer", {"outcome": inputs.CHURN})

    def forecast(self, number: int) -> None:
        self._ask(f"/classify/{customer(number)}", job="shop", type="customer", label_set="churn")

    def forecast_as_of(self, number: int) -> None:
        self._ask(f"/classify/{customer(number)}", job="shop", type="customer", label_set="churn", as_of=inputs.AS_OF)

    def export_forecasts(self) -> None:
        self._download("/jobs/shop/labels/churn/predictions?type=customer&format=csv")

    def fit_recommender(self) -> None:
        self._train("offers", "shop.yaml", self._given.tables(), predict=inputs.PREDICT)

    def recommend(self, number: int) -> None:
        self._ask(f"/recommend/{customer(number)}", job="offers")

    def score_links(self, number: int) -> None:
        self._ask_by_post("/links/score", job="offers", pairs=inputs.pairs(number))

    def export_recommendations(self) -> None:
        self._download("/jobs/offers/recommendations?format=csv")

    def fit_triples(self) -> None:
        self._train("facts", "facts.yaml", {"facts.csv": self._given.folder / "facts.csv"})

    def complete(self, number: int) -> None:
        self._ask(f"/recommend/{person(number)}", job="facts", relation="lives_in")

    def missing(self, _: int) -> None:
        self._ask("/jobs/facts/missing")

    def _ask(self, path: str, **options: str) -> Any:
        with closing(Asker(self._service)) as asker:
            return asker.get(f"{path}?{urlencode(options)}" if options else path)

    def _ask_by_post(self, path: str, **body: Any) -> None:
        with closing(Asker(self._service)) as asker:
            asker.post(path, body)

    def _send(self, method: str, path: str, **content: Any) -> Any:
        response = self._service.client.request(method, path, **content)
        if not response.is_success:
            raise RuntimeError(response.text)
        return response.json()

    def _send_form(self, path: str, tables: dict[str, Path], mapping: str | None = None) -> str:
        """The id of what that made, if anything."""
        parts = [("files", (name, file.read_bytes())) for name, file in tables.items()]
        if mapping:
            parts.append(("mapping", ("mapping", (self._given.folder / mapping).read_bytes())))
        return str(self._send("POST", path, files=parts).get("id"))

    def _download(self, path: str) -> None:
        self._service.client.get(path).raise_for_status()

    def _train(self, name: str, mapping: str, tables: dict[str, Path], **choices: str) -> None:
        body = {"name": name, "graph_id": self._send_form("/graphs", tables, mapping), **choices}
        self._wait("/jobs/" + self._send("POST", "/jobs", json=body)["id"])

    def _analyse(self, analysis: str) -> None:
        self._send("POST", f"/jobs/shop/{analysis}")
        self._wait(f"/jobs/shop/{analysis}")

    def _fit(self, path: str, body: dict[str, Any]) -> None:
        self._send("PUT", path, json=body)
        self._wait(path)

    def _wait(self, path: str) -> Any:
        start = time.monotonic()
        while (task := self._ask(path))["status"] in ("queued", "running", "improving"):
            time.sleep(_SHORTEST_PAUSE + (time.monotonic() - start) / 50)
        if task["status"] not in ("succeeded", "ready"):
            raise RuntimeError(task["error"])
        return task
