"""`stencil train`, `extend` and `update`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from stencil_cli.connection import Connection
from stencil_cli.databases import is_database, with_rows_read
from stencil_cli.drafting import drafted
from stencil_cli.jobs import print_job
from stencil_cli.label_sets import wait_for_sets
from stencil_cli.printing import fail, print_json, print_table, remark, say
from stencil_client import Client, Job, Tables
from stencil_client.exports import format_of
from stencil_client.sources import is_table, read_source
from stencil_tables.sources.urls import is_url, parse_url


def read_config(settings: list[str], **named: Any) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for setting in settings:
        key, has_value, value = setting.partition("=")
        if not has_value:
            fail(f"--set {setting} has no value. Write KEY=VALUE, such as steps=200.")
        config[key] = value
        with suppress(ValueError):
            config[key] = json.loads(value)
    return config | {key: value for key, value in named.items() if value is not None}


@contextmanager
def job_body(
    source: str, tables: list[str], name: str | None, config: dict[str, Any], target: str | None
) -> Iterator[dict[str, Any]]:
    """A job is named after its source, unless it has a name."""
    urls, files = _urls_and_files(tables)
    if is_database(source):
        mapping = drafted([source, *tables], Path(), target=target)
        doubts = (text for comments in mapping.table_comments for text in comments if text.startswith("Unsure"))
        remark(" ".join([mapping.comments[0], *doubts, "`stencil draft` shows every choice."]))
        body: dict[str, Any] = {"graph": Tables(mapping)}
        if is_url(source):
            urls.append(source)
    else:
        body = read_source(Path(source))
        if tables:
            if not isinstance(body.get("graph"), Tables):
                fail(f"{source} is not a mapping, so no tables can follow it.")
            body["graph"] = Tables(Path(source), _by_name(files))
    if isinstance(own := body.get("config") or {}, dict):
        body["config"] = own | config
    with with_rows_read(body.get("graph"), urls) as graph:
        yield body | ({"graph": graph} if graph else {}) | {"name": name or body.get("name") or default_name(source)}


@contextmanager
def addition(sources: list[str]) -> Iterator[Any]:
    urls, files = _urls_and_files(sources)
    if not files or is_database(files[0]):
        fail("To take rows from a database, give a mapping whose 'where' or 'query' picks them.")
    first, *rest = files
    if is_table(first):
        yield Tables(None, _by_name(files))
    else:
        graph = Tables(first, _by_name(rest)) if rest else read_source(first).get("graph")
        with with_rows_read(graph, urls) as read:
            yield read if isinstance(read, Tables) else first


def output_for(connection: Connection, source: str, out: Path | None, *, wait: bool) -> Path | None:
    """Checked first, so that no training is spent on a file that cannot be written."""
    if not wait and (out or connection.is_local):
        fail("--no-wait needs a running service, and no --out. Fetch the vectors later with `stencil export`.")
    if out is None:
        return Path(f"{default_name(source)}.vectors.csv") if connection.is_local else None
    format_of(out)
    if not out.parent.is_dir():
        fail(f"There is no folder {out.parent} for --out. Make it first.")
    return out


def finish(connection: Connection, job: Job, out: Path | None, *, as_json: bool) -> None:
    try:
        job.wait()
    except KeyboardInterrupt:
        if connection.is_local:
            job.cancel()
        remark("Cancelled." if connection.is_local else f"The job goes on. To stop it: stencil cancel {job.id}")
        sys.exit(130)
    # A training's catch-up has the changes that came meanwhile, and so lacks the nodes that were forgotten.
    served = connection.client.job(job.info["catch_up"]) if job.info.get("catch_up") else job
    if out:
        served.export(out)
    if connection.is_local:  # its worker ends with the command
        wait_for_sets(served)
    print_job(job, as_json=as_json, file=out)


def print_estimate(client: Client, body: dict[str, Any], *, as_json: bool, **choices: Any) -> None:
    estimate = client.estimate(body, **choices)
    if as_json:
        return print_json(estimate)
    rows = ([v["metapath"], f"{v['coverage']:.0%}", f"{v['neighbours']:,.1f}"] for v in estimate["views"])
    print_table(["metapath", "coverage", "neighbours"], rows)
    on_gpu = estimate.get("device_memory_bytes")
    hardware = f"with {on_gpu / 1e9:.1f} GB of a GPU" if on_gpu else "on 2 cores"
    say(f"About {estimate['seconds']:,.0f} s {hardware}, and {estimate['memory_bytes'] / 1e9:.1f} GB.")
    for warning in estimate["warnings"]:
        remark(f"Warning: {warning}")
    return None


def _by_name(tables: list[Path]) -> dict[str, Path]:
    if len({table.name for table in tables}) < len(tables):
        fail("Two of the tables have one name. Leave them out, and give their folders in the mapping.")
    return {table.name: table for table in tables}


def _urls_and_files(sources: list[str]) -> tuple[list[str], list[Path]]:
    return list(filter(is_url, sources)), [Path(source) for source in sources if not is_url(source)]


def default_name(source: str) -> str:
    name = parse_url(source).database or "database" if is_url(source) else source
    return Path(name.removesuffix(".gz")).stem
