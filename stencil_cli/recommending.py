"""`stencil recommend` and `stencil missing`."""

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
    if job.info["predict"] == "*" and node is not None:
        source_type, item_type = _types_along(job, node, options["relation"], reverse=options["reverse"])
    else:
        popular = job.complete([], k=1)  # which names both types
        source_type, item_type = popular["type"], popular["recommendations"][0]["type"]
    options |= {key: [find_node(job, one, item_type)["node"] for one in given] for key, given in items.items() if given}
    source = None if node is None else find_node(job, node, source_type)
    answer = job.recommend(source["node"], **options) if source else job.complete(**options)
    if as_json:
        return print_json(answer)
    say(f"For {title_of(source) if source else 'the basket'}")
    if answer["basis"] in _BASES:
        remark(_BASES[answer["basis"]])
    rows = ([f"{one['score']:.3f}", one["name"], one["node"], _why(one)] for one in answer["recommendations"])
    return print_table(["score", "name", "id", "why"], rows)


def _types_along(job: Job, node: str, relation: str | None, *, reverse: bool) -> tuple[str, str]:
    """Those of the source and the items. Where they do not fit the relation, the service says so."""
    ends = []
    for one in job.graph_summary()["relations"]:
        forward = one["source_type"], one["target_type"]
        for name, types in (one["relation"], forward), (one["reverse_relation"], forward[::-1]):
            is_named = relation in (name, f"{types[0]}-[{name}]->{types[1]}", "-".join(types))
            ends += [(is_named and not reverse, types), (is_named and reverse, types[::-1])]
    likeliest_first = list(dict.fromkeys(types for _, types in sorted(ends, key=lambda end: not end[0])))
    return next((types for types in likeliest_first if job.find(node, 1, type=types[0])), likeliest_first[0])


def print_missing_links(links: list[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        return print_json(links)
    rows = (
        [f"{link['score']:.3f}", title_of(link["head"]), link["relation"], title_of(link["tail"]), _why(link)]
        for link in links
    )
    return print_table(["score", "head", "relation", "tail", "why"], rows)


def export(job: Job, out: Path, *, as_json: bool, **options: Any) -> None:
    job.export_recommendations(out, **options)
    print_json({"job": job.id, "file": str(out)}) if as_json else say(f"Wrote {out}, from job {job.id}.")


def _why(item: dict[str, Any]) -> str | None:
    if not (reasons := item.get("reasons")):
        return None
    shared = ", ".join(reasons[0]["shared_features"])
    return str(reasons[0]["text"]) + (f" ({shared})" if shared else "")
