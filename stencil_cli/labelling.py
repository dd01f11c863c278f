"""`stencil labels`."""

from pathlib import Path
from typing import Any

from stencil_cli.printing import fail, print_json, print_table, remark, say, scores
from stencil_core import StencilError
from stencil_core.graph.labels import Label
from stencil_tables import Transforms, parse_mapping, read_tables

_MOST_CLASSES_SHOWN = 30


def read_label_table(path: Path, ids: str, labels: str, split: str | None, encoding: str | None) -> dict[str, Label]:
    """Read as any node table is, so that the same files work and the same ids match."""
    table = {"file": path.name, "type": "node", "id": ids, "label": labels, "encoding": encoding or "utf-8"}
    try:
        mapping = parse_mapping({"tables": [table | ({"split": {labels: split}} if split else {})]})
        graph = read_tables(mapping, {path.name: path}, transforms=Transforms()).graph
    except StencilError as error:
        fail(str(error))
    for warning in graph.warnings:
        remark(f"Warning: {warning}")
    return dict(zip(graph.nodes["node"].ids, graph.nodes["node"].labels or [], strict=False))


def print_sets(sets: list[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        print_json(sets)
    elif sets:
        rows = ([one["name"], one["type"], f"{one['labelled']:,}", len(one["classes"])] for one in sets)
        print_table(["name", "type", "labelled", "classes"], rows)
    else:
        remark("The job has no label sets.")


def print_set(answer: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        return print_json(answer)
    found = answer["scores"]
    say(f"{answer['name']}: {answer['labelled']:,} labelled. Cross-validated: {scores(found)}.")
    if answer.get("uncertain") == []:
        remark("Every node has a label.")
    elif "uncertain" in answer:
        rows = (
            [f"{max(n['probabilities'].values()):.0%}", n["label"], n["name"], n["node"]] for n in answer["uncertain"]
        )
        print_table(["probability", "guess", "name", "id"], rows)
    elif len(found["classes"]) <= _MOST_CLASSES_SHOWN:
        taken_for = [f"as {name}" for name in found["classes"] if found["confusion"]]
        by_class = zip(found["classes"], found["f1"], found["confusion"] or [[]] * len(found["f1"]), strict=True)
        rows = ([name, answer["classes"][name], f"{f1:.1%}", *counts] for name, f1, counts in by_class)
        print_table(["label", "nodes", "F1", *taken_for], rows)
    if "file" in answer:
        remark(f"Wrote {answer['file']}.")
    return None
