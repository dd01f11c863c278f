"""The commands that ask about a finished job. Each imports what it needs only when it runs."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from stencil_cli.options import (
    AsJson,
    AsOf,
    DataDir,
    ExcludeLinked,
    JobOption,
    LabelSetName,
    Limit,
    NodeArgument,
    NodeType,
    RelationName,
    Reverse,
    RowsFile,
    Url,
    Where,
)

questions = typer.Typer()


@questions.command()
def neighbors(
    node: NodeArgument,
    k: Annotated[int, typer.Option("-k", "--k", min=1, help="How many.")] = 10,
    label: Annotated[str | None, typer.Option(help="Only nodes with this label.")] = None,
    label_set: LabelSetName = None,
    among: Annotated[str | None, typer.Option(help="The neighbours' type.", show_default="the node's own")] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="Only this node, by id or name. Repeat for more.")
    ] = None,
    exclude_linked: Annotated[bool, typer.Option("--exclude-linked", help="Only those with no edge to it.")] = False,
    popularity: Annotated[float, typer.Option(help="Favour nodes with many edges, such as by 0.05.")] = 0,
    where: Where = None,
    by: Annotated[str | None, typer.Option(help="vector, or features.", show_default="vector")] = None,
    why: Annotated[bool, typer.Option("--explain", help="Give the best reason for each.")] = False,
    job: JobOption = None,
    node_type: NodeType = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List the nodes that are closest to one."""
    from stencil_cli.connection import connect, find_job
    from stencil_cli.queries import find_node, print_neighbors

    with connect(url, data_dir) as (client, _):
        asked = find_job(client, job)
        ids = ids and [find_node(asked, one, among or node_type)["node"] for one in ids]
        filters = {"label": label, "label_set": label_set, "among": among, "ids": ids, "exclude_linked": exclude_linked}
        print_neighbors(
            asked,
            find_node(asked, node, node_type),
            k,
            as_json=as_json,
            type=node_type,
            explain=why,
            popularity=popularity,
            where=where,
            by=by,
            **filters,
        )


