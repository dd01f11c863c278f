from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.store.models import Base


def test_the_migrations_give_the_models_schema(service):
    with service.store() as store, store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
