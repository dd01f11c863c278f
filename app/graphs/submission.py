"""Checks an uploaded graph as far as is quick, and stores it: as JSON, as a graph's own file, or as tables."""

from dataclasses import asdict
from pathlib import PureWindowsPath
from typing import Any

from app.http.parsing import parse_json
from app.uploads.idempotency import fingerprint_of
from app.uploads.spools import Spool, Upload
from stencil_core.archive import is_archive, read_archive
from stencil_core.errors import choices, quote
from stencil_core.graph.io.files import FORMAT_VERSION
from stencil_core.graph.values import as_object
from stencil_service.errors import InvalidError
from stencil_service.idempotency import RepeatedRequestError
from stencil_service.limits import (
    read_graph_within,
    require_unpacked_within,
)
from stencil_service.settings import Settings
from stencil_service.store.artifacts import graph_key, upload_key
from stencil_service.store.graphs import NewGraph, adding_graph, new_graph
from stencil_service.store.models import StoredGraph
from stencil_service.store.store import Store
from stencil_tables import Mapping, parse_mapping
from stencil_tables.sources.urls import is_url


def submit_graph(store: Store, upload: Upload, idempotency_key: str | None, keep: bool) -> str:
    """The id of the graph that this request made, now or when it was first sent."""
    fingerprint = fingerprint_of(upload, idempotency_key)
    try:
        with store.database.read() as session:
            fingerprint.require_new(session, StoredGraph)
        stored, files = _prepare(upload, store.settings, standalone=keep, **asdict(fingerprint))
        with adding_graph(store, stored, files):
            pass
    except RepeatedRequestError as repeat:
        return repeat.first_id
    return stored.id


def _prepare(upload: Upload, settings: Settings, **columns: Any) -> NewGraph:
    if upload.fields or (upload.body is None and len(upload.files) != 1):
        return _of_tables(upload, settings, **columns)
    spool = upload.body or next(iter(upload.files.values()))
    if is_archive(spool.open()):
        read_archive(spool.open(), "graph", FORMAT_VERSION, is_wanted=lambda _: False)  # checks only the header
        stored = new_graph(None, **columns)
        return NewGraph(stored, {graph_key(stored.id): spool.open()})
    if upload.body is None:
        return _of_tables(upload, settings, **columns)
    graph = read_graph_within(settings, parse_json(spool.read(), settings))
    stored = new_graph(graph, **columns)
    return NewGraph(stored, {graph_key(stored.id): graph})


def _of_tables(upload: Upload, settings: Settings, **columns: Any) -> NewGraph:
    if "mapping" not in as_object(upload.fields, "The form", required=(), optional=("mapping",)):
        raise InvalidError("The form lacks the field 'mapping'. Add it; POST /graphs/draft drafts one from the files.")
    return prepare_tables(upload, parse_mapping(upload.fields["mapping"]), settings, **columns)


def prepare_tables(upload: Upload, mapping: Mapping, settings: Settings, **columns: Any) -> NewGraph:
    spools = [file_named(upload.files, name) for name in mapping.files]
    if len(set(spools)) < len(spools):
        raise InvalidError("The mapping names files in two folders that were sent under one name. Rename one.")
    require_unpacked_within(settings, spools)
    stored = new_graph(None, mapping=mapping.to_dict(), **columns)
    stored.summary["warnings"] = [
        f"{quote(name)} is not in the mapping, and was not read."
        for name, spool in upload.files.items()
        if spool not in spools
    ]
    files = {upload_key(stored.id, number): spool.open() for number, spool in enumerate(spools)}
    return NewGraph(stored, files)


def file_named(files: dict[str, Spool], name: str) -> Spool:
    """Browsers and curl send a file's name without its folder, which a mapping may have."""
    if spool := files.get(name) or files.get(PureWindowsPath(name).name):
        return spool
    if is_url(name):
        raise InvalidError("The mapping names a database, and the service connects to none. Use `stencil train`.")
    raise InvalidError(f"The mapping names the file {quote(name)}, which was not sent. {choices(name, files)}")
