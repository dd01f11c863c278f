"""Results go to standard output, and all else to standard error. Users' text never steers the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

_SCORES = {
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "nmi": "NMI",
    "ari": "ARI",
    "auc": "AUC",
    "average_precision": "average precision",
    "coverage": "within their intervals",
}
_PLAIN_METRICS = {
    "accuracy": "The vectors predict {1} of the labels",
    "precision@1": "The vectors' likeliest label is among a node's labels {1} of the time",
    "auc": "The vectors put a true link above a random one {1} of the time",
    "recall@20": "The first 20 recommendations hold {1} of the next links",
    "mrr": "Held-out triples are found with a mean reciprocal rank (MRR) of {1}",
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNBOUNDED = 2**20


def printable(value: object) -> str:
    return "" if value is None else _CONTROL.sub(lambda found: repr(found.group())[1:-1], str(value))


def say(line: str) -> None:
    print(printable(line))


def remark(line: str) -> None:
    print(printable(line), file=sys.stderr)


def fail(message: str) -> NoReturn:
    remark(f"Error: {message}")
    sys.exit(1)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]], *, stderr: bool = False) -> None:
    """Columns that are empty throughout are left out. Nothing is cut or folded, so that an id can be copied."""
    from rich.console import Console
    from rich.table import Table

    cells = [list(map(printable, row)) for row in rows]
    filled = [number for number in range(len(titles)) if any(row[number] for row in cells)]
    table = Table(*(printable(titles[number]) for number in filled), box=None, pad_edge=False)
    for row in cells:
        table.add_row(*(row[number] for number in filled))
    console = Console(stderr=stderr, width=_UNBOUNDED, highlight=False, markup=False, emoji=False)
    with console.capture() as captured:
        console.print(table)
    print(re.sub(" +$", "", captured.get(), flags=re.MULTILINE), end="", file=console.file)


def shares(parts: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {share:.0%}" for name, share in parts.items())


def scores(metrics: Mapping[str, Any]) -> str:
    return ", ".join(f"{title} {metrics[key]:.1%}" for key, title in _SCORES.items() if metrics.get(key) is not None)


def evaluation(found: Mapping[str, Any], *, is_of_job: bool = True) -> str:
    verdict = (
        f"not clearly ahead of {', '.join(found['not_ahead_of'])}"
        if found["not_ahead_of"]
        else "ahead of all baselines"
    )
    baselines = ", ".join(f"{name} {score:.1%}" for name, score in found["baselines"].items())
    score = (
        (_PLAIN_METRICS if is_of_job else {})
        .get(found["metric"], "Its {} is {}")
        .format(found["metric"], f"{found['score']:.1%}")
    )
    return f"{score}, {verdict} ({baselines}). Held out: {found['held_out']}."


def label_of(node: Mapping[str, Any], prefix: str = "") -> str:
    return ", ".join(node.get(f"{prefix}labels") or filter(None, [node[f"{prefix}label"]]))


def prediction_of(answer: Mapping[str, Any]) -> str:
    return (
        "{value:.6g}, likely from {low:.6g} to {high:.6g}".format(**answer) if "value" in answer else label_of(answer)
    )


def known_of(answer: Mapping[str, Any]) -> str:
    if "value" not in answer:
        return label_of(answer, "known_")
    return "" if answer["known_value"] is None else f"{answer['known_value']:.6g}"


def title_of(node: Mapping[str, Any]) -> str:
    return f"{node['name']} ({node['node']})" if node["name"] else str(node["node"])
