"""Checks an uploaded graph and stores it."""

from app.graphs.schemas import GraphAnswer
from app.store.graphs import adding_graph
from app.store.store import Store
from app.uploads.isolation import Upload
from app.uploads.parsing import read_json
from stencil_core import Graph


def submit_graph(store: Store, upload: Upload) -> GraphAnswer:
    with adding_graph(store, Graph.from_dict(read_json(upload)), standalone=True) as (_, stored):
        return GraphAnswer.of(stored)
