"""`stencil predict`, and a backtest in plain words."""

import csv
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stencil_cli.expressions import written_question
from stencil_cli.printing import fail, prediction_of, print_json, print_table, remark, say
from stencil_client import Job
from stencil_client.exports import ROW_FORMATS, format_of, replacing
from stencil_core.errors import StencilError
from stencil_core.graph.moments import read_duration, read_moment

_METRICS = {"auc": "AUC", "r2": "R²"}
_BASELINES = {
    "last_period": "the same as last time",
    "recency": "by the time since the latest row",
    "commonest_class": "the commonest class for all",
    "mean": "the mean for all",
}


def require_usable(as_of: str | None, active_within: str | None, out: Path | None) -> None:
    """Checked first, so that no fit is spent on an answer that cannot be given."""
    try:
        if as_of is not None:
            read_moment(as_of, "--as-of")
        if active_within is not None:
            read_duration(active_within, "--active-within")
    except StencilError as error:
        fail(str(error))
    if out and out.suffix.lower().removeprefix(".") not in ROW_FORMATS:
        fail(f"{out} must end in .csv or .jsonl.")
    if out and not out.parent.is_dir():
        fail(f"There is no folder {out.parent} for --out. Make it first.")


def fitted_set(job: Job, outcome: dict[str, Any], name: str, node_type: str | None) -> dict[str, Any]:
    """A set that asks this already is kept, since the service fits it again whenever that is due."""
    node_type = node_type or job.info["target"]
    for earlier in job.label_sets():
        is_same = (earlier["name"], earlier["type"], earlier.get("outcome")) == (name, node_type, outcome)
        if is_same and earlier["status"] != "failed":
            return job.wait_for_labels(name, type=node_type)
    arguments = {key: value for key, value in outcome.items() if key != "is"}
    return job.predict_outcome(name, **arguments, condition=outcome.get("is"), type=node_type)


def with_answers(
    job: Job, label_set: dict[str, Any], *, as_of: str | None, active_within: str | None, limit: int, out: Path | None
) -> dict[str, Any]:
    """The set, with its `highest` nodes and their reasons; and the `file` of all nodes, if one is written."""
    name = label_set["name"]
    options: dict[str, Any] = {"type": label_set["type"], "as_of": as_of}
    with tempfile.TemporaryDirectory() as folder:
        lines = job.export_predictions(name, Path(folder, "all.jsonl"), **options).read_bytes().splitlines()
        rows = list(map(json.loads, lines))
        listed = [number for number, row in enumerate(rows) if row["exists"]]
        if active_within is not None:
            ranking = job.export_ranking(name, Path(folder, "active.jsonl"), active_within=active_within, **options)
            active = {json.loads(line)["node"] for line in ranking.read_bytes().splitlines()}
            listed = [number for number in listed if rows[number]["node"] in active]
        order = sorted(listed, key=lambda number: -_height(rows[number]))
        if out and format_of(out, ROW_FORMATS) == "csv":
            _write_in_order(job.export_predictions(name, Path(folder, "all.csv"), **options), order, out)
        elif out:
            with replacing(out) as unfinished:
                unfinished.write_bytes(b"".join(lines[number] + b"\n" for number in order))

    ask = job.classify_all if label_set["kind"] == "class" else job.regress_all
    highest = ask([rows[number]["node"] for number in order[:limit]], label_set=name, explain=True, **options)
    answer = label_set | {"highest": highest, "active_within": active_within}
    return answer | ({"file": str(out), "rows": len(order)} if out else {})


def print_forecast(answer: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        return print_json(answer)
    say(f"{answer['name']}: {written_question(answer['outcome'])}, for each {answer['type']}.")
    print_backtest(answer)
    if answer["highest"]:
        _print_highest(answer["highest"])
    if answer["active_within"]:
        remark(
            f"Only those with a row in the last {answer['active_within']} are listed. "
            "The backtest is of all, and the active may be harder to tell apart."
        )
    if "file" in answer:
        first = "likeliest" if answer["kind"] == "class" else "highest"
        remark(f"Wrote {answer['rows']:,} rows to {answer['file']}, the {first} first.")
    return None


def print_backtest(label_set: Mapping[str, Any]) -> None:
    evaluation, scores = label_set["evaluation"], label_set["scores"]
    say(f"It learned from {label_set['labelled']:,} examples. The backtest held out {evaluation['held_out']}.")
    rows = [[f"{evaluation['score']:.1%}", "this forecast"]]
    for name, score in evaluation["baselines"].items():
        rows.append([f"{score:.1%}", f"a guess: {_BASELINES.get(name, name)}"])
    print_table([_METRICS.get(evaluation["metric"], evaluation["metric"]), "of"], rows)

    if evaluation["metric"] == "auc":
        say("The AUC is how often a true case is ranked above a false one.")
    if "mae" in scores:
        say(f"It was off by {scores['mae']:.4g} on average; {scores['coverage']:.0%} lay within their 90% intervals.")
    if scores.get("lift"):
        say(_lift(scores))
    for warning in label_set["warnings"]:
        remark(f"Warning: {warning}")


def _lift(scores: Mapping[str, Any]) -> str:
    lift = scores["lift"]
    top = scores["calibration"][0]["observed"]
    if "lift_of" in scores:
        found = f"{top:.1%} turned out {scores['lift_of']}, against {top / lift:.1%} of all"
    else:
        found = f"the mean was {top:.4g}, against {top / lift:.4g} for all"
    return f"In the tenth that it ranked highest, {found}: a lift of {lift:.2f}."


def _print_highest(nodes: list[dict[str, Any]]) -> None:
    are_numbers = "value" in nodes[0]
    say(f"{'The highest' if are_numbers else 'The likeliest'}, as of {nodes[0]['as_of']}:")
    rows = []
    for node in nodes:
        prediction = prediction_of(node) if are_numbers else f"{_height(node):.1%}"
        reasons = "; ".join(reason["text"] for reason in node["reasons"].get("aggregates", []))
        rows.append([prediction, node["name"], node["node"], reasons])
    print_table(["value" if are_numbers else "probability", "name", "id", "because"], rows)
    if nodes[0]["fitted_on_later_outcomes"]:
        remark("The model has learned from outcomes after that moment, so these answers are no test of it.")


def _height(answer: Mapping[str, Any]) -> float:
    return float(answer["value"] if "value" in answer else answer["probabilities"]["true"])


def _write_in_order(exported: Path, order: list[int], out: Path) -> None:
    """The service's own CSV is sorted, since it has made users' text safe for a spreadsheet."""
    with exported.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    with replacing(out) as unfinished, unfinished.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *(rows[number] for number in order)])
