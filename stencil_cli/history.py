"""Shows a name's log."""

from datetime import datetime
from itertools import groupby
from typing import Any

from stencil_cli.printing import print_table, say


def print_history(history: dict[str, Any]) -> None:
    entries = history["entries"]
    shown = f", the latest {len(entries)} of {history['total']} entries" if len(entries) < history["total"] else ""
    say("")
    say(f"History of {history['name']}{shown}")
    titles = ["entry", "when", "kind", "job", "status", "added", "changed", "removed", "note"]
    print_table(titles, (_row(entry, history) for entry in entries))


def _row(entry: dict[str, Any], history: dict[str, Any]) -> list[object]:
    created = datetime.fromisoformat(entry["created_at"]).astimezone()
    kind = entry["kind"].replace("_", "-")
    status = entry["status"].replace("_", " ")
    counts = [_counts(entry[verb]) for verb in ("added", "changed", "removed")]
    return [entry["number"], f"{created:%Y-%m-%d %H:%M}", kind, entry["job"], status, *counts, _note(entry, history)]


def _counts(counts: dict[str, Any]) -> str:
    pairs = [*counts["nodes"].items(), ("edges", counts["edges"]), ("labels", counts["labels"])]
    return ", ".join(f"{what} {count:,}" for what, count in pairs if count)


def _note(entry: dict[str, Any], history: dict[str, Any]) -> str:
    notes = []
    if entry["label_set"]:
        notes.append(f"label set {entry['label_set']}")
    if entry["passed_over"]:
        notes.append(f"passed over {_runs(entry['passed_over'])}")
    if entry["job"] and entry["kind"] not in ("labels", "pin", "unpin", "deletion"):
        if entry["job_deleted"]:
            notes.append("job deleted")
        elif entry["job"] == history["serves"]:
            notes.append("served, by a pin" if history["pinned"] else "served")
        elif entry["job"] == history["head"]:
            notes.append("changes build on it")
    return "; ".join(notes)


def _runs(numbers: list[int]) -> str:
    """Such as "2-5, 8"."""
    runs = []
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in pairs)
        runs.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ", ".join(runs)
