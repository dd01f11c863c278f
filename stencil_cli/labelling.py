"""`stencil labels`."""

from pathlib import Path
from typing import Any

from stencil_cli.printing import evaluation, fail, known_of, prediction_of, print_json, print_table, remark, say, scores
from stencil_client import Job
from stencil_core import StencilError
from stencil_core.graph.nodes import labelled
from stencil_tables import Transforms, parse_mapping, read_tables

_MOST_CLASSES_SHOWN = 30
_LISTS = {
    "uncertain": "To label next:",
    "likely": "Likeliest to have the class:",
    "suspect": "Labels that may be wrong:",
}


def read_label_table(
    path: Path, ids: str, label: dict[str, str], split: str | None, encoding: str | None
) -> dict[str, Any]:
    """Read as any node table is, so that the same files work and the same ids match. `label` is {column: kind}."""
    table = {"file": path.name, "type": "node", "id": ids, "label": label, "encoding": encoding or "utf-8"}
    try:
        mapping = parse_mapping({"tables": [table | ({"split": dict.fromkeys(label, split)} if split else {})]})
        graph = read_tables(mapping, {path.name: path}, transforms=Transforms()).graph
    except StencilError as error:
        fail(str(error))
    for warning in graph.warnings:
        remark(f"Warning: {warning}")
    rows, labels = labelled(nodes := graph.nodes["node"])
    return {nodes.ids[row]: label for row, label in zip(rows, labels, strict=True)}


def print_sets(sets: list[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        print_json(sets)
    elif sets:
        rows = (
            [one["name"], one["type"], f"{one['labelled']:,}", len(one["classes"]) or "numbers", one["status"]]
            for one in sets
        )
        print_table(["name", "type", "labelled", "classes", "status"], rows)
    else:
        remark("The job has no label sets.")


def lists_of(
    job: Job, name: str, uncertain: int | None, likely: str | None, suspect: int | None, **options: Any
) -> dict[str, list[dict[str, Any]]]:
    lists = {"uncertain": job.uncertain(name, uncertain, **options)} if uncertain else {}
    lists |= {"likely": job.likely(name, likely, **options)} if likely else {}
    return lists | ({"suspect": job.suspect(name, suspect, **options)} if suspect else {})


def print_set(answer: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        return print_json(answer)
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


def _sureness(node: dict[str, Any]) -> str | None:
    return f"{max(node['probabilities'].values()):.0%}" if "probabilities" in node else None
