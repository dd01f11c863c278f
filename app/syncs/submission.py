"""Stores the tables of a sync. It runs in a child process of the API."""

from dataclasses import asdict

from app.graphs.submission import prepare_tables
from app.uploads.idempotency import fingerprint_of
from app.uploads.spools import Upload
from stencil_core.graph.values import as_object
from stencil_service.errors import InvalidError
from stencil_service.idempotency import RepeatedRequestError
from stencil_service.store.graphs import adding_graph
from stencil_service.store.store import Store
from stencil_tables import parse_mapping
from stencil_tables.reading import require_ids


def submit_sync(store: Store, name: str, upload: Upload, idempotency_key: str | None, force: bool) -> str:
    """The id of the sync that this request made, now or when it was first sent."""
    if "mapping" not in as_object(upload.fields, "The form", required=(), optional=("mapping",)):
        raise InvalidError("A sync takes a form with the field 'mapping', and all the files that it names.")
    mapping = parse_mapping(upload.fields["mapping"])
    require_ids(mapping)
    fingerprint = fingerprint_of(upload, idempotency_key, scope=f"{name}/sync/{force}")
    columns = {"standalone": False, "sync_name": name, "sync": {"force": force}, **asdict(fingerprint)}
    try:
        stored, files = prepare_tables(upload, mapping, store.settings, **columns)
        with adding_graph(store, stored, files):
            pass
    except RepeatedRequestError as repeat:
        return repeat.first_id
    return stored.id
