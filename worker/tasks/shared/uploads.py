"""Reads the tables that were uploaded with a graph's row."""

import shutil
from contextlib import ExitStack

from stencil_core import Graph
from stencil_core.graph.updating.update import Update
from stencil_service.store.artifacts import upload_key
from stencil_service.store.graphs import layers_of
from stencil_service.store.models import StoredGraph
from stencil_service.store.store import Store
from stencil_tables import Mapping, Transforms, parse_mapping, read_tables
from stencil_tables.reading import Reading
from stencil_tables.sources.handles import UnnamedFile, scratch_file

_COPY_BYTES = 2**22


def read_layer(
    store: Store, stored: StoredGraph, earlier_id: str, earlier: Graph, transforms: Transforms
) -> tuple[Graph | Update, Reading]:
    """An extension or an update is encoded as the first upload was, and its rows may name earlier nodes."""
    assert stored.mapping is not None
    mapping = parse_mapping(stored.mapping)
    first_mapping = layers_of(store, earlier_id)[0].mapping
    with ExitStack() as local_copies:
        files = local_tables(store, stored, mapping, local_copies)
        reading = read_tables(
            mapping,
            files,
            transforms=transforms,
            earlier=earlier,
            is_update=stored.is_update,
            first_mapping=parse_mapping(first_mapping) if first_mapping else Mapping([]),
        )
    if not stored.is_update:
        return reading.graph, reading
    with store.artifacts.open(upload_key(stored.id, len(files))) as file:  # which follows the last table
        removal = Update.load(file).removal
    return reading.as_update(removal), reading


def local_tables(
    store: Store, stored: StoredGraph, mapping: Mapping, local_copies: ExitStack
) -> dict[str, UnnamedFile]:
    """By the names that the mapping gives them."""
    return {
        name: local_copy(store, upload_key(stored.id, number), local_copies)
        for number, name in enumerate(mapping.files)
    }


def local_copy(store: Store, key: str, local_copies: ExitStack) -> UnnamedFile:
    path = local_copies.enter_context(scratch_file())
    with store.artifacts.open(key) as file, path.writer() as copy:
        shutil.copyfileobj(file, copy, _COPY_BYTES)
    return path
