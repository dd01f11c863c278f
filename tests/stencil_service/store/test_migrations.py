from importlib.resources import files

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from stencil_service.errors import UnavailableError
from stencil_service.store.migrate import known_revisions, migrate, require_migrated
from stencil_service.store.models import Base


def test_the_migrations_give_the_models_schema(store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_the_names_of_the_scripts_give_alembics_revisions():
    scripts = ScriptDirectory(str(files("stencil_service.store") / "migrations"))
    assert known_revisions() == [script.revision for script in scripts.walk_revisions()]


@pytest.mark.parametrize("revision", ["0005", "9999"])
def test_a_database_of_an_unknown_schema_is_refused_and_left_alone(store, revision):
    with store.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = :revision"), {"revision": revision})
    for use in migrate, require_migrated:
        with pytest.raises(UnavailableError, match=f"schema {revision}, which this release does not know"):
            use(store.database)
    with store.database.read() as session:
        assert session.scalar(text("SELECT version_num FROM alembic_version")) == revision
