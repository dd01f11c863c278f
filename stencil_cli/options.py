"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

_WHERE = "Which service"

Url = Annotated[
    str | None,
    typer.Option(
        envvar="STENCIL_URL",
        help="A running service; its key goes in STENCIL_API_KEY.",
        show_default="http://127.0.0.1:8000, if one is there",
        rich_help_panel=_WHERE,
    ),
]
DataDir = Annotated[
    Path | None,
    typer.Option(
        file_okay=False,
        help="Work on this folder, with no server.",
        show_default="./stencil-data, if no service is there",
        rich_help_panel=_WHERE,
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a program.")]
JobOption = Annotated[str | None, typer.Option(help="A job's id or name.", show_default="the latest")]
JobArgument = Annotated[str, typer.Argument(help="A job's id or name.")]
NodeArgument = Annotated[str, typer.Argument(help="A node's id or name.")]
NodeType = Annotated[str | None, typer.Option("--type", help="A node type.", show_default="the job's target")]
LabelSetName = Annotated[
    str | None, typer.Option(help="A label set's name.", show_default="the graph's, or the newest")
]
Where = Annotated[
    str | None, typer.Option(metavar="JSON", help='Only nodes with such attributes: {"year": {"gte": 2017}}.')
]
AsOf = Annotated[
    str | None,
    typer.Option(
        metavar="MOMENT", help="Predict from what was known then, such as 2024-03-01.", show_default="the latest row's"
    ),
]
Limit = Annotated[int, typer.Option("-k", "--limit", min=1, help="How many.")]
RowsFile = Annotated[
    Path | None, typer.Option("--out", "-o", dir_okay=False, help="A .csv or .jsonl file for all nodes.")
]
ServiceDataDir = Annotated[
    Path | None, typer.Option(file_okay=False, help="Where everything is kept.", show_default="./stencil-data")
]
RelationName = Annotated[str | None, typer.Option(help="In a knowledge graph, the relation to ask about.")]
Reverse = Annotated[bool, typer.Option("--reverse", help="Start from the relation's tails, and rank its heads.")]
ExcludeLinked = Annotated[
    bool | None,
    typer.Option(
        "--exclude-linked/--include-linked",
        help="Whether to leave out the items that a source has already.",
        show_default="unless people often repeat them",
    ),
]
