"""Asks about a node that the user knows by its id or its name."""

import sys
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

from stencil_cli.printing import fail, known_of, label_of, prediction_of, print_json, print_table, remark, say, title_of
from stencil_client import Job, ServiceError
from stencil_client.exports import ROW_FORMATS, format_of

_CANDIDATES = 20
_CLASSES_SHOWN = 10


def find_node(job: Job, text: str, node_type: str | None) -> dict[str, Any]:
    """The node with this id; else the only one with this name; else the only one that holds the text."""
    found = job.find(text, _CANDIDATES + 1, type=node_type)
    named = [node for node in found if _fold(text) in (_fold(node["node"]), _fold(node["name"] or ""))]
    if exact := next((node for node in found if node["node"] == text), None):
        if others := [title_of(node) for node in named if node is not exact]:
            remark(f"Taking {text!r} as an id. It also names {', '.join(others)}.")
        return exact
    if len(found) > _CANDIDATES:
        with suppress(ServiceError):  # the id may be hidden among many nodes of that name
            return {"node": job.embeddings([text], type=node_type).nodes[0], "name": None}
    if len(candidates := named or found) == 1:
        return candidates[0]
    if not candidates:
        fail(f"No {node_type or job.info['target']} of job {job.id} has {text!r} in its id or name.")
    many = f"Over {_CANDIDATES}" if len(candidates) > _CANDIDATES else len(candidates)
    remark(f"Error: {many} nodes match {text!r}. Give one's id, or its whole name.")
    rows = ([node["name"], label_of(node), node["node"]] for node in candidates[:_CANDIDATES])
    print_table(["name", "label", "id"], rows, stderr=True)
    sys.exit(1)


def print_neighbors(job: Job, node: dict[str, Any], k: int, *, as_json: bool, **options: Any) -> None:
    neighbors = job.neighbors(node["node"], k, **options)
    if as_json:
        return print_json({"job": job.id, "node": node["node"], "name": node["name"], "neighbors": neighbors})
    say(f"Nearest to {title_of(node)}")
    if not neighbors:
        remark(
            "There are none. A node with no edge and no feature has no neighbours, and filters may exclude them all."
        )
    rows = (
        [f"{other['score']:.3f}", other["name"], label_of(other), _why(other), other["node"]] for other in neighbors
    )
    return print_table(
        ["score" if options.get("by") == "features" else "cosine", "name", "label", "through", "id"], rows
    )


def print_prediction(answer: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        return print_json(answer)
    known = known_of(answer)
    moment = f", as of {answer['as_of']}" if "as_of" in answer else ""
    say(f"{title_of(answer)}: {prediction_of(answer)}{moment}" + (f" (labelled {known})" if known else ""))
    if likeliest := list(answer.get("probabilities", {}).items())[:_CLASSES_SHOWN]:
        print_table(["probability", "label"], ([f"{share:.0%}", label] for label, share in likeliest if share))
    if (reasons := answer.get("reasons")) and reasons["labelled_nodes"]:
        rows = ([title_of(one), one["label"], _through(one["path"])] for one in reasons["labelled_nodes"])
        print_table(["because of", "labelled", "through"], rows)
    if reasons and reasons.get("aggregates"):
        say(f"From its past: {'; '.join(reason['text'] for reason in reasons['aggregates'])}")
    elif reasons and reasons["columns"]:
        say(f"Its most telling features: {', '.join(reasons['columns'])}")
    return None


def print_explanation(answer: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        return print_json(answer)
    say(f"{title_of(answer['source'])} and {title_of(answer['target'])} have a cosine of {answer['score']:.3f}.")
    if answer["shares"]:
        print_table(["share", "from"], ([f"{share:.3f}", name] for name, share in answer["shares"].items()))
    if answer["paths"]:
        rows = ([f"{path['strength']:.2g}", path["metapath"], _through(path)] for path in answer["paths"])
        print_table(["strength", "metapath", "through"], rows)
    lines = {
        "Note": answer["note"],
        "Shared neighbours": ", ".join(map(_stop, answer["shared_neighbors"])),
        "Shared features": ", ".join(answer["shared_features"]),
    }
    for title in filter(lines.get, lines):
        say(f"{title}: {lines[title]}")
    return None


def print_clusters(job: Job, k: int | None, out: Path | None, *, as_json: bool, **options: Any) -> None:
    if out:
        format_of(out, ROW_FORMATS)
    clusters = job.clusters(k, **options)
    if out:
        job.export_clusters(out, k, **options)
        remark(f"Wrote {out}.")
    if as_json:
        return print_json(clusters)
    typical = (", ".join(node["name"] or node["node"] for node in one["members"][:3]) for one in clusters)
    rows = (
        [one["cluster"], one["title"], f"{one['size']:,}", names] for one, names in zip(clusters, typical, strict=True)
    )
    return print_table(["cluster", "title", "size", "typical members"], rows)


def _why(neighbor: dict[str, Any]) -> str:
    return "; ".join(filter(None, [_through(neighbor.get("reason")), *neighbor.get("shared_features", [])]))


def _through(path: dict[str, Any] | None) -> str | None:
    return (" > ".join(map(_stop, path["nodes"][1:-1])) or "an edge") if path else None


def _stop(node: dict[str, Any]) -> str:
    return f"{node['type']} {node['name'] or node['node']}"


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
