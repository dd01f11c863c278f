"""`stencil recommend`."""

from pathlib import Path
from typing import Any

from stencil_cli.printing import print_json, print_table, remark, say, title_of
from stencil_cli.queries import find_node
from stencil_client import Job

_BASES = {
    "side_relations": "It has no links yet, so these come from its other relations and its features.",
    "popular": "Nothing is known of it, so these are the most popular items.",
}


def recommend(job: Job, node: str | None, items: dict[str, list[str] | None], *, as_json: bool, **options: Any) -> None:
    """`items` has the `basket`, `ids` and `exclude`, each by ids or names."""
    popular = job.complete([], k=1)  # which names both types
    item_type = popular["recommendations"][0]["type"]
    options |= {key: [find_node(job, one, item_type)["node"] for one in given] for key, given in items.items() if given}
    source = None if node is None else find_node(job, node, popular["type"])
    answer = job.recommend(source["node"], **options) if source else job.complete(**options)
    if as_json:
        return print_json(answer)
    say(f"For {title_of(source) if source else 'the basket'}")
    if answer["basis"] in _BASES:
        remark(_BASES[answer["basis"]])
    rows = ([f"{one['score']:.3f}", one["name"], one["node"], _why(one)] for one in answer["recommendations"])
    return print_table(["score", "name", "id", "why"], rows)


def export(job: Job, out: Path, k: int, exclude_linked: bool | None, *, as_json: bool) -> None:
    job.export_recommendations(out, k, exclude_linked=exclude_linked)
    print_json({"job": job.id, "file": str(out)}) if as_json else say(f"Wrote {out}, from job {job.id}.")


def _why(item: dict[str, Any]) -> str | None:
    if not (reasons := item.get("reasons")):
        return None
    shared = ", ".join(reasons[0]["shared_features"])
    return str(reasons[0]["text"]) + (f" ({shared})" if shared else "")
