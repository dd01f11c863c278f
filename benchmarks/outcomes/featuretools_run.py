"""Featuretools and LightGBM on one database. It imports nothing of Stencil, so that it runs with its own pandas.

    python featuretools_run.py REQUEST.json ANSWER.json

The database's tasks share one matrix of features, and each is charged for the cutoffs that it uses.
"""

import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import featuretools
import lightgbm
import numpy as np
import pandas


class Table(NamedTuple):
    id: str
    time: str | None = None
    """A table that lacks this column takes it from its first parent."""
    parents: tuple[str, ...] = ()
    numbers: str = ""
    categories: str = ""


# What a user would declare. The first table of each holds the nodes that are predicted for.
_STANDINGS = "points position wins"
_RESULTS = "grid position positionOrder points laps milliseconds fastestLap rank fastestLapSpeed"
_SCHEMAS = {
    "cdnow": {
        "customers": Table("customer_id", "signed_up"),
        "orders": Table("order_id", "ordered_at", ("customers",), "discs amount"),
    },
    "groceries": {
        "customers": Table("customer_id", categories="age income home_ownership marital_status household_size"),
        "products": Table("product_id", categories="department brand"),
        "orders": Table("order_id", "ordered_at", ("customers",), "total", "store_id"),
        "order_lines": Table("line_id", "ordered_at", ("orders", "products"), "quantity sales_value"),
    },
    "loans": {
        "loans": Table("loan_id", "date", ("accounts",), "amount duration payments"),
        "accounts": Table("account_id", "date", categories="district_id frequency"),
        "transactions": Table("transaction_id", "date", ("accounts",), "amount balance", "type operation k_symbol"),
    },
    "f1": {
        "drivers": Table("driverId", categories="nationality"),
        "constructors": Table("constructorId", categories="nationality"),
        "races": Table("raceId", "date", numbers="year round"),
        "results": Table("resultId", "date", ("races", "drivers", "constructors"), _RESULTS, "statusId"),
        "qualifying": Table("qualifyId", "date", ("races", "drivers", "constructors"), "position"),
        "driver_standings": Table("driverStandingsId", "date", ("races", "drivers"), _STANDINGS),
    },
}
# Its defaults, and the two that a question about the future needs most.
_AGGREGATIONS = "sum std max skew min mean count percent_true num_unique mode time_since_last time_since_first"
_BATCH_CUTOFFS = 16
_BATCH_ROWS = 1000
_TREES = 300
_TREE_SETTINGS = {"learning_rate": 0.03, "num_leaves": 12, "feature_fraction": 0.4, "num_threads": 1, "verbose": -1}


def main() -> None:
    warnings.simplefilter("ignore")
    request = json.loads(Path(sys.argv[1]).read_text())
    schema = _SCHEMAS[request["set"]]
    entities = _entity_set(schema, request["files"])
    features = featuretools.dfs(
        entityset=entities,
        target_dataframe_name=next(iter(schema)),
        agg_primitives=_AGGREGATIONS.split(),
        max_depth=2,
        features_only=True,
    )
    fits = [(fit, _cases(fit["fitted"]), _cases(fit["tested"])) for fit in request["fits"]]
    tested_times = {moment for _, _, tested in fits for moment in tested["time"]}
    cases = pandas.concat([part[["instance_id", "time"]] for _, *parts in fits for part in parts]).drop_duplicates()
    matrix, seconds_at = _feature_matrix(features, entities, cases, tested_times, request["cap"])
    Path(sys.argv[2]).write_text(json.dumps([_fit(*fit, matrix, seconds_at) for fit in fits]))


