"""Shows jobs."""

from datetime import datetime
from pathlib import Path
from typing import Any

from stencil_cli.printing import evaluation, print_json, print_table, remark, say, scores, shares
from stencil_client import Job


def print_jobs(jobs: list[Job], *, as_json: bool) -> None:
    def row(job: Job) -> list[object]:
        created = datetime.fromisoformat(job.info["created_at"]).astimezone()
        return [job.id, job.info["name"], job.info["target"], _state(job), f"{created:%Y-%m-%d %H:%M}"]

    if as_json:
        print_json([job.info for job in jobs])
    elif jobs:
        print_table(["id", "name", "target", "status", "submitted"], map(row, jobs))
    else:
        remark("There are no such jobs.")


def print_job(job: Job, *, as_json: bool, file: Path | None = None) -> None:
    info, metrics = job.info, job.metrics() if job.status == "succeeded" else None
    if as_json:
        return print_json({**info, "metrics": metrics, **({"file": str(file)} if file else {})})
    for warning in info["warnings"]:
        remark(f"Warning: {warning}")
    lines = {
        "Job": f"{job.id} ({info['name']})" if info["name"] else job.id,
        "Status": _state(job) + (f" in {metrics['seconds']:.1f} s on {info['device']}" if metrics else ""),
        "Error": info["error"],
        "Catch-up": info.get("catch_up") and f"job {info['catch_up']}, for the changes that came during the training",
        "Metapaths": shares(metrics["metapath_weights"]) if metrics else ", ".join(info["metapaths"]),
        "Scores": metrics and scores(metrics),
        "Predicts": info["predict"],
        "Evaluation": metrics and "evaluation" in metrics and evaluation(metrics["evaluation"]),
        "New nodes": metrics and _by_type(metrics.get("new_nodes", {})),
        "Changed": metrics and _by_type(metrics.get("changed_nodes", {})),
        "Removed": metrics and _by_type(metrics.get("removed_nodes", {})),
        "Drift": metrics and "drift" in metrics and _drift(metrics["drift"]),
        "Vectors": file,
    }
    for title, value in lines.items():
        if value:
            say(f"{title:<11}{value}")
    return None


def _by_type(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind} {count:,}" for kind, count in counts.items() if count)


def _drift(drift: dict[str, Any]) -> str:
    return "mean cosine {mean_cosine:.3f} to job {job}; {neighbors_kept:.0%} of neighbours kept".format(**drift)


def _state(job: Job) -> str:
    progress = job.info["progress"]
    if job.status == "running" and progress["waiting_for"]:
        return f"waiting for {progress['waiting_for']}"
    if job.status == "running":
        return f"running: {progress['phase']}, step {progress['step']} of {progress['steps']}"
    return f"queued for {progress['waiting_for']}" if progress["waiting_for"] else job.status
