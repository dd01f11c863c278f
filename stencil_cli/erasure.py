"""`stencil forget --erase`."""

from stencil_cli.printing import fail, print_json, print_table, remark, say
from stencil_client import Job


def erase(job: Job, nodes: list[str], node_type: str | None, *, is_dry_run: bool, as_json: bool) -> None:
    listed = job.erase(nodes, type=node_type, dry_run=True)
    if listed["status"] == "not_found":
        fail(listed["detail"])
    if is_dry_run and as_json:
        return print_json(listed)

    if listed["jobs"]:
        remark("These jobs hold the nodes, and erasing deletes them:")
        rows = ([holder["id"], holder["name"], holder["status"], holder["obstacle"]] for holder in listed["jobs"])
        print_table(["id", "name", "status", "obstacle"], rows, stderr=not is_dry_run)
    else:
        remark("No job holds the nodes.")
    for graph_id in listed["graphs"]:
        remark(f"The kept graph {graph_id} holds them. Erasing takes them out of it.")
    if is_dry_run:
        return None

    try:
        erased = job.erase(nodes, type=node_type)
    except KeyboardInterrupt:
        remark("The nodes may not be erased yet. Run this command again to finish.")
        raise
    if as_json:
        return print_json(erased)
    say(f"Erased: the nodes are in no stored file or table of this data. Jobs deleted: {len(erased['deleted'])}.")
    say(f"Job {erased['job']} stays. Their influence on its fitted weights remains until you retrain and delete it.")
    say("Stencil cannot reach backups, exports, logs, a bucket's old versions, or Postgres's dead rows and log.")
    return None