def _entity_set(schema: dict[str, Table], files: dict[str, str]) -> Any:
    paths = {name.split(".")[0]: path for name, path in files.items()}
    frames = {name: pandas.read_csv(paths[name], na_values=["\\N"]) for name in schema}
    entities = featuretools.EntitySet()
    for name, table in schema.items():
        frame = frames[name]
        if table.id not in frame:
            frame[table.id] = np.arange(len(frame))
        if table.time and table.time not in frame:
            dated, key = frames[table.parents[0]], schema[table.parents[0]].id
            frame[table.time] = frame[key].map(dated.set_index(key)[table.time])
        kinds = dict.fromkeys([table.id, *(schema[parent].id for parent in table.parents)], "Integer")
        kinds |= dict.fromkeys(table.numbers.split(), "Double") | dict.fromkeys(table.categories.split(), "Categorical")
        kinds |= {table.time: "Datetime"} if table.time else {}
        entities.add_dataframe(frame[list(kinds)].copy(), name, table.id, kinds, time_index=table.time)
    for name, table in schema.items():
        for parent in table.parents:
            entities.add_relationship(parent, schema[parent].id, name, schema[parent].id)
    return entities


def _cases(columns: dict[str, list[Any]]) -> Any:
    times = pandas.to_datetime(np.array(columns["times"], dtype=np.int64), unit="s")
    return pandas.DataFrame({"instance_id": list(map(int, columns["nodes"])), "time": times, "y": columns["values"]})


def _feature_matrix(features: Any, entities: Any, cases: Any, tested_times: set[Any], cap: float) -> tuple[Any, Any]:
    """The test's cutoffs, and then the latest others until `cap` CPU seconds are spent. Also each cutoff's seconds."""
    counts = cases["time"].value_counts()
    waiting = sorted(counts.index, key=lambda moment: (moment in tested_times, moment))
    parts = []
    seconds_at: dict[Any, float] = {}
    while waiting and (waiting[-1] in tested_times or sum(seconds_at.values()) < cap):
        batch = [waiting.pop()]
        while waiting and len(batch) < _BATCH_CUTOFFS and counts[[*batch, waiting[-1]]].sum() <= _BATCH_ROWS:
            batch.append(waiting.pop())
        start = time.process_time()
        cutoffs = cases[cases["time"].isin(batch)]
        parts.append(featuretools.calculate_feature_matrix(features, entities, cutoffs, cutoff_time_in_index=True))
        seconds_at |= dict.fromkeys(batch, (time.process_time() - start) / len(batch))
        print(f"{len(seconds_at)} of {len(counts)} cutoffs, {sum(seconds_at.values()):.0f} s", file=sys.stderr)
    matrix = pandas.concat(parts)
    are_numbers = {name: pandas.api.types.is_numeric_dtype(kind) for name, kind in parts[0].dtypes.items()}
    return matrix.astype({name: float if are_numbers[name] else "category" for name in matrix}), seconds_at


def _fit(fit: Any, fitted: Any, tested: Any, matrix: Any, seconds_at: dict[Any, float]) -> dict[str, Any]:
    def inputs_of(cases: Any) -> Any:
        inputs = matrix.loc[list(zip(cases["instance_id"], cases["time"], strict=True))]
        return inputs.set_axis([f"input{number}" for number in range(matrix.shape[1])], axis=1)

    reached = fitted[fitted["time"].isin(list(seconds_at))]
    fitted_inputs, tested_inputs = inputs_of(reached), inputs_of(tested)
    objective = {"auc": "binary", "r2": "tweedie", "mae": "regression"}[fit["metric"]]
    settings = _TREE_SETTINGS | {"objective": objective, "tweedie_variance_power": 1.2}
    start = time.process_time()
    model = lightgbm.train(settings, lightgbm.Dataset(fitted_inputs, reached["y"].to_numpy()), _TREES)
    answers = model.predict(tested_inputs)
    seconds = time.process_time() - start + sum(seconds_at[moment] for moment in {*reached["time"], *tested["time"]})
    return {
        "answers": np.asarray(answers).tolist(),
        "seconds": seconds,
        "features": matrix.shape[1],
        "reached_times": sorted({moment.timestamp() for moment in reached["time"]}),
        "cutoffs": fitted["time"].nunique(),
    }


if __name__ == "__main__":
    main()
