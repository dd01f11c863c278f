"""Brings a database up to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from app.errors import UnavailableError
from app.store.database import Database

_SCRIPTS = Path(__file__).parent / "migrations"


def migrate(database: Database) -> None:
    """Apply the migrations that are due, all or none."""
    config = Config()
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    with database.write() as session:
        config.attributes["connection"] = session.connection()
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise UnavailableError(f"The database is from a later release ({error}). Upgrade Stencil.") from error