@questions.command()
def search(
    text: Annotated[str, typer.Argument(help="Words, as they might stand in a node's name or features.")],
    k: Annotated[int, typer.Option("-k", "--k", min=1, help="How many.")] = 10,
    where: Where = None,
    job: JobOption = None,
    node_type: NodeType = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List the nodes whose content is most like a text."""
    from stencil_cli.connection import connect, find_job
    from stencil_cli.inspecting import print_matches

    with connect(url, data_dir) as (client, _):
        print_matches(find_job(client, job).search(text, k, type=node_type, where=where), as_json=as_json)


@questions.command()
def recommend(
    node: Annotated[str | None, typer.Argument(help="A source's id or name.")] = None,
    basket: Annotated[
        list[str] | None, typer.Option(help="In place of a source, an item of a visitor's. Repeat for more.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", dir_okay=False, help="In place of a source, a .csv, .jsonl or .parquet for all."),
    ] = None,
    k: Annotated[int, typer.Option("-k", "--k", min=1, help="How many.")] = 10,
    relation: RelationName = None,
    reverse: Reverse = False,
    ids: Annotated[list[str] | None, typer.Option("--id", help="Only this item. Repeat for more.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Not this item. Repeat for more.")] = None,
    exclude_linked: ExcludeLinked = None,
    where: Where = None,
    why: Annotated[bool, typer.Option("--explain", help="Give the best reason for each.")] = False,
    job: JobOption = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Recommend items, from a job that was trained with --predict."""
    from stencil_cli import recommending
    from stencil_cli.connection import connect, find_job

    if (node is not None) + bool(basket) + bool(out) != 1 or (out and (ids or exclude or why or where)):
        raise typer.BadParameter(
            "Give one of a node, --basket and --out. With --out, filters and --explain do not apply."
        )
    if basket and (relation or reverse):
        raise typer.BadParameter("A basket has no relation. Give a node of the graph.")
    about: dict[str, Any] = {} if basket else {"relation": relation, "reverse": reverse}
    with connect(url, data_dir) as (client, _):
        asked = find_job(client, job)
        if out:
            return recommending.export(asked, out, as_json=as_json, k=k, exclude_linked=exclude_linked, **about)
        items = {"basket": basket, "ids": ids, "exclude": exclude}
        return recommending.recommend(
            asked, node, items, as_json=as_json, k=k, exclude_linked=exclude_linked, explain=why, where=where, **about
        )


@questions.command()
def missing(
    relation: RelationName = None,
    limit: Limit = 20,
    why: Annotated[bool, typer.Option("--explain", help="Give the best reason for each.")] = False,
    job: JobOption = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List the likeliest links that a knowledge graph lacks, from a job that was trained with --predict '*'."""
    from stencil_cli.connection import connect, find_job
    from stencil_cli.recommending import print_missing_links

    with connect(url, data_dir) as (client, _):
        print_missing_links(find_job(client, job).missing_links(relation, limit, explain=why), as_json=as_json)


@questions.command("regress", help="Predict a node's number, with a 90% interval. Its own label is not used.")
@questions.command("classify", help="Predict a node's class. Its own label is not used.")
def classify_or_regress(
    context: typer.Context,
    node: NodeArgument,
    label_set: LabelSetName = None,
    why: Annotated[bool, typer.Option("--explain", help="Give the labelled nodes and columns behind it.")] = False,
    as_of: AsOf = None,
    job: JobOption = None,
    node_type: NodeType = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    from stencil_cli.connection import connect, find_job
    from stencil_cli.label_sets import type_of_set
    from stencil_cli.queries import find_node, print_prediction

    with connect(url, data_dir) as (client, _):
        asked = find_job(client, job)
        ask = asked.regress if context.info_name == "regress" else asked.classify
        node_type = type_of_set(asked, label_set, node_type)
        node_id = find_node(asked, node, node_type)["node"]
        answer = ask(node_id, type=node_type, label_set=label_set, explain=why, as_of=as_of)
        print_prediction(answer, as_json=as_json)


@questions.command()
def explain(
    source: NodeArgument,
    target: NodeArgument,
    job: JobOption = None,
    node_type: NodeType = None,
    target_type: Annotated[str | None, typer.Option(help="Of the second node.", show_default="--type")] = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Say why two nodes are close."""
    from stencil_cli.connection import connect, find_job
    from stencil_cli.queries import find_node, print_explanation

    with connect(url, data_dir) as (client, _):
        asked = find_job(client, job)
        ends = find_node(asked, source, node_type)["node"], find_node(asked, target, target_type or node_type)["node"]
        print_explanation(asked.explain(*ends, type=node_type, target_type=target_type), as_json=as_json)


@questions.command()
def labels(
    name: Annotated[str | None, typer.Argument(help="A label set. Left out, the sets are listed.")] = None,
    table: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="Ids and labels, under a header, to add or replace it with."),
    ] = None,
    id_column: Annotated[str, typer.Option("--id", help="The table's column of ids.")] = "node",
    label_column: Annotated[str, typer.Option("--label", help="Its column of labels.")] = "label",
    time_column: Annotated[
        str | None,
        typer.Option(
            "--time", help="Its column of the moments to predict the labels from.", show_default="any named time"
        ),
    ] = None,
    undated: Annotated[bool, typer.Option("--undated", help="Pass over a column named time.")] = False,
    within: Annotated[
        str | None, typer.Option(help='How long after its time a label became known, such as "30 days".')
    ] = None,
    split: Annotated[str | None, typer.Option(help="What separates several labels in a cell.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of the table, if not UTF-8.")] = None,
    uncertain: Annotated[int | None, typer.Option(min=1, metavar="N", help="List the N nodes to label next.")] = None,
    likely: Annotated[str | None, typer.Option(metavar="CLASS", help="List the likeliest unlabelled nodes.")] = None,
    suspect: Annotated[int | None, typer.Option(min=1, metavar="N", help="List N labels that may be wrong.")] = None,
    numbers: Annotated[bool, typer.Option("--numbers", help="The table's labels are numbers.")] = False,
    wait: Annotated[bool, typer.Option(help="Wait for a new set's better model.")] = True,
    as_of: AsOf = None,
    out: RowsFile = None,
    delete: Annotated[bool, typer.Option("--delete", help="Remove the set.")] = False,
    job: JobOption = None,
    node_type: NodeType = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Give labels with no retraining; see their scores, predictions and what to label next."""
    from stencil_cli import labelling
    from stencil_cli.connection import connect, find_job
    from stencil_cli.label_sets import type_of_set
    from stencil_cli.printing import print_json, say

    asks = uncertain or likely or suspect or out
    if (name is None and (asks or delete)) or (delete and (table or asks)):
        raise typer.BadParameter("The lists, --out and --delete need a label set's name, and --delete stands alone.")
    if as_of and not (likely or out):
        raise typer.BadParameter("--as-of applies to --likely and --out. Give one of those.")
    kind: Literal["class", "number"] = "number" if numbers else "class"
    if table:
        from stencil_cli.label_tables import read_label_table, usual_time_column

        time_column = time_column or (None if undated else usual_time_column(table, encoding))
    if (within or time_column) and (undated or not (table and time_column)):
        raise typer.BadParameter("--time and --within need a table with a column of times, and no --undated.")
    given: Any = table and read_label_table(table, id_column, label_column, kind, time_column, split, encoding)
    with connect(url, data_dir, trains=bool(table) and wait, needs_torch=not time_column) as (client, _):
        asked = find_job(client, job)
        if name is None:
            return labelling.print_sets(asked.label_sets(), as_json=as_json)
        node_type = type_of_set(asked, name, node_type)
        if delete:
            asked.delete_labels(name, type=node_type)
            return print_json({"name": name}) if as_json else say(f"Deleted the label set {name}.")
        if time_column:
            asked.predict_from_examples(name, given, within=within, kind=kind, type=node_type, wait=False)
        elif table:
            asked.put_labels(name, given, kind=kind, type=node_type)
        answer = (asked.wait_for_labels if table and wait else asked.labels)(name, type=node_type)
        answer |= labelling.lists_of(asked, name, uncertain, likely, suspect, node_type=node_type, as_of=as_of)
        if out:
            answer["file"] = str(asked.export_predictions(name, out, type=node_type, as_of=as_of))
        return labelling.print_set(answer, as_json=as_json)


@questions.command()
def clusters(
    k: Annotated[int | None, typer.Option("-k", "--k", help="How many.", show_default="chosen for you")] = None,
    out: RowsFile = None,
    job: JobOption = None,
    node_type: NodeType = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Group the nodes by k-means, and say what sets each group apart."""
    from stencil_cli.connection import connect, find_job
    from stencil_cli.queries import print_clusters

    with connect(url, data_dir, trains=True, needs_torch=False) as (client, _):
        print_clusters(find_job(client, job), k, out, as_json=as_json, type=node_type)


@questions.command("duplicates", help="List the pairs of nodes that are likeliest to be one thing.")
@questions.command("outliers", help="List the nodes that are least like their own neighbours.")
def inspect(
    context: typer.Context,
    limit: Limit = 20,
    job: JobOption = None,
    node_type: NodeType = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    from stencil_cli.connection import connect, find_job
    from stencil_cli.inspecting import print_duplicates, print_outliers

    with connect(url, data_dir, trains=True, needs_torch=False) as (client, _):
        asked = find_job(client, job)
        if context.info_name == "duplicates":
            print_duplicates(asked.duplicates(limit, type=node_type), as_json=as_json)
        else:
            print_outliers(asked.outliers(limit, type=node_type), as_json=as_json)
