"""Brings a database up to this release's schema."""

from pathlib import Path

from sqlalchemy import inspect, text
from sqlalchemy.orm import Session

from stencil_service.errors import UnavailableError
from stencil_service.store.database import Database

_SCRIPTS = Path(__file__).parent / "migrations"


def migrate(database: Database) -> None:
    """Apply the migrations that are due, all or none. Several processes may try at once."""
    with database.write(exclusive=True) as session:
        if not _is_current(session):
            _upgrade(session)


def require_migrated(database: Database) -> None:
    with database.read() as session:
        if not _is_current(session):
            raise UnavailableError(
                f"The database {database.url.database} lacks this release's tables. "
                "Check STENCIL_DATABASE_URL, and run `stencil migrate`."
            )


def _upgrade(session: Session) -> None:
    # Only now, since Alembic is slow to load, and every command with no server checks the schema.
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    config.attributes["connection"] = session.connection()
    command.upgrade(config, "head")


def known_revisions() -> list[str]:
    """The newest first. A script's name starts with its revision."""
    return sorted((script.name.partition("_")[0] for script in _SCRIPTS.glob("versions/[0-9]*.py")), reverse=True)


def _is_current(session: Session) -> bool:
    newest_first = known_revisions()
    has_schema = inspect(session.connection()).has_table("alembic_version")
    revision = session.scalar(text("SELECT version_num FROM alembic_version")) if has_schema else None
    if revision not in (None, *newest_first):
        raise UnavailableError(
            f"The database has schema {revision}, which this release does not know; its own is {newest_first[0]}. "
            "If a later release wrote it, upgrade Stencil. Otherwise use another data folder or STENCIL_DATABASE_URL."
        )
    return revision == newest_first[0]
