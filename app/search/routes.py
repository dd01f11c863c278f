from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from app.deps import StoreDep
from app.http.errors import errors
from app.http.fields import Text
from app.http.parsing import JsonRoute
from app.search.schemas import (
    Batch,
    Classification,
    Embedding,
    EmbeddingsRequest,
    Neighbor,
    NeighborOptions,
    Neighbors,
    NeighborsRequest,
    NodeAnswer,
    NodeList,
    NodeSearch,
    NodesOrVectors,
    PredictionOptions,
    PredictionsRequest,
    Regression,
    Result,
    Scope,
    Value,
    ValueList,
    ValueSearch,
    node_fields,
    subject_fields,
    with_query,
)
from stencil_core.graph.filters import text_attribute
from stencil_core.graph.suggestions import suggest_values
from stencil_service.forecasts.answers import asked_forecast
from stencil_service.labels.classes import classify
from stencil_service.labels.numbers import regress
from stencil_service.search.neighbors import find_neighbors, notes_on
from stencil_service.search.type_index import QueryVectors, TypeIndex, open_index
from stencil_service.store.store import Store

Request = TypeVar("Request", bound=NodesOrVectors)

router = APIRouter(tags=["queries"], responses=errors(404, 409), route_class=JsonRoute)


@router.get("/embeddings/{node:text}", response_model=Embedding)
def get_embedding(store: StoreDep, node: Text, scope: Annotated[Scope, Query()]) -> Response:
    """A node's vector, of unit length."""
    with open_index(store, scope.job, scope.type) as index:
        return _sent(_embeddings(index, index.node(node))[0])


@router.post("/embeddings", responses=errors(413))
def get_embeddings(store: StoreDep, body: EmbeddingsRequest, scope: Annotated[Scope, Query()]) -> Batch[Embedding]:
    request = with_query(body, scope)
    with open_index(store, request.job, request.type) as index:
        queries = index.nodes(body.nodes)
        return Batch(job=index.job_id, results=_embeddings(index, queries), missing=queries.missing)


@router.get("/neighbors/{node:text}", response_model=Neighbors)
def get_neighbors(store: StoreDep, node: Text, options: Annotated[NeighborOptions, Query()]) -> Response:
    """The closest nodes by cosine, best first, without the node itself."""
    with open_index(store, options.job, options.type) as index:
        return _sent(_neighbors(index, index.node(node), options)[0])


@router.post("/neighbors", response_model=Batch[Neighbors], responses=errors(413))
def get_many_neighbors(
    store: StoreDep, body: NeighborsRequest, options: Annotated[NeighborOptions, Query()]
) -> Response:
    return _sent(_batch(store, with_query(body, options), _neighbors))


@router.get("/classify/{node:text}")
def classify_node(store: StoreDep, node: Text, options: Annotated[PredictionOptions, Query()]) -> Classification:
    """The node's class, with probabilities. Its own label has no part in them."""
    with open_index(store, options.job, options.type) as index:
        return _classes(index, index.node(node), options)[0]


@router.post("/classify", responses=errors(413))
def classify_many(
    store: StoreDep, body: PredictionsRequest, options: Annotated[PredictionOptions, Query()]
) -> Batch[Classification]:
    return _batch(store, with_query(body, options), _classes)


@router.get("/regress/{node:text}")
def regress_node(store: StoreDep, node: Text, options: Annotated[PredictionOptions, Query()]) -> Regression:
    """The node's number, with a 90% interval. Its own label has no part in them."""
    with open_index(store, options.job, options.type) as index:
        return _numbers(index, index.node(node), options)[0]


@router.post("/regress", responses=errors(413))
def regress_many(
    store: StoreDep, body: PredictionsRequest, options: Annotated[PredictionOptions, Query()]
) -> Batch[Regression]:
    return _batch(store, with_query(body, options), _numbers)


@router.get("/nodes")
def find_nodes(store: StoreDep, query: Annotated[NodeSearch, Query()]) -> NodeList:
    """Nodes whose id or name holds `q`: whole matches first, then those that start with it, the shortest first."""
    with open_index(store, query.job, query.type) as index:
        nodes, total = index.search(query.q, query.limit, query.offset, query.label_set, attributes=query.attributes)
        return NodeList(job=index.job_id, nodes=[NodeAnswer(**node_fields(node)) for node in nodes], total=total)


@router.get("/values")
def find_values(store: StoreDep, query: Annotated[ValueSearch, Query()]) -> ValueList:
    """The values of a text attribute that hold `q`, the commonest first; or else those spelt nearly like it."""
    with open_index(store, query.job, query.type) as index:
        attribute = text_attribute(index.attributes, query.attribute, index.type)
        found = suggest_values(attribute, query.q, query.limit)
        return ValueList(job=index.job_id, values=[Value(value=one.value, count=one.nodes) for one in found])


def _sent(answer: BaseModel) -> Response:
    """FastAPI would hand the model to another thread to check it again, which takes as long as a search."""
    return Response(answer.model_dump_json(), media_type="application/json")


def _embeddings(index: TypeIndex, queries: QueryVectors) -> list[Embedding]:
    pairs = zip(queries.nodes, queries.vectors.tolist(), strict=True)
    return [Embedding(**subject_fields(index, node), vector=vector) for node, vector in pairs]


def _neighbors(index: TypeIndex, queries: QueryVectors, options: NeighborOptions) -> list[Neighbors]:
    query = options.query()
    lists = find_neighbors(index, queries, query, getattr(options, "texts", None))
    notes = notes_on(index, queries, query, lists)
    subjects = index.described(list(filter(None, queries.nodes)), attributes=options.attributes)
    own = [subject.attributes for subject in subjects] or [None] * len(lists)
    return [
        Neighbors(**subject_fields(index, node), attributes=values, neighbors=list(map(Neighbor.of, found)), note=note)
        for node, values, found, note in zip(queries.nodes, own, lists, notes, strict=True)
    ]


def _classes(index: TypeIndex, queries: QueryVectors, options: PredictionOptions) -> list[Classification]:
    if forecast := asked_forecast(index, options.label_set, "class", options.as_of):
        found = forecast.answers(queries, explain=options.explain)
    else:
        found = classify(index, queries, options.label_set, explain=options.explain)
    return [Classification.of(index, one) for one in found]


def _numbers(index: TypeIndex, queries: QueryVectors, options: PredictionOptions) -> list[Regression]:
    if forecast := asked_forecast(index, options.label_set, "number", options.as_of):
        found = forecast.answers(queries, explain=options.explain)
    else:
        found = regress(index, queries, options.label_set, explain=options.explain)
    return [Regression.of(index, one) for one in found]


def _batch(
    store: Store, request: Request, answer: Callable[[TypeIndex, QueryVectors, Request], list[Result]]
) -> Batch[Result]:
    with open_index(store, request.job, request.type) as index:
        queries = request.queries_in(index)
        return Batch(job=index.job_id, results=answer(index, queries, request), missing=queries.missing)
