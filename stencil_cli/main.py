"""Each command imports what it needs only when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated

import typer

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")]


@cli.callback()
def stencil() -> None:
    """Node vectors for heterogeneous graphs, learned without labels."""


@cli.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: Annotated[
        Path | None, typer.Option(file_okay=False, help="Where everything is kept.", show_default="./stencil-data")
    ] = None,
) -> None:
    """Run everything on one machine: the API, a worker and SQLite."""
    from stencil_cli.serve import serve_locally
    from stencil_cli.startup import explained, read_settings

    with explained():
        serve_locally(read_settings(data_dir), host, port)


@cli.command()
def demo() -> None:
    """Train a small synthetic graph through the API of a throwaway service, and show some answers."""
    from stencil_cli.demo import run_demo

    run_demo()
