"""The commands that make and manage jobs. Each imports what it needs only when it runs."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from stencil_cli.options import (
    AsJson,
    AsOf,
    DataDir,
    ExcludeLinked,
    JobArgument,
    JobOption,
    LabelSetName,
    NodeType,
    Url,
)

commands = typer.Typer()

_FILE_HELP = "A .csv, .jsonl, .npz or .parquet file for the vectors."
_TO_DATABASE = "To a database"


class Answers(StrEnum):
    vectors = "vectors"
    recommendations = "recommendations"
    classes = "classes"
    clusters = "clusters"


@commands.command()
def draft(
    tables: Annotated[list[str], typer.Argument(help="Tables, workbooks, graph files, or a database's file or URL.")],
    label: Annotated[str | None, typer.Option(help="The column of labels; never a link or a feature.")] = None,
    target: Annotated[str | None, typer.Option(help="The node type that is to get vectors.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of text files, if not UTF-8.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", dir_okay=False, help="A new .yaml file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Guess a mapping for tables, to check and edit."""
    from stencil_cli import drafting

    drafting.draft(tables, out, as_json=as_json, label=label, target=target, encoding=encoding)


@commands.command()
def train(
    source: Annotated[
        str,
        typer.Argument(
            help="A mapping (.yaml), a database's file or URL, a job or graph (.json, .json.gz), or a .npz graph."
        ),
    ],
    tables: Annotated[
        list[str] | None,
        typer.Argument(
            help="The mapping's files, if they are not beside it; or its database's URL, with the password."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", dir_okay=False, help=_FILE_HELP, show_default="with no server, SOURCE.vectors.csv"),
    ] = None,
    name: Annotated[str | None, typer.Option(help="For queries to ask by.", show_default="the file's")] = None,
    target: Annotated[str | None, typer.Option(help="The node type that gets vectors.")] = None,
    metapath: Annotated[
        list[str] | None, typer.Option("--metapath", "-m", help="Repeat for more.", show_default="chosen for you")
    ] = None,
    predict: Annotated[
        str | None, typer.Option(help="A hop whose links to recommend, such as user-item; or '*' for every relation.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="default, fast or paper.")] = None,
    seed: int | None = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any other key of the config.")
    ] = None,
    start_from: Annotated[
        str | None, typer.Option(help="A job's id or name, to start from and to align the vectors to.")
    ] = None,
    align: Annotated[bool, typer.Option(help="Rotate the vectors onto those that the name serves.")] = True,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only forecast views, time and memory.")] = False,
    wait: Annotated[bool, typer.Option(help="Wait until the job ends.")] = True,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Turn tables or a graph into vectors, with or without a running server."""
    from stencil_cli import training
    from stencil_cli.connection import connect
    from stencil_cli.jobs import print_job

    config = training.read_config(settings or [], preset=preset, seed=seed)
    choices: dict[str, Any] = {"metapaths": metapath, "target": target, "predict": predict}
    with (
        connect(url, data_dir, trains=True) as connection,
        training.job_body(source, tables or [], name, config, target) as body,
    ):
        if estimate:
            return training.print_estimate(connection.client, body, as_json=as_json, **choices)
        out = training.output_for(connection, source, out, wait=wait)
        job = connection.client.train(body, start_from=start_from, align=align, wait=False, **choices)
        return training.finish(connection, job, out, as_json=as_json) if wait else print_job(job, as_json=as_json)


@commands.command()
def jobs(
    job: Annotated[
        str | None, typer.Argument(help="Show this job, by its id; or by a name, with the name's history.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="List only jobs of this name, and then its history.")] = None,
    status: Annotated[str | None, typer.Option(help="List only jobs in this state.")] = None,
    limit: int = 50,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List jobs, newest first, or show one."""
    from stencil_cli.connection import connect
    from stencil_cli.history import print_history
    from stencil_cli.jobs import print_job, print_jobs

    with connect(url, data_dir) as (client, _):
        if job:
            asked = client.job(job)
            print_job(asked, as_json=as_json)
            name = None if asked.id == job else job
        else:
            listed = client.jobs(name=name, status=status, limit=limit)
            print_jobs(listed, as_json=as_json)
            name = name if listed and not status else None
        if name and not as_json:
            print_history(client.history(name, limit=limit))


@commands.command()
def extend(
    files: Annotated[
        list[str],
        typer.Argument(help="Tables like the job's own; a mapping, and its files or URL; or a .json graph."),
    ],
    job: JobOption = None,
    name: Annotated[str | None, typer.Option(help="Of the new job.", show_default="the extended job's")] = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Embed new nodes with no training. Every earlier vector stays as it is."""
    from stencil_cli import training
    from stencil_cli.connection import connect, job_to_change

    with connect(url, data_dir, trains=True) as connection, training.addition(files) as addition:
        extension = job_to_change(connection.client, job, name).extend(addition, name=name, wait=False)
        training.finish(connection, extension, None, as_json=as_json)


@commands.command()
def update(
    files: Annotated[
        list[str],
        typer.Argument(help="Tables of the changed rows; a mapping, and its files or URL; or a .json update."),
    ],
    job: JobOption = None,
    name: Annotated[str | None, typer.Option(help="Of the new job.", show_default="the updated job's")] = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Change nodes and edges with no training. Only those that change get new vectors."""
    from stencil_cli import training
    from stencil_cli.connection import connect, job_to_change

    with connect(url, data_dir, trains=True) as connection, training.addition(files) as changes:
        updated = job_to_change(connection.client, job, name).update(changes, name=name, wait=False)
        training.finish(connection, updated, None, as_json=as_json)


@commands.command()
def forget(
    nodes: Annotated[list[str], typer.Argument(help="The ids of the nodes to remove.")],
    job: JobOption = None,
    node_type: NodeType = None,
    erase: Annotated[
        bool, typer.Option("--erase", help="Also delete the jobs that hold them, and wait until no stored file does.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="With --erase, only list what holds them.")] = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Remove nodes from what a name serves. Earlier jobs still hold them, unless you give --erase."""
    from stencil_cli import erasure, training
    from stencil_cli.connection import connect, find_job
    from stencil_cli.printing import fail, remark

    if dry_run and not erase:
        fail("--dry-run lists what --erase would delete. Give both, or neither.")
    with connect(url, data_dir, trains=not dry_run) as connection:
        asked = find_job(connection.client, job)
        if erase:
            erasure.erase(asked, nodes, node_type, is_dry_run=dry_run, as_json=as_json)
        else:
            training.finish(connection, asked.forget(nodes, type=node_type, wait=False), None, as_json=as_json)
            remark("They are not erased while an earlier job holds them. Run this with --erase to delete those jobs.")


@commands.command()
def retrain(job: JobOption = None, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Train a name's graph again, with all its changes, and align the new vectors to the old."""
    from stencil_cli import training
    from stencil_cli.connection import connect, find_job

    with connect(url, data_dir, trains=True) as connection:
        training.finish(connection, find_job(connection.client, job).retrain(wait=False), None, as_json=as_json)


@commands.command()
def export(
    out: Annotated[Path | None, typer.Argument(dir_okay=False, help=_FILE_HELP)] = None,
    to: Annotated[str | None, typer.Option(help="Its URL, or its file.", rich_help_panel=_TO_DATABASE)] = None,
    table: Annotated[str | None, typer.Option(help="NAME or SCHEMA.NAME.", rich_help_panel=_TO_DATABASE)] = None,
    what: Annotated[Answers, typer.Option(rich_help_panel=_TO_DATABASE)] = Answers.vectors,
    replace: Annotated[
        bool, typer.Option("--replace", help="If the table exists.", rich_help_panel=_TO_DATABASE)
    ] = False,
    k: Annotated[
        int | None, typer.Option("-k", "--k", help="Items a source, or clusters.", rich_help_panel=_TO_DATABASE)
    ] = None,
    label_set: LabelSetName = None,
    as_of: AsOf = None,
    exclude_linked: ExcludeLinked = None,
    job: JobOption = None,
    node_type: NodeType = None,
    exact: Annotated[bool, typer.Option("--exact", help="In CSV, leave ids that look like formulas alone.")] = False,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Write a job's vectors to a file; or those, or its other answers, to a table in a database."""
    from stencil_cli.connection import connect, find_job
    from stencil_cli.printing import fail, print_json, say

    if (to or table or what != Answers.vectors) if out else not (to and table):
        fail("Give a file for the vectors; or else --to and --table, for any answers.")
    if as_of and what != Answers.classes:
        fail("--as-of applies to a forecast. Give it with --what classes.")
    with connect(url, data_dir, trains=what == Answers.clusters, needs_torch=False) as (client, _):
        asked = find_job(client, job)
        if to and table:
            from stencil_cli.writing_back import write_back

            options: dict[str, Any] = {"k": k, "label_set": label_set, "as_of": as_of, "type": node_type}
            rows = write_back(asked, what, to, table, replace=replace, exclude_linked=exclude_linked, **options)
            answer, written = {"table": table, "rows": rows}, f"{rows:,} rows to {table}"
        else:
            asked.export(str(out), type=node_type, exact=exact)
            answer, written = {"file": str(out)}, str(out)
        print_json({"job": asked.id, **answer}) if as_json else say(f"Wrote {written}, from job {asked.id}.")


@commands.command()
def cancel(job: JobArgument, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Stop a job."""
    from stencil_cli.connection import connect
    from stencil_cli.jobs import print_job

    with connect(url, data_dir) as (client, _):
        unfinished = [other for other in client.jobs(name=job) if other.status in ("queued", "running")]
        asked = unfinished[0] if unfinished else client.job(job)
        asked.cancel()
        print_job(asked, as_json=as_json)


@commands.command()
def delete(job: JobArgument, as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Remove a job, with all that only it uses."""
    from stencil_cli.connection import connect
    from stencil_cli.printing import print_json, say

    with connect(url, data_dir) as (client, _):
        asked = client.job(job)
        asked.delete()
        print_json({"job": asked.id}) if as_json else say(f"Deleted job {asked.id}.")
