"""The options of `stencil predict`. Its work is in `forecasts`, which is imported only when it runs."""

from typing import Annotated

import typer

from stencil_cli.options import AsJson, AsOf, DataDir, JobOption, RowsFile, Url

predict_command = typer.Typer()


@predict_command.command()
def predict(
    expression: Annotated[
        str, typer.Argument(help='What to predict, such as "count(orders) = 0" or "sum(orders.total)".')
    ],
    within: Annotated[str, typer.Option(help='The horizon, such as "90 days", "2 weeks" or "12 hours".')],
    node_type: Annotated[
        str | None, typer.Option("--for", "--type", help="The node type.", show_default="the job's target")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="Of the label set that keeps the model.", show_default="from the question")
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="JSON", help='Count only such rows of the table: {"state": "paid"}.')
    ] = None,
    by: Annotated[str | None, typer.Option(help="The key to follow, if the table has several to the type.")] = None,
    as_of: AsOf = None,
    active_within: Annotated[
        str | None, typer.Option(help='List only the nodes with a row in that time, such as "90 days".')
    ] = None,
    limit: Annotated[int, typer.Option("-k", "--limit", min=0, max=100, help="How many nodes to show.")] = 5,
    out: RowsFile = None,
    job: JobOption = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Predict what each node will do next, from the dated rows of a trained job, with a backtest."""
    from stencil_cli import forecasts
    from stencil_cli.connection import connect, find_job
    from stencil_cli.expressions import default_name, read_question

    outcome = read_question(expression, within, where, by)
    forecasts.require_usable(as_of, active_within, out)
    with connect(url, data_dir, trains=True, needs_torch=False) as (client, _):
        asked = find_job(client, job)
        label_set = forecasts.fitted_set(asked, outcome, name or default_name(outcome), node_type)
        answer = forecasts.with_answers(
            asked, label_set, as_of=as_of, active_within=active_within, limit=limit, out=out
        )
        forecasts.print_forecast(answer, as_json=as_json)
