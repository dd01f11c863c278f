"""`stencil labels`."""

from typing import Any

from stencil_cli.expressions import written_question
from stencil_cli.forecasts import print_backtest
from stencil_cli.printing import evaluation, fail, known_of, prediction_of, print_json, print_table, remark, say, scores
from stencil_client import Job

_MOST_CLASSES_SHOWN = 30
_LISTS = {
    "uncertain": "To label next:",
    "likely": "Likeliest to have the class:",
    "suspect": "Labels that may be wrong:",
}


def print_sets(sets: list[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        print_json(sets)
    elif sets:
        rows = (
            [one["name"], one["type"], f"{one['labelled']:,}", _classes(one), one["status"], _question(one)]
            for one in sets
        )
        print_table(["name", "type", "labelled", "classes", "status", "predicts"], rows)
    else:
        remark("The job has no label sets.")


def lists_of(
    job: Job,
    name: str,
    uncertain: int | None,
    likely: str | None,
    suspect: int | None,
    *,
    node_type: str | None,
    as_of: str | None,
) -> dict[str, list[dict[str, Any]]]:
    lists = {"uncertain": job.uncertain(name, uncertain, type=node_type)} if uncertain else {}
    lists |= {"likely": job.likely(name, likely, type=node_type, as_of=as_of)} if likely else {}
    return lists | ({"suspect": job.suspect(name, suspect, type=node_type)} if suspect else {})


def print_set(answer: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        return print_json(answer)
    if answer["model"] == "forecast":
        _print_forecast_set(answer)
    else:
        _print_scores(answer)
    found = answer["scores"] or {}
    for key in (asked := [key for key in _LISTS if key in answer]):
        say(_LISTS[key] if answer[key] else "Every node has a label.")
        rows = ([_sureness(n), prediction_of(n), known_of(n), n["name"], n["node"]] for n in answer[key])
        print_table(["probability", "guess", "labelled", "name", "id"], rows)
    if not asked and 0 < len(found.get("classes", [])) <= _MOST_CLASSES_SHOWN:
        taken_for = [f"as {name}" for name in found["classes"] if found["confusion"]]
        by_class = zip(found["classes"], found["f1"], found["confusion"] or [[]] * len(found["f1"]), strict=True)
        rows = ([name, answer["classes"][name], f"{f1:.1%}", *counts] for name, f1, counts in by_class)
        print_table(["label", "nodes", "F1", *taken_for], rows)
    if "file" in answer:
        remark(f"Wrote {answer['file']}.")
    return None


def _print_scores(answer: dict[str, Any]) -> None:
    found = answer["scores"]
    error = f"mean error {found['mae']:.4g}, " if "mae" in found else ""
    say(f"{answer['name']}: {answer['labelled']:,} labelled. Cross-validated: {error}{scores(found)}.")
    if answer["evaluation"]:
        say(evaluation(answer["evaluation"], is_of_job=False))
    for warning in answer["warnings"]:
        remark(f"Warning: {warning}")
    if answer["status"] == "improving":
        remark("A worker has yet to fit its better model.")
    elif answer["blend"]:
        say(answer["model_reason"])


def _print_forecast_set(answer: dict[str, Any]) -> None:
    if answer["status"] == "failed":
        fail(f"The label set {answer['name']!r} could not be fitted. {answer['error']}")
    say(f"{answer['name']}: {_question(answer)}, for each {answer['type']}.")
    if answer["evaluation"]:
        print_backtest(answer)
    if answer["status"] == "improving":
        remark("A worker has yet to fit it again." if answer["evaluation"] else "A worker has yet to fit it.")


def _classes(label_set: dict[str, Any]) -> int | str:
    return "numbers" if label_set["kind"] == "number" else len(label_set["classes"])


def _question(label_set: dict[str, Any]) -> str | None:
    if "outcome" in label_set:
        return written_question(label_set["outcome"])
    return "labels like its dated examples" if label_set["model"] == "forecast" else None


def _sureness(node: dict[str, Any]) -> str | None:
    return f"{max(node['probabilities'].values()):.0%}" if "probabilities" in node else None
