"""What several commands need of a job's label sets."""

from stencil_cli.printing import remark
from stencil_client import Job, JobFailedError


def type_of_set(job: Job, name: str | None, given_type: str | None) -> str | None:
    """With no type given, that of the only set of this name. A forecast is often not about the job's target."""
    if given_type or name is None:
        return given_type
    types = [label_set["type"] for label_set in job.label_sets() if label_set["name"] == name]
    return types[0] if len(types) == 1 else None


def newest_set(job: Job, node_type: str | None) -> str:
    """The name of the newest that can answer."""
    for label_set in job.label_sets():
        if label_set["status"] != "failed" and node_type in (None, label_set["type"]):
            return str(label_set["name"])
    return "graph"


def wait_for_sets(job: Job) -> None:
    """A set that cannot be fitted is a warning, since the job is good without it."""
    for label_set in job.label_sets():
        try:
            if label_set["status"] != "ready":
                job.wait_for_labels(label_set["name"], type=label_set["type"])
        except JobFailedError as error:
            remark(f"Warning: {error}")
