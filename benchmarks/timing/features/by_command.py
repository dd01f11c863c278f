"""The features by the `stencil` command, from the start of its process to the end."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import stencil_cli
from benchmarks.timing.features import inputs
from benchmarks.timing.features.inputs import CHURN, Inputs, customer, person, product


class ByCommand:
    def __init__(self, given: Inputs, **place: str) -> None:
        """`place` is STENCIL_URL or STENCIL_DATA_DIR. The user's own settings could point at a real database."""
        self._folder = given.folder
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("STENCIL_")}
        self._environment = inherited | place | {"PYTHONPATH": str(Path(stencil_cli.__file__).parents[1])}

    def draft(self) -> None:
        self._run(f"draft {' '.join(inputs.SHOP_TABLES)}")

    def train(self) -> None:
        self._run("train shop.yaml")

    def neighbors(self, number: int) -> None:
        self._run(f"neighbors {product(number)}")

    def filtered_neighbors(self, number: int) -> None:
        self._run(f"neighbors {product(number)} --where '{json.dumps(inputs.WHERE)}'")

    def search(self, number: int) -> None:
        self._run(f"search '{inputs.text(number)}'")

    def explain(self, number: int) -> None:
        self._run(f"explain {product(number)} {product(number + 10)}")

    def export_csv(self) -> None:
        self._run("export out.csv")

    def export_parquet(self) -> None:
        self._run("export out.parquet")

    def clusters(self) -> None:
        self._run("clusters")

    def duplicates(self) -> None:
        self._run("duplicates")

    def outliers(self) -> None:
        self._run("outliers")

    def extend(self) -> None:
        self._run("extend new/products.csv")

    def update(self) -> None:
        self._run("update changed/products.csv")

    def forget(self) -> None:
        self._run(f"forget {inputs.FORGOTTEN} --type customer")

    def sync(self) -> None:
        self._run("sync later/shop.yaml")

    def fit_labels(self) -> None:
        self._run("labels department labels.csv")

    def classify(self, number: int) -> None:
        self._run(f"classify {product(number)} --label-set department")

    def fit_outcome(self) -> None:
        self._run(f"predict 'count(orders) = 0' --for customer --within '{CHURN['within']}' --name churn")

    def forecast(self, number: int) -> None:
        self._run(f"classify {customer(number)} --label-set churn")

    def forecast_as_of(self, number: int) -> None:
        self._run(f"classify {customer(number)} --label-set churn --as-of {inputs.AS_OF}")

    def export_forecasts(self) -> None:
        self._run("labels churn --out out.csv")

    def fit_recommender(self) -> None:
        self._run(f"train shop.yaml --name offers --predict {inputs.PREDICT}")

    def recommend(self, number: int) -> None:
        self._run(f"recommend {customer(number)} --job offers")

    def export_recommendations(self) -> None:
        self._run("recommend --out out.csv --job offers")

    def fit_triples(self) -> None:
        self._run("train facts.yaml")

    def complete(self, number: int) -> None:
        self._run(f"recommend {person(number)} --relation lives_in --job facts")

    def missing(self, _: int) -> None:
        self._run("missing --job facts --limit 100")

    def _run(self, arguments: str) -> None:
        command = [sys.executable, "-m", "stencil_cli", *shlex.split(arguments)]
        ended = subprocess.run(command, cwd=self._folder, env=self._environment, capture_output=True, text=True)
        if ended.returncode:
            raise RuntimeError(ended.stderr)
