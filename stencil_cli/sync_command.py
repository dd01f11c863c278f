"""The options of `stencil sync`. Its work is in `syncing`, which is imported only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from stencil_cli.options import AsJson, DataDir, LabelSetName, Url

sync_command = typer.Typer()

_TRAINING = "Training"
_TO_DATABASE = "Writing answers back"


@sync_command.command()
def sync(
    mapping: Annotated[Path, typer.Argument(dir_okay=False, help="A mapping (.yaml) of the whole source.")],
    tables: Annotated[
        list[str] | None,
        typer.Argument(help="Its database's URL, with the password; or its files, if they are not beside it."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The name to keep in step.", show_default="the mapping's")] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if the source has lost most of its rows.")] = False,
    retrain: Annotated[
        bool, typer.Option(help="Train again when the graph or the mapping needs it.", rich_help_panel=_TRAINING)
    ] = True,
    retrain_at: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="The share of the trained graph that may change before a retrain.",
            show_default="0.25",
            rich_help_panel=_TRAINING,
        ),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="Of the first training: default, fast or paper.", rich_help_panel=_TRAINING)
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any other key of its config.", rich_help_panel=_TRAINING),
    ] = None,
    to: Annotated[str | None, typer.Option(help="A database's URL or file.", rich_help_panel=_TO_DATABASE)] = None,
    write: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT=TABLE",
            help="vectors, recommendations, classes or clusters, and their table. Repeat for more.",
            rich_help_panel=_TO_DATABASE,
        ),
    ] = None,
    k: Annotated[
        int | None, typer.Option("-k", "--k", min=1, help="Items a source, or clusters.", rich_help_panel=_TO_DATABASE)
    ] = None,
    label_set: LabelSetName = None,
    as_json: AsJson = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Read a source again, and make a name hold just what it holds. With no difference, do nothing."""
    from stencil_cli import syncing, training
    from stencil_cli.connection import connect

    syncing.refuse_database(mapping)
    name = name or training.default_name(str(mapping))
    config = training.read_config(settings or [], preset=preset)
    destination = syncing.Destination.read(to, write or [], k=k, label_set=label_set)
    with syncing.turn(name, url, data_dir), connect(url, data_dir, trains=True) as (client, _):
        run = syncing.Run(client, name, may_retrain=retrain)
        with training.job_body(str(mapping), tables or [], name, config, target=None) as body:
            run.take_in(body, force=force)
        run.retrain_if_drifted(retrain_at)
        run.refresh_answers(destination)
        run.report(as_json=as_json)
