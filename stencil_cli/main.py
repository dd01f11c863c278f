"""Each command imports what it needs only when it runs, so that `--help` is instant."""

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from stencil_cli.commands import commands
from stencil_cli.options import ServiceDataDir
from stencil_cli.predict_command import predict_command
from stencil_cli.question_commands import questions
from stencil_cli.search_path import drop_user_folders
from stencil_cli.sync_command import sync_command
from stencil_cli.upkeep_commands import upkeep

_ON_WINDOWS = (
    "Error: Stencil does not run on Windows itself. Run it in WSL, which `wsl --install` sets up. "
    "The Python client, stencil_client, works here, with a service that runs there or elsewhere."
)


class _Commands(TyperGroup):
    def main(self, *args: Any, **options: Any) -> Any:
        if sys.platform == "win32":
            sys.exit(_ON_WINDOWS)
        return super().main(*args, **options)


cli = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
cli.add_typer(commands)
cli.add_typer(sync_command)
cli.add_typer(predict_command)
cli.add_typer(questions)
cli.add_typer(upkeep)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")]


@cli.callback()
def stencil() -> None:
    """Node vectors for heterogeneous graphs, learned without labels."""
    drop_user_folders()
    import stencil_service.preload  # noqa: F401

    # httpx does without its own command if this cannot be imported, and that is over half of its time to load.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


@cli.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, data_dir: ServiceDataDir = None) -> None:
    """Run everything on one machine: the API, a worker and SQLite."""
    from stencil_cli.serve import serve_locally
    from stencil_cli.startup import explained, read_settings

    with explained():
        serve_locally(read_settings(data_dir), host, port)


@cli.command()
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the API of a deployment."""
    from stencil_cli.api import listen, serve_api
    from stencil_cli.startup import explained, open_store, read_settings

    with explained(), listen(settings := read_settings(), host, port) as listener:
        serve_api(open_store(settings), listener)


@cli.command()
def worker(
    check: Annotated[
        bool, typer.Option("--check", help="Only tell whether a worker on this host can take jobs.")
    ] = False,
) -> None:
    """Train the jobs of a deployment, one at a time."""
    from stencil_cli.startup import explained, open_store, read_settings
    from stencil_cli.worker import check_worker, run_worker

    with explained():
        (check_worker if check else run_worker)(open_store(read_settings()))


@cli.command()
def migrate() -> None:
    """Bring the database up to this release's schema."""
    from stencil_cli.startup import explained, read_settings
    from stencil_service.store.database import Database
    from stencil_service.store.migrate import migrate as apply_migrations

    with explained():
        apply_migrations(Database(read_settings()))
        typer.echo("The database is up to date.")


@cli.command()
def demo() -> None:
    """Train a small synthetic graph through the API of a throwaway service, and show some answers."""
    from stencil_cli.demo import run_demo

    run_demo()
